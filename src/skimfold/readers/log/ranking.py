"""How likely each line of a log is to be the one that matters.

A line's *signal* comes from its cues, its rarity and its place. Signals spread to the lines around, because a failure
is a block, and most of its lines say nothing alarming themselves. A line's value is the signal that reaches it, times
its own *usefulness*. Weights are natural logarithms: 0.7 doubles, -2.3 divides by ten.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from skimfold.readers.log.lines import ALARMS, QUIET, Cue, Excerpt, Line, skeletons


class _Weights(NamedTuple):
    signal: float = 0  # how strongly the line suggests a failure nearby
    usefulness: float = 0  # how much the line itself tells, given a failure nearby
    down: float = 0  # log-odds that a signal from above gets into the line
    up: float = 0  # and one from below


_ANY_LINE = _Weights(down=2, up=1.2)  # a signal keeps 88% per line going down, and 77% going up
_INDENTED = _Weights(down=1, up=0.5)  # an indented line continues a block
_BY_CUE = {
    Cue.FAILURE: _Weights(signal=5, usefulness=0.5),  # passing runs print errors too, but rarely a failed test
    Cue.ERROR: _Weights(signal=4, usefulness=0.5),
    Cue.FATAL: _Weights(signal=1.5),  # on top of ERROR
    Cue.FAILURE_COUNT: _Weights(signal=3, usefulness=0.5),
    Cue.STEP_FAILED: _Weights(signal=2.3, usefulness=0.5, down=-3),  # the cause is above it
    Cue.COMPARISON: _Weights(signal=1.5, usefulness=0.5),
    Cue.TROUBLE: _Weights(signal=2, usefulness=0.5),
    Cue.DIAGNOSTIC: _Weights(signal=0.3),
    Cue.ODD: _Weights(signal=1.5),
    Cue.RED: _Weights(signal=1),
    Cue.LOCATION: _Weights(signal=0.3, usefulness=1),  # says where to make the fix
    Cue.FRAME: _Weights(signal=-0.5, down=1.5, up=0.5),  # carries a signal through a long trace
    Cue.LIBRARY: _Weights(signal=-1, usefulness=-0.5),
    Cue.CHANGE: _Weights(down=0.5, up=0.5),
    Cue.WARNING: _Weights(signal=-1, usefulness=-0.5),
    Cue.BLANK: _Weights(signal=-3),
    Cue.PASSED: _Weights(signal=-2, usefulness=-2, down=-2, up=-2),  # routine lines end a failure's block
    Cue.PROGRESS: _Weights(signal=-2, usefulness=-2, down=-2, up=-2),
    Cue.BOILERPLATE: _Weights(signal=-2, usefulness=-2, down=-1, up=1),
    Cue.STEP_START: _Weights(down=-4, up=-4),  # almost nothing crosses into another step
    Cue.STEP_PASSED: _Weights(down=-4, up=-4),
}
# A signal goes further down than up: a block's alarming line is mostly near its top.
_SPREAD_DOWN = -0.7
_SPREAD_UP = -1.5
_INVOLVING = ALARMS | {Cue.TROUBLE, Cue.DIAGNOSTIC, Cue.COMPARISON, Cue.FRAME}
_SURE = ALARMS | {Cue.FRAME, Cue.DIAGNOSTIC}
_LINES_ABOVE_ALARM = 3
_MIN_INVOLVEMENT = 0.01  # about what is left of a signal 30 plain lines below an error

# Exponents of a count: -0.5 means that the fourth counts half.
_TEMPLATE_COUNT, _FORM_COUNT = -0.25, -0.3  # a line that is common in the whole text signals less
_TEMPLATE_REPEAT, _ALARM_FORM_REPEAT = -0.5, -0.7  # so does each repeat within a step
_EXAMPLE_OF_TEMPLATE, _EXAMPLE_OF_FORM = -0.5, -0.3  # and each further example is less useful
_EARLIER_ALARMS = -0.5  # the first error in a step is more often the cause than the later ones
_DISTANCE = -0.8  # distinct lines between this one and the failing exit, or the end

_LISTED_FAILURE = -2  # a bare name in a list of failed tests, with no detail under it
_IN_FAILED_STEP, _IN_PASSED_STEP = 2.5, -1.5  # an error counts 55 times more in the step that failed
_AFTER_LAST_FAILURE = -0.7  # cleaning up

_MIN_ALIKE_ENTRIES = 3
_ALIKE_ENTRY_SHARE = 0.25  # of the paragraphs at its indent start with the commonest heading
_COMMON_LINES = 12  # of one form
_COMMON_SHARE = 0.6  # of the text is in common forms, in a report whose other lines are its exceptions
_EXCEPTION_SHARE = 0.05  # of the text, for one form
_WORD = re.compile(r"[^\W\d]{2,}")
_UNDER_WAY = re.compile(r"\b[A-Za-z]+ing\b[\w ]*\.\.\.")  # "Refreshing state...", "Still creating..."


class Ranking(NamedTuple):
    values: list[float]
    involved: list[bool]  # whether the line seems to be part of a failure, however slight
    in_failure: list[bool]  # the same by sure signs alone


def rank(excerpt: Excerpt) -> Ranking:
    lines = excerpt.lines
    weights = [_weights(line.cues, line.words[:1].isspace()) for line in lines]
    signals, factors = [], []
    for weight, place, (discount, fresh) in zip(weights, _places(excerpt), _repeat_discounts(excerpt), strict=True):
        signals.append(math.exp(weight.signal + place) * discount)
        factors.append(math.exp(weight.usefulness) * fresh)
    # Nothing spreads over lines that were not read.
    joined = [False, *(after.number - before.number <= 1 for before, after in pairwise(lines)), False]
    down = [_chance(weight.down) * joined[index] for index, weight in enumerate(weights)]
    up = [_chance(weight.up) * joined[index + 1] for index, weight in enumerate(weights)]
    alarms = [float(bool(line.cues & _INVOLVING) and Cue.WARNING not in line.cues) for line in lines]
    if not excerpt.cues[Cue.STEP_FAILED]:  # the end of the text stands in for the exit
        for last in excerpt.last_lines(1):
            signals[last] += math.exp(_BY_CUE[Cue.STEP_FAILED].signal + _IN_FAILED_STEP)
    for cleanup in excerpt.cleanups:
        signals[cleanup.start - 1] += math.exp(_BY_CUE[Cue.STEP_FAILED].signal + _IN_FAILED_STEP)
    return Ranking(
        [usefulness * signal for usefulness, signal in zip(factors, _spread(signals, down, up), strict=True)],
        [reach >= _MIN_INVOLVEMENT for reach in _spread(alarms, down, up)],
        _in_failure(excerpt, down),
    )


def _in_failure(excerpt: Excerpt, down: list[float]) -> list[bool]:
    """The lines just above an alarm, and those that it reaches below."""
    lines = excerpt.lines
    alarms = [bool(line.cues & _SURE) for line in lines]
    # Above a runner's report is its list of tests, where a failed test is only named. Passes there may bear no mark.
    report = next((index for index, line in enumerate(lines) if Cue.REPORT in line.cues), 0)
    spreading = [is_alarm and (at >= report or Cue.FAILURE not in lines[at].cues) for at, is_alarm in enumerate(alarms)]
    below = _carry(spreading, down)
    if not report:  # then a line that speaks of trouble may be all the account that there is
        below = [max(reach, Cue.TROUBLE in line.cues) for reach, line in zip(below, lines, strict=True)]
    return [
        any(alarms[at : at + 1 + _LINES_ABOVE_ALARM]) or below[at] >= _MIN_INVOLVEMENT or 0 < report <= at
        for at in range(len(lines))
    ]


def _spread(signals: list[float], down: list[float], up: list[float]) -> list[float]:
    share_down, share_up = math.exp(_SPREAD_DOWN), math.exp(_SPREAD_UP)
    from_above, from_below = _carry(signals, down), _carry(signals[::-1], up[::-1])[::-1]
    return [
        signal + share_down * above + share_up * below
        for signal, above, below in zip(signals, from_above, from_below, strict=True)
    ]


@functools.lru_cache(maxsize=4096)
def _weights(cues: frozenset[Cue], indented: bool) -> _Weights:
    parts = [_ANY_LINE, *([_INDENTED] if indented else []), *(part for cue, part in _BY_CUE.items() if cue in cues)]
    return _Weights(*map(sum, zip(*parts, strict=True)))


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _carry(signals: Iterable[float], chances: Iterable[float]) -> list[float]:
    """What reaches each line from those before it."""
    reached, carried = [], 0.0
    for signal, chance in zip(signals, chances, strict=True):
        carried *= chance
        reached.append(carried)
        carried += signal
    return reached


def _places(excerpt: Excerpt) -> list[float]:
    """The weight of each line's step, and of its distance from the exit. Without steps, the text is one that failed."""
    step = _AFTER_LAST_FAILURE if excerpt.cues[Cue.STEP_FAILED] else _IN_FAILED_STEP
    places, distance = [], 1.0
    script_ends, cleaning = {each.start - 1 for each in excerpt.cleanups}, set(chain(*excerpt.cleanups))
    for index, line in reversed(list(enumerate(excerpt.lines))):
        if index in cleaning:
            step = _AFTER_LAST_FAILURE
        elif Cue.STEP_FAILED in line.cues or index in script_ends:
            step, distance = _IN_FAILED_STEP, 1.0
        elif Cue.STEP_PASSED in line.cues:
            step = _IN_PASSED_STEP
        places.append(step + _DISTANCE * math.log(distance))
        if Cue.STEP_START in line.cues and step != _AFTER_LAST_FAILURE:
            step = 0
        if not line.cues & QUIET:
            distance += 1 / excerpt.forms[line.form]
    return places[::-1]


