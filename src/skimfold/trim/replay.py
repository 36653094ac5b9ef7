"""What skimfold would have saved in a recorded conversation, net of all that it would have cost."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skimfold.core import tokens
from skimfold.core.text import ESCAPE
from skimfold.core.tokens import CACHED_PRICE, FRESH_PRICE
from skimfold.trim.engine import DryRun

OUTPUT_PRICE = 5
CALL_TOKENS = 100  # what the model writes to make a forced call
FOOTPRINT_TOKENS = 650  # our tools, instructions and rule, in every request
# What changes the bill. Trimming is net of the calls that it forces; compaction's costs stand apart.
PARTS = ("trimming", "compaction", "recaching", "refetching", "deferral", "footprint")
LENGTHS = (0, 50_000, 170_000, 300_000)  # conversations are grouped by their largest context

_MIN_REPORTED_TOKENS = 100  # no real request is smaller, so the transcript has no true counts
_MIN_SAMPLE_TOKENS, _MAX_SCALE = 500, 2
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
    starts_turn: bool = True


class Said(NamedTuple):
    """Some of the model's reply."""

    text: str
    thinking_tokens: int = 0


class Result(NamedTuple):
    events: Sequence[Mapping[str, Any]]  # as for `skimfold trim`; the last has the output
    time: float
    name: str = ""  # the client's, for the tool


class Deferrable(NamedTuple):
    """Tool search is on, and the client sends these tools in every request. Each has its tokens."""

    tools: Mapping[str, int]


class Forget(NamedTuple):
    """The client's own compaction, or a rewind."""


Step = Request | Prompt | Said | Result | Deferrable | Forget


@dataclass
class Bill:
    """In plain input tokens."""

    conversations: int = 0
    paid: float = 0
    saved: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # by part; a cost is below 0

    def __add__(self, other: "Bill") -> "Bill":
        saved = defaultdict(float, {part: self.saved[part] + other.saved[part] for part in PARTS})
        return Bill(self.conversations + other.conversations, self.paid + other.paid, saved)

    def share(self, *parts: str) -> float:
        return sum(self.saved[part] for part in parts or PARTS) / (self.paid or 1)


@dataclass
class Totals:
    calls: int = 0
    faults: int = 0
    tool_tokens: int = 0
    results: Counter[str] = field(default_factory=Counter)  # by kind of trimming
    saved: Counter[str] = field(default_factory=Counter)
    forced_calls: int = 0
    forced_tokens: int = 0
    compactions: int = 0
    refetches: int = 0
    context: float = 0  # summed over all requests
    context_saved: float = 0  # by trimming
    by_length: dict[int, Bill] = field(default_factory=lambda: {length: Bill() for length in LENGTHS})
    is_estimated: bool = False  # some requests had no counts

    @property
    def net(self) -> int:
        return self.saved.total() - self.forced_tokens

    @property
    def bill(self) -> Bill:
        return sum(self.by_length.values(), Bill())


def replay(steps: Iterable[tuple[str, Step]], totals: Totals, scale: float | None = None) -> None:
    """Adds one transcript to the totals. Each step comes with the name of its conversation.

    `scale` is the provider's tokens for each of ours. Without it, that is learnt from how results grow the context.
    """
    conversations: dict[str, _Conversation] = {}
    with DryRun() as trimmer:
        for name, step in steps:
            if name not in conversations:
                conversations[name] = _Conversation(name, trimmer, totals, scale)
            conversations[name].take(step)
    for conversation in (each for each in conversations.values() if each.largest):
        totals.by_length[LENGTHS[bisect_right(LENGTHS, conversation.largest) - 1]] += conversation.bill


class _Hidden(NamedTuple):
    """A result that the agent would have had to ask for again."""

    part: str  # which pays for that
    text: str


