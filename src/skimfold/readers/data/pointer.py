"""JSON Pointers: from one to the source text that it names, and from a position to its record's pointer."""

import functools
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from skimfold.core.errors import AnchorError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Folding, Item, Note
from skimfold.core.text import Place, Text
from skimfold.core.tokens import MAX_TOKEN_BYTES
from skimfold.core.wording import nearest, plural, shorten
from skimfold.readers.data.entries import rows_of, step
from skimfold.readers.data.scanner import LARGE, Scanner, Source, is_series

_MAX_VALUES = 100_000  # that one pointer with `*` may name

_BAD_ESCAPE = re.compile(r"~(?![01])")
_OWN_KEY = re.compile(r'[ \t]*(?:"(?:[^"\\]|\\.)*"[ \t]*:[ \t]*)?')
_OWN_COMMA = re.compile(r"[ \t]*,?\s*")
_MAX_MARGIN_CHARS = 2000
_MAX_COMPARED_KEYS = 5000
_MAX_STEPS = 500
_SUGGESTED_KEYS = 5

# The ways in which steps can name a key. Within one container, only the first way that finds a value counts.
_EXACT, _UNESCAPED, _WILD = range(3)

_Record = tuple[str, int, int]  # a pointer, and its value's start and stop

_MAX_LABELLED = 20  # more short values than these are listed several to a note, at a third of the tokens
_MAX_SHORT_CHARS = 100
_VALUES_PER_NOTE = 20


@dataclass
class _Found:
    values: list[tuple[str, int, int]] = field(default_factory=list)  # each one's exact pointer, start and stop
    why_none: str = ""
    steps_left: int = _MAX_STEPS  # where the search failed; the miss that got furthest is the one to report


def resolve_pointer(pointer: str, source: Source, start: int) -> list[tuple[Place, Symbol | None]]:
    """The values that a pointer names. Those that a `*` stood for come with their own pointers, as symbols.

    A patch replaces exactly that text, so any doubt is an error.
    """
    if _BAD_ESCAPE.search(pointer):
        raise AnchorError(f"{shorten(pointer)!r} is not a JSON Pointer: write ~ as ~0 inside a key.")
    steps = tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])
    if len(steps) > _MAX_STEPS:
        raise AnchorError(f"{shorten(pointer)!r} has over {_MAX_STEPS} steps. Use lines (L120-180).")
    scanner = Scanner(source, start)
    next(documents := scanner.documents(), None)
    found = _find(scanner, steps, "")
    if next(documents, None) is not None:  # the first step counts documents
        scanner = Scanner(source, start)
        found = _find_member(scanner, scanner.documents(), steps, "", to_the_end=False)
    if not found.values:
        raise AnchorError(f"No {shorten(pointer)!r}: {found.why_none}")
    targets: list[tuple[Place, Symbol | None]] = []
    for own_pointer, *offsets in found.values:
        place = _widened(source.text, source.place(*offsets))
        is_wild = own_pointer.count("*") < pointer.count("*") or len(found.values) > 1
        targets.append((place, Symbol(own_pointer, "value", place, place.first, place.first) if is_wild else None))
    return targets


def _find(scanner: Scanner, steps: tuple[str, ...], passed: str) -> _Found:
    """Passes the whole value here, whether or not it holds the steps."""
    mark, start = scanner.peek(), scanner.offset
    if steps and mark in ("{", "["):
        return _find_member(scanner, scanner.members(), steps, passed)
    scanner.skip()
    if steps:
        return _Found([], f"{passed} is a single value, with nothing inside it.", len(steps))
    return _Found([(passed, start, scanner.offset)])


def _find_member(
    scanner: Scanner, members: Iterator[str | int], steps: tuple[str, ...], passed: str, *, to_the_end: bool = True
) -> _Found:
    ways, miss, readings = [_Found(), _Found(), _Found()], _Found(), _readings(steps)
    named: list[str | int] = []
    others: list[str] = []
    count, where = 0, passed or "the top level"
    for count, key in enumerate(members, 1):  # noqa: B007
        way, taken = readings.get(str(key)) or _wild_reading(str(key), steps)
        if not taken:
            if isinstance(key, str) and len(others) < _MAX_COMPARED_KEYS:
                others.append(key)
            scanner.skip()
            continue
        if way != _WILD:
            if key in named:
                line = scanner.source.position(scanner.offset)[0]
                raise AnchorError(f"{where} has the key {shorten(str(key))!r} twice, again on line {line}. Use lines.")
            named.append(key)
        found = _find(scanner, steps[taken:], passed + step(key))
        if way == _UNESCAPED and found.values and ways[way].values:
            first, second = ways[way].values[0][0], found.values[0][0]
            raise AnchorError(f"That pointer may mean {shorten(first, 200)} or {shorten(second, 200)}. Give one.")
        ways[way].values += found.values
        miss = found if found.steps_left < miss.steps_left else miss
        if len(ways[way].values) > _MAX_VALUES:
            raise AnchorError(f"* names over {_MAX_VALUES} values in {where}. Use skim_search, or a query.")
        if way == _EXACT and not to_the_end:
            break
    if hit := next((found for found in ways if found.values), None):
        return hit
    return miss if miss.why_none else _Found([], _no_such_member(steps, passed, count, others), len(steps))


