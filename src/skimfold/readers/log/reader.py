"""Folds any text that no other reader took: lays its picked lines out, with notes on what lies between them."""

import heapq
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from skimfold.core.regions import Folding, Item, Note, Request, Row, Style
from skimfold.core.terms import phrase_and_terms
from skimfold.core.text import Text
from skimfold.core.wording import plural
from skimfold.readers.log.excerpt import read_excerpt
from skimfold.readers.log.failures import Failures, read_failures
from skimfold.readers.log.findings import (
    RECORD_SHARE,
    Findings,
    Kind,
    drops_timestamps,
    is_history,
    kind_of,
    read_findings,
)
from skimfold.readers.log.lines import ALARMS, QUIET, Cue, Excerpt, Line
from skimfold.readers.log.picking import LogMatches, Pick, Picker, Rows, asks_for_the_failure, find_in_log
from skimfold.readers.log.ranking import is_chatter, rank
from skimfold.readers.windows import unshown_matches

_MAX_SEARCHED_LINES = 1500  # searched for facts, the most valuable first
_MAX_LINE_CHARS = 400
_MAX_FACT_CHARS = 60
_MAX_ERROR_LINES = 4
# Each kind of fact, with its weight against a bare number. Error codes lead, since people search for them.
_FACT_KINDS = (
    (
        30,
        r"\b(?:[A-Z]{1,8}-?\d{3,6}|[A-Z]{2,8}-\d{2,}|E(?:CONN|ADDR|NO|ACCES|PERM|PIPE|TIMEDOUT)[A-Z]*|SIG[A-Z]{3,4})\b",
    ),
    (30, r"(?i:\b(?:status|code|errno|HTTP)[ :=]{1,2}[1-9]\d*\b)"),
    (10, r"(?i:(?:\b\w+ )?(?:\b(?:not|never|cannot|no longer|without)|\b\w+n't)(?: [\w/-]+){1,3})"),
    (3, r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40})\b"),
    (3, r"\b\d{4}-\d\d-\d\d\b"),
    (2, r"(?<![\w/\\.:@+-])(?!\d)(?:[A-Z]:|https?:/)?[\w.@~-]*(?:[/\\][\w.@+-]+){2,}(?::\d+)?"),
    (1, r"\b[A-Za-z_]{2,}[:=]? ?(?<=[ :=])[$€£]?\d{2,}(?:[.,]\d+)*(?:%| ?[kKMG]i?B|ms|s)?(?![\w:/-]|\.\d)"),
)
_FACT = re.compile("|".join(f"({pattern})" for _, pattern in _FACT_KINDS))

_MIN_BLOCK_LINES = 4  # distinct ones
_MIN_HIDDEN = 2
_BULK_SHARE = 0.05  # of the text; a count for less than this is given for errors only
_BLOCK_REACH = 30  # lines this close that come equally often belong to one block, and share one count
_PICKS_PER_NOTE = 20
_FREE_NOTES = 3
_NAMING = frozenset({Cue.FAILURE, Cue.FRAME})  # such lines share a form, and yet each says something else

_PICKS_PER_FACT = 25
_MIN_PICKS_FOR_NOTES = 3  # in a tiny budget, the first rows matter more than notes on the rest
_MAX_SPARE_FACTS = 20  # named when every line that deserves a row has one

_SUMMARIES = {
    Kind.LOG: "log, folded",
    Kind.PASSING_RUN: "ends like a passing run",
    Kind.OTHER: "text of no known kind, fallback to its start and end",
}
_PASSING_BUDGET = 290
_WARNING = re.compile(
    r"(?!.*\d warnings?\b)(?:.*[Ww]arning(?: ?\[\w+\]| [A-Z]+\d+)?:|.*\bWARN(?:ING)?\b|\w* ?warn(?:ing)? )"
)
_UNDER_WARNING = re.compile(r"\s|\d+ +\||$")
_FAILURE_SHARE = 0.15  # of the budget, for a command's failure beside the answer to a query


class _Fact(NamedTuple):
    worth: float
    line: int  # an index into the excerpt
    text: str


