"""Trims one result, and updates its conversation's memory."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.regions import MAX_ROW_CHARS, Origin, Snapshot
from skimfold.core.render import one_line
from skimfold.trim import layout
from skimfold.trim.commands import Command, parse_command
from skimfold.trim.events import Event, path_key, relative, split_path
from skimfold.trim.lines import Gap, Line, Shape, split_lines
from skimfold.trim.memory import Key, Memory, Omission, Sighting
from skimfold.trim.noise import as_on_screen, describe_changes, find_noise, may_be_noisy
from skimfold.trim.policy import KINDS, Policy
from skimfold.trim.repeats import Repeat, Repeats, remember_command, remember_edit

REPEATED = "repeated"  # not a kind of trimming, but the loss when a request comes again

# A changed result is less familiar to the model than the client's own, so it must be worth that.
_MIN_SAVED_TOKENS, _MIN_SAVED_SHARE = 8, 0.01
_HEADER_TOKENS = 14
_MAX_LINE_NUMBER = 1_000_000  # a read's snapshot has a blank line for each line before the read
_MAX_TRIMMED_CHARS = 1 << 20  # more is folded, or passes
_OUR_NOTATION = re.compile(r"^(?:~ |\[h[0-9a-f]{6,} )", re.MULTILINE)
_ROWS_LEGEND = "`12|` starts line 12, `|` the next"
_GAPS_LEGEND = "for what a note leaves out, repeat the call or skim_expand the handle"

Keep = Callable[[Origin, str | Path], Snapshot]  # stores text, or a file of it
Gaps = Mapping[str, Sequence[Gap]]  # by kind. A kind that is here leaves text out, if only colour codes


class Trimmed(NamedTuple):
    text: str | None  # None leaves the result as it is
    tokens_in: int  # of the client's own result
    tokens_out: int
    savings: dict[str, int]  # by kind; they add up to the difference
    handle: str = ""


def trim_event(memory: Memory, event: Event, policy: Policy, keep: Keep) -> Trimmed | None:
    """None for a result that passes at no cost."""
    sighting = Sighting(memory.position, event.id)
    memory.position += _size("".join(map(event.argument, ("command", "old_text", "new_text"))))
    trimmed, counted = None, 0
    if event.tool == "edit":
        is_private = policy.is_private(event, Command(), ())
        remember_edit(memory, event._replace(input={"path": event.path}) if is_private else event, sighting)
    elif event.tool == "shell" or (event.tool != "other" and not event.failed):
        result = _Result(memory, event, policy, keep, sighting)
        trimmed, counted = result.trim(), result.tokens_in
    memory.advance(trimmed.tokens_out if trimmed else counted or _size(event.output))
    return trimmed


def _size(text: str) -> int:
    """For the memory's reach, which is not worth loading the token table for. Too many only shortens it."""
    return tokens.count(text) if tokens.is_warm() and len(text) < _MAX_TRIMMED_CHARS else len(text) // 3


