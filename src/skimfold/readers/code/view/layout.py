"""Lays out a choice of rows and names as the items of a view."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from skimfold.core.anchors import line_range
from skimfold.core.outline import FUNCTION_KINDS, Symbol
from skimfold.core.regions import Item, Note, Row
from skimfold.core.wording import shorten

_MAX_NAME_CHARS = 120
_LINE_END = 1 << 62  # sorts after every column
_UNLABELLED_KINDS = ("section", "key", "block", "element", "instruction")  # these words would say nothing
_PARTIAL_KINDS = ("impl", "extension")


@dataclass
class Choice:
    """What a view shows at one level."""

    named: list[Symbol] = field(default_factory=list)
    signed: set[Symbol] = field(default_factory=set)  # those whose signature is among the rows
    rows: list[Row] = field(default_factory=list)


def lay_out(choice: Choice, order: dict[Symbol, int]) -> list[Item]:
    """Rows in source order, with a note for the members of each container that have no row."""
    members: dict[Symbol | None, list[Symbol]] = defaultdict(list)
    for symbol in sorted(choice.named, key=order.__getitem__):
        members[symbol.parent].append(symbol)
    names = _Names(members, choice.signed)
    placed: list[tuple[tuple[int, int, int], Item]] = [
        ((row.line, row.columns[0] if row.columns else 0, 0), row) for row in _merged(choice.rows)
    ]
    parts: dict[object, list[Symbol]] = defaultdict(list)  # a type's `impl` blocks share one note
    for container in filter(names.has_own_note, filter(None, list(members))):
        if container not in choice.signed:
            parts[(container.parent, container.name) if container.kind in _PARTIAL_KINDS else container].append(
                container
            )
        elif words := names.of_signed(container):
            placed.append(((container.place.last, container.place.stop or _LINE_END, -order[container]), Note(words)))
    for group in parts.values():
        placed.append(((group[0].line, group[0].place.start, order[group[0]]), Note(names.of_bare(group))))
    placed.sort(key=lambda entry: entry[0])
    return [*(item for _, item in placed), *map(Note, names.at_top_level())]


def _merged(rows: Iterable[Row]) -> Iterable[Row]:
    """One row for each line or piece, with the furthest end that was asked for."""
    merged: dict[tuple[int, tuple[int, int] | None], Row] = {}
    for row in rows:
        known = merged.get((row.line, row.columns))
        if known is None or (row.end or 0) > (known.end or 0):
            merged[row.line, row.columns] = row
    return merged.values()


def spelled(name: str) -> str:
    """A name as it stands in a list that has spaces between names."""
    name = shorten(name, _MAX_NAME_CHARS)
    return f'"{name}"' if " " in name else name


def _joined(words: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(word for word in words if word))


def _title(symbol: Symbol) -> str:
    return spelled(f"{symbol.owner}.{symbol.name}" if symbol.owner else symbol.name)


def _fields(members: Iterable[Symbol]) -> str:
    return _joined(spelled(symbol.name) for symbol in members if symbol.is_value)


class _Names:
    """The words of the notes that name symbols."""

    def __init__(self, members: dict[Symbol | None, list[Symbol]], signed: set[Symbol]) -> None:
        self._members, self._signed = members, signed

    def has_own_note(self, symbol: Symbol) -> bool:
        """Otherwise its members follow its name in parentheses."""
        if symbol.kind in ("key", "element"):
            return symbol in self._signed or not symbol.parent
        return symbol.kind not in FUNCTION_KINDS

    def of_signed(self, container: Symbol) -> str:
        members = self._members[container]
        lists = (("fields", _fields(members)), ("also has", self._list(members)))
        words = "; ".join(f"{label}: {names}" for label, names in lists if names)
        return words and f"{_title(container)} {words}"

    def of_bare(self, parts: list[Symbol]) -> str:
        container, members = parts[0], [member for part in parts for member in self._members[part]]
        words = _title(container) if container.kind in _UNLABELLED_KINDS else f"{container.kind} {_title(container)}"
        if len(parts) == 1:
            words += f" {line_range(container.line, container.place.last)}"
        if others := self._list(members):
            words += f": {others}"
        return f"{words}; fields: {fields}" if (fields := _fields(members)) else words

    def at_top_level(self) -> list[str]:
        groups: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in self._members.get(None, ()):
            groups[spelled(symbol.owner) or _plural(symbol.kind)].append(symbol)
        lead = "also " if self._signed else ""
        return [
            f"{lead}{label}: {names}"
            for label, group in groups.items()
            if (names := self._list(group, owner_is_known=True))
        ]

    def _list(self, symbols: Sequence[Symbol], owner_is_known: bool = False) -> str:
        return _joined(self._entry(symbol, owner_is_known) for symbol in symbols if not symbol.is_value)

    def _entry(self, symbol: Symbol, owner_is_known: bool) -> str:
        name = spelled(symbol.name) if owner_is_known else _title(symbol)
        if symbol in self._members:
            if self.has_own_note(symbol):
                return ""
            if local := self._list(self._members[symbol]):
                return f"{name} ({local})"
        return "" if symbol in self._signed else name


def _plural(kind: str) -> str:
    return kind + ("es" if kind.endswith(("s", "x")) else "s")
