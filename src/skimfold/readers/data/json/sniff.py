"""Finds the JSON in a text, allowing for comments in it and a few other lines before it."""

import re
from collections.abc import Callable
from typing import TypeVar

from skimfold.core.text import Text
from skimfold.readers.data.extent import is_oversized
from skimfold.readers.data.json.scanner import LARGE, OPENING, MalformedError, Scanner, Source
from skimfold.readers.errors import UnreadableError

_Result = TypeVar("_Result")

MAX_STRAY_LINES = 20  # before the JSON, and again after it; with more, the text is a log
_LEADING_COMMENTS = re.compile(r"(?:\s|//[^\r\n]*|/\*(?:[^*]|\*(?!/))*\*/)*")
_LINE_START = re.compile(r"(?<=[\r\n])[\[{]")
_CELLS = re.compile(r'"cells"\s*:\s*\[\s*\{')


def json_start(head: str, newline: str) -> int | None:
    """The offset at which JSON seems to start."""
    comments = _LEADING_COMMENTS.match(head)
    if comments and (head.startswith("{", comments.end()) or OPENING.match(head, comments.end())):
        return comments.end()
    for found in _LINE_START.finditer(head):
        if head.count(newline, 0, found.start()) > MAX_STRAY_LINES:
            break
        if OPENING.match(head, found.start()):
            return found.start()
    return None


def is_series(source: Source, start: int) -> bool:
    """Whether several documents follow each other, so that a pointer's first step counts them."""
    scanner = Scanner(source, start)
    for index in scanner.documents():
        if index:
            return True
        if scanner.value() is LARGE:
            if is_oversized(source.text):  # the end of the first document may lie past what is examined
                break
            scanner.step_over()
    return False


def is_notebook(head: str) -> bool:
    return bool(_CELLS.search(head)) and ('"cell_type"' in head or '"attachments"' in head)


def with_or_without_comments(text: Text, check: Callable[[], None], read: Callable[[Source], _Result]) -> _Result:
    try:
        return read(Source(text, check))
    except MalformedError as error:
        if not error.found.startswith(("//", "/*", "]", "}")):
            raise
        if len(text.blocks) > 1:
            raise UnreadableError(f"{error} (comments and trailing commas are read only up to 1 MB)") from None
        return read(Source(text, check, commented=True))
