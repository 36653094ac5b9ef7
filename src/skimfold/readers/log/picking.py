"""The order in which lines join a view."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skimfold.core.regions import Row
from skimfold.readers.log.cues import ALARMS, QUIET, Cue
from skimfold.readers.log.lines import Excerpt, Line
from skimfold.readers.log.ranking import Ranking
from skimfold.readers.log.rows import Rows

_ROW_TOKENS = 5  # for the prefix and the line end, and so that tiny lines do not win by size alone
_COST_POWER = 0.8  # below 1, because a long line tends to say more
_UPGRADE = 0.5  # the worth of the rest of a long line, next to its first piece
_TWIN = 0.1  # the worth of a line that is already shown from another place
_MANY = 12  # lines of one template or form, from which on examples stand for them
_EXAMPLES = 3
_NEGLIGIBLE = 1e-4  # of the best value
_BULK_SHARE = 0.05  # quiet lines get an example when they make up this much of the text

_HEADING_REACH = 300
_LOCATION_REACH = 8
_SUMMARY_REACH = 40
_MAX_SUMMARIES = 3
_MAX_FAILED_STEPS = 2

_QUERY_SHARE = 0.6  # of the budget
_QUERY_CONTEXT = (1, -1, 2, 3)
_STANDOUT_SHARE = 0.2
_EDGE_LINES = 3
_REPETITIVE_SHARE = 0.02  # where no more lines than this have a rare form, those lines stand out


class Pick(NamedTuple):
    line: int  # an index into the excerpt
    row: Row  # a later pick of the same line replaces it


class Picker:
    """Collects picks. Each method adds lines after those that are there already."""

    def __init__(self, excerpt: Excerpt, ranking: Ranking, rows: Rows, budget: int) -> None:
        self.picks: list[Pick] = []
        self._excerpt = excerpt
        self._lines = excerpt.lines
        self._values, self._involved = ranking
        self._rows = rows
        self._budget = budget
        self._spent = 0
        self._taken: set[int] = set()
        self._words: set[str] = set()
        self._templates: Counter[bytes] = Counter()
        self._forms: Counter[str] = Counter()

    def add(self, indexes: Iterable[int], share: float = 1) -> None:
        """Adds lines in the given order, until they have used a share of the budget."""
        limit = self._spent + share * self._budget
        for index in indexes:
            if self._spent >= limit:
                return
            self._take(index)

    def add_answers(self, answers: Sequence[int]) -> None:
        """Adds the lines that match a query, one of each template first, and then the lines around them."""
        turns: Counter[bytes] = Counter()
        order = []
        for rank, index in enumerate(answers):
            turns[self._lines[index].template] += 1
            order.append((turns[self._lines[index].template], rank, index))
        best = [index for *_, index in sorted(order)]
        around = (index + step for index in best for step in _QUERY_CONTEXT if self._is_near(index, index + step))
        self.add([*best, *around], _QUERY_SHARE)

    def add_outcome(self) -> None:
        """Adds the lines that say how the run ended, and which job and command it was."""
        exits = [index for index, line in enumerate(self._lines) if Cue.STEP_FAILED in line.cues]
        ends = exits[-_MAX_FAILED_STEPS:] or self._excerpt.last_lines(1)
        for end in ends:
            reach = range(end, max(-1, end - _SUMMARY_REACH), -1)
            summaries = [index for index in reach if self._lines[index].cues & {Cue.TALLY, Cue.SUCCESS}]
            self.add([end, *summaries[:_MAX_SUMMARIES]], _STANDOUT_SHARE)
        for end in exits[:1]:
            self.add(self._before(end, Cue.STEP_START, end))
            self.add(self._before(end, Cue.JOB, end))

    def add_by_value(self) -> None:
        """Adds what gives the most value for its tokens, each error with the lines that say where it is."""
        floor = _NEGLIGIBLE * max(self._values) if self._excerpt.cues[Cue.STEP_FAILED] else 0
        # Counting tokens is slow, so a line waits under its best possible worth until it comes up.
        heap = [
            (-value / _ROW_TOKENS**_COST_POWER, index, 0)
            for index, value in enumerate(self._values)
            if (value >= floor or self._involved[index]) and self._lines[index].words
        ]
        heapq.heapify(heap)
        while heap and self._spent < self._budget:
            worth, index, stage = heapq.heappop(heap)
            line = self._lines[index]
            if stage == 3:
                self._upgrade(index)
            elif index in self._taken or self._is_surplus(index):
                continue
            elif stage == 0:
                heapq.heappush(heap, (-self._worth(index, self._cost(line)), index, 1))
            elif stage == 1 and line.words in self._words:
                heapq.heappush(heap, (worth * _TWIN, index, 2))
            else:
                self._take(index)
                self.add(self._companions(index))
                if self._rows.first(line) != self._rows.whole(line):
                    heapq.heappush(heap, (-_UPGRADE * self._worth(index, self._rows.cost(line)), index, 3))

    def add_in_order(self) -> None:
        """Adds both ends, the few lines that stand out, and then as much as fits from the start."""
        self.add(range(min(_EDGE_LINES, len(self._lines))), _STANDOUT_SHARE)
        self.add(self._excerpt.last_lines(_EDGE_LINES), _STANDOUT_SHARE)
        self.add(self._standouts(), _STANDOUT_SHARE)
        for index, line in enumerate(self._lines):
            previous = self._lines[index - 1] if index else None
            if self._spent >= self._budget or (previous and line.number > previous.number + 1):
                return
            if not previous or line.stored != previous.stored:
                self._take(index)
                if self._rows.first(line) != self._rows.whole(line) and line.words.count(" ") * 10 > len(line.words):
                    self._upgrade(index)  # a paragraph of prose, unlike a long run of data, is worth its length

    def _standouts(self) -> list[int]:
        forms = self._excerpt.forms
        rare = [index for index, line in enumerate(self._lines) if forms[line.form] <= 2 or Cue.ODD in line.cues]
        alarms = [index for index, line in enumerate(self._lines) if line.cues & ALARMS]
        few = max(_EDGE_LINES, _REPETITIVE_SHARE * len(self._lines))
        return [
            index
            for group in (alarms, rare)
            if len(group) <= few
            for index in sorted(group, key=lambda index: -self._values[index])
        ]

    def _is_surplus(self, index: int) -> bool:
        """Whether the lines that are shown already stand for this one."""
        line = self._lines[index]
        alike, kin = self._excerpt.templates[line.template], self._excerpt.forms[line.form]
        matters = bool(line.cues & ALARMS) or (self._involved[index] and not line.cues & (QUIET | {Cue.WARNING}))
        if alike >= _MANY and self._templates[line.template] >= (_EXAMPLES if matters else 1):
            return True
        if matters or Cue.ODD in line.cues:
            return False
        if line.cues & QUIET and not self._involved[index] and kin < _BULK_SHARE * len(self._lines):
            return True
        # A rare template within a common form differs by a name or a path that the others share.
        stands_out = (
            alike * _MANY <= self._excerpt.commonest_by_form[line.form]
            and kin <= alike + self._excerpt.commonest_by_form[line.form] * 2
        )
        return kin >= _MANY and self._forms[line.form] > 0 and not stands_out

    def _companions(self, index: int) -> Iterator[int]:
        """For an error: the test or file that it is listed under, and the first place in the project after it."""
        line = self._lines[index]
        if Cue.ERROR not in line.cues:
            return
        yield from self._before(index, Cue.FAILURE, _HEADING_REACH)
        if line.indent:
            above = range(index - 1, max(-1, index - _HEADING_REACH), -1)
            parent = next((at for at in above if self._lines[at].words and self._lines[at].indent < line.indent), None)
            if parent is not None and self._is_near(index, parent) and not self._lines[parent].cues & QUIET:
                yield parent
        if Cue.LOCATION not in line.cues:
            for below in range(index + 1, min(len(self._lines), index + 1 + _LOCATION_REACH)):
                cues = self._lines[below].cues
                if Cue.LOCATION in cues and not cues & {Cue.LIBRARY, Cue.WARNING} and self._is_near(index, below):
                    yield below
                    return

    def _before(self, index: int, cue: Cue, reach: int) -> Iterator[int]:
        """The nearest line above with a cue, if there is one. A test's name is not sought beyond another test."""
        for above in range(index, max(-1, index - reach - 1), -1):
            cues = self._lines[above].cues
            if cue in cues:
                yield above
                return
            if cue is Cue.FAILURE and (cues & {Cue.PASSED, Cue.STEP_START} or not self._is_near(index, above)):
                return

    def _is_near(self, index: int, other: int) -> bool:
        """Whether every line between the two was read."""
        if not 0 <= other < len(self._lines):
            return False
        return abs(self._lines[other].number - self._lines[index].number) <= abs(other - index)

    def _cost(self, line: Line) -> int:
        whole, columns = self._rows.cost(line), self._rows.first(line).columns
        return whole * (columns[1] - columns[0]) // len(line.stored) if columns else whole

    def _worth(self, index: int, cost: int) -> float:
        return float(self._values[index] / (cost + _ROW_TOKENS) ** _COST_POWER)

    def _take(self, index: int) -> None:
        if index in self._taken:
            return
        line = self._lines[index]
        self._taken.add(index)
        self._words.add(line.words)
        self._templates[line.template] += 1
        self._forms[line.form] += 1
        self._spent += self._cost(line) + 1
        self.picks.append(Pick(index, self._rows.first(line)))

    def _upgrade(self, index: int) -> None:
        line = self._lines[index]
        if (extra := self._rows.cost(line) - self._cost(line)) <= (self._budget - self._spent) / 2:
            self._spent += extra
            self.picks.append(Pick(index, self._rows.whole(line)))
