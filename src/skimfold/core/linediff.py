"""Finds the lines that differ between two texts, in about linear time.

`difflib` is quadratic or worse on repetitive text. This is a patience diff: lines that occur once on each side are
paired first, and the gaps between them are walked with a short look ahead. The result need not be the smallest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LOOK_AHEAD_LINES = 32
_COMPARED_RUN_LINES = 8  # how far each way out of a difference is followed to choose among them


class Hunk(NamedTuple):
    """`old[old_start:old_stop]` gave way to `new[start:stop]`."""

    old_start: int
    old_stop: int
    start: int
    stop: int


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    found: list[Hunk] = []
    whole = _trimmed(old, new, Hunk(0, len(old), 0, len(new)))
    old_start, start = whole.old_start, whole.start
    for old_stop, stop in [*_unique_pairs(old, new, whole), (whole.old_stop, whole.stop)]:
        if old_start < old_stop or start < stop:
            for step in _walk(old, new, _trimmed(old, new, Hunk(old_start, old_stop, start, stop))):
                if found and (found[-1].old_stop, found[-1].stop) == (step.old_start, step.start):
                    found[-1] = Hunk(found[-1].old_start, step.old_stop, found[-1].start, step.stop)
                else:
                    found.append(step)
        old_start, start = old_stop + 1, stop + 1
    return found


def moved_line(line: int, differences: Sequence[Hunk]) -> int | None:
    """The new number of an old line, both from 1, or None if the line was changed."""
    position = bisect_left(differences, line, key=lambda hunk: hunk.old_start)
    if not position:
        return line
    hunk = differences[position - 1]
    return None if line <= hunk.old_stop else line + hunk.stop - hunk.old_stop


def _trimmed(old: Sequence[str], new: Sequence[str], gap: Hunk) -> Hunk:
    old_start, old_stop, start, stop = gap
    while old_start < old_stop and start < stop and old[old_start] == new[start]:
        old_start, start = old_start + 1, start + 1
    while old_start < old_stop and start < stop and old[old_stop - 1] == new[stop - 1]:
        old_stop, stop = old_stop - 1, stop - 1
    return Hunk(old_start, old_stop, start, stop)


def _unique_pairs(old: Sequence[str], new: Sequence[str], gap: Hunk) -> list[tuple[int, int]]:
    """The longest series of lines that occur once on each side, and in the same order."""
    old_counts, counts = Counter(old[gap.old_start : gap.old_stop]), Counter(new[gap.start : gap.stop])
    places = {old[at]: at for at in range(gap.old_start, gap.old_stop) if old_counts[old[at]] == 1}
    ends: list[tuple[int, int]] = []  # the last pair of the best series of each length
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for at in range(gap.start, gap.stop):
        if counts[new[at]] == 1 and new[at] in places:
            length = bisect_left(ends, pair := (places[new[at]], at))
            previous[pair] = ends[length - 1] if length else None
            ends[length : length + 1] = [pair]
    series, last = [], ends[-1] if ends else None
    while last:
        series.append(last)
        last = previous[last]
    return series[::-1]


def _walk(old: Sequence[str], new: Sequence[str], gap: Hunk) -> Iterator[Hunk]:
    old_at, old_stop, at, stop = gap

    def run_after(skip: tuple[int, int]) -> int:
        old_from, new_from = old_at + skip[0], at + skip[1]
        reach = min(_COMPARED_RUN_LINES, old_stop - old_from, stop - new_from)
        return next((step for step in range(reach) if old[old_from + step] != new[new_from + step]), reach)

    while old_at < old_stop and at < stop:
        skip = (1, 1)
        if old[old_at] != new[at]:
            options = [skip]  # the line was changed, or else lines were deleted or inserted
            if new[at] in (ahead := old[old_at : min(old_stop, old_at + _LOOK_AHEAD_LINES)]):
                options.append((ahead.index(new[at]), 0))
            if old[old_at] in (ahead := new[at : min(stop, at + _LOOK_AHEAD_LINES)]):
                options.append((0, ahead.index(old[old_at])))
            skip = max(options, key=run_after)
            yield Hunk(old_at, old_at + skip[0], at, at + skip[1])
        old_at, at = old_at + skip[0], at + skip[1]
    if old_at < old_stop or at < stop:
        yield Hunk(old_at, old_stop, at, stop)
