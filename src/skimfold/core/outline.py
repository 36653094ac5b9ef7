"""The named regions of a source, and anchors: the ways to name a part of it by position or by symbol."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property

from skimfold.core.errors import AnchorError
from skimfold.core.text import Place, Text
from skimfold.core.wording import nearest, shorten

# Named in notes and usable as anchors, but never given a row.
VALUE_KINDS = frozenset({"constant", "field"})
# What these hold is local to them. Every other kind (class, impl, section...) holds members.
FUNCTION_KINDS = frozenset({"function", "macro", "route"})

_LINES = re.compile(r"[Ll]?(\d{1,18})(?:(-)[Ll]?(\d{1,18})?)?")
_COLUMNS = re.compile(r"[Ll]?(\d{1,18}):(\d{1,18})-(?:(?:(\d{1,18}):)?(\d{1,18}))?")
_SEVERAL_RANGES = re.compile(r"L?\d[\d:L-]*(?:[,\s]+L?\d[\d:L-]*)+")
_AROUND = re.compile(r"@[Ll]?(\d{1,18})")
_SEPARATOR = re.compile(r"::|[.#:]|(?<!\s)\s+>\s+|(?=\[\d+\])")
_DRESSED = re.compile(r'(?:#+\s+|(?P<kind>[a-z]+)\s+)?(?P<quote>["`]?)(?P<name>.+?)(?:\(\))?(?P=quote)')
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+(?:[.-]?[a-z]+[\d.]*)?)")
_NESTING_KINDS = ("section", "key", "element")  # one inside another of its name is a different thing
_KEYWORDS = ("def", "class", "fn", "func", "function")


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


def line_range(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def format_place(place: Place, text: Text) -> str:
    """The anchor that names exactly this place."""
    first, last, start, stop = place
    if place.whole_lines:
        return f"L{line_range(first, last)}"
    end = text.width(last) if stop is None else stop
    return f"L{first}:{start + 1}-{end}" if first == last else f"L{first}:{start + 1}-{last}:{end}"


def split_ranges(anchor: str) -> list[str]:
    """A "continue with" note may list several ranges, and come back as one anchor."""
    return anchor.replace(",", " ").split() if _SEVERAL_RANGES.fullmatch(anchor.strip()) else [anchor]


def parse_around(anchor: str, text: Text) -> int | None:
    """The line of an anchor such as `@388`, or None for any other anchor."""
    found = _AROUND.fullmatch(anchor)
    return _last_line(anchor, int(found[1]), int(found[1]), text, clamp=False) if found else None


def parse_place(anchor: str, text: Text, *, clamp: bool = True) -> Place | None:
    """The place of a positional anchor, or None if it is a name. Without `clamp`, an end past the text is an error."""
    if lines := _LINES.fullmatch(anchor):
        first = int(lines[1])
        last = int(lines[3]) if lines[3] else max(first, text.line_count) if lines[2] else first
        return Place(first, _last_line(anchor, first, last, text, clamp))
    columns = _COLUMNS.fullmatch(anchor)
    if not columns:
        return None
    first, start = int(columns[1]), int(columns[2]) - 1
    last = _last_line(anchor, first, int(columns[3] or first), text, clamp=False)
    width = text.width(last)
    stop = int(columns[4]) if columns[4] else width
    if not 0 <= start < text.width(first) or (first == last and stop <= start) or (stop > width and not clamp):
        raise AnchorError(f"{anchor} is out of range: line {first} has characters 1-{text.width(first)}.")
    return Place(first, last, start, None if first < last and stop >= width else min(stop, width))


def _last_line(anchor: str, first: int, last: int, text: Text, clamp: bool) -> int:
    if last < first:
        raise AnchorError(f"{anchor} ends before it starts. Try L{last}-{first}.")
    if not 1 <= first <= text.line_count or (last > text.line_count and not clamp):
        extent = f"has lines L{line_range(1, text.line_count)}" if text.line_count else "is empty"
        raise AnchorError(f"{anchor} is out of range: the text {extent}.")
    return min(last, text.line_count)


def find_symbols(anchor: str, outline: Outline, *, strict: bool = False) -> list[Symbol]:
    """Every definition that a name means, by the closest reading that finds any.

    A near miss costs a reader little, but would put an edit in the wrong place. `strict` leaves those out.
    """
    if found := _match(anchor, outline.symbols, strict):
        return found
    # As a model may copy it from a view: "## Usage", "def total", "total()", "struct Cart", or in quotes.
    if dressed := _DRESSED.fullmatch(anchor):
        kind = None if dressed["kind"] in _KEYWORDS else dressed["kind"]
        if found := _match(dressed["name"], [one for one in outline.symbols if kind in (None, one.kind)], strict):
            return found
    slug, sections = _slug(anchor, strict), [symbol for symbol in outline.symbols if symbol.kind == "section"]
    found = [symbol for symbol in sections if slug and _slug(symbol.name, strict) == slug]
    if not strict and (version := _VERSION.fullmatch(anchor)):  # a changelog's heading also has a date, or a name
        return [symbol for symbol in sections if _VERSION.findall(symbol.name)[:1] == [version[1]]] or found
    return found


def _match(anchor: str, symbols: list[Symbol], strict: bool) -> list[Symbol]:
    found = [symbol for symbol in symbols if symbol.name == anchor] or _match_path(anchor, symbols, strict)
    # A field that shares a function's name is rarely what was meant; its qualified name still finds it.
    found = [symbol for symbol in found if symbol.kind != "field"] or found
    # A class takes in the constructors that bear its name, and `Cart.Cart` finds those.
    outer = set(found)
    return [symbol for symbol in found if symbol.parent not in outer or (strict and symbol.kind in _NESTING_KINDS)]


def _match_path(anchor: str, symbols: list[Symbol], strict: bool) -> list[Symbol]:
    wanted = name_parts(anchor)
    if not wanted or (strict and not (anchor.startswith(wanted[0]) and anchor.endswith(wanted[-1]))):
        return []  # "C#" is not "C"
    paths = [(symbol, name_parts(symbol.qualified)) for symbol in symbols if wanted[-1] in symbol.name]
    paths = [(symbol, path) for symbol, path in paths if path[-1:] == wanted[-1:]]
    if strict:  # a dot in a heading separates nothing
        paths = [(symbol, path) for symbol, path in paths if symbol.kind != "section" or anchor.endswith(symbol.name)]
    return (
        [symbol for symbol, path in paths if path == wanted]
        or [symbol for symbol, path in paths if path[-len(wanted) :] == wanted]
        or [symbol for symbol, path in paths if not strict and _is_subsequence(wanted, path)]
    )


def name_parts(name: str) -> list[str]:
    return [part for part in _SEPARATOR.split(name) if part]


def _is_subsequence(wanted: list[str], path: list[str]) -> bool:
    remaining = iter(path)
    return all(part in remaining for part in wanted)


def _slug(heading: str, strict: bool) -> str:
    if strict:  # only letter case, emphasis and the marks between words may differ
        return " ".join(re.findall(r"[^\s`*_-]+", heading.casefold().lstrip("#")))
    return re.sub(r"[\W_]+", "", heading.casefold())


def unknown_name(anchor: str, outline: Outline | None, title: str) -> AnchorError:
    """The error for a name that nothing has, with the nearest ones."""
    start = f"No {shorten(anchor)!r} in {title}"
    if not outline or not outline.symbols:
        return AnchorError(f"{start}: it has no named parts. Use lines (L120-180), or find them with skim_search.")
    by_name = {symbol.name.casefold(): symbol for symbol in reversed(outline.symbols)}
    wanted = (name_parts(anchor[:200].casefold()) or [""])[-1]
    if not (near := nearest(wanted, by_name)):
        return AnchorError(f"{start}. skim_open with detail=names lists its names.")
    names = (one.name if one.kind == "section" else one.qualified for one in map(by_name.__getitem__, near))
    return AnchorError(f"{start}. Nearest: {', '.join(map(shorten, names))}.")
