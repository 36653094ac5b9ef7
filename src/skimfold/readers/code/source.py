"""Source as bytes for a parser, what a grammar or a scanner finds in it, and how that becomes an outline."""

import copy
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from skimfold.core.outline import FUNCTION_KINDS, VALUE_KINDS, Outline, Symbol
from skimfold.core.text import Place, Text
from skimfold.readers.code.languages import Language

Extent = tuple[int, int]  # slice bounds in `Source.data`

_SPACE = b" \t\n\f\v"
_BLANKS = re.compile(rb"[ \t\f\v]*")
_SPACES = re.compile(rb"\s*")
_NON_ASCII_TAIL = re.compile(rb"[\x80-\xbf]")
_TO_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))

# Deeper symbols become siblings, which bounds the cost of walking a symbol's ancestors.
_MAX_DEPTH = 40
_MAX_MODIFIER_BYTES = 200
_SCOPES = ("namespace", "module", "package", "block")
_NEVER_LOCAL = VALUE_KINDS | {"prototype"}  # inside a function, these are only variables


def blanked(data: bytes) -> bytes:
    """Spaces in place of everything but line endings."""
    return data.translate(_TO_BLANKS)


def without(data: bytes, extents: Iterable[Extent]) -> bytes:
    kept = bytearray(data)
    for start, stop in extents:
        kept[start:stop] = blanked(data[start:stop])
    return bytes(kept)


class Source:
    """The text as UTF-8 with LF line endings. Every character keeps its line and column."""

    def __init__(self, text: Text, line_comment: str) -> None:
        data = text.whole().encode("utf-8", "replace")
        data = data.replace(b"\r\n" if text.newline == "\n" else b"\r", b"\n").replace(b"\r", b" ").replace(b"\0", b" ")
        self.data = data if data.endswith(b"\n") else data + b"\n"
        self.starts = [0, *accumulate(map(len, self.data.splitlines(keepends=True)))]
        self.line_count = len(self.starts) - 1
        markers = "|".join(map(re.escape, line_comment.split())) or "(?!)"
        self._tail = re.compile(rf"[ \t\f\v;,]*(?:/\*(?:(?!\*/).)*\*/[ \t;,]*)?(?:(?:{markers}).*)?\n".encode())

    @cached_property
    def _continuation_bytes(self) -> list[int]:
        return [found.start() for found in _NON_ASCII_TAIL.finditer(self.data)]

    def only(self, extents: Iterable[Extent]) -> "Source":
        """A copy that is blank outside some extents, so that another language's reader can take them."""
        data, part = bytearray(blanked(self.data)), copy.copy(self)
        for start, stop in extents:
            data[start:stop] = self.data[start:stop]
        part.data = bytes(data)
        return part

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset, hi=self.line_count)

    def line_start(self, offset: int) -> int:
        return self.starts[self.line_at(offset) - 1]

    def column_at(self, offset: int) -> int:
        start, extra = self.line_start(offset), self._continuation_bytes
        return offset - start - (bisect_left(extra, offset) - bisect_left(extra, start))

    def indent_at(self, offset: int) -> int:
        """Bytes of blank space that start the line around an offset."""
        start = self.line_start(offset)
        return _end_of(_BLANKS, self.data, start) - start

    def starts_line(self, offset: int) -> bool:
        return _end_of(_BLANKS, self.data, self.line_start(offset)) >= offset

    def are_adjacent(self, stop: int, start: int) -> bool:
        """Whether no blank line lies in the space between two offsets."""
        return self.data.count(b"\n", stop, start) < 2

    def skip_space(self, offset: int) -> int:
        return _end_of(_SPACES, self.data, offset)

    def skip_space_back(self, offset: int) -> int:
        while offset and self.data[offset - 1] in _SPACE:
            offset -= 1
        return offset

    def words(self, start: int, stop: int) -> str:
        """The text of an extent, with each run of whitespace as one space."""
        return " ".join(self.data[start:stop].decode("utf-8", "replace").split())

    def lines(self, start: int, stop: int) -> Place:
        """The whole lines that an extent touches."""
        return Place(self.line_at(start), self.line_at(max(start, stop - 1)))

    def place(self, start: int, stop: int) -> Place:
        """Whole lines if only a separator or a comment shares them, and otherwise exact columns."""
        first, last, _, _ = lines = self.lines(start, stop)
        column = 0 if self.starts_line(start) else self.column_at(start)
        if not column and self._tail.match(self.data, stop):
            return lines
        return Place(first, last, column, self.column_at(stop))


