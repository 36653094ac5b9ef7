"""One result's way: parse, plan, render, commit. And the way back, from what was shown to all of it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.errors import HandleError
from skimfold.core.regions import MAX_ROW_CHARS, Origin, Quote, Snapshot
from skimfold.core.render import one_line
from skimfold.core.text import on_screen
from skimfold.trim import layout
from skimfold.trim.commands import Command, parse_command
from skimfold.trim.events import Event, path_key, relative, split_path
from skimfold.trim.lines import KEPT, Line, Result, Segment, Shape, holds_diff, last_line, split_lines
from skimfold.trim.memory import Edited, Key, Memory, Needs, Omission, Passage, Source, key_of
from skimfold.trim.noise import as_on_screen, may_be_noisy
from skimfold.trim.plan import REFERENCE, covering, is_asked_again, plan, quoted, referred, source_of, written
from skimfold.trim.policy import KINDS, Policy, files_behind

REPEATED = "repeated"  # not a kind of trimming, but the loss when a request comes again

# A changed result is less familiar to the model than the client's own, so it must be worth that.
_MIN_SAVED_TOKENS, _MIN_SAVED_SHARE = 5, 0.01
_HEADER_TOKENS = 10
_CHARS_PER_TOKEN = 3.5
_MAX_LINE_NUMBER = 1_000_000  # a read's snapshot has a blank line for each line before the read
_MAX_TRIMMED_CHARS = 1 << 20  # more is folded, or passes
_OUR_NOTATION = re.compile(r"~ |\[h[0-9a-f]{6,} ")
_HEADER = re.compile(r"((?:.*\n){0,2}?)\[(h[0-9a-f]{6,}) .*trimmed\]\n")  # a client's own words may come first
_ROWS_LEGEND = "only some lines are numbered; a line's text follows its first tab"
_GAPS_LEGEND = "for what is left out, skim_expand the handle or repeat the call"
_LOST_NOTE = "left out, and the earlier copy is gone; repeat the call"

Keep = Callable[[Origin, str | Path], Snapshot]  # stores text, or a file of it


class Trimmed(NamedTuple):
    text: str | None  # None leaves the result as it is
    tokens_in: int  # of the client's own result
    tokens_out: int
    savings: Mapping[str, int] = {}  # by kind; they add up to the difference
    handle: str = ""
    segments: Sequence[Segment] = ()  # the plan that was carried out
    legends: Sequence[str] = ()
    is_estimated: bool = False
    sources: Sequence[str] = ()  # the ids of the calls that its references rest on


def trim_event(memory: Memory, event: Event, policy: Policy, keep: Keep) -> Trimmed:
    result = parse(event, policy)
    keys: list[Key] = [None if line.shape is Shape.CLIENT else key_of(line.text) for line in result.lines]
    segments = plan(result, keys, memory)
    if not result.kinds or (event.tool == "read" and memory.failed_edit == path_key(event.path)):
        trimmed = None  # after a failed edit, the file comes just as the client gives it
    elif is_asked_again(result, keys, segments, memory):
        cost = tokens.count(event.output)
        trimmed = Trimmed(None, 0, cost, {REPEATED: -cost})
    else:
        trimmed = _Rendering(result, memory.legends, keep).best(segments)
    if not trimmed:
        size, is_estimated = _size(event.output)
        trimmed = Trimmed(None, size, size, is_estimated=is_estimated)
    runs = [segment.source for segment in trimmed.segments if segment.source]
    sources = memory.ids(call for run in runs for needs in set(run.needs) for call in needs)
    _commit(memory, result, keys, trimmed)
    return trimmed._replace(sources=sources)


def parse(event: Event, policy: Policy) -> Result:
    if event.tool == "other" or (event.failed and event.tool != "shell"):
        return Result(event, Command(), [], [], frozenset(), event.private)
    command = parse_command(event.argument("command")) if event.tool == "shell" else Command()
    printed = split_lines(event, command) if len(event.output) <= _MAX_TRIMMED_CHARS else []
    kinds, is_private = set(policy.kinds), policy.is_private(event, command, printed)
    # A diff is asked for to see its changes, however well they are known, and whichever command prints it.
    is_diff = "diff" in command.roles or holds_diff(event.output)
    if event.tool != "shell" or not may_be_noisy(command) or (is_diff and "test" not in command.roles):
        kinds.discard("noise")
    lines = as_on_screen(printed) if "noise" in kinds and not is_private else printed
    # Text in our own notation has had its budget already, or would be mistaken for our notes.
    bare = (line for line in lines if not line.number or (event.tool == "read" and not event.numbering))
    if policy.exempts(event) or any(_OUR_NOTATION.match(line.text) for line in bare):
        kinds.clear()
    if is_private:
        kinds &= {"numbering"} if event.tool == "read" else set()  # that leaves nothing out, so needs no stored copy
    if event.tool == "read" and not event.numbering:
        kinds.discard("numbering")
    if is_diff or event.may_compact or any(line.number > _MAX_LINE_NUMBER for line in lines):
        kinds.discard("repeats")
    is_test_log = "test" in command.roles and 2 * sum(line.shape is Shape.DIFF for line in lines) <= len(lines)
    # A limit such as `| head -200` says how much the agent wants, unless the lines are far longer than it thought.
    is_chosen = command.is_limited and len(event.output) < MAX_ROW_CHARS * (event.output.count("\n") + 1)
    is_read = event.tool in ("read", "edit") or command.roles & {"print", "diff"}
    if is_read or (is_diff and not is_test_log) or is_chosen:
        kinds.discard("fold")
    return Result(event, command, printed, lines, frozenset(kinds), is_private)


def restore(event: Event, load: Callable[[str], Snapshot]) -> str:
    """An output as it was shown, with the lines that its references stand for. It needs no memory."""
    header = _HEADER.match(event.output) if event.tool != "edit" else None  # that refers only to its own call
    if not header or not REFERENCE.search(body := event.output[header.end() :]):
        return event.output
    try:
        snapshot = load(header[2])
    except HandleError:
        return REFERENCE.sub(lambda note: f"{note[0].partition(' as ')[0]} {_LOST_NOTE}", event.output)
    if snapshot.origin.kind != ("read" if event.tool == "read" else "output"):  # a command can print any header
        return event.output
    text = snapshot.text.whole()
    if event.tool == "read":
        texts = text.split("\n")

        def rows(note: re.Match[str]) -> str:
            numbers = range(int(note[1] or 1), min(int(note[2] or 0), len(texts)) + 1)
            rows = (f"{n}\t{texts[n - 1]}" if event.numbering else texts[n - 1] for n in numbers)
            return "\n".join(rows).removesuffix("\r")

        return event.output[: header.end()] + REFERENCE.sub(rows, body)  # it only gains lines, and keeps its handle
    # The client's closing words follow the last line, which was shown.
    lines = split_lines(event._replace(output=text), parse_command(event.argument("command")))
    ends = re.finditer(rf"{re.escape(on_screen(lines[last_line(lines)].text).strip())}[^\S\n]*$", body, re.MULTILINE)
    tail = body[max((end.end() for end in ends), default=len(body)) :]
    return header[1] + (text.rstrip() + tail if tail.strip() and not text.endswith(tail) else text)


def _size(text: str) -> tuple[int, bool]:
    """The tokens, and whether that is an estimate. Only a changed text is worth loading the token table for."""
    if tokens.is_warm() and len(text) <= _MAX_TRIMMED_CHARS:
        return tokens.count(text), False
    return round(len(text) / _CHARS_PER_TOKEN), True


class _Rendering:
    """Turns a plan into text, if that is worth it. `explained` are the legends that the model has in sight."""

    def __init__(self, result: Result, explained: Collection[str], keep: Keep) -> None:
        self._result, self._event, self._explained, self._keep = result, result.event, explained, keep
        self._tokens_in = 0  # once it has been counted

    def best(self, segments: Sequence[Segment]) -> Trimmed | None:
        event, lines, kinds = self._event, self._result.lines, self._result.kinds
        is_partial = event.saved_output or not lines
        has_context = any(line.shape is Shape.SOURCE for line in lines)  # such a search is a way of reading
        is_large = "fold" in kinds and not has_context and len(event.output) > layout.FOLD_CHARS
        is_large = is_large and len(layout.write(self._result, segments, kinds)) > layout.FOLD_CHARS
        if is_large or ("fold" in kinds and is_partial):
            if not is_partial and layout.names_files(lines) and (later := layout.later_matches(lines)) is not None:
                segments = covering(later, len(lines)) if later else segments
            elif folded := self._folded():
                return folded
        if _kinds_of(segments) and (trimmed := self._finished(segments)):
            return trimmed
        if any(line.path or line.number for line in lines):  # a header may cost more than small gaps save
            return self._finished(covering([], len(lines)))
        return None

    def _finished(self, segments: Sequence[Segment]) -> Trimmed | None:
        event, is_edit = self._event, self._event.tool == "edit"
        needs_handle = _hides(segments) if is_edit else bool(_kinds_of(segments))
        text = layout.write(self._result, segments, self._result.kinds)
        if len(text) >= len(event.output):
            return None
        body_tokens = tokens_out = tokens.count(text)
        if not self._is_worth(body_tokens + _HEADER_TOKENS if needs_handle else body_tokens):
            return None
        has_rows = "numbering" in self._result.kinds and any(n.shape is Shape.SOURCE for n in self._result.lines)
        is_thinned = has_rows and text.count("\n\t") > event.output.count("\n\t")
        needed = {_ROWS_LEGEND: is_thinned, _GAPS_LEGEND: _hides(segments) and not is_edit}
        legends = [legend for legend in needed if needed[legend] and legend not in self._explained]
        lead, handle = [*map(layout.note, legends)], ""
        if needs_handle:
            snapshot = self._snapshot()
            title = f"{one_line(split_path(snapshot.title)[1])}: " if event.tool == "read" else ""
            lead, handle = [f"[{snapshot.handle} {title}trimmed]", *lead], snapshot.handle
        if lead and (tokens_out := tokens.count(text := "\n".join([*lead, text]))) >= self._tokens_in:
            return None
        savings = self._savings(segments, body_tokens, tokens_out)
        return Trimmed(text, self._tokens_in, tokens_out, savings, handle, segments, legends)

    def _is_worth(self, tokens_out: int) -> bool:
        self._tokens_in = self._tokens_in or tokens.count(self._event.output)
        return self._tokens_in - tokens_out >= max(_MIN_SAVED_TOKENS, self._tokens_in * _MIN_SAVED_SHARE)

    def _savings(self, segments: Sequence[Segment], body_tokens: int, tokens_out: int) -> dict[str, int]:
        """Each kind is credited with what it takes off after the kinds before it. The first pays for the header."""
        lines, planned = self._result.lines, _kinds_of(segments)
        by_layout = {"paths": any(n.path for n in lines), "numbering": any(n.shape is Shape.SOURCE for n in lines)}
        kinds = [kind for kind in KINDS if kind in planned or (kind in self._result.kinds and by_layout.get(kind))]
        steps = (layout.write(self._result, segments, kinds[:count]) for count in range(1, len(kinds)))
        sizes = [*map(tokens.count, steps), body_tokens]
        savings = {kind: before - after for kind, before, after in zip(kinds[1:], sizes, sizes[1:], strict=False)}
        savings[kinds[0]] = self._tokens_in - tokens_out - sum(savings.values())
        return {kind: saved for kind, saved in savings.items() if saved}

    def _folded(self) -> Trimmed | None:
        event, lines = self._event, self._result.lines
        snapshot = self._snapshot(Path(event.saved_output) if event.saved_output else None)
        if event.saved_output and snapshot.text.size <= _MAX_TRIMMED_CHARS:
            lines = split_lines(event._replace(output=snapshot.text.whole()), self._result.command)
        if lines and layout.names_files(lines):
            text: str | None = layout.fold_search(snapshot, lines)
        else:
            failed = None if event.exit_code is None else event.failed
            text = layout.fold_output(snapshot, failed, is_cut=bool(event.saved_output))
        if not text:
            return None
        text += "".join(f"{line.printed}\n" for line in self._result.lines if line.shape is Shape.CLIENT)
        # A client's preview may be shorter than the view, but it would take a call to see the rest.
        if not self._is_worth(tokens_out := tokens.count(text)) and not event.saved_output:
            return None
        savings, segments = {"fold": self._tokens_in - tokens_out}, [Segment("fold", 0, len(self._result.lines))]
        return Trimmed(text, self._tokens_in, tokens_out, savings, snapshot.handle, segments)

    def _snapshot(self, saved: Path | None = None) -> Snapshot:
        event = self._event
        if event.tool == "read":
            return self._keep(*_read_as_file(event, self._result.lines))
        if event.tool == "shell":
            source = event.argument("command")
            label = "output" if event.exit_code is None else f"exit {event.exit_code}"
        else:
            source, label = f"{event.tool} {event.argument('pattern') or event.argument('path')}", event.tool
        # So that a rule made later covers the stored text too.
        quotes = tuple(map(Quote, files_behind(event, self._result.command, self._result.lines)))
        return self._keep(Origin("output", source, label, quotes=quotes), saved or event.output)


def _kinds_of(segments: Sequence[Segment]) -> set[str]:
    return {segment.kind for segment in segments} - {KEPT}


def _hides(segments: Sequence[Segment]) -> bool:
    """Whether something is left out that the agent may want, which a diff's header and a line's number are not."""
    return bool(_kinds_of(segments) - {"paths", "numbering"})


def _read_as_file(event: Event, lines: Sequence[Line]) -> tuple[Origin, str]:
    """Each line at its own number, so that a note's range is an anchor too."""
    source = [line for line in lines if line.shape is Shape.SOURCE]
    first, last = source[0].number, source[-1].number
    notes = (f"only L{first}-{last} were read; the lines before are blank here",) if first > 1 else ()
    origin = Origin("read", event.path, relative(event.cwd, event.path), notes)
    return origin, "\n" * (first - 1) + event.newline.join([*(line.text for line in source), ""])


