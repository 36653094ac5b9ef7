"""What a grammar or a scanner finds, in byte offsets, and how that becomes an outline."""

import re
from dataclasses import dataclass, field

from skimfold.core.outline import FUNCTION_KINDS, VALUE_KINDS, Outline, Symbol
from skimfold.readers.code.languages import Language
from skimfold.readers.code.source import Extent, Source

# What is nested deeper becomes a sibling, so that work on a symbol's ancestors stays small.
_MAX_DEPTH = 40
_MAX_MODIFIER_BYTES = 200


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


@dataclass
class Findings:
    definitions: list[Definition] = field(default_factory=list)
    imports: list[Extent] = field(default_factory=list)
    error_lines: list[int] = field(default_factory=list)


def build_outline(findings: Findings, source: Source, language: Language) -> Outline:
    symbols: list[Symbol] = []
    around: list[tuple[Definition, Symbol]] = []
    for definition in sorted(findings.definitions, key=lambda found: (found.start, -found.stop, found.name_at)):
        while around and not _holds(around[-1][0], definition):
            around.pop()
        parent = around[-1][1] if around else None
        is_value = definition.kind in VALUE_KINDS
        if is_value and parent and parent.kind in FUNCTION_KINDS:
            continue
        if parent and parent.is_value:
            parent.kind = "object"  # a value with members of its own deserves a row
        symbols.append(_symbol(definition, parent, source, language))
        if len(around) < _MAX_DEPTH:
            around.append((definition, symbols[-1]))
    imports = [source.place(*extent) for extent in sorted(set(findings.imports))]
    return Outline(language.name, symbols, imports, sorted(set(findings.error_lines)))


def _holds(outer: Definition, inner: Definition) -> bool:
    """Two names for one extent, as in `a = b = 0`, are siblings."""
    return inner.stop <= outer.stop and (inner.start, inner.stop) != (outer.start, outer.stop)


def _symbol(definition: Definition, parent: Symbol | None, source: Source, language: Language) -> Symbol:
    signature = source.lines(*definition.signature)
    return Symbol(
        definition.name,
        definition.kind,
        source.place(definition.start, definition.stop),
        signature.first,
        signature.last,
        parent,
        definition.owner,
        tuple(source.lines(*extent) for extent in definition.decorators),
        source.lines(*definition.doc) if definition.doc else None,
        _is_private(definition, source, language),
    )


def _is_private(definition: Definition, source: Source, language: Language) -> bool:
    if language.private_name and re.match(language.private_name, definition.name):
        return True
    start = definition.signature[0]
    modifiers = source.words(start, min(definition.name_at, start + _MAX_MODIFIER_BYTES))
    return bool(re.search(language.private_head, modifiers))
