"""The order in which lines join a view."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from skimfold.core.regions import Row
from skimfold.readers.log import reports
from skimfold.readers.log.context import error_context, last_before, nearby, paragraph_start
from skimfold.readers.log.cues import ALARMS, QUIET, Cue
from skimfold.readers.log.findings import Findings
from skimfold.readers.log.lines import BARE_NAME, Excerpt
from skimfold.readers.log.query import surroundings
from skimfold.readers.log.ranking import Ranking
from skimfold.readers.log.rows import Rows

_ROW_TOKENS = 8  # added to each line's cost: for its prefix, and so that tiny lines do not win by size alone
_REST_WORTH = 0.5  # of the rest of a long line, next to its first piece
_DUPLICATE_WORTH = 0.02  # of a line whose words are already shown from another place
_NEGLIGIBLE = 3e-4  # of the best value; in a CI log, such lines are not worth even spare tokens
_NOTES_SHARE = 0.1  # of the budget, about

_COPY_REACH = 3  # this many repeated lines in a row are a copied block
_MANY = 12  # with this many lines of one template or form, only examples are shown
_MANY_FINDINGS = 30  # each compiler finding is another place to fix, so more of them are listed
_EXAMPLES = 3  # within a failure; elsewhere, one
_DETAILS = frozenset({Cue.CHANGE, Cue.FRAME, Cue.LOCATION})  # in these, the numbers are what matters
_BULK_SHARE = 0.05  # quiet lines get an example when they make up this much of the text
_REPETITIVE_SHARE = 0.02  # where no more lines than this are of a kind, those lines stand out

_SUMMARY_REACH = 40
_MAX_SUMMARIES = 3
_MAX_EXITS = 2
_EDGE_LINES = 3
_REPORT_SHARE = 0.4  # of the budget, for a report's headings and again for its exceptions
_FAILURE_SHARE = 0.7  # for a failure that comes with many warnings
_MINOR_SHARE = 0.2  # for rare lines, or for the start of the text
_PROSE_WORD_CHARS = 10  # prose has a space at least this often

# The states of a line in the queue.
_UNCOUNTED, _COUNTED, _DUPLICATE, _CLIPPED = range(4)


class Pick(NamedTuple):
    line: int  # an index into the excerpt
    row: Row  # a later pick of the same line replaces it
    needs_next: bool = False  # the view must not end between this pick and the next


class Picker:
    """Collects picks. Each method adds lines after those that are there already."""

    def __init__(self, excerpt: Excerpt, ranking: Ranking, rows: Rows, budget: int) -> None:
        self.picks: list[Pick] = []
        self._excerpt = excerpt
        self._lines = excerpt.lines
        self._values, self._involved, self._in_failure = ranking
        self._excluded: Collection[int] = ()  # from picking by value
        self._has_exit = bool(excerpt.cues[Cue.STEP_FAILED])
        self._rows = rows
        self._budget = budget
        self._spent = 0
        self._taken: set[int] = set()
        self._words: set[str] = set()
        self._templates: Counter[bytes] = Counter()
        self._forms: Counter[str] = Counter()

    def add_matches(self, matches: Sequence[int]) -> None:
        self._add(matches)
        self._add(surroundings(self._lines, matches))

    def add_findings(self, findings: Findings) -> None:
        """Adds an example of each rule, the errors among the other lines, and then more findings."""
        self._excluded = findings.covered
        if not findings.has_errors:  # then any failure lies elsewhere, as with tests after a build's warnings
            self.add_by_value(_FAILURE_SHARE, only_failures=True)
        self._add_groups(findings.first_of_each_rule(), 1 - _MINOR_SHARE)
        self.add_by_value(_MINOR_SHARE, only_failures=True)
        self._add_groups(findings.others(), 1)

    def add_outcome(self) -> None:
        """Adds the lines that say how the run ended, and which job and command it was."""
        exits = [index for index, line in enumerate(self._lines) if Cue.STEP_FAILED in line.cues]
        for end in exits[-_MAX_EXITS:] or self._excerpt.last_lines(1):
            above = nearby(self._lines, end, -_SUMMARY_REACH)
            summaries = [index for index in above if self._lines[index].cues & {Cue.FAILURE_COUNT, Cue.SUCCESS}]
            self._add([end, *summaries[:_MAX_SUMMARIES]], _MINOR_SHARE / 2)
        for cleanup in self._excerpt.cleanups[-1:]:  # the script ended here, and not at the exit
            above = nearby(self._lines, cleanup.start, -_SUMMARY_REACH)
            said = (index for index in above if self._lines[index].words and not self._lines[index].cues & QUIET)
            self._add(islice(said, _EDGE_LINES), _MINOR_SHARE)
            exits = [cleanup.start - 1]
        if Cue.LEVEL in self._lines[0].cues:  # with the last line, it gives a service's span of time
            self._add([0])
        for cue in (Cue.STEP_START, Cue.JOB) if exits else ():
            self._add(last_before(self._lines, exits[0], cue))

    def add_rare(self) -> None:
        """Adds the errors and the rare lines of a text that has few of them."""
        excerpt = self._excerpt
        rare = [index for index, line in enumerate(self._lines) if excerpt.stands_out(line) and line.words]
        if excerpt.is_failed_test_run:  # there, most rare lines are the names of tests and suites that passed
            rare = [index for index in rare if self._lines[index].cues & {Cue.WARNING, Cue.LEVEL}]
        alarms = [index for index, line in enumerate(self._lines) if line.cues & ALARMS and excerpt.is_rare(line)]
        few = max(_EDGE_LINES, _REPETITIVE_SHARE * self._lines[-1].number)
        groups = [
            sorted(group, key=lambda index: -self._values[index]) for group in (alarms, rare) if len(group) <= few
        ]
        self._add((index for group in groups for index in group), _MINOR_SHARE)

    def add_largest(self) -> None:
        numbers = {line.number: index for index, line in enumerate(self._lines) if line.number in self._excerpt.largest}
        self._add((numbers[number] for number in self._excerpt.largest if number in numbers), _MINOR_SHARE)

    def add_report(self) -> None:
        """Adds the headings and the exceptions of a report on many like things."""
        heads = reports.headings(self._excerpt)
        self._add(heads, _REPORT_SHARE)
        self._add(reports.bodies_of_rare(heads, self._excerpt), _MINOR_SHARE)
        exceptions = reports.exceptions(self._excerpt)
        self._add_groups(([*paragraph_start(self._lines, index), index] for index in exceptions), _REPORT_SHARE)

    def add_by_value(self, share: float = 1, *, only_failures: bool = False) -> None:
        """Adds what gives the most value for its tokens, each error with the lines that say where it is."""
        limit = min(self._budget, self._spent + share * self._budget)
        floor = _NEGLIGIBLE * max(self._values) if self._has_exit else 0
        # Counting tokens is slow, so a line waits under its best possible worth until it comes up.
        waiting = [
            (-self._worth(index, 0), index, _UNCOUNTED)
            for index, line in enumerate(self._lines)
            if line.words and index not in self._excluded
            if (self._in_failure[index] if only_failures else self._values[index] >= floor or self._involved[index])
        ]
        heapq.heapify(waiting)
        with_context: set[bytes] = set()
        while waiting and self._spent < limit:
            priority, index, state = heapq.heappop(waiting)
            line = self._lines[index]
            if state == _CLIPPED:
                self._complete(index)
            elif index not in self._taken and self._is_redundant(index):
                continue
            elif state == _UNCOUNTED:
                heapq.heappush(waiting, (-self._worth(index, self._rows.first_cost(line)), index, _COUNTED))
            elif state == _COUNTED and index not in self._taken and line.words in self._words:
                heapq.heappush(waiting, (priority * _DUPLICATE_WORTH, index, _DUPLICATE))
            elif state == _DUPLICATE and not self._fills_block(index):
                continue
            else:
                self._take(index)
                if Cue.ERROR in line.cues and line.template not in with_context:
                    with_context.add(line.template)
                    self._add(error_context(self._lines, index))
                if self._rows.is_clipped(line):
                    worth = _REST_WORTH * self._worth(index, self._rows.whole_cost(line))
                    heapq.heappush(waiting, (-worth, index, _CLIPPED))

    def add_ends(self) -> None:
        self._add(range(min(_EDGE_LINES, len(self._lines))), _MINOR_SHARE)
        self._add(self._excerpt.last_lines(_EDGE_LINES), _MINOR_SHARE / 2)

    def add_in_order(self) -> None:
        """Adds as much as fits from the start."""
        for index in (0, *nearby(self._lines, 0, len(self._lines))):
            line = self._lines[index]
            if self._spent >= self._budget:
                return
            if self._forms[line.form] and reports.is_chatter(line, self._excerpt):
                continue
            if not index or line.stored != self._lines[index - 1].stored:
                self._take(index)
                # A paragraph of prose, unlike a long run of data, is worth its length.
                if self._rows.is_clipped(line) and line.words.count(" ") * _PROSE_WORD_CHARS > len(line.words):
                    self._complete(index)

    def _is_redundant(self, index: int) -> bool:
        """Whether the lines that are shown already stand for this one."""
        excerpt, line = self._excerpt, self._lines[index]
        is_alarm = bool(line.cues & ALARMS)
        matters = is_alarm or (self._involved[index] and not line.cues & (QUIET | {Cue.WARNING}))
        examples = 1 if not matters else _MANY if line.cues & _DETAILS and not is_alarm else _EXAMPLES
        many = _MANY_FINDINGS if is_alarm and Cue.DIAGNOSTIC in line.cues else _MANY
        if excerpt.templates[line.template] >= many and self._templates[line.template] >= examples:
            return True
        if not self._involved[index] and not line.has_text:
            return True
        # In a CI log, a plain list of files or links may be all that a tool has to say.
        if matters or (self._has_exit and not line.cues & (QUIET | {Cue.WARNING, Cue.LEVEL})):
            return False
        alike = excerpt.forms[line.form]
        is_idle = line.cues & QUIET and not self._involved[index] and alike < _BULK_SHARE * len(self._lines)
        is_listing = line.form == BARE_NAME and alike * 2 > len(self._lines)  # `find` fails, and has still answered
        has_example = alike >= _MANY and self._forms[line.form] and not excerpt.stands_out(line) and not is_listing
        return bool(Cue.BOILERPLATE in line.cues or is_idle or has_example)

    def _fills_block(self, index: int) -> bool:
        """Whether a repeated line carries on from a shown one, and is not part of a copy that a note can stand for."""
        others = [other for reach in (-_COPY_REACH, _COPY_REACH) for other in nearby(self._lines, index, reach)]
        duplicates = sum(other not in self._taken and self._lines[other].words in self._words for other in others)
        return duplicates < _COPY_REACH and any(other in self._taken for other in others if other < index)

    def _worth(self, index: int, cost: int) -> float:
        return self._values[index] / (cost + _ROW_TOKENS)

    def _add(self, indexes: Iterable[int], share: float = 1) -> None:
        """Adds lines in the given order, until they have used a share of the budget."""
        limit = self._spent + share * self._budget
        for index in indexes:
            if self._spent >= limit:
                return
            self._take(index)

    def _add_groups(self, groups: Iterable[Sequence[int]], share: float) -> None:
        """Like `_add`, for lines that are shown together or not at all."""
        limit = min(self._budget, self._spent + share * self._budget)
        for group in groups:
            if self._spent >= limit:
                return
            start = len(self.picks)
            for index in group:
                self._take(index)
            self.picks[start:-1] = [pick._replace(needs_next=True) for pick in self.picks[start:-1]]

    def _take(self, index: int) -> None:
        if index in self._taken:
            return
        line = self._lines[index]
        self._taken.add(index)
        self._words.add(line.words)
        self._templates[line.template] += 1
        self._forms[line.form] += 1
        self._spent += self._rows.first_cost(line) + 1
        self.picks.append(Pick(index, self._rows.first(line)))

    def _complete(self, index: int) -> None:
        """Replaces a clipped line by all of it, if that leaves room for the notes."""
        line = self._lines[index]
        extra = self._rows.whole_cost(line) - self._rows.first_cost(line)
        if self._spent + extra <= self._budget * (1 - _NOTES_SHARE):
            self._spent += extra
            self.picks.append(Pick(index, self._rows.whole(line)))
