"""Differences between texts, and edits that keep a file's own line endings."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import PatchError
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten

_LOOK_AHEAD_LINES = 32
_COMPARED_RUN_LINES = 8  # how far each way out of a difference is followed to choose among them

MAX_OCCURRENCES = 100_000
_MAX_LISTED = 8
_MAX_QUOTED_CHARS = 400
_NO_BLANKS = str.maketrans("", "", " \t\xa0")

Where = Literal["before", "after"]
Extent = tuple[int, int]  # slice bounds in the whole text


class Hunk(NamedTuple):
    """`old[old_start:old_stop]` gave way to `new[start:stop]`."""

    old_start: int
    old_stop: int
    start: int
    stop: int


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The lines that differ, in about linear time. `difflib` is quadratic or worse on repetitive text.

    This is a patience diff: lines that occur once on each side are paired first, and the gaps between them are walked
    with a short look ahead. The result need not be the smallest.
    """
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


class Change(NamedTuple):
    """Characters `start` to `stop` of the whole text give way to `new`."""

    start: int
    stop: int
    new: str
    kind: Literal["replace", "delete lines", "before", "after"] = "replace"
    name: str = ""  # the anchor, for messages
    is_tidied: bool = False  # a deletion that takes the empty lines that it leaves over


def spare_blanks(before: str, deleted: str, after: str) -> tuple[int, int]:
    """How many characters of the empty lines on each side go with deleted lines, so that one gap is left."""
    last, first = before.rstrip(), after.lstrip()
    above, below = before[len(last) :].splitlines(keepends=True), after[: len(after) - len(first)].splitlines(True)
    if not deleted.endswith(("\n", "\r")):  # the end of a file that has no final newline
        return len(before) - len(last), 0
    margin = below.pop() if first and below and not below[-1].endswith(("\n", "\r")) else ""
    above = above[1:] if last else above  # the first is the end of a line of code
    depth, line_above = indent_of(deleted), last[max(last.rfind("\n"), last.rfind("\r")) + 1 :]
    # At either end of a block, the gap on that side is the one that belongs there.
    if not first or len(margin) < depth:
        return len("".join(above)), 0
    if not last or indent_of(line_above) < depth or len(above) >= len(below):
        return 0, len("".join(below))
    return len("".join(above)), 0


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