def _repeat_discounts(excerpt: Excerpt) -> Iterator[tuple[float, float]]:
    """For each line, the factors by which repetition lowers its signal and its usefulness."""
    templates: Counter[bytes] = Counter()
    forms: Counter[str] = Counter()
    alarms = 1
    for line, following in zip(excerpt.lines, [*excerpt.lines[1:], excerpt.lines[-1]], strict=True):
        if Cue.STEP_START in line.cues or Cue.STEP_PASSED in line.cues:
            templates, forms, alarms = Counter(), Counter(), 1
        if not line.words:
            yield 1, 1
            continue
        repeat = templates[line.template] = templates[line.template] + 1
        form_repeat = forms[line.form] = forms[line.form] + 1
        discount = repeat**_TEMPLATE_REPEAT * alarms**_EARLIER_ALARMS
        if Cue.FAILURE in line.cues and following is not line and following.form == line.form:
            discount *= form_repeat**_ALARM_FORM_REPEAT * math.exp(_LISTED_FAILURE)
        elif line.cues & ALARMS:  # the first of a hundred errors is no less useful for the other 99
            discount *= form_repeat**_ALARM_FORM_REPEAT
            alarms += repeat == 1
        elif Cue.ODD not in line.cues:
            discount *= excerpt.templates[line.template] ** _TEMPLATE_COUNT * excerpt.forms[line.form] ** _FORM_COUNT
        yield discount, repeat**_EXAMPLE_OF_TEMPLATE * form_repeat**_EXAMPLE_OF_FORM


