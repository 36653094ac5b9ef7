"""From positions in JSON to the pointers of the records around them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from skimfold.core.outline import Symbol
from skimfold.readers.data.json.pointer import widened
from skimfold.readers.data.json.scanner import LARGE, Scanner, Source
from skimfold.readers.data.json.sniff import is_series
from skimfold.readers.data.quoting import step

_Record = tuple[str, int, int]  # a pointer, and its value's start and stop


def locate_records(source: Source, start: int, positions: Sequence[tuple[int, int]]) -> list[Symbol | None]:
    """The innermost object or array around each position, counting its key as part of it.

    A single value is its own record where that says more: in an array, or at the top level.
    """
    offsets = [_first_mark(source, source.offset_of(*position)) for position in positions]
    wanted = sorted({offset for offset in offsets if offset >= start})
    found: dict[int, _Record] = {}
    scanner = Scanner(source, start)
    if is_series(source, start):
        _descend(scanner, scanner.documents(), "", wanted, found)
    elif scanner.peek() in ("{", "["):
        _descend(scanner, scanner.members(), "", wanted, found)
    symbols: dict[_Record | None, Symbol | None] = {None: None}
    for record in set(found.values()):
        place = widened(source.text, source.place(*record[1:]))
        symbols[record] = Symbol(record[0], "record", place, place.first, place.first)
    return [symbols[found.get(offset)] for offset in offsets]


def records_within(
    source: Source, pointer: str, start: int, stop: int, positions: Sequence[tuple[int, int]]
) -> list[str]:
    """The pointer of the innermost record around each position, within one value whose pointer is known."""
    offsets = [_first_mark(source, source.offset_of(*position)) for position in positions]
    found: dict[int, _Record] = {}
    if (scanner := Scanner(source, start, stop)).peek() in ("{", "["):
        _descend(scanner, scanner.members(), pointer, sorted(offsets), found)
    return [found[offset][0] if offset in found else pointer for offset in offsets]


def _first_mark(source: Source, offset: int) -> int:
    """A position in a line's indent means what the line holds."""
    ahead = source.read(offset, offset + 1000)
    return offset + len(ahead) - len(ahead.lstrip(" \t"))


def _descend(
    scanner: Scanner, members: Iterator[str | int], passed: str, wanted: Sequence[int], found: dict[int, _Record]
) -> None:
    """Enters only the members that hold a wanted offset. Inner records are found first, and stay."""
    for key in members:
        begin, start = scanner.member_start, scanner.offset
        is_container = scanner.peek() in ("{", "[")
        if is_large := scanner.value() is LARGE:
            if is_container:
                _descend(scanner, scanner.members(), passed + step(key), wanted, found)
            else:
                scanner.step_over()
        inside = wanted[bisect_left(wanted, begin) : bisect_left(wanted, scanner.offset)]
        if inside and is_container and not is_large:
            inner = Scanner(scanner.source, start, scanner.offset)
            _descend(inner, inner.members(), passed + step(key), inside, found)
        if is_container or isinstance(key, int) or not passed:
            for offset in inside:
                found.setdefault(offset, (passed + step(key), start, scanner.offset))
