"""Tells whether an edit broke the syntax of a file.

A grammar stumbles on some valid code, so "syntax error" is said only on the word of the language's own parser, or of
a bracket without a partner. Where only the grammar objects, the part "could not be checked".
"""

import ast
import contextlib
import json
import re
import sys
import tomllib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

from skimfold.core import jsonc
from skimfold.core.decoding import printable
from skimfold.core.edits import Hunk, moved_line
from skimfold.core.errors import UnreadableError
from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten
from skimfold.readers.dispatch import outline_of, read_outline

_MAX_CHECKED_BYTES = 4 << 20
_MAX_UNCHECKED_HUNKS = 200
_MAX_YAML_DEPTH = 500  # the parser's time grows with its square
_TEMPLATE_LINE = re.compile(r"^[ \t]*(?:\{\{|\{%|<%)", re.MULTILINE)
_WORD = re.compile(r"\w+")
# Files named .json whose programs accept comments and trailing commas.
_JSON_WITH_COMMENTS = re.compile(
    r"(?:[jt]sconfig[\w.-]*|devcontainer|\.eslintrc|\.babelrc|deno|(?:\.vscode|\.zed)[/\\][\w.-]+)\.json$"
)
# What each release of Python added. The project may run on a newer one than skimfold does.
_NEWER_PYTHON = {
    (3, 12): r"""(?i:\br?fr?["'])|^\s*type\s+\w""",
    (3, 13): r"\b(?:def|class|type)\s+\w+\[",
    (3, 14): r"""(?i:\br?tr?["'])|\bexcept\b.*,""",
    (3, 15): r"^\s*lazy\s+(?:import|from)\b|[\[({]\s*\*.*\bfor\b",
}


class Fault(NamedTuple):
    line: int
    reason: str
    is_certain: bool = True


_Parser = Callable[[str], Fault | None]


def syntax_warning(before: Snapshot, after: Snapshot, changed: Sequence[Hunk]) -> str | None:
    """A note on the first error that `after` has and `before` had not."""
    if not changed or max(before.text.size, after.text.size) > _MAX_CHECKED_BYTES:
        return None
    if not (fault := _new_fault(before, after, changed)):
        return None
    if fault.is_certain:
        return f"the patch was written, and left a syntax error at line {fault.line}: {fault.reason}"
    return f"the syntax at line {fault.line} could not be checked: {fault.reason}"


def _new_fault(before: Snapshot, after: Snapshot, changed: Sequence[Hunk]) -> Fault | None:
    outline, earlier = outline_of(after), outline_of(before)
    language = (outline.language if outline else after.file_name.rpartition(".")[2]).lower()
    parsers = _PARSERS.get("jsonc" if _JSON_WITH_COMMENTS.search(after.file_name) else language, [])
    # Grammars forgive much, such as wrong indentation, so a real parser decides if it accepted the file before.
    with contextlib.suppress(RecursionError, MemoryError, ValueError):  # past the parser's own limits
        for parser in parsers:
            if not parser(before.text.whole()):
                return parser(after.text.whole())
        if language == "python" and earlier and _python(after.text.whole()):
            return _in_definition(_python_block, before, after, earlier, changed)
    if not outline or not earlier:
        return None
    if outline.unpaired_line and not earlier.unpaired_line:
        return Fault(outline.unpaired_line, "a bracket has no partner")
    if outline.unpaired_line and (fault := _in_definition(_brackets(after.file_name), before, after, earlier, changed)):
        return fault
    return _by_grammar(earlier, outline, changed) or _unchecked(before, after, earlier, outline, changed)


def _in_definition(
    parser: _Parser, before: Snapshot, after: Snapshot, outline: Outline, changed: Sequence[Hunk]
) -> Fault | None:
    """An older error hides any later one from a parser, so the definition around the changes is parsed alone."""
    first, last = changed[0].old_start + 1, changed[-1].old_stop
    if symbol := _around(outline, first, last):
        first, last = symbol.place.first, max(last, symbol.place.last)
    if parser(before.text.read(Place(first, last))):
        return None
    fault = parser(after.text.read(Place(first, last + after.text.line_count - before.text.line_count)))
    return fault and fault._replace(line=first + fault.line - 1)


def _around(outline: Outline, first: int, last: int) -> Symbol | None:
    """The innermost definition that holds the lines, or for an insertion (`last` is less) the line before it."""
    holders = (one for one in outline.definitions if one.place.first <= min(first, last) and last <= one.place.last)
    return max(holders, key=lambda one: (one.place.first, -one.place.last), default=None)


def _by_grammar(earlier: Outline, outline: Outline, changed: Sequence[Hunk]) -> Fault | None:
    known = {moved_line(line, changed) for line in earlier.error_lines}
    new, first = [line for line in outline.error_lines if line not in known], changed[0].start + 1
    in_changes = [line for line in new if any(hunk.start < line <= hunk.stop + 1 for hunk in changed)]
    if in_changes or len(outline.error_lines) > len(earlier.error_lines):
        line = next((line for line in [*in_changes, *new] if line >= first), max(new, default=first))
        return Fault(line, "the grammar cannot follow it, which happens with mistakes and with some valid code", False)
    return None