def is_chatter(line: Line, excerpt: Excerpt) -> bool:
    """Whether a line is one of many that only say that work is under way."""
    return excerpt.forms[line.form] >= _COMMON_LINES and _UNDER_WAY.search(line.words[:400]) is not None


def headings(excerpt: Excerpt) -> list[int]:
    """The first line of each paragraph, if many are worded alike. The rarest wordings come first."""
    lines = excerpt.lines
    starts = [at for at in range(1, len(lines)) if lines[at].has_text and not lines[at - 1].words]
    # Fewer words would also fit a comment's edge, or the hash above a commit.
    worded = Counter((lines[at].form, lines[at].indent) for at in starts if len(_WORD.findall(lines[at].form)) >= 3)
    for (_, indent), count in sorted(worded.items(), key=lambda pair: pair[0][1]):
        peers = [at for at in starts if lines[at].indent <= indent] if count >= _MIN_ALIKE_ENTRIES else []
        if peers and count >= _ALIKE_ENTRY_SHARE * len(peers):
            return _rarest_first(peers, excerpt)
    return []


def exceptions(excerpt: Excerpt) -> list[int]:
    """Where most lines have one of a few forms or openings, the others. A long paragraph is also judged alone."""
    lines = excerpt.lines
    runs = [[at for at, _ in run] for has_words, run in groupby(enumerate(lines), _has_words) if has_words]
    worded = list(chain(*runs))
    found = _unusual({at: lines[at].form for at in worded})
    found = found or _unusual(dict(zip(worded, skeletons([lines[at].form for at in worded]), strict=True)))
    for run in (worded, *runs):
        found += _unusual({at: _opening(lines[at]) for at in run})
    telling = (at for at in found if " " in lines[at].form and lines[at].has_text and not lines[at].cues & QUIET)
    return _rarest_first(dict.fromkeys(telling), excerpt)


def destructive(excerpt: Excerpt) -> list[int]:
    """The lines that delete or replace something, in a text of many like lines. The rarest wordings come first."""
    lines = excerpt.lines
    openings = Counter(_opening(line) for line in lines if line.words)
    if sum(count for count in openings.values() if count >= _COMMON_LINES) <= _COMMON_SHARE * openings.total():
        return []
    found = [at for at, line in enumerate(lines) if Cue.DESTRUCTIVE in line.cues and Cue.PASSED not in line.cues]
    examples = {lines[at].form: at for at in reversed(found)}
    rare = [at for at in found if excerpt.forms[lines[at].form] < _COMMON_LINES or examples[lines[at].form] == at]
    alike = Counter(_opening(lines[at]) for at in found)
    return sorted(rare, key=lambda at: (alike[_opening(lines[at])], excerpt.forms[lines[at].form]))


def _has_words(entry: tuple[int, Line]) -> bool:
    return bool(entry[1].words)


def _opening(line: Line) -> str:
    """Its indent and its first word or sign, by which many reports tell one action from another."""
    return " " * line.indent + line.form.partition(" ")[0]


def _unusual(keys: Mapping[int, Hashable]) -> list[int]:
    counts = Counter(keys.values())
    if sum(count for count in counts.values() if count >= _COMMON_LINES) <= _COMMON_SHARE * len(keys):
        return []
    limit = max(2, _EXCEPTION_SHARE * max(counts.values()))
    return [index for index, key in keys.items() if counts[key] <= limit]


def _rarest_first(indexes: Iterable[int], excerpt: Excerpt) -> list[int]:
    """Among lines that are one of a kind, the least indented and the latest, since totals come at the end."""
    lines = excerpt.lines
    counts = excerpt.forms
    return sorted(indexes, key=lambda at: (n := counts[lines[at].form], lines[at].indent, -at if n == 1 else at))
