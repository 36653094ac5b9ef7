"""What is too large, too deep or too slow to outline. Each check raises `UnreadableError`."""

import re
import time

from skimfold.core.text import Text
from skimfold.readers.errors import UnreadableError

MAX_BYTES = 4 << 20  # a tree takes about 60 times the size of its text
MAX_MINIFIED_BYTES = 1 << 20
_MINIFIED_LINE_BYTES = 500  # on average
# Python's grammar keeps its open indents in a fixed buffer, and kills the process when that overflows.
MAX_INDENT_LEVELS = 250
_DEEP_INDENT = re.compile(rb"\n(?:[ \t\f]|\\\n){6,}+")
# Several times what real code takes. Some nonsense takes a parser quadratic time.
_BASE_SECONDS, _SECONDS_PER_MEGABYTE = 3, 8


def check_size(text: Text) -> None:
    if text.size > MAX_BYTES:
        raise UnreadableError(f"code over {MAX_BYTES >> 20} MB is not outlined")
    if text.size > max(MAX_MINIFIED_BYTES, text.line_count * _MINIFIED_LINE_BYTES):
        raise UnreadableError(f"minified code over {MAX_MINIFIED_BYTES >> 20} MB is not outlined")


def check_indentation(data: bytes) -> None:
    if len(set(_DEEP_INDENT.findall(data))) > MAX_INDENT_LEVELS:
        raise UnreadableError(f"Python with over {MAX_INDENT_LEVELS} levels of indentation is not outlined")


class Deadline:
    """Counts this thread's processor time, so that a busy machine does not change the answer."""

    def __init__(self, size_bytes: int) -> None:
        self._seconds = _BASE_SECONDS + _SECONDS_PER_MEGABYTE * size_bytes / (1 << 20)
        self._end = time.thread_time() + self._seconds
        self._earliest = time.monotonic() + self._seconds  # this clock is far cheaper to read

    def has_passed(self, *_progress: object) -> bool:
        return time.monotonic() > self._earliest and time.thread_time() > self._end

    def check(self) -> None:
        if self.has_passed():
            raise UnreadableError(f"parsing was stopped after {self._seconds:.0f} s")