@functools.lru_cache(maxsize=64)
def _readings(steps: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    """Each key that the first steps could spell, with the way in which they do and how many it takes."""
    return {
        "/".join(steps[:taken]): (_EXACT if taken == 1 else _UNESCAPED, taken) for taken in range(1, len(steps) + 1)
    }


def _wild_reading(key: str, steps: tuple[str, ...]) -> tuple[int, int]:
    """`*` also stands for the rest of a key with slashes, as in `/packages/node_modules/*/version`."""
    if "*" not in steps:
        return _WILD, 0
    taken = steps.index("*") + 1
    return _WILD, taken if key.startswith("/".join([*steps[: taken - 1], ""])) else 0


def _no_such_member(steps: Sequence[str], passed: str, count: int, keys: list[str]) -> str:
    where = passed or "the top level"
    if not keys:
        return f"{where} has {plural(count, 'item')}" + (f", {passed}/0 to {passed}/{count - 1}." if count else ".")
    wanted = "/".join(steps[: 1 + max(key.count("/") > 0 for key in keys)])
    near = nearest(wanted, keys, _SUGGESTED_KEYS) or keys[:_SUGGESTED_KEYS]
    return f"{where} has {plural(count, 'key')}. Nearest: {', '.join(passed + step(key) for key in near)}."


def _widened(text: Text, place: Place) -> Place:
    """Whole lines, if the value has them to itself. One of several lines may share them with its key and comma."""
    first, last, start, stop = place
    before = text.read(Place(first, first, 0, start), _MAX_MARGIN_CHARS)
    after = text.read(Place(last, last, stop or 0), _MAX_MARGIN_CHARS)
    if _MAX_MARGIN_CHARS in (len(before), len(after)):
        return place
    alone = not (before + after).strip() or (
        first < last and _OWN_KEY.fullmatch(before) and _OWN_COMMA.fullmatch(after)
    )
    return Place(first, last) if alone else place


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
        place = _widened(source.text, source.place(*record[1:]))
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


def fold_values(text: Text, pointer: str, values: Sequence[Symbol], skipped: int, budget: int) -> Folding:
    """`skipped` values were on earlier pages."""
    page = values[skipped : skipped + budget]
    quoted = [text.read(value.place, _MAX_SHORT_CHARS) for value in page]
    is_list = len(values) > _MAX_LABELLED and all(
        value.place.first == value.place.last and len(chars) < _MAX_SHORT_CHARS
        for value, chars in zip(page, quoted, strict=True)
    )
    before, after = pointer.partition("*")[0], pointer.rpartition("*")[2]

    def items(level: int) -> list[Item]:
        shown: list[Item] = []
        if is_list:
            keys = [value.name.removeprefix(before).removesuffix(after).replace("~1", "/") for value in page[:level]]
            pairs = [f"{key}: {chars.strip()}" for key, chars in zip(keys, quoted, strict=False)]
            shown += [Note(", ".join(pairs[at : at + _VALUES_PER_NOTE])) for at in range(0, level, _VALUES_PER_NOTE)]
        for value in () if is_list else page[:level]:
            shown += [Note(value.name), *rows_of(text, value.place, budget, budget * MAX_TOKEN_BYTES)]
            if len(shown) > budget:  # no item takes less than a token, so this level is over the budget already
                break
        done = skipped + level
        if page and not level:
            shown.append(Note(f"{page[0].name} is too large for this list; expand it alone"))
            done += 1
        return [*shown, Note(f'continue with "{pointer} after {done}"')] if done < len(values) else shown

    return Folding(f"{plural(len(values), 'value')} of {pointer}", len(page), items)