def _end_of(pattern: re.Pattern[bytes], data: bytes, offset: int) -> int:
    found = pattern.match(data, offset)
    return found.end() if found else offset


@dataclass(slots=True)
class Definition:
    name: str
    kind: str
    name_at: int
    start: int  # with its decorators and doc comment
    stop: int
    signature: Extent
    owner: str = ""
    decorators: list[Extent] = field(default_factory=list)
    doc: Extent | None = None
    in_doubt: bool = False


@dataclass
class Findings:
    """What a grammar or a scanner finds, in byte offsets."""

    definitions: list[Definition] = field(default_factory=list)
    imports: list[Extent] = field(default_factory=list)
    error_lines: list[int] = field(default_factory=list)  # these three are as in `Outline`
    unread_lines: list[int] = field(default_factory=list)
    unpaired_line: int | None = None
    embedded: list[tuple[str, Extent]] = field(default_factory=list)  # parts in another language, by its name

    def extend(self, other: "Findings") -> None:
        self.definitions += other.definitions
        self.imports += other.imports
        self.error_lines += other.error_lines
        self.unread_lines += other.unread_lines
        self.unpaired_line = self.unpaired_line or other.unpaired_line


def build_outline(findings: Findings, source: Source, language: Language) -> Outline:
    symbols: list[Symbol] = []
    ancestors: list[tuple[Definition, Symbol]] = []
    for definition in _in_order(findings, source, language):
        while ancestors and not _contains(ancestors[-1][0], definition):
            ancestors.pop()
        parent = ancestors[-1][1] if ancestors else None
        if definition.kind in _NEVER_LOCAL and parent and (parent.kind in FUNCTION_KINDS or parent.kind == "test"):
            continue
        if parent and parent.is_value:
            parent.kind = "object"  # a value with members of its own deserves a row
        symbols.append(_symbol(definition, parent, source, language))
        if len(ancestors) < _MAX_DEPTH:
            ancestors.append((definition, symbols[-1]))
    imports = [source.place(*extent) for extent in sorted(set(findings.imports))]
    errors, unread = sorted(set(findings.error_lines)), sorted(set(findings.unread_lines))
    return Outline(language.name, symbols, imports, errors, unread, findings.unpaired_line)


def _in_order(findings: Findings, source: Source, language: Language) -> list[Definition]:
    imported = {source.line_at(start) for start, _ in findings.imports}
    # `typedef struct Cart {...} Cart` is one definition, and a name bound by an import is none.
    unique = {(found.start, -found.stop, found.name): found for found in reversed(findings.definitions)}
    definitions = [found for found in unique.values() if found.name and not _is_import(found, imported, source)]
    definitions.sort(key=lambda found: (found.start, -found.stop, found.name_at))
    if language.name == "c":  # no overloads, so a prototype adds nothing to a definition of its name
        defined = {found.name for found in definitions if found.kind == "function"}
        return [found for found in definitions if found.kind != "prototype" or found.name not in defined]
    return _join_clauses(definitions, source) if language.has_clauses else definitions


def _is_import(definition: Definition, imported_lines: set[int], source: Source) -> bool:
    if definition.kind != "constant":
        return False
    first, last, _, _ = source.lines(definition.name_at, definition.stop)
    return first == last and first in imported_lines


