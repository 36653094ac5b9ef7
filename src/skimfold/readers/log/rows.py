"""Turns a line into a row that is worth its tokens."""

import re
from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.regions import Row, Style
from skimfold.core.terminal import TIMESTAMP, on_screen, without_timestamp
from skimfold.core.terms import patterns_of
from skimfold.readers.log.cues import ALARM_WORDS, Cue
from skimfold.readers.log.lines import JOB_COLUMNS, Line

_WHOLE_SHARE = 8  # a line that would take more than an eighth of the budget is first shown in part
_MIN_WHOLE_TOKENS = 40
_CLIP_TOKENS = 60
_ALARM = re.compile(ALARM_WORDS)


class Rows:
    def __init__(self, style: Style, budget: int, terms: Sequence[str]) -> None:
        self._style = style
        self._max_tokens = max(min(_MIN_WHOLE_TOKENS, budget // 4), budget // _WHOLE_SHARE)
        self._clip_tokens = min(_CLIP_TOKENS, self._max_tokens)
        self._terms = patterns_of(terms)
        self._costs: dict[Line, int] = {}

    def whole_cost(self, line: Line) -> int:
        if line not in self._costs:
            chars = line.stored[self._start(line) :]
            chars = chars if self._style == "exact" else on_screen(chars)
            self._costs[line] = tokens.count(
                printable(without_timestamp(chars) if self._style == "unstamped" else chars)
            )
        return self._costs[line]

    def first_cost(self, line: Line) -> int:
        return self._clip_tokens if self.is_clipped(line) else self.whole_cost(line)

    def is_clipped(self, line: Line) -> bool:
        return self.whole_cost(line) > self._max_tokens

    def whole(self, line: Line) -> Row:
        start = self._start(line)
        return Row(line.number) if line.column is None and not start else _piece(line, start, len(line.stored))

    def first(self, line: Line) -> Row:
        """The whole line, or the most relevant piece of a long one."""
        if not self.is_clipped(line):
            return self.whole(line)
        stored, start = line.stored, self._start(line)
        if self._style != "exact":
            start = max(start, stored.rstrip().rfind("\r") + 1)
        if self._style == "unstamped" and (stamp := TIMESTAMP.match(stored, start)):
            start = stamp.end()
        width = max(1, (len(stored) - start) * self._clip_tokens // self.whole_cost(line))
        hits = (found.start() for pattern in (*self._terms, _ALARM) if (found := pattern.search(stored, start)))
        if (focus := next(hits, start)) > start + width // 2:
            start = min(focus - width // 3, len(stored) - width)
        return _piece(line, start, start + width)

    def _start(self, line: Line) -> int:
        """Passes over the job's columns, except on the failing exit, where they say which job and step it was."""
        if self._style == "exact" or not line.words or Cue.STEP_FAILED in line.cues:
            return 0
        columns = JOB_COLUMNS.match(line.stored)
        return columns.end() if columns and columns.end() < len(line.stored) else 0


def _piece(line: Line, start: int, stop: int) -> Row:
    offset = line.column or 0
    return Row(line.number, columns=(offset + start, offset + stop))
