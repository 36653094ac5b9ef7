"""The order in which a log's lines join a view."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.regions import Row, Style
from skimfold.core.terms import best_lines, patterns_of, query_terms
from skimfold.core.text import TIMESTAMP, on_screen, without_timestamp
from skimfold.readers.log.failures import Failures
from skimfold.readers.log.findings import Findings
from skimfold.readers.log.lines import (
    ALARM_WORDS,
    ALARMS,
    BARE_NAME,
    JOB_COLUMNS,
    QUIET,
    Cue,
    Excerpt,
    Line,
    error_context,
    last_before,
    nearby,
    paragraph_start,
)
from skimfold.readers.log.ranking import Ranking, destructive, exceptions, headings, is_chatter

_TOKENS_PER_MATCH = 20  # if all the good matches would not fit at this rate, only a few are shown
_TOKENS_PER_EXAMPLE = 200
_MAX_WITH_CONTEXT = 8
_BEFORE, _AFTER, _MAX_BLOCK_LINES = 1, 2, 30
_ENDS_BLOCK = frozenset({Cue.PASSED, Cue.PROGRESS, Cue.STEP_START, Cue.STEP_FAILED, Cue.FAILURE_COUNT})
_ABOUT_FAILURE = re.compile(
    r"(?:fail|error|wrong|caus|reason|problem|brok|break|crash|happen|went|root|test|build|job|run|step|show|find)\w*"
)

_WHOLE_SHARE = 8  # a line that would take more than an eighth of the budget is first shown in part
_MIN_WHOLE_TOKENS = 40
_CLIP_TOKENS = 60
_ALARM = re.compile(ALARM_WORDS)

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
_CLOSING_LINES = 8  # of a passing run, which may hold a total of coverage or the size of a bundle
_REPORT_SHARE = 0.4  # of the budget, for a report's headings and again for its exceptions
_FAILURE_SHARE = 0.7  # for a failure that comes with many warnings
_MINOR_SHARE = 0.2  # for rare lines, or for the start of the text
_PROSE_WORD_CHARS = 10  # prose has a space at least this often

# The states of a line in the queue.
_UNCOUNTED, _COUNTED, _DUPLICATE, _CLIPPED = range(4)


class LogMatches(NamedTuple):
    best: list[int]  # indexes into the excerpt; one of each template comes before a second of any
    weaker: int

    def shown(self, budget: int) -> list[int]:
        is_few = len(self.best) <= budget // _TOKENS_PER_MATCH
        return self.best if is_few else self.best[: max(1, budget // _TOKENS_PER_EXAMPLE)]


def asks_for_the_failure(query: str) -> bool:
    """As "why did the build fail" does. The lines with those words would be a worse answer than the usual view."""
    return all(map(_ABOUT_FAILURE.fullmatch, query_terms(query)))


def find_in_log(excerpt: Excerpt, terms: Sequence[str]) -> LogMatches:
    texts = [on_screen(line.stored).lower() for line in excerpt.lines] if terms else []
    holders = {term: [at for at, each in enumerate(texts) if term in each] for term in terms}
    turns: Counter[bytes] = Counter()
    order = {}
    for index in best_lines(holders, len(texts)):
        turns[template := excerpt.lines[index].template] += 1
        order[index] = turns[template]
    rare = {index for lines in holders.values() if 2 * len(lines) <= len(texts) for index in lines}
    return LogMatches(sorted(order, key=order.__getitem__), len(rare - set(order)))


def _surroundings(lines: Sequence[Line], matches: Sequence[int]) -> Iterator[int]:
    """The step, test or heading that each match stands under, and for a few matches the lines around them."""
    for index in matches:
        yield from last_before(lines, index, Cue.STEP_START)
        yield from error_context(lines, index) if lines[index].indent or lines[index].cues & ALARMS else ()
    for index in matches if len(matches) <= _MAX_WITH_CONTEXT else ():
        yield from nearby(lines, index, -_BEFORE)
        yield from _block_below(lines, index)


def _block_below(lines: Sequence[Line], index: int) -> Iterator[int]:
    """What a line opens: the account of a failure, or what is indented under it."""
    opener = lines[index]
    is_failure = bool(opener.cues & ALARMS) and Cue.LEVEL not in opener.cues
    for below in nearby(lines, index, _MAX_BLOCK_LINES):
        line = lines[below]
        is_next = line.cues & _ENDS_BLOCK or (Cue.FAILURE in line.cues and line.indent <= opener.indent)
        is_next = is_next or (Cue.LEVEL in line.cues and not line.indent)
        continues = is_failure or line.indent > opener.indent or line.cues & {Cue.FRAME, Cue.ERROR}
        if below - index > _AFTER and (is_next or not continues):
            return
        yield below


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
        self._add(_surroundings(self._lines, matches))

    def add_findings(self, findings: Findings) -> None:
        """Adds an example of each rule, the errors among the other lines, and then more findings."""
        self._excluded = findings.covered
        if not findings.has_errors:  # then any failure lies elsewhere, as with tests after a build's warnings
            self.add_by_value(_FAILURE_SHARE, only_failures=True)
        self._add_groups(findings.first_of_each_rule(), 1 - _MINOR_SHARE)
        self.add_by_value(_MINOR_SHARE, only_failures=True)
        self._add_groups(findings.others(), 1)

    def add_failures(self, failures: Failures) -> None:
        """Adds the gist of each failure, then the errors outside any test, and then the details."""
        self._add_groups(failures.gists, 1 - _MINOR_SHARE)
        self._add(failures.strays, _MINOR_SHARE)
        errors = (index for index in failures.strays if self._lines[index].cues & {Cue.ERROR, Cue.FAILURE})
        accounts = {below for index in errors for below in _block_below(self._lines, index)} - failures.covered
        self._excluded = set(range(len(self._lines))) - failures.details - accounts
        self.add_by_value()

    def add_passing_run(self, warnings: Collection[int]) -> None:
        """Adds an example of each error that it logged, what stands out, and its closing lines."""
        self._excluded = warnings
        examples = {line.form: index for index, line in reversed(list(enumerate(self._lines))) if line.cues & ALARMS}
        self._add(sorted(examples.values(), key=lambda index: -self._values[index]))
        self.add_destructive()
        self.add_rare()
        closing = (index for index in self._excerpt.last_lines(_CLOSING_LINES) if index not in warnings)
        self._add(at for at in closing if self._lines[at].has_text and not self._lines[at].cues & (QUIET | ALARMS))

    def add_destructive(self) -> None:
        self._add_under_headings(index for index in destructive(self._excerpt) if index not in self._excluded)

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
        rare = [index for index in rare if index not in self._excluded]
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
        self._add(headings(self._excerpt), _REPORT_SHARE)
        self._add_under_headings(exceptions(self._excerpt))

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
                    self._add(other for other in error_context(self._lines, index) if other not in self._excluded)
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
            if self._forms[line.form] and is_chatter(line, self._excerpt):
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

    def _add_under_headings(self, indexes: Iterable[int]) -> None:
        self._add_groups(([*paragraph_start(self._lines, index), index] for index in indexes), _REPORT_SHARE)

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
