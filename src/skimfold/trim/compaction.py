"""Puts stubs in place of a long conversation's old results. Nothing else in it changes.

It needs only the history and the store, so a resumed conversation and a new process are like any other.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from skimfold.core import tokens
from skimfold.core.errors import HandleError, UsageError
from skimfold.core.regions import Origin, Quote, Snapshot
from skimfold.core.text import Place
from skimfold.core.tokens import CACHED_PRICE, FRESH_PRICE
from skimfold.core.wording import STUB, shorten
from skimfold.readers.history import section
from skimfold.trim.events import Event, field, path_key
from skimfold.trim.policy import Policy, files_behind
from skimfold.trim.result import parse, restore

_RECENT_TOKENS = 15_000  # what the agent is working with
_STUB_TOKENS = 20
_MIN_RESULT_TOKENS = 25
_MIN_FREED_TOKENS = 10_000  # so that one compaction never follows on another
_CALL_TOKENS = 45  # what a provider puts around a call and its result

_SPEAKERS = {"user": "prompt", "assistant": "reply"}
_SUMMARY_NOTE = (
    "~ the whole conversation before this summary is kept word for word as {}: prompts, replies, calls and results. "
    "For a detail that the summary lacks, skim_search that handle, then skim_expand the lines."
)
_SUMMARY_HANDLE = re.compile(_SUMMARY_NOTE.partition("{}")[0] + r"(h[0-9a-f]{6,})")


class Shelf(NamedTuple):
    """The store, or what stands in for it in a replay."""

    load: Callable[[str], Snapshot]
    keep: Callable[[Origin, str], Snapshot]


class Compaction(NamedTuple):
    outputs: dict[str, str]  # by call id
    handle: str
    tokens_before: int
    tokens_after: int
    files: set[str]  # those whose reads were folded, by `path_key`


class _Entry(NamedTuple):
    role: str
    text: str  # for a call, its result
    call: Event | None = None
    keep: bool = False


def compact(message: Mapping[str, Any], policy: Policy, shelf: Shelf) -> Compaction | None:
    """None if too little would be gained. Nothing is stored then."""
    entries = _parse(message)
    ids = Counter(entry.call.id for entry in entries if entry.call)
    folded: list[tuple[Event, str]] = []
    outputs: dict[str, str] = {}
    said = freed = carried = age = 0
    for entry in reversed(entries):
        is_old, size, call = said >= _RECENT_TOKENS, tokens.count(entry.text), entry.call
        said += size + (sum(tokens.count(str(value)) for value in call.input.values()) if call else 0)
        # A client may have put text of its own after a stub, such as a prompt that was typed during the call.
        if not call or not call.id or ids[call.id] > 1 or call.tool == "other" or STUB.match(call.output):
            continue
        age, whole = age + is_old, restore(call, shelf.load)
        is_large = size >= _MIN_RESULT_TOKENS or whole != call.output
        if is_old and is_large and not entry.keep and not policy.exempts(call) and not _is_private(call, policy):
            folded.append((call, whole))
            freed, carried = freed + size - _STUB_TOKENS, carried + age * (size - _STUB_TOKENS)
        elif whole != call.output:
            outputs[call.id] = whole
            freed -= tokens.count(whole) - size
    before = said + _CALL_TOKENS * ids.total()
    if not _is_worth(freed, before - freed, carried, field(message, "min_freed", int)):
        return None
    archive = _Archive()
    places = [
        (call, archive.add(_heading(call), whole, _files(call, whole, policy))) for call, whole in reversed(folded)
    ]
    handle = archive.save("folded results", shelf)
    outputs |= {call.id: _stub(call, handle, place) for call, place in places}
    _renew_stubs(entries, shelf)
    files = {path_key(call.path) for call, _ in folded if call.tool == "read"}
    return Compaction(outputs, handle, before, before - freed, files)


def summary_note(message: Mapping[str, Any], policy: Policy, shelf: Shelf) -> str:
    """Stores all that a client's summary is about to replace, and says where."""
    archive = _Archive()
    for role, text, call, _ in _parse(message):
        if not call:
            for handle in _SUMMARY_HANDLE.findall(text) if role == "user" else ():
                with contextlib.suppress(HandleError):
                    archive.extend(_archived(handle, shelf), shelf.load(handle).origin.quotes)
            archive.add(_SPEAKERS[role], text)
        elif _is_private(call, policy):
            archive.add(f"{call.tool} call", "(left out: it may hold secrets or guarded text)")
        else:
            arguments = [f"{name}: {value}" for name, value in call.input.items()]
            files = _files(call, whole := _unfolded(text, shelf), policy)
            archive.add(f"{call.tool} call", "\n".join(arguments), files)
            archive.add(_heading(call), whole, files)
    return _SUMMARY_NOTE.format(archive.save("conversation", shelf))


