"""A view of data as entries in reading order, each with a rank that says how soon it gets room."""

import json
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple

from skimfold.core.regions import Folding, Item, Note, Row, clipped_row
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten

MISSING: Any = type("Missing", (), {})()  # the value of a key that an object lacks
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_MIN_MEMBER_CHARS = 12
_MAX_EXACT_CHARS = 16  # a float keeps 15 digits

MAX_ROW_CHARS = 400
_MAX_NAMED = 5

MAX_WHOLE_BYTES = 256 << 20  # examining more would run into a client's timeout
EXAMINED_BYTES = 32 << 20  # of a larger text
_LAST_LINES = 3


class Spelled(float):
    """A JSON number that Python would spell differently, such as 3.10."""

    __slots__ = ("spelling",)
    spelling: str

    def __repr__(self) -> str:
        return self.spelling


def parse_float(spelling: str) -> float:
    if len(spelling) <= _MAX_EXACT_CHARS and (spelling[-1] != "0" or spelling[-2] == "."):
        return float(spelling)
    number = Spelled(spelling)
    number.spelling = spelling  # an `__init__` would take half as long again
    return number


def quote(value: Any, max_chars: int = 100) -> str:
    """A value as compact JSON. An ellipsis marks each cut."""
    if isinstance(value, str):
        return _encode(shorten(value, max_chars))
    if not isinstance(value, dict | list):
        return "" if value is MISSING else shorten(repr(value) if type(value) is Spelled else _encode(value), max_chars)
    parts, room = [], max_chars
    for member in islice(value, max_chars):
        if room < _MIN_MEMBER_CHARS:
            break
        key = f"{quote(member, room)}:" if isinstance(value, dict) else ""
        parts.append(key + quote(value[member] if key else member, max(room - len(key), _MIN_MEMBER_CHARS) - 2))
        room -= len(parts[-1]) + 1
    inside = ",".join(parts if len(parts) == len(value) else [*parts, "…"])
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def size_of(is_object: bool, count: int) -> str:
    return f"{{{plural(count, 'key')}}}" if is_object else f"[{plural(count, 'item')}]"


def name_of(key: str | int) -> str:
    """A key, bare when it cannot be misread."""
    name = str(key)
    return shorten(name, 60) if name and name == name.strip() and "," not in name else quote(name, 60)


def step(key: str | int) -> str:
    """One step of a JSON Pointer."""
    return "/" + shorten(str(key), 200).replace("~", "~0").replace("/", "~1")


class Rank(IntEnum):
    STRAY = 0  # text around the data, which may be an error message
    HEADING = 1
    URGENT = 2  # the first failures and matches
    ODD = 3
    SHAPE = 4
    SAMPLE = 5
    DETAIL = 6
    EXTRA = 7


class Entry(NamedTuple):
    rank: Rank
    noun: str  # what it is counted as when it is left out
    items: Sequence[Item]
    order: float = 0  # within its rank; ties go by reading order
    name: str = ""  # to give when it is among the last few left out


def note(rank: Rank, noun: str, words: str, order: float = 0) -> Entry:
    return Entry(rank, noun, [Note(words)], order)


def rows_of(text: Text, place: Place, max_lines: int, max_chars: int = MAX_ROW_CHARS) -> list[Row]:
    """The start of a place. The first row's range tells how far the place runs."""
    rows = []
    for line in range(place.first, min(place.last, place.first + max_lines - 1) + 1):
        length = text.length(line)
        start = place.start if line == place.first else 0
        stop = length if line < place.last or place.stop is None else min(place.stop, length)
        if length <= max_chars and (place.first < place.last or stop - start > length / 2 or not length):
            rows.append(Row(line, place.last if line == place.first < place.last else None))
        elif start < stop:
            rows.append(Row(line, columns=(start, min(stop, start + max_chars))))
    return rows


def stray_entries(text: Text, places: Sequence[Place]) -> list[Entry]:
    """Lines that are no part of the data, those nearest to either end first."""
    return [
        Entry(Rank.STRAY, "other line", _stray_rows(text, place), min(position, len(places) - 1 - position))
        for position, place in enumerate(places)
    ]


def _stray_rows(text: Text, place: Place) -> list[Row]:
    return rows_of(text, place, 1) if place.start else [clipped_row(text, place.first, MAX_ROW_CHARS, end=place.last)]


def assemble(summary: str, entries: Sequence[Entry], budget: int | None = None) -> Folding:
    ranked = sorted(range(len(entries)), key=lambda position: (entries[position].rank, entries[position].order))
    query = "narrower query" if any(entry.noun.startswith("matching") for entry in entries) else "query"

    def items(level: int) -> list[Item]:
        shown = [item for position in sorted(ranked[:level]) for item in entries[position].items]
        if left := [entries[position] for position in ranked[level:] if entries[position].noun]:
            shown.append(Note(f"not shown: {_counted(left)}; raise budget or give a {query}"))
        return shown

    return Folding(summary, len(entries), items, budget=budget)


def _counted(entries: Sequence[Entry]) -> str:
    parts = []
    for noun, count in Counter(entry.noun for entry in entries).items():
        names = [entry.name for entry in entries if entry.noun == noun and entry.name] if count <= _MAX_NAMED else []
        parts.append(plural(count, noun) + (f" ({', '.join(names)})" if names else ""))
    return ", ".join(parts)


def is_oversized(text: Text) -> bool:
    return text.size > MAX_WHOLE_BYTES


def examined_bytes(text: Text) -> int:
    return EXAMINED_BYTES if is_oversized(text) else text.size


def partial_summary(summary: str) -> str:
    return f"{summary} in about the first {EXAMINED_BYTES >> 20} MB"


def partial_entry(text: Text, last_line: int, column: int = 0) -> Entry:
    """The warning, and the end of the text, where an error message would be."""
    where = f"line {last_line} of {text.line_count}" if text.line_count > 1 else f"character {column}"
    words = f"over {MAX_WHOLE_BYTES >> 20} MB: counts, ranges and odd values stop at {where}."
    words += " skim_search reads it all. It ends:"
    lines = range(max(1, text.line_count - _LAST_LINES + 1), text.line_count + 1)
    rows = [clipped_row(text, line, MAX_ROW_CHARS // 2, around=text.length(line)) for line in lines]
    return Entry(Rank.STRAY, "warning", [Note(words), *rows], -1)
