"""The named regions of a source: what a reader finds, and what anchors and views refer to."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property

from skimfold.core.text import Place

# Named in notes and usable as anchors, but never given a row.
VALUE_KINDS = frozenset({"constant", "field"})
# What these hold is local to them. Every other kind (class, impl, section...) holds members.
FUNCTION_KINDS = frozenset({"function", "macro", "route"})


@dataclass(eq=False, slots=True)
class Symbol:
    name: str
    kind: str
    place: Place  # with its decorators and doc comment; narrowed to columns where other code shares a line
    line: int  # where the signature starts, after any decorator
    signature_end: int
    parent: "Symbol | None" = None
    owner: str = ""  # the type of a method that is defined outside it, such as a Go receiver
    decorators: tuple[Place, ...] = ()
    doc: Place | None = None
    private: bool = False
    in_doubt: bool = False  # the parse failed here and the end of `place` is a guess, so no patch may replace it
    column: int = 0  # where the signature starts on `line`

    @property
    def path(self) -> list[str]:
        names: list[str] = []
        symbol: Symbol | None = self
        while symbol:
            names += [symbol.name, symbol.owner] if symbol.owner else [symbol.name]
            symbol = symbol.parent
        return names[::-1]

    @property
    def qualified(self) -> str:
        return ".".join(self.path)

    @property
    def is_value(self) -> bool:
        return self.kind in VALUE_KINDS


@dataclass
class Outline:
    language: str
    symbols: list[Symbol]  # in source order, so a parent comes before its children
    imports: list[Place] = field(default_factory=list)
    error_lines: list[int] = field(default_factory=list)  # where the grammar failed, as it also does on some valid code
    unread_lines: list[int] = field(default_factory=list)  # those of them that may have cost the outline a definition
    unpaired_line: int | None = None  # of a bracket without a partner: the one error that is certain

    @cached_property
    def definitions(self) -> list[Symbol]:
        return [symbol for symbol in self.symbols if not symbol.is_value]

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return [(symbol.place.first, symbol.place.start) for symbol in self.definitions]

    def enclosing(self, line: int, column: int = 0) -> Symbol | None:
        """The innermost definition around a position."""
        position = bisect_right(self._starts, (line, column))
        symbol = self.definitions[position - 1] if position else None
        while symbol:
            _, last, _, stop = symbol.place
            if line < last or (line == last and (stop is None or column < stop)):
                break
            symbol = symbol.parent
        return symbol