def _is_worth(freed: int, kept: int, carried: int, min_freed: int | None) -> bool:
    """What is kept must be cached anew, and nobody knows how long the conversation will go on.

    So wait until carrying the old results has cost as much as that would. `carried` is their tokens, summed over the
    calls since each grew old. There is no need to wait where they are most of the history, or a summary is due.
    """
    if freed < max(_MIN_FREED_TOKENS, min_freed or 0):
        return False
    return min_freed is not None or freed >= kept or carried * CACHED_PRICE >= kept * (FRESH_PRICE - CACHED_PRICE)


def _parse(message: Mapping[str, Any]) -> list[_Entry]:
    entries = []
    for given in field(message, "history", list) or ():
        role = given.get("role") if isinstance(given, Mapping) else None
        if role == "call":
            call = Event.parse({"cwd": message.get("cwd"), **given})
            entries.append(_Entry(role, call.output, call, bool(field(given, "keep", bool))))
        elif role in tuple(_SPEAKERS):
            entries.append(_Entry(role, field(given, "text", str) or ""))
        else:
            raise UsageError("Each entry of history is an object whose role is user, assistant or call.")
    return entries


def _is_private(call: Event, policy: Policy) -> bool:
    return parse(_as_known_tool(call), policy).is_private


def _files(call: Event, output: str, policy: Policy) -> list[str]:
    result = parse(_as_known_tool(call._replace(output=output)), policy)
    return files_behind(result.event, result.command, result.lines)


def _as_known_tool(call: Event) -> Event:
    """Any word of another tool's arguments may name a file, as in a command."""
    if call.tool != "other":
        return call
    words = re.findall(r"[^\s'\",\[\]{}]+", " ".join(map(str, call.input.values())))
    return call._replace(tool="shell", input={"command": " ".join(["cat", *words])})


class _Archive:
    """One snapshot for all: it takes one write, and one search finds any of it."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._quotes: list[Quote] = []
        self._lines = 0

    def add(self, heading: str, text: str, files: Sequence[str] = ()) -> Place:
        first, added = self._lines + 2, section(heading, text)
        self.extend(added, [Quote(file, 2, added.count("\n")) for file in files])
        return Place(first, self._lines)

    def extend(self, sections: str, quotes: Sequence[Quote]) -> None:
        self._parts.append(sections)
        self._quotes += [Quote(path, self._lines + first, self._lines + last) for path, first, last in quotes]
        self._lines += sections.count("\n")

    def save(self, title: str, shelf: Shelf) -> str:
        return shelf.keep(Origin("history", "", title, quotes=tuple(self._quotes)), "".join(self._parts)).handle


def _heading(call: Event) -> str:
    subject = " ".join(filter(None, map(call.argument, ("command", "pattern", "path"))))
    heading = f"result of {call.tool} {shorten(' '.join(subject.split()))}".rstrip()
    return f"{heading} ({_outcome(call)})" if call.failed else heading


def _outcome(call: Event) -> str:
    return f"failed, exit {call.exit_code}" if call.tool == "shell" and (call.exit_code or 0) > 0 else "failed"


def _stub(call: Event, handle: str, place: Place) -> str:
    outcome = f"{_outcome(call)}; " if call.failed else ""
    return f"~ {outcome}folded: skim_expand {handle} L{place.first}-{place.last}"


def _archived(handle: str, shelf: Shelf, place: Place | None = None) -> str:
    """Any text can imitate a stub, so no other kind of snapshot is read."""
    snapshot = shelf.load(handle)
    place = place or snapshot.text.everything
    if snapshot.origin.kind != "history" or not 1 <= place.first <= place.last <= snapshot.text.line_count:
        raise HandleError(f"{handle} is no part of a conversation.")
    return snapshot.text.read(place)


def _unfolded(output: str, shelf: Shelf) -> str:
    if stub := STUB.match(output):
        with contextlib.suppress(HandleError):
            return _archived(stub[1], shelf, Place(int(stub[2]), int(stub[3]))) + output[stub.end() :]
    return output


def _renew_stubs(entries: list[_Entry], shelf: Shelf) -> None:
    """A handle expires when it goes unused, and these are still in the conversation."""
    for handle in {stub[1] for entry in entries if (stub := STUB.match(entry.text))}:
        with contextlib.suppress(HandleError):
            shelf.load(handle)