class _Conversation:
    def __init__(self, name: str, trimmer: DryRun, totals: Totals, scale: float | None) -> None:
        self._name, self._trimmer, self._totals = name, trimmer, totals
        self._scale, self._learns_scale = scale or 1, scale is None
        self._grown = self._counted = 0  # the provider's tokens and ours, for the same results
        self.bill, self.largest = Bill(1), 0
        self._time = 0.0
        self._prefix = 0  # the system prompt and the tools, which stay cached
        self._deferred: dict[str, int] = {}
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._history: list[dict[str, Any]] = []
        self._visible: list[str] = []
        self._known: set[str] = set()  # the lines and names that the model has before it
        self._hidden: dict[str, _Hidden] = {}  # those that only skimfold keeps from it
        self._last, self._added, self._thinking = Request(0, 0, 0), 0, 0
        self._recaches = self._has_asked = False  # since the last request
        # The provider's tokens that each part keeps out of the context: as of the last request, and since.
        self._kept_out: defaultdict[str, float] = defaultdict(float)
        self._newly_kept_out: defaultdict[str, float] = defaultdict(float, footprint=-FOOTPRINT_TOKENS)
        self._newly_kept_out["deferral"] = sum(self._deferred.values())

    def take(self, step: Step) -> None:
        match step:
            case Request():
                self._request(step)
            case Prompt():
                if step.starts_turn:
                    self._compact_if_due()
                self._add({"role": "user", "text": step.text})
                self._added += tokens.count(step.text)
            case Said():
                self._add({"role": "assistant", "text": step.text})
                self._thinking += step.thinking_tokens
            case Result():
                self._result(step)
            case Deferrable() if not self.largest:
                self._deferred = {name: step.tools[name] for name in self._trimmer.deferred_tools if name in step.tools}
                self._newly_kept_out["deferral"] = sum(self._deferred.values())
            case Forget():
                self._trimmer.process({"conversation": self._name, "forget": True}, self._time)
                self._start_afresh()

    @property
    def _context(self) -> float:
        """What the last request would have held."""
        return max(0, self._last.cached + self._last.fresh - sum(self._kept_out.values()))

    def _request(self, request: Request) -> None:
        totals, saved, earlier = self._totals, self.bill.saved, self._last.cached + self._last.fresh
        if request.cached + request.fresh < _MIN_REPORTED_TOKENS:
            request, totals.is_estimated = Request(earlier, self._added + CALL_TOKENS, CALL_TOKENS), True
        context = request.cached + request.fresh
        if self._learns_scale and earlier and self._added >= _MIN_SAMPLE_TOKENS:
            self._grown += min(context - earlier - self._last.output, _MAX_SCALE * self._added)
            self._counted += self._added
            self._scale = max(1, self._grown / self._counted)
        self.bill.paid += request.cached * CACHED_PRICE + request.fresh * FRESH_PRICE + request.output * OUTPUT_PRICE
        # Where the cache had gone cold, the earlier context was paid for in full again.
        is_warm = 2 * request.cached >= earlier
        if is_warm and self._recaches:
            saved["recaching"] -= max(0, self._context - self._prefix) * (FRESH_PRICE - CACHED_PRICE)
        for part in PARTS:
            saved[part] += self._kept_out[part] * (CACHED_PRICE if is_warm else FRESH_PRICE)
            saved[part] += self._newly_kept_out[part] * FRESH_PRICE
            self._kept_out[part] += self._newly_kept_out.pop(part)
        self._last, self._added, self._recaches, self._has_asked = request, 0, False, False
        self._prefix, self.largest = min(self._prefix or context, context), max(self.largest, context)
        totals.context += context
        totals.context_saved += self._kept_out["trimming"]

    def _result(self, result: Result) -> None:
        totals, output, trimmed, self._time = self._totals, result.events[-1]["output"], None, result.time
        asked = {term for event in result.events for value in event["input"].values() for term in _terms(str(value))}
        for term in sorted(asked & self._hidden.keys()):
            if term not in self._known:
                self._ask_again(self._hidden[term])
        if result.name in self._deferred:  # it would have been searched for first
            self._fetch("deferral", self._deferred.pop(result.name))
        place = {"conversation": self._name, "id": str(totals.calls), "visible": self._visible}
        for event in result.events:
            try:
                trimmed = self._trimmer.process({**event, **place}, result.time)
            except Exception:  # the client would have got the original
                trimmed, totals.faults = None, totals.faults + 1
                event = {"tool": "other", "input": {}}
        shown = trimmed.text if trimmed and trimmed.text else output
        size = trimmed.tokens_in if trimmed and trimmed.text else tokens.count(output)
        self._add({**event, "role": "call", "id": place["id"], "output": shown})
        self._visible.append(str(totals.calls))
        totals.calls, totals.tool_tokens, self._added = totals.calls + 1, totals.tool_tokens + size, self._added + size
        if trimmed and trimmed.text:  # a request that came again was made anyway, so it is no loss here
            totals.saved.update(trimmed.savings)
            totals.results.update(trimmed.savings.keys())
            self._newly_kept_out["trimming"] += self._scale * (size - trimmed.tokens_out)
            if trimmed.handle:
                self._hide("trimming", output)

    def _compact_if_due(self) -> None:
        if not (threshold := self._trimmer.compact_at) or self._context + self._last.output < threshold:
            return
        answer = self._trimmer.answer({"conversation": self._name, "history": self._history}, self._count_fault)
        if not (outputs := answer.get("outputs")):
            return
        freed = self._scale * (answer["tokens_before"] - answer["tokens_after"]) + self._thinking
        self._kept_out["compaction"] += max(0, min(freed, self._context - self._prefix))
        before, self._history, self._known, self._visible = self._history, [], set(), []
        for entry in before:
            self._add(entry | {"output": outputs[entry["id"]]} if entry.get("id") in outputs else entry)
        for entry in before:
            if entry.get("id") in outputs:
                self._hide("refetching", entry["output"])
        self._thinking, self._recaches = 0, True
        self._totals.compactions += 1

    def _count_fault(self, _: str) -> None:
        self._totals.faults += 1

    def _add(self, entry: dict[str, Any]) -> None:
        self._history.append(entry)
        for text in (entry.get("text", ""), entry.get("output", ""), *entry.get("input", {}).values()):
            self._known.update(_terms(str(text)))

    def _hide(self, part: str, text: str) -> None:
        self._hidden |= dict.fromkeys(set(_terms(text)) - self._known, _Hidden(part, text))

    def _ask_again(self, hidden: _Hidden) -> None:
        """The agent used something that only this result had, so it would have had to ask for all of it."""
        totals, size = self._totals, tokens.count(hidden.text)
        if hidden.part == "trimming":
            totals.forced_calls += 1
            totals.forced_tokens += size + CALL_TOKENS
        else:
            totals.refetches += 1
        self._fetch(hidden.part, self._scale * size)
        self._add({"role": "call", "id": f"again {len(self._history)}", "tool": "read", "output": hidden.text})

    def _fetch(self, part: str, size: float) -> None:
        """One more call. All those that one reply needs share a request."""
        self._newly_kept_out[part] -= size + CALL_TOKENS
        self.bill.saved[part] -= CALL_TOKENS * OUTPUT_PRICE + (0 if self._has_asked else self._context * CACHED_PRICE)
        self._has_asked = True


def _terms(text: str) -> Iterator[str]:
    """What a later call could only have from this text: its longer lines, and its rarer names."""
    text = ESCAPE.sub("", text)
    lines = (_NUMBER.sub("", line).strip() for line in text.split("\n"))
    yield from (line for line in lines if len(line) >= _MIN_LINE_CHARS)
    yield from (name for word in set(_WORD.findall(text)) for name in _NAME.findall(word))
