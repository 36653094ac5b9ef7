"""JSON as settings files hold it: with a BOM, comments and trailing commas."""

import json
import re
from typing import Any

# An unclosed string or comment matches to its end and is kept, for the parser to refuse. Failing to match it would
# mean scanning the rest again from each later opener.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")


def blank_extras(source: str) -> str:
    """Strict JSON with every character where it was, so that offsets and line numbers carry over."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]

    if source.startswith("\ufeff"):
        source = " " + source[1:]
    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, source))


def loads(source: str) -> Any:
    """Raises `json.JSONDecodeError`, whose line number is the file's own."""
    return json.loads(blank_extras(source))
