"""Joins the three parts of resolution, and remembers their answers for the length of one call."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from skimfold.references.inference import Inference
from skimfold.references.members import Members
from skimfold.references.names import Names
from skimfold.references.sources import Modules, Sources

T = TypeVar("T")

_MAX_DEPTH = 60  # of questions that wait for each other, which keeps within Python's stack
_MAX_STEPS = 20_000  # for one question from outside; real code takes a few hundred


class Resolver:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.modules = sources, Modules(sources)
        self.names, self.members, self.inference = Names(self), Members(self), Inference(self)
        self._answers: dict[Hashable, Any] = {}
        self._open: dict[Hashable, int] = {}  # the questions being answered, with their depth
        self._cycle_depth = _MAX_DEPTH  # the outermost of them that was asked again
        self._steps = 0

    def once(self, key: Hashable, work: Callable[[], T], in_a_cycle: T, too_hard: T) -> T:
        """The answer to a question. One that depends on a question still open is provisional, so it is not kept."""
        if key in self._answers:
            answer: T = self._answers[key]
            return answer
        if key in self._open:
            self._cycle_depth = min(self._cycle_depth, self._open[key])
            return in_a_cycle
        depth = len(self._open)
        self._steps = self._steps + 1 if depth else 0
        if depth >= _MAX_DEPTH or self._steps > _MAX_STEPS:
            self._cycle_depth = 0
            return too_hard
        self._open[key] = depth
        try:
            answer = work()
        except RecursionError:
            answer = too_hard
        finally:
            del self._open[key]
        if self._cycle_depth >= depth:
            self._cycle_depth, self._answers[key] = _MAX_DEPTH, answer
        return answer