class _FoldedNotes:
    """What the folded lines hold: errors that did not fit, and rare facts that a reader could need."""

    def __init__(self, excerpt: Excerpt, values: Sequence[float], counted_elsewhere: Collection[int]) -> None:
        self._lines = lines = excerpt.lines
        self._sampled = excerpt.sampled
        alarms = [at for at, line in enumerate(lines) if line.cues & ALARMS and at not in counted_elsewhere]
        self._alarms = sorted(alarms, key=lambda index: -values[index])
        rare = [
            index
            for index, line in enumerate(lines)
            if excerpt.is_rare(line) and not line.cues & (QUIET | {Cue.LIBRARY})
        ]
        searched = heapq.nlargest(_MAX_SEARCHED_LINES, rare, key=values.__getitem__)
        self._more_unsearched = len(searched) < len(rare) or excerpt.sampled
        facts: dict[str, _Fact] = {}
        for index in searched:
            for fact in _facts(lines[index].words, index, values[index]):
                facts.setdefault(fact.text, fact)
        self.facts = sorted(facts.values(), key=lambda fact: -fact.worth)

    def errors_note(self, shown: Collection[int]) -> Iterator[Note]:
        """Points to errors of which the view has no example."""
        seen = {self._lines[index].template for index in shown}
        numbers: dict[bytes, int] = {}
        for index in self._alarms:
            if self._lines[index].template not in seen:
                numbers.setdefault(self._lines[index].template, self._lines[index].number)
        if numbers:
            places = " ".join(f"L{number}" for number in sorted(list(numbers.values())[:_MAX_ERROR_LINES]))
            lead = "such as" if len(numbers) > _MAX_ERROR_LINES else "at"
            kinds = plural(len(numbers), "other kind")
            yield Note(f"{'at least ' if self._sampled else ''}{kinds} of error folded, {lead} {places}")

    def facts_note(self, shown: Collection[int], count: int) -> Iterator[Note]:
        visible = "\n".join(self._lines[index].words for index in shown)
        hidden = [fact for fact in self.facts if fact.line not in shown and fact.text not in visible]
        if not hidden:
            return
        named = sorted(hidden[:count], key=lambda fact: fact.line)
        listed = ", ".join(f'"{fact.text}" L{self._lines[fact.line].number}' for fact in named)
        left = len(hidden) - len(named)
        rest = f"; {left}{'+' if self._more_unsearched else ''} more did not fit" if left else ""
        yield Note(f"folded lines hold {listed}{rest}")


def _facts(words: str, index: int, value: float) -> Iterator[_Fact]:
    for match in _FACT.finditer(words[:_MAX_LINE_CHARS]):
        if match.lastindex and len(match[0]) <= _MAX_FACT_CHARS:
            yield _Fact(value * _FACT_KINDS[match.lastindex - 1][0], index, match[0])


class _Block(NamedTuple):
    first: int  # indexes into the excerpt
    last: int


