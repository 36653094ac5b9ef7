"""How likely each line is to explain a failure.

A line *signals* by its cues, its rarity and its place. Signals spread to the lines around, because a failure is a
block, and most of its lines say nothing alarming themselves. A line's value is the signal that reaches it, times its
own *merit*. Every weight is a natural logarithm: 0.7 doubles, and -2.3 divides by ten.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from skimfold.readers.log.cues import ALARMS, QUIET, Cue
from skimfold.readers.log.lines import Excerpt


class _Weights(NamedTuple):
    signal: float = 0
    merit: float = 0
    down: float = 0  # log-odds that a signal from above gets into the line
    up: float = 0  # and one from below


_ANY_LINE = _Weights(down=2, up=1.2)
_INDENTED = _Weights(down=1, up=0.5)
_BY_CUE = {
    Cue.FAILURE: _Weights(signal=5, merit=0.5),
    Cue.ERROR: _Weights(signal=4, merit=0.5),
    Cue.GRAVE: _Weights(signal=1.5),
    Cue.TALLY: _Weights(signal=3, merit=0.5),
    Cue.STEP_FAILED: _Weights(signal=2.3, merit=0.5, down=-3),
    Cue.COMPARISON: _Weights(signal=1.5, merit=0.5),
    Cue.TROUBLE: _Weights(signal=2, merit=0.5),
    Cue.DIAGNOSTIC: _Weights(signal=0.3),
    Cue.ODD: _Weights(signal=1.5),
    Cue.RED: _Weights(signal=1),
    Cue.LOCATION: _Weights(signal=0.3, merit=1),
    Cue.FRAME: _Weights(signal=-0.5, down=1.5, up=0.5),
    Cue.LIBRARY: _Weights(signal=-1, merit=-0.5),
    Cue.CHANGE: _Weights(down=0.5, up=0.5),
    Cue.WARNING: _Weights(signal=-1, merit=-0.5),
    Cue.BLANK: _Weights(signal=-3),
    Cue.PASSED: _Weights(signal=-2, merit=-2, down=-2, up=-2),
    Cue.PROGRESS: _Weights(signal=-2, merit=-2, down=-2, up=-2),
    Cue.BOILERPLATE: _Weights(signal=-2, merit=-2, down=-1, up=1),
    Cue.STEP_START: _Weights(down=-4, up=-4),
    Cue.STEP_PASSED: _Weights(down=-4, up=-4),
}
# A signal goes further down than up: a block's alarming line is mostly near its top.
_SPREAD_DOWN = -0.7
_SPREAD_UP = -1.5
_INVOLVING = ALARMS | {Cue.TROUBLE, Cue.DIAGNOSTIC, Cue.COMPARISON, Cue.FRAME}
_MIN_INVOLVEMENT = 0.01

# Powers of a count. What is common signals less, and each further example of it is worth less.
_TEMPLATE_COUNT = -0.25
_FORM_COUNT = -0.3
_TEMPLATE_TURN = -0.5
_ALARM_FORM_TURN = -0.7
_EXAMPLE_OF_TEMPLATE = -0.5
_EXAMPLE_OF_FORM = -0.3
_EARLIER_ALARMS = -0.5  # the first error in a step is more often the cause than the later ones
_DISTANCE = -0.8  # distinct lines between this one and the failing exit, or the end

_LISTED_FAILURE = -2  # a bare name in a list of failed tests, with no detail under it
_IN_FAILED_STEP = 2.5
_IN_PASSED_STEP = -1.5
_AFTER_LAST_FAILURE = -0.7  # cleaning up


class Ranking(NamedTuple):
    values: list[float]
    involved: list[bool]  # whether the line seems to be part of a failure, however slight


def rank(excerpt: Excerpt) -> Ranking:
    lines = excerpt.lines
    weights = [_weights(line.cues, line.words[:1].isspace()) for line in lines]
    signals, merits = [], []
    for weight, place, (novelty, freshness) in zip(weights, _places(excerpt), _novelties(excerpt), strict=True):
        signals.append(math.exp(weight.signal + place) * novelty)
        merits.append(math.exp(weight.merit) * freshness)
    # Nothing spreads over lines that were not read.
    joined = [False, *(after.number - before.number <= 1 for before, after in pairwise(lines)), False]
    down = [_chance(weight.down) * joined[index] for index, weight in enumerate(weights)]
    up = [_chance(weight.up) * joined[index + 1] for index, weight in enumerate(weights)]
    alarms = [float(bool(line.cues & _INVOLVING) and Cue.WARNING not in line.cues) for line in lines]
    if not excerpt.cues[Cue.STEP_FAILED]:  # the end of the text stands in for the exit
        for last in excerpt.last_lines(1):
            signals[last] += math.exp(_BY_CUE[Cue.STEP_FAILED].signal + _IN_FAILED_STEP)
    return Ranking(
        [merit * signal for merit, signal in zip(merits, _spread(signals, down, up), strict=True)],
        [reach >= _MIN_INVOLVEMENT for reach in _spread(alarms, down, up)],
    )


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
    for line in reversed(excerpt.lines):
        if Cue.STEP_FAILED in line.cues:
            step, distance = _IN_FAILED_STEP, 1.0
        elif Cue.STEP_PASSED in line.cues:
            step = _IN_PASSED_STEP
        places.append(step + _DISTANCE * math.log(distance))
        if Cue.STEP_START in line.cues and step != _AFTER_LAST_FAILURE:
            step = 0
        if not line.cues & QUIET:
            distance += 1 / excerpt.forms[line.form]
    return places[::-1]


def _novelties(excerpt: Excerpt) -> Iterator[tuple[float, float]]:
    """For each line, the factors by which repetition lowers its signal and its merit."""
    templates: Counter[bytes] = Counter()
    forms: Counter[str] = Counter()
    alarms = 1
    for line, following in zip(excerpt.lines, [*excerpt.lines[1:], excerpt.lines[-1]], strict=True):
        if Cue.STEP_START in line.cues or Cue.STEP_PASSED in line.cues:
            templates, forms, alarms = Counter(), Counter(), 1
        if not line.words:
            yield 1, 1
            continue
        turn = templates[line.template] = templates[line.template] + 1
        form_turn = forms[line.form] = forms[line.form] + 1
        novelty = turn**_TEMPLATE_TURN * alarms**_EARLIER_ALARMS
        if Cue.FAILURE in line.cues and following is not line and following.form == line.form:
            novelty *= form_turn**_ALARM_FORM_TURN * math.exp(_LISTED_FAILURE)
        elif line.cues & ALARMS:  # the first of a hundred errors is no less telling for the other 99
            novelty *= form_turn**_ALARM_FORM_TURN
            alarms += turn == 1
        elif Cue.ODD not in line.cues:
            novelty *= excerpt.templates[line.template] ** _TEMPLATE_COUNT * excerpt.forms[line.form] ** _FORM_COUNT
        yield novelty, turn**_EXAMPLE_OF_TEMPLATE * form_turn**_EXAMPLE_OF_FORM