class _Result:
    def __init__(self, memory: Memory, event: Event, policy: Policy, keep: Keep, sighting: Sighting) -> None:
        self._memory, self._event, self._keep, self._sighting = memory, event, keep, sighting
        self._command = parse_command(event.argument("command")) if event.tool == "shell" else Command()
        self._printed = split_lines(event, self._command) if len(event.output) <= _MAX_TRIMMED_CHARS else []
        is_noisy = "noise" in policy.kinds and event.tool == "shell" and may_be_noisy(self._command)
        self._lines = as_on_screen(self._printed) if is_noisy else self._printed
        self._repeats = Repeats(memory, event, self._command, self._lines)
        self._is_private = policy.is_private(event, self._command, self._lines)
        self._kinds = self._allowed_kinds(policy) - ({"noise"} if not is_noisy else set())
        self.tokens_in = 0  # once it has been counted

    def trim(self) -> Trimmed | None:
        memory, kinds = self._memory, self._kinds
        if not self._is_private:
            remember_command(memory, self._event, self._sighting)
        if self._command.writes:
            memory.recent.clear()  # as after an edit
        noise = find_noise(self._lines) if "noise" in kinds and "test" in self._command.roles else []
        repeats = self._repeats.find(noise) if "repeats" in kinds else []
        hidden = [key for gap, _ in repeats for key in self._repeats.keys[gap.start : gap.stop]]
        if self._is_asked_again(hidden):
            self._remember((), ())
            cost = tokens.count(self._event.output)
            return Trimmed(None, 0, cost, {REPEATED: -cost})
        trimmed, gaps = self._best(noise, repeats)
        unseen = [gap for kind in gaps if kind != "repeats" for gap in gaps[kind]]
        self._remember(repeats if "repeats" in gaps else (), unseen)
        memory.recent.append(Omission(self._event.request, frozenset(hidden)) if _hides(gaps) else None)
        return trimmed

    def _allowed_kinds(self, policy: Policy) -> set[str]:
        event, memory, kinds = self._event, self._memory, set(policy.kinds)
        if event.tool == "read" and memory.failed_edit == path_key(event.path):
            memory.failed_edit = ""
            return set()
        # Text in our own notation has had its budget already, or would be mistaken for our notes.
        is_bare = event.tool != "read" or not event.numbering or "numbering" not in kinds
        if policy.exempts(event) or (is_bare and _OUR_NOTATION.search(event.output)):
            return set()
        if self._is_private:
            kinds &= {"paths", "numbering"}  # these leave nothing out, so they need no copy in the store
        # After a failed edit the agent may look at the file with a command instead.
        if memory.failed_edit or any(line.number > _MAX_LINE_NUMBER for line in self._lines):
            kinds.discard("repeats")
        # A limit such as `| head -200` says how much the agent wants, unless the lines are far longer than it thought.
        is_chosen = self._command.is_limited and len(event.output) < MAX_ROW_CHARS * (event.output.count("\n") + 1)
        is_read = event.tool == "read" or self._command.roles & {"print", "diff"}
        return kinds - {"fold"} if is_read or is_chosen else kinds

    def _is_asked_again(self, hidden: Sequence[Key]) -> bool:
        """The same request, or one in other words for mostly what was just left out: by its range, or with `sed`."""
        recent, request = self._memory.recent, self._event.request
        for index, omission in enumerate(recent):
            if omission and omission.request == request:
                recent[index] = None
                return True
        is_look = self._event.tool == "read" or "print" in self._command.roles
        wanted = (sum(key in omission.keys for key in hidden) for omission in recent if omission)
        return is_look and 2 * max(wanted, default=0) > len(self._lines)

    def _remember(self, repeats: Sequence[Repeat], unseen: Sequence[Gap]) -> None:
        if not self._is_private:
            self._repeats.remember(self._sighting, repeats, unseen)

    def _best(self, noise: Sequence[Gap], repeats: Sequence[Repeat]) -> tuple[Trimmed | None, Gaps]:
        """The trimmed result, and what it leaves out."""
        lines, may_fold = self._lines, "fold" in self._kinds
        gaps = self._gaps(noise, repeats)
        is_partial = self._event.saved_output or not lines
        has_context = any(line.shape is Shape.SOURCE for line in lines)  # such a search is a way of reading
        is_large = may_fold and not has_context and len(self._event.output) > layout.FOLD_CHARS
        if (may_fold and is_partial) or (is_large and len(self._write(gaps, self._kinds)) > layout.FOLD_CHARS):
            if not is_partial and layout.names_files(lines) and (later := layout.later_matches(lines)) is not None:
                gaps = {"fold": later} if later else gaps
            elif folded := self._folded():
                return folded, {"fold": [Gap(0, len(lines))]}
        if gaps and (trimmed := self._finished(gaps)):
            return trimmed, gaps
        return self._finished({}), {}  # a header may cost more than small gaps save

    def _gaps(self, noise: Sequence[Gap], repeats: Sequence[Repeat]) -> Gaps:
        gaps: dict[str, Sequence[Gap]] = {}
        if noise or ("noise" in self._kinds and self._lines is not self._printed):
            gaps["noise"] = noise
        if repeats:
            gaps["repeats"] = [repeat.gap for repeat in repeats]
        if self._event.tool != "shell" or self._is_private:
            return gaps
        if "paths" in self._kinds and (headers := layout.diff_headers(self._lines)):
            gaps["paths"] = headers
        if "numbering" in self._kinds and "print" in self._command.roles and any(map(_is_bare_row, self._lines)):
            gaps["numbering"] = []  # as from `cat -n`: they might be the file's own text, so they need a handle
        return gaps

    def _write(self, gaps: Gaps, kinds: Collection[str]) -> str:
        chosen = [gap for kind in gaps if kind in kinds for gap in gaps[kind]]
        lines = self._lines if "noise" in gaps and "noise" in kinds else self._printed
        numbering = "numbering" in kinds
        if self._event.tool == "read" and not self._event.numbering:  # numbers are new here, and cost a token a line
            numbering = 2 * sum(gap.stop - gap.start for gap in chosen) > len(lines)
        written = layout.write(lines, chosen, paths="paths" in kinds, numbering=numbering)
        return self._event.newline.join([*written, ""] if self._event.output.endswith("\n") else written)

    def _finished(self, gaps: Gaps) -> Trimmed | None:
        event, memory = self._event, self._memory
        if not gaps and not any(line.path or line.number for line in self._printed):
            return None
        text = self._write(gaps, self._kinds)
        if len(text) >= len(event.output):
            return None
        body_tokens = tokens_out = tokens.count(text)
        if not self._is_worth(body_tokens, overhead=_HEADER_TOKENS if gaps else 0):
            return None
        needs = {_ROWS_LEGEND: text.count("\n|") > event.output.count("\n|"), _GAPS_LEGEND: _hides(gaps)}
        legends = [legend for legend in needs if needs[legend] and not memory.holds(memory.legends.get(legend))]
        told = describe_changes(self._printed) if "noise" in gaps else []
        lead, handle = [*map(layout.note, [*legends, *told])], ""
        if gaps:
            snapshot = self._snapshot()
            title = split_path(snapshot.title)[1] if event.tool == "read" else snapshot.title
            lead, handle = [f"[{snapshot.handle} {one_line(title)}: trimmed]", *lead], snapshot.handle
        if lead and (tokens_out := tokens.count(text := "\n".join([*lead, text]))) >= self.tokens_in:
            return None
        memory.legends |= dict.fromkeys(legends, self._sighting)
        return Trimmed(text, self.tokens_in, tokens_out, self._savings(gaps, body_tokens, tokens_out), handle)

    def _is_worth(self, tokens_out: int, overhead: int = 0) -> bool:
        self.tokens_in = self.tokens_in or tokens.count(self._event.output)
        return self.tokens_in - tokens_out - overhead >= max(_MIN_SAVED_TOKENS, self.tokens_in * _MIN_SAVED_SHARE)

    def _savings(self, gaps: Gaps, body_tokens: int, tokens_out: int) -> dict[str, int]:
        """Each kind is credited with what it takes off after the kinds before it. The first pays for the header."""
        shapes = {line.shape for line in self._lines}
        by_layout = {"paths": shapes & {Shape.MATCH, Shape.PATH}, "numbering": shapes & {Shape.MATCH, Shape.SOURCE}}
        kinds = [kind for kind in KINDS if kind in gaps or (kind in self._kinds and by_layout.get(kind))]
        sizes = [*(tokens.count(self._write(gaps, kinds[:count])) for count in range(1, len(kinds))), body_tokens]
        savings = {kind: before - after for kind, before, after in zip(kinds[1:], sizes, sizes[1:], strict=False)}
        savings[kinds[0]] = self.tokens_in - tokens_out - sum(savings.values())
        return {kind: saved for kind, saved in savings.items() if saved}

    def _folded(self) -> Trimmed | None:
        event, lines = self._event, self._lines
        snapshot = self._snapshot(Path(event.saved_output) if event.saved_output else None)
        if event.saved_output and snapshot.text.size <= _MAX_TRIMMED_CHARS:
            lines = split_lines(event._replace(output=snapshot.text.whole()), self._command)
        if lines and layout.names_files(lines):
            text: str | None = layout.fold_search(snapshot, lines)
        else:
            failed = None if event.exit_code is None else event.failed
            text = layout.fold_output(snapshot, failed, is_cut=bool(event.saved_output))
        if not text:
            return None
        text += "".join(f"{line.printed}\n" for line in self._lines if line.shape is Shape.CLIENT)
        # A client's preview may be shorter than the view, but it would take a call to see the rest.
        if not self._is_worth(tokens_out := tokens.count(text)) and not event.saved_output:
            return None
        return Trimmed(text, self.tokens_in, tokens_out, {"fold": self.tokens_in - tokens_out}, snapshot.handle)

    def _snapshot(self, saved: Path | None = None) -> Snapshot:
        event = self._event
        if event.tool == "read":
            return self._keep(*_read_as_file(event, self._lines))
        if event.tool == "shell":
            label = "output" if event.exit_code is None else f"exit {event.exit_code}"
            return self._keep(Origin("output", event.argument("command"), label), saved or event.output)
        source = f"{event.tool} {event.argument('pattern')}"
        return self._keep(Origin("output", source, event.tool), saved or event.output)


def _hides(gaps: Gaps) -> bool:
    """Whether something is left out that the agent may want, which a diff's header and a line's number are not."""
    return bool(gaps.keys() - {"paths", "numbering"})


def _is_bare_row(line: Line) -> bool:
    return bool(line.number) and not line.path


def _read_as_file(event: Event, lines: Sequence[Line]) -> tuple[Origin, str]:
    """Each line at its own number, so that a note's range is an anchor too."""
    source = [line for line in lines if line.shape is Shape.SOURCE]
    first, last = source[0].number, source[-1].number
    notes = (f"only L{first}-{last} were read; the lines before are blank here",) if first > 1 else ()
    origin = Origin("read", event.path, relative(event.cwd, event.path), notes)
    return origin, "\n" * (first - 1) + event.newline.join([*(line.text for line in source), ""])
