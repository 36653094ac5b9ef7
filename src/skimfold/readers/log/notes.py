"""Notes on what the folded lines hold: errors that did not fit, and rare facts that a reader could need."""

import heapq
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from skimfold.core.regions import Note
from skimfold.core.wording import plural
from skimfold.readers.log.cues import ALARMS, QUIET, Cue
from skimfold.readers.log.lines import Excerpt

_MAX_LINES = 1500  # searched for facts, the most valuable first
_MAX_LINE_CHARS = 400
_MAX_FACT_CHARS = 60
_MAX_ERROR_LINES = 4
# Each kind of fact, with its weight against a bare number. Error codes lead, since people search for them.
_KINDS = (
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
_FACT = re.compile("|".join(f"({pattern})" for _, pattern in _KINDS))


class _Fact(NamedTuple):
    worth: float
    line: int  # an index into the excerpt
    text: str


class FoldedNotes:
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
        searched = heapq.nlargest(_MAX_LINES, rare, key=values.__getitem__)
        self._more_unsearched = len(searched) < len(rare) or excerpt.sampled
        facts: dict[str, _Fact] = {}
        for index in searched:
            for fact in _facts(lines[index].words, index, values[index]):
                facts.setdefault(fact.text, fact)
        self._facts = sorted(facts.values(), key=lambda fact: -fact.worth)

    @property
    def fact_count(self) -> int:
        return len(self._facts)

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
            yield Note(f"{'at least ' * self._sampled}{kinds} of error folded, {lead} {places}")

    def facts_note(self, shown: Collection[int], count: int) -> Iterator[Note]:
        visible = "\n".join(self._lines[index].words for index in shown)
        hidden = [fact for fact in self._facts if fact.line not in shown and fact.text not in visible]
        if not hidden:
            return
        named = sorted(hidden[:count], key=lambda fact: fact.line)
        listed = ", ".join(f'"{fact.text}" L{self._lines[fact.line].number}' for fact in named)
        left = len(hidden) - len(named)
        rest = f"; {left}{'+' * self._more_unsearched} more did not fit" if left else ""
        yield Note(f"folded lines hold {listed}{rest}")


def _facts(words: str, index: int, value: float) -> Iterator[_Fact]:
    for match in _FACT.finditer(words[:_MAX_LINE_CHARS]):
        if match.lastindex and len(match[0]) <= _MAX_FACT_CHARS:
            yield _Fact(value * _KINDS[match.lastindex - 1][0], index, match[0])
