"""Works out which characters an edit replaces, and gives the new ones the file's own line endings."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import PatchError
from skimfold.core.linediff import hunks
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten

MAX_OCCURRENCES = 100_000
_MAX_LISTED = 8
_MAX_QUOTED_CHARS = 400
_NO_BLANKS = str.maketrans("", "", " \t\xa0")

Where = Literal["before", "after"]
Extent = tuple[int, int]  # slice bounds in the whole text


class Change(NamedTuple):
    """Characters `start` to `stop` of the whole text give way to `new`."""

    start: int
    stop: int
    new: str
    kind: Literal["replace", "delete lines", "before", "after"] = "replace"
    name: str = ""  # the anchor, for messages


class Editor:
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
            return self._change(start, stop, self._lines(new_text) + [""] * takes_ending)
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