def _commit(memory: Memory, result: Result, keys: list[Key], trimmed: Trimmed) -> None:
    """The one place where a call enters the memory, once its answer is ready."""
    event = result.event
    if result.command.writes or (event.tool == "edit" and not event.failed):
        memory.recent.clear()  # the next read or run asks about new text
    if event.tool == "edit":
        _remember_edit(memory, result)
    elif event.tool == "shell" or (event.tool != "other" and not event.failed):
        _remember_lines(memory, result, keys, trimmed.segments)
        request = event.request
        for index, omission in enumerate(memory.recent):
            if omission and omission.request == request:  # it has had the whole text now
                memory.recent[index] = None
        hidden = frozenset(referred(keys, trimmed.segments))
        memory.recent.append(Omission(request, hidden) if _hides(trimmed.segments) else None)
        if event.tool == "read" and memory.failed_edit == path_key(event.path):
            memory.failed_edit = ""
    memory.legends |= dict.fromkeys(trimmed.legends, memory.call)
    asked = sum(len(event.argument(name)) for name in ("command", "old_text", "new_text"))
    memory.advance(event.id, trimmed.tokens_out + round(asked / _CHARS_PER_TOKEN))


def _remember_lines(memory: Memory, result: Result, keys: list[Key], segments: Sequence[Segment]) -> None:
    event, source, own = result.event, source_of(result.event), Needs([memory.call])
    if "\n" in (command := event.argument("command")):  # a here-document is the agent's own writing too
        name = quoted(command.strip().partition("\n")[0])
        _remember_writing(memory, Source("command", name, name), "" if result.is_private else command)
    keys, needs = list(keys), [own] * len(keys)
    for kind, start, stop, _, run in segments:
        if run:
            chained = {each: each | own for each in set(run.needs)}
            needs[start:stop] = [chained[each] for each in run.needs]
        elif kind != KEPT:
            keys[start:stop] = [None] * (stop - start)
    if event.tool == "shell":  # a later read has a diff's new side, without its marks
        side = Source("output", f"+{source.identity}", f"the new side of {source.identity}")
        pairs = zip(result.lines, keys, strict=True)
        texts = [line.text for line, key in pairs if key and line.shape is Shape.DIFF and line.text[:1] in " +@"]
        _remember_writing(memory, side, "" if result.is_private else "\n".join(text[1:] for text in texts))
    numbered = [index for index, line in enumerate(result.lines) if line.number] if event.tool == "read" else []
    if result.is_private or not keys:  # a note would be taken to mean this result, and not the one before it
        memory.drop(source)
    elif event.tool != "read":
        memory.add(Passage(source, keys, needs))
    elif numbered:
        read = slice(numbered[0], numbered[-1] + 1)
        memory.add(Passage(source, keys[read], needs[read], result.lines[numbered[0]].number))


def _remember_edit(memory: Memory, result: Result) -> None:
    event, source = result.event, source_of(result.event)
    if event.failed:  # the agent's picture of the file is wrong
        memory.drop(source)
        memory.drop(Source("read", source.identity))
        memory.failed_edit = source.identity if event.argument("path") else memory.failed_edit
        return
    old, new = ("" if result.is_private else event.argument(side) for side in ("old_text", "new_text"))
    if new or not old:
        _remember_writing(memory, source, new)
    taken, put = ({key_of(line.strip()) for line in text.split("\n")} for text in (old, new))
    replaced = memory.edited.get(source.identity, Edited(0, frozenset())).replaced
    memory.edited[source.identity], memory.failed_edit = Edited(memory.call, (replaced | taken) - put), ""


def _remember_writing(memory: Memory, source: Source, text: str) -> None:
    """With no text, the agent wrote something that we cannot see, which a note could be taken to mean."""
    if text:
        memory.add(written(source, text, memory.call))
    else:
        memory.drop(source)