class _Repeats:
    """Notes that say how often a shown line or block comes again."""

    def __init__(self, excerpt: Excerpt, in_order: bool) -> None:
        """Text that is read `in_order`, such as a listing, has lines that look alike and still each count."""
        self._excerpt = excerpt
        self._bulk = max(_MIN_HIDDEN, _BULK_SHARE * excerpt.lines[-1].number)
        self._in_order = in_order
        self._copies = _repeated_blocks(excerpt.lines)

    def notes(self, shown: Sequence[int]) -> dict[int, str]:
        """The most useful notes for the shown lines, by the line that each one follows."""
        if self._in_order:
            return self._gap_notes(shown)
        candidates = sorted(
            [*self._block_notes(shown), *self._count_notes(shown)], key=lambda note: note[0], reverse=True
        )
        notes: dict[int, str] = {}
        for _, index, note in candidates:
            if len(notes) < _FREE_NOTES + len(shown) // _PICKS_PER_NOTE:
                notes.setdefault(index, note)
        return notes

    def _gap_notes(self, shown: Sequence[int]) -> dict[int, str]:
        """Says where the reading from the start stops, and where lines were passed over for being identical."""
        lines = self._excerpt.lines
        notes: dict[int, str] = {}
        for index, following in pairwise(shown):
            first, last = lines[index].number + 1, lines[following].number - 1
            if first > last or not lines[index].words:
                continue
            gap = lines[index + 1 : following]
            is_whole = len(gap) == last - first + 1
            if is_whole and all(line.stored == lines[index].stored for line in gap):
                notes[index] = f"{plural(len(gap), 'more line')} the same"
            elif is_whole and gap[1:] and all(is_chatter(line, self._excerpt) for line in (lines[index], *gap)):
                notes[index] = f"{len(gap)} more of this form"
            elif last - first >= self._bulk:
                notes[index] = f"L{first}-{last} folded"
        return notes

    def _count_notes(self, shown: Sequence[int]) -> Iterator[tuple[tuple[bool, int], int, str]]:
        excerpt, lines = self._excerpt, self._excerpt.lines
        examples = [index for index in shown if lines[index].has_text and lines[index].column is None]
        templates = Counter(lines[index].template for index in examples)
        forms = Counter(lines[index].form for index in examples)
        counted_templates: set[bytes] = set()
        counted_forms: set[str] = set()
        noted: dict[int, int] = {}
        for index in sorted(examples, key=lambda index: (not lines[index].cues & ALARMS, -index)):
            line, is_alarm = lines[index], bool(lines[index].cues & ALARMS)
            if line.template in counted_templates or line.form in counted_forms:
                continue
            counted_templates.add(line.template)
            hidden, likeness = excerpt.templates[line.template] - templates[line.template], "like this"
            alike = excerpt.forms[line.form] - forms[line.form]
            if (
                not excerpt.sampled
                and not line.cues & _NAMING
                and alike > 2 * hidden
                and excerpt.rare_by_form[line.form] * 2 > alike
            ):
                hidden, likeness = alike, "of this form"
                counted_forms.add(line.form)
            in_noted_block = abs(index - noted.get(hidden, -_BLOCK_REACH - 1)) <= _BLOCK_REACH
            if hidden >= (_MIN_HIDDEN if is_alarm else self._bulk) and not in_noted_block:
                noted[hidden] = index
                count = f"at least {hidden}" if excerpt.undercounted else hidden
                yield (is_alarm, hidden), index, f"{count} more {likeness}"

    def _block_notes(self, shown: Sequence[int]) -> Iterator[tuple[tuple[bool, int], int, str]]:
        lines = self._excerpt.lines
        noted: set[int] = set()
        for blocks in self._copies:
            example = max(blocks, key=lambda block: len(_inside(shown, block)))
            inside = _inside(shown, example)
            hidden = [block for block in blocks if len(_inside(shown, block)) * 2 < len(inside)]
            if len(inside) < 2 or not hidden or noted.intersection(inside):
                continue
            is_alarm = any(lines[index].cues & ALARMS for index in inside)
            size = len(hidden) * (example.last - example.first + 1)
            if is_alarm or size >= self._bulk:
                noted.update(inside)
                more = f", and {plural(len(hidden) - 1, 'more copy', 'more copies')}" if len(hidden) > 1 else ""
                yield (is_alarm, size), inside[-1], f"{self._anchor(hidden[0])} same as {self._anchor(example)}{more}"

    def _anchor(self, block: _Block) -> str:
        return f"L{self._excerpt.lines[block.first].number}-{self._excerpt.lines[block.last].number}"


def _inside(shown: Sequence[int], block: _Block) -> Sequence[int]:
    return shown[bisect_left(shown, block.first) : bisect_left(shown, block.last + 1)]


def _repeated_blocks(lines: Sequence[Line]) -> list[list[_Block]]:
    """Groups of runs of lines that are the same word for word, the group with the most lines first."""
    words = [line.words for line in lines]
    first_at: dict[tuple[str, ...], int] = {}
    copies: dict[_Block, list[_Block]] = defaultdict(list)
    index = 0
    while index + _MIN_BLOCK_LINES <= len(words):
        source = first_at.setdefault(tuple(words[index : index + _MIN_BLOCK_LINES]), index) if words[index] else index
        length = 0
        while (
            source + length < index and index + length < len(words) and words[source + length] == words[index + length]
        ):
            length += 1
        if length >= _MIN_BLOCK_LINES and len(set(words[index : index + length])) >= _MIN_BLOCK_LINES:
            blocks = [_Block(start, start + length - 1) for start in (source, index)]
            if all(lines[last].number - lines[first].number == last - first for first, last in blocks):
                copies[blocks[0]].append(blocks[1])
        index += max(1, length)
    groups = [[source, *later] for source, later in copies.items()]
    return sorted(groups, key=lambda group: len(group) * (group[0].first - group[0].last))