def _join_clauses(definitions: list[Definition], source: Source) -> list[Definition]:
    joined: list[Definition] = []
    latest: dict[int, Definition] = {}  # at each indentation
    for definition in definitions:
        indent = source.indent_at(definition.name_at)
        latest = {other: found for other, found in latest.items() if other <= indent}
        if (previous := latest.get(indent)) and (previous.name, previous.kind) == (definition.name, "function"):
            previous.stop = max(previous.stop, definition.stop)
        else:
            joined.append(definition)
            latest[indent] = definition
    return joined


def _final_kind(definition: Definition, parent: Symbol | None) -> str:
    if definition.kind == "prototype":
        return "function"
    return "field" if definition.kind == "constant" and parent and parent.kind not in _SCOPES else definition.kind


def _contains(outer: Definition, inner: Definition) -> bool:
    """Two names for one extent, as in `a = b = 0`, are siblings."""
    return inner.stop <= outer.stop and (inner.start, inner.stop) != (outer.start, outer.stop)


def _symbol(definition: Definition, parent: Symbol | None, source: Source, language: Language) -> Symbol:
    signature = source.lines(*definition.signature)
    return Symbol(
        definition.name,
        _final_kind(definition, parent),
        source.place(definition.start, definition.stop),
        signature.first,
        signature.last,
        parent,
        definition.owner,
        tuple(source.lines(*extent) for extent in definition.decorators),
        source.lines(*definition.doc) if definition.doc else None,
        _is_private(definition, source, language),
        definition.in_doubt,
        source.column_at(definition.signature[0]),
    )


def _is_private(definition: Definition, source: Source, language: Language) -> bool:
    if language.private_name and re.match(language.private_name, definition.name):
        return True
    start = definition.signature[0]
    modifiers = source.data[start : min(definition.name_at, start + _MAX_MODIFIER_BYTES)]
    return bool(re.search(language.private_head.encode(), modifiers))


class Trivia:
    """Comments and decorators, indexed by offset, because each grammar attaches them to a different node."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._starts: dict[int, int] = {}  # by where each stops
        self._stops: dict[int, int] = {}  # by where each starts
        self._decorators: set[int] = set()  # where they start

    def add(self, start: int, stop: int, is_decorator: bool = False) -> None:
        if start < stop and not self._source.data.startswith(b"#!", start):  # a shebang is no doc
            self._starts[stop], self._stops[start] = start, stop
            if is_decorator:
                self._decorators.add(start)

    def skip(self, offset: int, limit: int) -> int:
        """The first code at or after an offset."""
        while (stop := self._stops.get(offset)) is not None and stop <= limit:
            offset = self._source.skip_space(stop)
        return offset

    def skip_back(self, offset: int) -> int:
        """The end of the last code before an offset."""
        offset = self._source.skip_space_back(offset)
        while (start := self._starts.get(offset)) is not None:
            offset = self._source.skip_space_back(start)
        return offset

    def without_trailing_comments(self, start: int, stop: int) -> int:
        """A body that ends by indentation can take in the comments above the next definition. Drops those."""
        source = self._source
        while (comment := self._starts.get(stop, -1)) > start and source.starts_line(comment):
            if source.indent_at(comment) > source.indent_at(start):
                break
            stop = source.skip_space_back(comment)
        return stop

    def attach(self, definition: Definition) -> None:
        """Extends a definition upwards over its decorators and the comments directly above them."""
        source, offset, doc = self._source, definition.signature[0], None
        while (start := self._starts.get(stop := source.skip_space_back(offset))) is not None:
            if start in self._decorators:
                definition.decorators.insert(0, (start, stop))
            elif start >= definition.start or (source.starts_line(start) and source.are_adjacent(stop, offset)):
                doc = (start, doc[1] if doc else stop)
            elif not self._follows_decorator(start):
                break
            offset, definition.start = start, min(definition.start, start)
        definition.doc = definition.doc or doc

    def _follows_decorator(self, offset: int) -> bool:
        return self._starts.get(self._source.skip_space_back(offset)) in self._decorators
