"""Log lines as a terminal would show them."""

import re

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-Z\\^_78=>])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_ERASED = re.compile(r"[^\x08]\x08")
TIMESTAMP = re.compile(
    r"\ufeff?(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\[(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\])(?: |$)"
)


def on_screen(line: str) -> str:
    """A line without colour codes, and with only its last carriage-return frame."""
    if line.isprintable():
        return line
    line = ESCAPE.sub("", line)
    if "\r" in line:
        line = next((frame for frame in reversed(line.split("\r")) if frame.strip()), "")
    if "\x08" in line:
        line = _ERASED.sub("", line)
    return _CONTROL.sub("", line)


def without_timestamp(line: str) -> str:
    stamp = TIMESTAMP.match(line)
    return line[stamp.end() :] if stamp else line