def _unchecked(
    before: Snapshot, after: Snapshot, earlier: Outline, outline: Outline, changed: Sequence[Hunk]
) -> Fault | None:
    """Where the grammar had stumbled in a function already, it would not notice a new mistake there."""
    for old_start, old_stop, start, stop in changed[:_MAX_UNCHECKED_HUNKS] if outline.error_lines else ():
        old, new = before.text.read(Place(old_start + 1, old_stop)), after.text.read(Place(start + 1, stop))
        if _WORD.sub("a", old) == _WORD.sub("a", new):  # only names or numbers differ
            continue
        symbol = _around(earlier, old_start + 1, old_stop)
        lines = range(symbol.place.first, symbol.place.last + 1) if symbol and symbol.kind in FUNCTION_KINDS else ()
        if symbol and any(line in lines for line in earlier.error_lines):
            return Fault(start + 1, f"the grammar could not follow {symbol.name} before the patch either", False)
    return None


def _brackets(file_name: str) -> _Parser:
    def parse(source: str) -> Fault | None:
        with contextlib.suppress(UnreadableError):
            if (outline := read_outline(Text.of(source), file_name)) and outline.unpaired_line:
                return Fault(outline.unpaired_line, "a bracket has no partner")
        return None

    return parse


def _python(source: str) -> Fault | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        version, line = f"Python {sys.version_info.major}.{sys.version_info.minor}", error.text or ""
        newer = (marks for release, marks in _NEWER_PYTHON.items() if release > sys.version_info[:2])
        is_plain = isinstance(error, IndentationError) or "never closed" in error.msg
        if not is_plain and any(re.search(marks, line) for marks in newer):
            return Fault(error.lineno or 1, f"{version} rejects it ({error.msg}), but a newer one may not", False)
        return Fault(error.lineno or 1, f"{error.msg}, says {version}")
    return None


def _python_block(source: str) -> Fault | None:
    if not source[:1].isspace():
        return _python(source)
    fault = _python(f"if True:\n{source}")
    # The lines may rightly end in text that belongs to an outer block.
    return None if not fault or "unindent" in fault.reason else fault._replace(line=fault.line - 1)


def json_fault(source: str) -> Fault | None:
    try:
        json.loads(source)
    except json.JSONDecodeError as error:
        return Fault(error.lineno, error.msg)
    return None


def _json_with_comments(source: str) -> Fault | None:
    return json_fault(jsonc.blank_extras(source))


def _json_lines(source: str) -> Fault | None:
    faults = ((number, json_fault(line)) for number, line in enumerate(source.split("\n"), 1) if line.strip())
    return next((Fault(number, fault.reason) for number, fault in faults if fault), None)


def _toml(source: str) -> Fault | None:
    try:
        tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        reason, _, position = str(error).partition(" (at ")
        line = position.removeprefix("line ").partition(",")[0]
        return Fault(int(line) if line.isdigit() else source.count("\n") + 1, reason)
    return None


def _xml(source: str) -> Fault | None:
    from xml.parsers import expat

    try:
        expat.ParserCreate().Parse(source, True)
    except expat.ExpatError as error:
        return Fault(error.lineno, expat.ErrorString(error.code))
    return None


def _yaml(source: str, *, check_names: bool = True) -> Fault | None:
    """Goes by the parser's events, so no tag is acted on, no alias is expanded and nothing recurses."""
    import yaml

    source = printable(source)
    try:
        events = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        faults = list(_misused_yaml_names(events))
    except yaml.MarkedYAMLError as error:
        line = min(error.problem_mark.line if error.problem_mark else 0, source.rstrip().count("\n")) + 1
        if _TEMPLATE_LINE.search(source):
            return Fault(line, f"as plain YAML it is wrong ({error.problem}), but it may be a template", False)
        start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        return Fault(line, f"{error.problem}{start}")
    except yaml.reader.ReaderError as error:
        return Fault(source.count("\n", 0, source.find(chr(error.character))) + 1, error.reason)
    return faults[0] if faults and check_names else None


def _misused_yaml_names(events: Iterable[Any]) -> Iterator[Fault]:
    """Aliases without an anchor, and keys that occur twice, of which most programs silently take the last."""
    import yaml

    anchors: set[str] = set()
    nesting: list[tuple[set[object] | None, Iterator[bool]]] = []  # a mapping's keys, and whether a key is next
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.DocumentStartEvent):
            anchors.clear()
        elif isinstance(event, yaml.CollectionEndEvent):
            nesting.pop()
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
                yield Fault(line, f"the alias *{shorten(event.anchor or '')} has no anchor")
            anchors.add(event.anchor or "")
            keys, is_key = nesting[-1] if nesting else (None, iter(()))
            if keys is not None and next(is_key) and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
                key = (event.value, event.value[:1].isalpha() or bool(event.style))  # 1 and "1" differ
                if key in keys:
                    yield Fault(line, f"the key {shorten(event.value)!r} occurs twice")
                keys.add(key)
            if isinstance(event, yaml.CollectionStartEvent):
                nesting.append((set() if isinstance(event, yaml.MappingStartEvent) else None, cycle([True, False])))
                if len(nesting) > _MAX_YAML_DEPTH:
                    raise RecursionError


_PARSERS: dict[str, list[_Parser]] = {
    "python": [_python],
    "toml": [_toml],
    "xml": [_xml],
    "yaml": [_yaml, partial(_yaml, check_names=False)],
    "ipynb": [json_fault],
    "jsonl": [_json_lines],
    "ndjson": [_json_lines],
    "jsonc": [_json_with_comments],
    "json": [json_fault, _json_with_comments],  # other settings files may have comments too
}
