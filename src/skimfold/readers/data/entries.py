"""A view as entries in reading order, each with a rank that says how soon it gets room."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from skimfold.core.regions import Folding, Item, Note, Row, clipped_row
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural

MAX_ROW_CHARS = 400
_MAX_NAMED = 5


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

    is_answer = any(entry.noun.startswith("matching") for entry in entries)

    def items(level: int) -> list[Item]:
        shown = [item for position in sorted(ranked[:level]) for item in entries[position].items]
        if left := [entries[position] for position in ranked[level:] if entries[position].noun]:
            shown.append(Note(f"not shown: {_counted(left)}; raise budget or give a {'narrower ' * is_answer}query"))
        return shown

    return Folding(summary, len(entries), items, budget=budget)


def _counted(entries: Sequence[Entry]) -> str:
    parts = []
    for noun, count in Counter(entry.noun for entry in entries).items():
        names = [entry.name for entry in entries if entry.noun == noun and entry.name] if count <= _MAX_NAMED else []
        parts.append(plural(count, noun) + (f" ({', '.join(names)})" if names else ""))
    return ", ".join(parts)