class _Layout:
    """With `findings`, the counts are by rule. With `matches`, the view is an answer, and has few other notes."""

    def __init__(
        self,
        excerpt: Excerpt,
        values: Sequence[float],
        picks: Sequence[Pick],
        *,
        kind: Kind,
        findings: Findings | Failures | None = None,
        matches: LogMatches | None = None,
    ) -> None:
        self._lines, in_order = excerpt.lines, kind is Kind.OTHER
        self._picks, self._findings, self._matches = picks, findings, matches
        self._repeats = _Repeats(excerpt, in_order)
        self._folded = _FoldedNotes(excerpt, values, findings.covered if findings else ())
        self._names_facts = not (findings or matches or excerpt.is_failed_test_run or kind is Kind.PASSING_RUN)
        self._counts_errors = not (matches and in_order)
        self.levels = len(picks) + 1 + min(_MAX_SPARE_FACTS, len(self._folded.facts))

    def items(self, level: int) -> list[Item]:
        count = min(level, len(self._picks))
        while count and self._picks[count - 1].needs_next:
            count -= 1
        rows = {pick.line: pick.row for pick in self._picks[:count]}
        shown = sorted(rows)
        has_notes = level > min(_MIN_PICKS_FOR_NOTES, len(self._picks))
        notes, closing = self._notes(shown) if has_notes else ({}, [])
        items: list[Item] = []
        for index in shown:
            self._append(items, index, rows[index])
            if index in notes:
                items.append(Note(notes[index]))
        if has_notes and self._counts_errors:
            closing += self._folded.errors_note(rows)
        if has_notes and self._names_facts:
            facts = 1 + len(rows) // _PICKS_PER_FACT + max(0, level - len(self._picks))
            closing += self._folded.facts_note(rows, facts)
        return [*items, *closing]

    def _notes(self, shown: list[int]) -> tuple[dict[int, str], list[Note]]:
        """Those that follow a line, and those that end the view."""
        if self._matches:
            left = sorted(self._lines[index].number for index in set(self._matches.best).difference(shown))
            return {}, unshown_matches(left, self._matches.weaker)
        if self._findings:
            counts, missing = self._findings.notes(set(shown))
            return counts, [Note(f"no example of {missing}")] if missing else []
        return self._repeats.notes(shown), []

    def _append(self, items: list[Item], index: int, row: Row) -> None:
        previous = items[-1] if items else None
        if isinstance(previous, Row):
            if previous.line == row.line and previous.columns and row.columns and previous.columns[1] == row.columns[0]:
                items[-1] = Row(row.line, columns=(previous.columns[0], row.columns[1]))
                return
            # A blank line costs less than the number that would follow a gap.
            between = self._lines[index - 1]
            is_blank = between.number == previous.line + 1 == row.line - 1 and not between.words
            if is_blank and not (previous.columns or row.columns) and between.column is None:
                items.append(Row(between.number))
        items.append(row)


def fold_log(text: Text, file_name: str, request: Request) -> Folding:
    if not text.line_count:
        return Folding("empty", 0, lambda _: [])
    excerpt = read_excerpt(text, request)
    kind = kind_of(excerpt, file_name, request.failed)
    style = _style(excerpt, kind, file_name)
    is_redundant = kind is Kind.LOG and asks_for_the_failure(request.query)
    terms = [] if is_redundant else phrase_and_terms(request.query)
    matches = find_in_log(excerpt, terms)
    if terms and not matches.best and file_name and not excerpt.sampled:
        # That a file lacks what was asked for is the answer. Output may hold a failure that has not been seen yet.
        errors = _FoldedNotes(excerpt, rank(excerpt).values, ()).errors_note(()) if kind is Kind.LOG else ()
        answer_notes = [Note("no line matches the query"), *errors]
        return Folding(plural(text.line_count, "line"), 0, lambda _: answer_notes)
    is_summary = kind is Kind.PASSING_RUN and not matches.best
    findings = None if matches.best or is_summary else _grouped(excerpt, kind, request.budget)
    warnings = _warnings(excerpt.lines) if is_summary else []
    budget = min(request.budget, _PASSING_BUDGET) if is_summary else request.budget

    request.check()
    ranking = rank(excerpt)
    picker = Picker(excerpt, ranking, Rows(style, budget, terms), budget)
    if matches.best:
        _pick_answer(picker, matches.shown(budget), kind, is_output=not file_name)
    elif isinstance(findings, Failures):
        picker.add_outcome()
        picker.add_failures(findings)
    elif findings:
        picker.add_outcome()
        picker.add_findings(findings)
    elif is_summary:
        picker.add_outcome()
        picker.add_passing_run(set(chain(*warnings)))
    else:
        _pick_overview(picker, excerpt, kind)

    request.check()
    answer = matches if matches.best else None
    layout = _Layout(excerpt, ranking.values, picker.picks, kind=kind, findings=findings, matches=answer)
    notes = [Note("no line matches the query")] if terms and not answer else []
    if warnings:
        first = excerpt.lines[warnings[0].start].number
        notes.append(Note(f"{plural(len(warnings), 'warning')} folded, from L{first}"))
    if style == "unstamped":
        notes.append(Note("leading timestamps dropped"))
    return Folding(
        f"{plural(text.line_count, 'line')}, {_summary(excerpt, kind, findings, answer)}",
        layout.levels,
        lambda level: [*notes, *layout.items(level)],
        style,
        budget if budget < request.budget else None,
    )


