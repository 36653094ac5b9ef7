"""JSON as settings files hold it: with a BOM, comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def blank_extras(source: str) -> str:
    """Strict JSON with every character where it was, so that offsets and line numbers carry over."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith('"') else re.sub(r"[^\r\n]", " ", found[0])

    if source.startswith("\ufeff"):
        source = " " + source[1:]
    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, source))


def loads(source: str) -> Any:
    """Raises `json.JSONDecodeError`, whose line number is the file's own."""
    return json.loads(blank_extras(source))
