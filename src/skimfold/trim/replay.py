"""What trimming would have saved in a recorded conversation, net of the calls that it would have forced."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skimfold.core import tokens
from skimfold.core.text import ESCAPE
from skimfold.trim.engine import DryRun

# Prices, as multiples of a plain input token's, with the provider's five-minute cache.
CACHED_PRICE, FRESH_PRICE, OUTPUT_PRICE = 0.1, 1.25, 5
CALL_TOKENS = 100  # what the model writes to make a forced call

_MIN_REPORTED_TOKENS = 100  # no real request is smaller, so the transcript has no true counts
_NUMBER = re.compile(r"^(?:\S+\.\w+[:-])? *\d*[\t:|-]")
_MIN_LINE_CHARS = 16
# A name that a model could hardly guess: a file's, or one in snake_case or camelCase.
_NAME = re.compile(r"(?=[\w.-]{8})(?:[\w-]+\.[A-Za-z]\w{0,4}\b|\w*(?:[A-Za-z]_[A-Za-z]|[a-z][A-Z])\w*)")
_WORD = re.compile(r"[\w.-]{8,200}")


class Request(NamedTuple):
    """One request to the model, with the provider's own counts."""

    cached: int
    fresh: int
    output: int


class Prompt(NamedTuple):
    text: str


class Result(NamedTuple):
    events: Sequence[Mapping[str, Any]]  # as for `skimfold trim`; the last has the output
    time: float


class Forget(NamedTuple):
    """A compaction or a rewind."""


Step = Request | Prompt | Result | Forget


@dataclass
class Totals:
    conversations: int = 0
    calls: int = 0
    faults: int = 0
    tool_tokens: int = 0
    results: Counter[str] = field(default_factory=Counter)  # by kind of trimming
    saved: Counter[str] = field(default_factory=Counter)
    forced_calls: int = 0
    forced_tokens: int = 0
    context: float = 0  # summed over all requests, as is the bill
    context_saved: float = 0
    bill: float = 0
    bill_saved: float = 0
    is_estimated: bool = False  # some requests had no counts

    @property
    def net(self) -> int:
        return self.saved.total() - self.forced_tokens


def replay(steps: Iterable[tuple[str, Step]], totals: Totals) -> None:
    """Adds one transcript to the totals. Each step comes with the name of its conversation."""
    conversations: dict[str, _Conversation] = {}
    with DryRun() as trimmer:
        for name, step in steps:
            if name not in conversations:
                conversations[name] = _Conversation(name, trimmer, totals)
            conversations[name].take(step)
    totals.conversations += len(conversations)


class _Conversation:
    def __init__(self, name: str, trimmer: DryRun, totals: Totals) -> None:
        self._name, self._trimmer, self._totals = name, trimmer, totals
        self._known: set[int] = set()  # the lines and names that the model has been given, or has written
        self._hidden: dict[int, int] = {}  # those that only trimming kept from it, and the call that had each
        self._sizes: dict[int, int] = {}  # the tokens of those calls' results, until one is fetched again
        self._time = 0.0
        self._context = self._added = 0  # tokens at the last request, and since
        self._kept_out = self._newly_kept_out = 0  # likewise, of what trimming would have saved

    def take(self, step: Step) -> None:
        match step:
            case Request():
                self._request(step)
            case Prompt():
                self._known.update(_terms(step.text))
                self._added += tokens.count(step.text)
            case Result():
                self._result(step)
            case Forget():
                self._trimmer.process({"conversation": self._name, "forget": True}, self._time)
                self._context = self._added = self._kept_out = self._newly_kept_out = 0
                self._hidden.clear()

    def _request(self, request: Request) -> None:
        totals = self._totals
        if request.cached + request.fresh < _MIN_REPORTED_TOKENS:
            request, totals.is_estimated = Request(self._context, self._added + CALL_TOKENS, CALL_TOKENS), True
        # Where the cache had gone cold, the earlier context was paid for in full again.
        earlier_price = CACHED_PRICE if 2 * request.cached >= self._context else FRESH_PRICE
        totals.bill += request.cached * CACHED_PRICE + request.fresh * FRESH_PRICE + request.output * OUTPUT_PRICE
        totals.bill_saved += self._kept_out * earlier_price + self._newly_kept_out * FRESH_PRICE
        self._context, self._kept_out = request.cached + request.fresh, self._kept_out + self._newly_kept_out
        self._added = self._newly_kept_out = 0
        totals.context += self._context
        totals.context_saved += self._kept_out

    def _result(self, result: Result) -> None:
        totals, output, trimmed, self._time = self._totals, result.events[-1]["output"], None, result.time
        asked = {term for event in result.events for value in event["input"].values() for term in _terms(str(value))}
        for call in {self._hidden[term] for term in asked - self._known if term in self._hidden}:
            self._force(call)
        for event in result.events:
            try:
                trimmed = self._trimmer.process({**event, "conversation": self._name}, result.time)
            except Exception:  # the client would have got the original
                trimmed, totals.faults = None, totals.faults + 1
        shown = trimmed.text if trimmed and trimmed.text else output
        size = trimmed.tokens_in if trimmed and trimmed.text else tokens.count(output)
        totals.calls, totals.tool_tokens, self._added = totals.calls + 1, totals.tool_tokens + size, self._added + size
        self._known.update(asked, _terms(shown))
        if trimmed and trimmed.text:  # a request that came again was made anyway, so it is no loss here
            totals.saved.update(trimmed.savings)
            totals.results.update(trimmed.savings.keys())
            self._newly_kept_out += size - trimmed.tokens_out
            if trimmed.handle and (hidden := set(_terms(output)) - self._known):
                self._hidden |= dict.fromkeys(hidden, totals.calls)
                self._sizes[totals.calls] = size

    def _force(self, call: int) -> None:
        """The agent used something that only this result had, so it would have had to ask for all of it."""
        if (size := self._sizes.pop(call, None)) is None:
            return
        totals, context = self._totals, self._context - self._kept_out
        totals.forced_calls, totals.forced_tokens = totals.forced_calls + 1, totals.forced_tokens + size + CALL_TOKENS
        self._newly_kept_out -= size + CALL_TOKENS
        totals.bill_saved -= context * CACHED_PRICE + CALL_TOKENS * OUTPUT_PRICE


def _terms(text: str) -> Iterator[int]:
    """What a later call could only have from this text: its longer lines, and its rarer names."""
    text = ESCAPE.sub("", text)
    lines = (_NUMBER.sub("", line).strip() for line in text.split("\n"))
    yield from (hash(line) for line in lines if len(line) >= _MIN_LINE_CHARS)
    yield from (hash(name) for word in set(_WORD.findall(text)) for name in _NAME.findall(word))
