"""Lays picked lines out as rows, with notes on what was left between them."""

from collections.abc import Sequence

from skimfold.core.regions import Item, Note, Row
from skimfold.readers.log.findings import Findings
from skimfold.readers.log.lines import Excerpt
from skimfold.readers.log.notes import FoldedNotes
from skimfold.readers.log.picking import Pick
from skimfold.readers.log.query import LogMatches
from skimfold.readers.log.repeats import Repeats
from skimfold.readers.matches import unshown_matches

_PICKS_PER_FACT = 25
_MIN_PICKS_FOR_NOTES = 3  # in a tiny budget, the first rows matter more than notes on the rest
_MAX_SPARE_FACTS = 20  # named when every line that deserves a row has one


class Layout:
    """With `findings`, the counts are by rule. With `matches`, the view is an answer, and has few other notes."""

    def __init__(
        self,
        excerpt: Excerpt,
        values: Sequence[float],
        picks: Sequence[Pick],
        *,
        in_order: bool = False,
        findings: Findings | None = None,
        matches: LogMatches | None = None,
    ) -> None:
        self._lines = excerpt.lines
        self._picks, self._findings, self._matches = picks, findings, matches
        self._repeats = Repeats(excerpt, in_order)
        self._folded = FoldedNotes(excerpt, values, findings.covered if findings else ())
        self._names_facts = not (findings or matches or excerpt.is_failed_test_run)
        self._counts_errors = not (matches and in_order)
        self.levels = len(picks) + 1 + min(_MAX_SPARE_FACTS, self._folded.fact_count)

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
            counts, missing = self._findings.notes(set(shown), self._lines)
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
