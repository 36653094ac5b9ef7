"""Tells whether an edit broke the syntax of a file."""

import ast
import contextlib
import json
import sys
import tomllib
import warnings
from collections.abc import Callable

from skimfold.core import jsonc
from skimfold.core.snapshot import Snapshot
from skimfold.readers.dispatch import outline_of

_MAX_CHECKED_BYTES = 4 << 20

Fault = tuple[int, str]  # line, reason


def new_syntax_error(before: Snapshot, after: Snapshot, changed_line: int) -> Fault | None:
    """The first error that `after` has and `before` had not. `changed_line` is where they start to differ."""
    outline = outline_of(after)
    language = outline.language if outline else after.file_name.rpartition(".")[2]
    # Grammars forgive much, such as wrong indentation, so a real parser decides if it accepted the file before.
    if max(before.text.size, after.text.size) <= _MAX_CHECKED_BYTES:
        for parser in _PARSERS.get(language.lower(), ()):
            with contextlib.suppress(RecursionError, MemoryError, ValueError):  # past the parser's own limits
                if not parser(before.text.whole()):
                    return parser(after.text.whole())
    earlier = outline_of(before)
    if not outline or not earlier:
        return None
    shift = after.text.line_count - before.text.line_count
    known = {*earlier.error_lines, *(line + shift for line in earlier.error_lines if line >= changed_line)}
    new = [line for line in outline.error_lines if line not in known]
    if not new or (len(outline.error_lines) <= len(earlier.error_lines) and changed_line not in new):
        return None
    return next((line for line in new if line >= changed_line), new[-1]), ""


def _python(source: str) -> Fault | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        return error.lineno or 1, f"{error.msg}, says Python {sys.version_info.major}.{sys.version_info.minor}"
    return None


def _json(source: str) -> Fault | None:
    try:
        json.loads(source)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _json_with_comments(source: str) -> Fault | None:
    return _json(jsonc.blank_extras(source))


def _json_lines(source: str) -> Fault | None:
    faults = ((number, _json(line)) for number, line in enumerate(source.split("\n"), 1) if line.strip())
    return next(((number, fault[1]) for number, fault in faults if fault), None)


def _toml(source: str) -> Fault | None:
    try:
        tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        reason, _, position = str(error).partition(" (at ")
        line = position.removeprefix("line ").partition(",")[0]
        return int(line) if line.isdigit() else source.count("\n") + 1, reason
    return None


_PARSERS: dict[str, list[Callable[[str], Fault | None]]] = {
    "python": [_python],
    "toml": [_toml],
    "ipynb": [_json],
    "jsonl": [_json_lines],
    "ndjson": [_json_lines],
    "jsonc": [_json_with_comments],
    "json": [_json, _json_with_comments],  # settings files may have comments
}
