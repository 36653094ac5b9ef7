"""The lines of a log that a query means, and the lines that belong with each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skimfold.core.terminal import on_screen
from skimfold.core.terms import best_lines, query_terms
from skimfold.readers.log.context import error_context, last_before, nearby
from skimfold.readers.log.cues import ALARMS, Cue
from skimfold.readers.log.lines import Excerpt, Line

_TOKENS_PER_MATCH = 20  # if all the good matches would not fit at this rate, only a few are shown
_TOKENS_PER_EXAMPLE = 200
_MAX_WITH_CONTEXT = 8
_BEFORE, _AFTER, _MAX_BLOCK_LINES = 1, 2, 30
_ENDS_BLOCK = frozenset({Cue.PASSED, Cue.PROGRESS, Cue.STEP_START, Cue.STEP_FAILED, Cue.FAILURE_COUNT})
_ABOUT_FAILURE = re.compile(
    r"(?:fail|error|wrong|caus|reason|problem|brok|break|crash|happen|went|root|test|build|job|run|step|show|find)\w*"
)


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


def surroundings(lines: Sequence[Line], matches: Sequence[int]) -> Iterator[int]:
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
