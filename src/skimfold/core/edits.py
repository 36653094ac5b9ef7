"""Works out which characters an edit replaces, and gives the new ones the file's own line endings."""

import re
from typing import NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import PatchError
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten

_MAX_LISTED = 8


class Change(NamedTuple):
    """Characters `start` to `stop` of the whole text give way to `new`."""

    start: int
    stop: int
    new: str


class Editor:
    def __init__(self, text: Text) -> None:
        self._text = text
        self.chars = text.whole()
        self._ending = re.compile(r"\r?\n" if text.newline == "\n" else r"\r\n?|\n")

    def replace_place(self, place: Place, new_text: str) -> Change:
        """Whether `new_text` ends in a newline makes no difference where the place ends a line."""
        start, stop = self._bounds(place)
        old = self.chars[start:stop]
        takes_ending = old.endswith(self._text.newline)
        if not new_text:
            if place.start and takes_ending:  # what stands before the place keeps its line ending
                stop -= len(self._ending.findall(old)[-1])
            elif place.whole_lines and not takes_ending and start:  # the file still ends without a newline
                start -= len(self._ending_near(start - 1))
            return Change(start, stop, "")
        lines = self._ending.split(new_text)
        ends_line = takes_ending or stop == len(self.chars) or self._ending.match(self.chars, stop)
        if ends_line and self.chars:
            # A shell's $(...) takes the LF off a last CRLF, and leaves the CR.
            last = [lines[-1].removesuffix("\r")] if lines[-1] else []
            lines = [*lines[:-1], *last, *([""] if takes_ending else [])]
        return self._change(start, stop, lines)

    def replace_occurrence(self, place: Place, old_text: str, new_text: str, scope: str) -> Change:
        """Replaces the one occurrence of `old_text` in a place, whatever line endings either has."""
        start, stop = self._bounds(place)
        pattern = re.compile(f"(?:{self._ending.pattern})".join(map(re.escape, self._ending.split(old_text))))
        found: list[re.Match[str]] = []
        while len(found) <= _MAX_LISTED and (match := pattern.search(self.chars, start, stop)):
            found.append(match)
            start = match.start() + (2 if match[0].startswith("\r\n") else 1)
        if not found:
            raise PatchError(f"old_text {shorten(old_text)!r} is not in {scope}. Expand it and copy the text exactly.")
        if len(found) > 1:
            lines = ", ".join(f"L{self.line_at(match.start())}" for match in found[:_MAX_LISTED])
            more = " and more" if len(found) > _MAX_LISTED else ""
            raise PatchError(
                f"old_text occurs more than once in {scope}: {lines}{more}. Narrow the anchor or lengthen it."
            )
        return self._change(*found[0].span(), self._ending.split(new_text))

    def line_at(self, offset: int) -> int:
        return self.chars.count(self._text.newline, 0, offset) + 1

    def offset(self, line: int, column: int = 0) -> int:
        return len(self._text.read(Place(1, line - 1))) + column

    def _bounds(self, place: Place) -> tuple[int, int]:
        if place.stop is not None:  # a piece never takes the CR of its line's ending
            place = place._replace(stop=min(place.stop, self._text.length(place.last)))
        start = self.offset(place.first, min(place.start, self._text.length(place.first))) if self.chars else 0
        return start, max(start, start + len(self._text.read(place)))

    def _change(self, start: int, stop: int, lines: list[str]) -> Change:
        old = self.chars[start:stop]
        if printable(old) != old and any("\ufffd" in line for line in lines):
            raise PatchError(
                "The text to replace holds bytes that are not valid text, shown as \ufffd, and new_text would make "
                "that permanent. Use old_text to change the text beside them."
            )
        endings = self._endings_for(old, lines, self._ending_near(stop))
        return Change(start, stop, "".join(line + ending for line, ending in zip(lines, [*endings, ""], strict=True)))

    def _endings_for(self, old: str, lines: list[str], fallback: str) -> list[str]:
        """The ending of each new line but the last: that of the old line that it keeps or stands in for."""
        old_endings = self._ending.findall(old) or [fallback]
        if len(set(old_endings)) == 1:
            return old_endings[:1] * (len(lines) - 1)
        from difflib import SequenceMatcher

        endings: list[str] = []
        for _, old_start, old_stop, start, stop in SequenceMatcher(None, self._ending.split(old), lines).get_opcodes():
            last = max(0, min(old_stop, len(old_endings)) - 1)
            endings += [old_endings[min(old_start + step, last)] for step in range(stop - start)]
        return endings[:-1]

    def _ending_near(self, offset: int) -> str:
        """The ending of the line at an offset, or else of the line before it."""
        newline = self._text.newline
        if (position := self.chars.find(newline, offset)) < 0:
            position = self.chars.rfind(newline)
        return "\r\n" if newline == "\n" and position > 0 and self.chars[position - 1] == "\r" else newline
