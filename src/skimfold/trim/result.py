"""Trims one result, and updates its conversation's memory."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from skimfold.core import tokens
from skimfold.core.render import one_line
from skimfold.core.snapshot import Origin, Snapshot
from skimfold.trim import large, layout
from skimfold.trim.commands import Command, parse_command
from skimfold.trim.events import Event, path_key, relative, split_path
from skimfold.trim.lines import Gap, Shape, split_lines
from skimfold.trim.memory import Key, Memory, Omission, Sighting
from skimfold.trim.noise import find_noise, may_be_noisy, strip_colours
from skimfold.trim.policy import KINDS, Policy
from skimfold.trim.repeats import Repeat, Repeats, remember_command, remember_edit

REPEATED = "repeated"  # not a kind of trimming, but the loss when a request comes again

# A changed result is less familiar to the model than the client's own, so it must be worth that.
_MIN_SAVED_TOKENS, _MIN_SAVED_SHARE = 12, 0.02
_MAX_LINE_NUMBER = 1_000_000  # a read's snapshot has a blank line for each line before the read
_MAX_TRIMMED_CHARS = 1 << 20  # more is folded, or passes
_OUR_NOTATION = re.compile(r"^(?:~ |\[h[0-9a-f]{6,} )", re.MULTILINE)
_BARE_ROW = re.compile(r"^\|", re.MULTILINE)
_LEGENDS = {
    "rows": "`12|` starts line 12, and `|` the next line",
    "gaps": "skimfold left out what the notes say; skim_expand the handle, or repeat the call for all of it",
}


class Trimmed(NamedTuple):
    text: str | None  # None leaves the result as it is
    tokens_in: int  # of the client's own result
    tokens_out: int
    savings: dict[str, int]  # by kind; they add up to the difference
    handle: str = ""


class Keep(Protocol):
    def __call__(self, origin: Origin, content: str | Path) -> Snapshot: ...


def trim_event(memory: Memory, event: Event, policy: Policy, keep: Keep) -> Trimmed | None:
    """None for a result that passes at no cost."""
    written = event.argument("command") + event.argument("old_text") + event.argument("new_text")
    sighting = Sighting(memory.position, event.id)
    memory.position += _rough_tokens(written)
    trimmed = None
    if event.tool == "edit":
        remember_edit(memory, event, sighting)
    elif event.tool != "other" and (event.tool == "shell" or not event.failed):
        remember_command(memory, event, sighting)
        trimmed = _Result(memory, event, policy, keep, sighting).trim()
    memory.advance(trimmed.tokens_out if trimmed else _rough_tokens(event.output))
    return trimmed


def _rough_tokens(text: str) -> int:
    return len(text) // 3  # too many for most text, which only shortens the memory's reach


class _Result:
    def __init__(self, memory: Memory, event: Event, policy: Policy, keep: Keep, sighting: Sighting) -> None:
        self._memory, self._event, self._policy, self._keep, self._sighting = memory, event, policy, keep, sighting
        self._command = parse_command(event.argument("command")) if event.tool == "shell" else Command()
        self._is_huge = len(event.output) > _MAX_TRIMMED_CHARS
        self._lines = [] if self._is_huge else split_lines(event, self._command)
        self._repeats = Repeats(memory, event, self._command, self._lines)
        self._tokens_in = 0
        self._is_asked_again = any(each and each.request == event.request for each in memory.recent)
        self._left_out: frozenset[Key] | None = None

    def trim(self) -> Trimmed | None:
        event, memory = self._event, self._memory
        kinds = set() if self._is_asked_again or self._must_pass() else set(self._policy.kinds)
        is_private = self._policy.is_private(event, self._command, self._lines)
        if is_private:
            kinds &= {"paths", "numbering"}  # these leave nothing out, so they need no copy in the store
        if event.tool == "read" and memory.failed_edit == path_key(event.path):
            kinds, memory.failed_edit = set(), ""
        if memory.failed_edit:
            kinds.discard("repeats")  # the agent may look at the file with a command instead
        trimmed, repeats, unseen = self._best(kinds, is_private) if kinds else (None, [], [])
        if not is_private:
            self._repeats.remember(self._sighting, repeats, unseen)
        if self._is_asked_again:  # that wish is met
            for index, each in enumerate(memory.recent):
                if each and (each.request == event.request or each.keys & set(self._repeats.keys)):
                    memory.recent[index] = None
        memory.recent.append(None if self._left_out is None else Omission(event.request, self._left_out))
        if self._is_asked_again and not trimmed:
            cost = tokens.count(event.output)
            return Trimmed(None, 0, cost, {REPEATED: -cost})
        return trimmed

    def _must_pass(self) -> bool:
        """Text in our own notation has had its budget already, or would be mistaken for our notes."""
        is_bare = self._event.tool != "read" or not self._event.numbering
        return self._policy.exempts(self._event) or bool(is_bare and _OUR_NOTATION.search(self._event.output))

    def _best(self, kinds: set[str], is_private: bool) -> tuple[Trimmed | None, Sequence[Repeat], Sequence[Gap]]:
        """The trimmed result, the repeats that it leaves out, and the gaps whose text the model never sees."""
        event, lines, command = self._event, self._lines, self._command
        may_fold = "fold" in kinds and event.tool != "read" and not command.is_read
        everything = [Gap(0, len(lines))]
        if may_fold and (event.saved_output or self._is_huge):
            return self._folded(), [], everything
        gaps: dict[str, list[Gap]] = {}
        if "noise" in kinds and event.tool == "shell" and may_be_noisy(command):
            had_colours = strip_colours(lines)
            if (noise := find_noise(lines) if "test" in command.roles else []) or had_colours:
                gaps["noise"] = noise
            if had_colours:
                self._repeats = Repeats(self._memory, event, command, lines)
        repeats = self._new_repeats(gaps.get("noise", [])) if "repeats" in kinds else []
        if self._is_asked_again:
            return None, [], []
        if repeats:
            gaps["repeats"] = [repeat.gap for repeat in repeats]
        if "paths" in kinds and not is_private and (headers := layout.diff_headers(lines)):
            gaps["paths"] = headers
        if may_fold and len(self._write(gaps, kinds)) > large.FOLD_CHARS and not self._has_context():
            if not (later := large.later_matches(lines) if large.names_files(lines) else []):
                return self._folded(), [], everything
            gaps, repeats = {"fold": later}, []
        if not (trimmed := self._finished(gaps, kinds)) and gaps:  # the header may have cost more than the gaps saved
            gaps, repeats = {}, []
            self._lines = split_lines(event, command)
            trimmed = self._finished(gaps, kinds)
        if gaps.keys() - {"paths"}:
            self._left_out = frozenset(key for gap, _ in repeats for key in self._repeats.keys[gap.start : gap.stop])
        return trimmed, repeats, [gap for kind in gaps.keys() - {"repeats"} for gap in gaps[kind]]

    def _new_repeats(self, noise: Sequence[Gap]) -> list[Repeat]:
        """None, if the agent asks in other words for what was just left out: by its range, say, or with `sed`."""
        if any(line.number > _MAX_LINE_NUMBER for line in self._lines[-1:] + self._lines[:1]):
            return []
        repeats = self._repeats.find(noise)
        hidden = [key for gap, _ in repeats for key in self._repeats.keys[gap.start : gap.stop]]
        for omission in filter(None, self._memory.recent):
            if 2 * sum(key in omission.keys for key in hidden) > len(self._lines):
                self._is_asked_again = True
        return repeats

    def _has_context(self) -> bool:
        """A search with lines around its matches is a way of reading."""
        return any(line.shape is Shape.SOURCE for line in self._lines)

    def _write(self, gaps: dict[str, list[Gap]], kinds: Collection[str]) -> str:
        chosen = [gap for kind in gaps if kind in kinds for gap in gaps[kind]]
        numbering = "numbering" in kinds
        if self._event.tool == "read" and not self._event.numbering:  # numbers are new here, and cost a token a line
            numbering = "repeats" in kinds and 2 * sum(gap.stop - gap.start for gap in chosen) > len(self._lines)
        text = layout.write(self._lines, chosen, paths="paths" in kinds, numbering=numbering)
        return text + "\n" * self._event.output.endswith("\n")

    def _finished(self, gaps: dict[str, list[Gap]], kinds: set[str]) -> Trimmed | None:
        body = self._write(gaps, kinds)
        if len(body) >= len(self._event.output):
            return None
        is_needed = {"rows": len(_BARE_ROW.findall(body)) > len(_BARE_ROW.findall(self._event.output)), "gaps": gaps}
        legends = [
            name for name in _LEGENDS if is_needed[name] and not self._memory.holds(self._memory.legends.get(name))
        ]
        text = "".join(f"{layout.note(_LEGENDS[name])}\n" for name in legends) + body
        if not self._is_worth(tokens_out := tokens.count(text), header=bool(gaps), legends=len(legends)):
            return None
        handle = ""
        if gaps:
            snapshot = self._snapshot()
            title = split_path(snapshot.title)[1] if self._event.tool == "read" else snapshot.title
            handle, text = snapshot.handle, f"[{snapshot.handle} {one_line(title)}: trimmed]\n{text}"
            if (tokens_out := tokens.count(text)) >= self._tokens_in:
                return None
        self._memory.legends |= dict.fromkeys(legends, self._sighting)
        return Trimmed(text, self._tokens_in, tokens_out, self._savings(gaps, kinds, tokens_out), handle)

    def _is_worth(self, tokens_out: int, header: bool = False, legends: int = 0) -> bool:
        self._tokens_in = self._tokens_in or tokens.count(self._event.output)
        saved = self._tokens_in - tokens_out - header * _MIN_SAVED_TOKENS
        return saved >= max(_MIN_SAVED_TOKENS, self._tokens_in * _MIN_SAVED_SHARE)

    def _savings(self, gaps: dict[str, list[Gap]], kinds: set[str], tokens_out: int) -> dict[str, int]:
        """Each kind is credited with what it takes off after the kinds before it. The last pays for the header."""
        texts: dict[str, str] = {}
        previous = self._write({}, ())
        for count, kind in enumerate(KINDS, 1):
            if (
                text := self._write(gaps, kinds & set(KINDS[:count])) if kind in kinds else previous
            ) != previous or kind in gaps:
                texts[kind] = previous = text
        sizes = [self._tokens_in, *map(tokens.count, list(texts.values())[:-1]), tokens_out]
        return {kind: before - after for kind, before, after in zip(texts, sizes, sizes[1:], strict=False)}

    def _folded(self) -> Trimmed | None:
        event = self._event
        snapshot = self._snapshot(saved=True)
        lines = self._lines
        if event.saved_output and snapshot.text.size <= _MAX_TRIMMED_CHARS:
            lines = split_lines(event._replace(output=snapshot.text.whole()), self._command)
        if lines and large.names_files(lines):
            text = large.fold_by_folder(snapshot, lines)
        else:
            text = large.fold_output(snapshot, None if event.exit_code is None else event.failed)
        text += "".join(f"{line.printed}\n" for line in self._lines if line.shape is Shape.CLIENT)
        # A preview may be shorter than the view, but it would cost a call to see the rest.
        if not self._is_worth(tokens_out := tokens.count(text)) and not event.saved_output:
            return None
        self._left_out = frozenset()
        return Trimmed(text, self._tokens_in, tokens_out, {"fold": self._tokens_in - tokens_out}, snapshot.handle)

    def _snapshot(self, saved: bool = False) -> Snapshot:
        event = self._event
        if event.tool == "read":
            source = [line for line in self._lines if line.shape is Shape.SOURCE]
            first, last = source[0].number, source[-1].number
            notes = (f"only L{first}-{last} were read; the lines before are blank here",) * (first > 1)
            origin = Origin("read", event.path, relative(event.cwd, event.path), notes)
            return self._keep(origin, "\n" * (first - 1) + "".join(f"{line.text}\n" for line in source))
        if event.tool == "shell":
            label = "output" if event.exit_code is None else f"exit {event.exit_code}"
            origin = Origin("output", event.argument("command"), label)
        else:
            origin = Origin("output", f"{event.tool} {event.argument('pattern')}", event.tool)
        return self._keep(origin, Path(event.saved_output) if saved and event.saved_output else event.output)