def _grouped(excerpt: Excerpt, kind: Kind, budget: int) -> Findings | Failures | None:
    """A compiler's errors come before the tasks that they failed, and failed tests before a build's warnings."""
    findings = read_findings(excerpt)
    if kind is not Kind.LOG or (findings and findings.has_errors):
        return findings
    return read_failures(excerpt, budget) or findings


def _pick_answer(picker: Picker, matches: list[int], kind: Kind, *, is_output: bool) -> None:
    """The model has not yet seen how a command ended, so no query may hide that."""
    if is_output and kind is not Kind.OTHER:
        picker.add_outcome()
    picker.add_matches(matches)
    if is_output and kind is not Kind.OTHER:
        picker.add_by_value(_FAILURE_SHARE, only_failures=True)


def _pick_overview(picker: Picker, excerpt: Excerpt, kind: Kind) -> None:
    if kind is Kind.OTHER:
        picker.add_ends()
    else:
        picker.add_outcome()
    # A plan or a listing is one whatever its exit code, which may only say that it found something.
    is_explained = excerpt.cues[Cue.STEP_FAILED] and (excerpt.cues[Cue.FAILURE] or excerpt.cues[Cue.ERROR] > 1)
    if not is_explained and not excerpt.is_failed_test_run and not is_history(excerpt):
        picker.add_destructive()
    if not excerpt.cues[Cue.STEP_FAILED]:
        is_record = excerpt.share(Cue.LEVEL) >= RECORD_SHARE or is_history(excerpt)
        if not is_record and not excerpt.cues[Cue.FAILURE]:
            picker.add_largest()
            if kind is Kind.OTHER or not excerpt.share(*ALARMS):
                picker.add_report()
        picker.add_rare()
    if kind is Kind.OTHER:
        picker.add_in_order()
    else:
        picker.add_by_value(only_failures=excerpt.is_failed_test_run)


def _warnings(lines: Sequence[Line]) -> list[range]:
    """Each warning, with the lines under it that give its place and its source."""
    found: list[range] = []
    for index, line in enumerate(lines):
        if Cue.WARNING in line.cues and not line.cues & ALARMS and _WARNING.match(line.words[:_MAX_LINE_CHARS]):
            found.append(range(index, index + 1))
        elif found and found[-1].stop == index and _UNDER_WARNING.match(line.words):
            found[-1] = range(found[-1].start, index + 1)
    return found


def _style(excerpt: Excerpt, kind: Kind, file_name: str) -> Style:
    if kind is Kind.OTHER:
        return "exact" if file_name else "screen"
    return "unstamped" if drops_timestamps(excerpt) else "screen"


def _summary(excerpt: Excerpt, kind: Kind, findings: Findings | Failures | None, matches: LogMatches | None) -> str:
    if matches:
        count = plural(len(matches.best), "match", "matches")
        return f"at least {count} for the query" if excerpt.sampled else f"{count} for the query"
    if isinstance(findings, Findings):
        return f"{findings.count} findings of {plural(findings.rule_count, 'kind')}, folded"
    summary = _SUMMARIES[kind]
    if excerpt.sampled:
        summary += "; the middle was scanned for " + (
            "error words only" if excerpt.undercounted else "errors and rare lines"
        )
    return summary
