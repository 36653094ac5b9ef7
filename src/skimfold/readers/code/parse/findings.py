"""What a grammar or a scanner finds, in byte offsets, and how that becomes an outline."""

import re
from dataclasses import dataclass, field

from skimfold.core.outline import FUNCTION_KINDS, VALUE_KINDS, Outline, Symbol
from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.source import Extent, Source

# Deeper symbols become siblings, which bounds the cost of walking a symbol's ancestors.
_MAX_DEPTH = 40
_MAX_MODIFIER_BYTES = 200
_SCOPES = ("namespace", "module", "package", "block")
_NEVER_LOCAL = VALUE_KINDS | {"prototype"}  # inside a function, these are only variables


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
