"""Turns a line into a row that is worth its tokens."""

import re
from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.regions import Row, Style
from skimfold.core.terminal import TIMESTAMP, on_screen, without_timestamp
from skimfold.readers.log.cues import ALARM_WORDS
from skimfold.readers.log.excerpt import PIECE_CHARS
from skimfold.readers.log.lines import JOB_COLUMNS, Line

_WHOLE_SHARE = 8  # a line that would take more than an eighth of the budget is first shown in part
_MIN_WHOLE_TOKENS = 60
_ALARM = re.compile(ALARM_WORDS)


class Rows:
    def __init__(self, style: Style, budget: int, terms: Sequence[str]) -> None:
        self._style = style
        self._max_tokens = max(_MIN_WHOLE_TOKENS, budget // _WHOLE_SHARE)
        self._terms = terms

    def cost(self, line: Line) -> int:
        """Tokens in the whole line, as it is shown."""
        chars = line.stored[self._start(line) :]
        chars = chars if self._style == "exact" else on_screen(chars)
        return tokens.count(without_timestamp(chars) if self._style == "unstamped" else chars)

    def whole(self, line: Line) -> Row:
        start = self._start(line)
        return Row(line.number) if line.column is None and not start else _piece(line, start, len(line.stored))

    def first(self, line: Line) -> Row:
        """The whole line, or the most telling piece of a long one."""
        if len(line.stored) <= PIECE_CHARS or self.cost(line) <= self._max_tokens:
            return self.whole(line)
        start = self._start(line)
        if self._style != "exact":
            start = max(start, line.stored.rstrip().rfind("\r") + 1)
        if self._style == "unstamped" and (stamp := TIMESTAMP.match(line.stored, start)):
            start = stamp.end()
        focus = self._focus(line.stored, start)
        if focus > start + PIECE_CHARS // 2:
            start = min(focus - PIECE_CHARS // 3, max(start, len(line.stored) - PIECE_CHARS))
        return _piece(line, start, min(len(line.stored), start + PIECE_CHARS))

    def _start(self, line: Line) -> int:
        columns = JOB_COLUMNS.match(line.stored) if self._style != "exact" and line.words else None
        return columns.end() if columns else 0

    def _focus(self, stored: str, start: int) -> int:
        lowered = stored.lower()
        asked = next((column for term in self._terms if (column := lowered.find(term, start)) >= 0), None)
        alarm = _ALARM.search(stored, start)
        return asked if asked is not None else alarm.start() if alarm else start


def _piece(line: Line, start: int, stop: int) -> Row:
    offset = line.column or 0
    return Row(line.number, columns=(offset + start, offset + stop))