class Editor:
    """Works out which characters an edit replaces, and gives the new ones the file's own line endings."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self.chars = text.whole()
        self._starts = [0, *accumulate(len(line) + 1 for line in self.chars.split(text.newline))]
        self._ending = re.compile(r"\r?\n" if text.newline == "\n" else r"\r\n?|\n")

    def replace_place(self, place: Place, new_text: str) -> Change:
        """Whether `new_text` ends in a newline makes no difference where the place ends a line."""
        start, stop = self.bounds(place)
        old = self.chars[start:stop]
        takes_ending = old.endswith(self._text.newline)
        if not new_text:
            if place.start and takes_ending:  # what stands before the place keeps its line ending
                stop -= len(self._ending_near(stop - 1))
            return Change(start, stop, "", "delete lines" if place.whole_lines else "replace")
        ends_line = takes_ending or stop == len(self.chars) or self._ending.match(self.chars, stop)
        if ends_line and self.chars:
            return self._change(start, stop, self._lines(new_text) + ([""] if takes_ending else []))
        return self._change(start, stop, self._ending.split(new_text))

    def replace_extent(self, extent: Extent, new_text: str) -> Change:
        return self._change(*extent, self._ending.split(new_text))

    def insert(self, extent: Extent, where: Where, new_text: str) -> Change:
        """Whole lines before the first line of an extent, or after its last."""
        start, stop = extent
        inside = start if where == "before" else max(start, stop - 1)
        ending, lines = self._ending_near(inside), self._lines(new_text)
        offset = self._starts[self.line_at(inside) - (where == "before")] if self.chars else 0
        if offset > len(self.chars):  # after a last line that has no ending
            return Change(len(self.chars), len(self.chars), "".join(ending + line for line in lines), where)
        return Change(offset, offset, "".join(line + ending for line in lines), where)

    def occurrences(self, places: Sequence[Place], old_text: str, scope: str, *, every: bool) -> list[Extent]:
        """The one occurrence of `old_text` in the places, or every one, whatever line endings either has."""
        pattern = re.compile(f"(?:{self._ending.pattern})".join(map(re.escape, self._ending.split(old_text))))
        limit = MAX_OCCURRENCES if every else _MAX_LISTED
        found: list[Extent] = []
        start = 0
        for low, stop in sorted(map(self.bounds, places)):
            start = max(start, low)
            while len(found) <= limit and (match := pattern.search(self.chars, start, stop)):
                found.append(match.span())
                # "aa" is in "aaa" twice, which leaves in doubt which one is meant.
                start = match.end() if every else match.start() + (2 if match[0].startswith("\r\n") else 1)
        if not found:
            advice = self._near_miss(places, old_text, pattern)
            raise PatchError(f"old_text {shorten(old_text)!r} is not in {scope}. {advice}")
        if len(found) > MAX_OCCURRENCES:
            raise PatchError(f"old_text occurs over {MAX_OCCURRENCES} times in {scope}. Narrow the anchor.")
        if len(found) > 1 and not every:
            lines = ", ".join(f"L{self.line_at(start)}" for start, _ in found[:_MAX_LISTED])
            more = " and more" if len(found) > _MAX_LISTED else ""
            raise PatchError(
                f"old_text occurs more than once in {scope}: {lines}{more}. "
                "Lengthen it or narrow the anchor, or set all to take every one."
            )
        return found

    def in_order(self, changes: Sequence[Change]) -> list[Change]:
        """The changes in file order, such that a text without a final newline still has none."""
        ordered = sorted(changes, key=lambda change: (change.start, change.stop, change.kind == "before"))
        end = len(self.chars)
        appended = [change for change in ordered if change.start == end]
        ordered = ordered[: len(ordered) - len(appended)]
        first = len(ordered)  # of the deletions that reach the end
        while first and ordered[first - 1].kind == "delete lines" and ordered[first - 1].stop == end:
            first -= 1
            end = ordered[first].start
        if first == len(ordered) or self.chars.endswith(self._text.newline):
            return ordered + appended
        # The line that is now the last gives up its ending, whether that is an old one or a change brings it.
        if first and (previous := ordered[first - 1]).stop == end:
            ordered[first - 1] = previous._replace(new=re.sub(rf"(?:{self._ending.pattern})\Z", "", previous.new))
        elif end:
            ordered[first] = ordered[first]._replace(start=end - len(self._ending_near(end - 1)))
        elif appended:  # no line is left to separate them from
            appended[0] = appended[0]._replace(new=self._ending.sub("", appended[0].new, count=1))
        return ordered + appended

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def bounds(self, place: Place) -> Extent:
        if not self.chars:
            return 0, 0
        first, last, start, stop = place
        # A piece never takes the CR of its line's ending.
        low = self._starts[first - 1] + (start and min(start, self._text.length(first)))
        high = self._starts[last] if stop is None else self._starts[last - 1] + min(stop, self._text.length(last))
        return low, max(low, min(high, len(self.chars)))

    def _lines(self, new_text: str) -> list[str]:
        *lines, last = self._ending.split(new_text)
        # A shell's $(...) takes the LF off a last CRLF, and leaves the CR.
        return [*lines, last.removesuffix("\r")] if last else lines

    def _near_miss(self, places: Sequence[Place], old_text: str, pattern: re.Pattern[str]) -> str:
        wanted = self._ending.sub("\n", old_text).translate(_NO_BLANKS)
        if elsewhere := list(islice(pattern.finditer(self.chars), _MAX_LISTED)):
            return f"The file has it at {', '.join(f'L{self.line_at(match.start())}' for match in elsewhere)}."
        for place in places if wanted.strip() else ():
            chars = self._ending.sub("\n", self.chars[slice(*self.bounds(place))])
            if (offset := (squeezed := chars.translate(_NO_BLANKS)).find(wanted)) >= 0:
                skipped = squeezed.count("\n", 0, offset)
                there = "\n".join(chars.split("\n")[skipped : skipped + wanted.rstrip("\n").count("\n") + 1])
                quoted = repr(shorten(there, _MAX_QUOTED_CHARS))
                return f"It differs only in whitespace (tabs and spaces) from L{place.first + skipped}: {quoted}."
        return "Expand it and copy the text exactly."

    def _change(self, start: int, stop: int, lines: list[str]) -> Change:
        old = self.chars[start:stop]
        if printable(old) != old and any("\ufffd" in line for line in lines):
            raise PatchError(
                "The text to replace holds bytes that are not valid text, shown as \ufffd, and new_text would make "
                "that permanent. Use old_text to change the text beside them."
            )
        endings = self._endings_for(old, lines, stop) if len(lines) > 1 else []
        return Change(start, stop, "".join(line + ending for line, ending in zip(lines, [*endings, ""], strict=True)))

    def _endings_for(self, old: str, lines: list[str], stop: int) -> list[str]:
        """The ending of each new line but the last: that of the old line that it keeps or stands in for."""
        old_endings = self._ending.findall(old) or [self._ending_near(stop)]
        if len(set(old_endings)) == 1:
            return old_endings[:1] * (len(lines) - 1)
        old_endings.append(old_endings[-1])
        endings, done = [], 0
        for old_start, old_stop, new_start, new_stop in hunks(self._ending.split(old), lines):
            endings += old_endings[done:old_start]
            last = max(0, old_stop - 1)
            endings += [old_endings[min(old_start + step, last)] for step in range(new_stop - new_start)]
            done = old_stop
        return [*endings, *old_endings[done:]][:-1]

    def _ending_near(self, offset: int) -> str:
        """The ending of the line at an offset, or else of the line before it."""
        following = self._starts[min(self.line_at(offset), len(self._starts) - 2)]
        return (
            "\r\n" if self._text.newline == "\n" and self.chars.endswith("\r\n", 0, following) else self._text.newline
        )
