"""Finds the runs of lines that a conversation has already, and remembers each result for the next."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from skimfold.core.wording import plural
from skimfold.trim.commands import Command
from skimfold.trim.events import Event, path_key, relative, split_path
from skimfold.trim.lines import Gap, Line, Shape
from skimfold.trim.memory import MIN_RUN_LINES, Change, Key, Memory, Passage, Run, Sighting, Source, key_of
from skimfold.trim.noise import tells_of_failure

# A note costs about 15 tokens and some of the model's attention, so it must stand for twice that.
_MIN_CHARS = 110
_MIN_CHARS_OF_OTHER_FILE = 200  # two files share imports and boilerplate, and a file full of such notes reads badly
_LOG_NAME = re.compile(r"(?i)\.(?:log|out|output|err)$|(?:log|out|output|results?)\.txt$")
_MARKS = {"+": "added ", "-": "removed "}


class Repeat(NamedTuple):
    gap: Gap
    run: Run | None  # None for a hunk that follows from the agent's edits


class Repeats:
    """One result, held against a conversation's memory."""

    def __init__(self, memory: Memory, event: Event, command: Command, lines: list[Line]) -> None:
        self._memory, self._event, self._command, self._lines = memory, event, command, lines
        self.keys: list[Key] = [*map(_key, lines)]
        if event.tool == "read":
            self._source = Source("read", event.path, path_key(event.path))
        else:
            self._source = Source("output", command.label or event.tool, event.request)

    def find(self, noise: Sequence[Gap]) -> list[Repeat]:
        keys = _without(self._comparable(), noise)
        runs = list(self._memory.runs(keys))
        if runs and self._is_failure():  # only a file's text that was printed beside the failure may go
            runs = [run for run in runs if self._command.shows_files and self._is_file_text(run)]
        repeats = list(self._repeats(runs))
        if "diff" in self._command.roles:
            repeats += self._own_hunks(_without(keys, [gap for gap, _ in repeats]))
            repeats += self._runs_in_hunks(_without(keys, [gap for gap, _ in repeats]))
        return repeats

    def remember(self, sighting: Sighting, repeats: Sequence[Repeat], unseen: Sequence[Gap]) -> None:
        """The result takes the place of earlier copies, so that a later note can only mean the latest one."""
        keys = _without(self.keys, [*unseen, *(gap for gap, run in repeats if not run)])
        sightings = [sighting] * len(keys)
        for gap, run in repeats:
            if run:
                offset = run.offset + gap.start - run.start
                sightings[gap.start : gap.stop] = run.passage.sightings[offset : offset + gap.stop - gap.start]
        if self._event.tool != "read":
            self._remember_output(sighting, keys, sightings)
        elif indexes := [index for index, line in enumerate(self._lines) if line.shape is Shape.SOURCE]:
            start, stop, first = indexes[0], indexes[-1] + 1, self._lines[indexes[0]].number
            self._retire(first, first + stop - start, [run for _, run in repeats if run])
            self._memory.add(Passage(self._source, sighting, keys[start:stop], sightings[start:stop], first))

    def _remember_output(self, sighting: Sighting, keys: list[Key], sightings: list[Sighting]) -> None:
        self._memory.drop(self._source.identity)
        self._memory.add(Passage(self._source, sighting, keys, sightings))
        # A later read has a diff's new side without its marks.
        if side := [n for n, line in enumerate(self._lines) if line.shape is Shape.DIFF and line.text[:1] != "-"]:
            bare = [keys[n] and key_of(text[1:]) if (text := self._lines[n].text)[:1] != "@" else None for n in side]
            self._memory.add(Passage(self._source, sighting, bare, [sightings[n] for n in side]))

    def _retire(self, first: int, stop: int, runs: Sequence[Run]) -> None:
        """Earlier copies of this part of the file are out of date, wherever they stood."""
        for passage in self._memory.passages_of(self._source.identity):
            spans = [(run.offset, run.offset + run.stop - run.start) for run in runs if run.passage is passage]
            if passage.first_number:
                spans.append((max(0, first - passage.first_number), max(0, stop - passage.first_number)))
            for start, end in spans:
                passage.keys[start:end] = [None] * len(passage.keys[start:end])
        self._memory.drop(self._source.identity, only_empty=True)

    def _comparable(self) -> list[Key]:
        """A line that the agent replaced, and that is back, must be shown: something has undone the edit."""
        replaced: frozenset[int] = frozenset()
        for change in self._memory.changes(lambda source: source.identity == self._source.identity):
            replaced = (replaced | change.old) - change.new
        if not replaced:
            return self.keys
        counts = Counter(stripped := [key_of(line.text.strip()) for line in self._lines])
        pairs = zip(self.keys, stripped, strict=True)
        return [None if bare in replaced and counts[bare] == 1 else key for key, bare in pairs]

    def _is_failure(self) -> bool:
        """Source text speaks of errors too, so only what a program or a log says is searched for them."""
        if self._event.failed:
            return True
        is_log = any(map(_LOG_NAME.search, (self._event.argument("path"), *self._command.words)))
        if not is_log and not self._command.roles & {"test", "other"}:
            return False
        said = (Shape.PLAIN, Shape.SOURCE) if is_log else (Shape.PLAIN,)
        return any(tells_of_failure(line.text) for line in self._lines if line.shape in said)

    def _is_file_text(self, run: Run) -> bool:
        lines = self._lines[run.start : run.stop]
        return run.passage.source.tool in ("read", "edit") or all(line.shape is Shape.DIFF for line in lines)

    def _repeats(self, runs: Sequence[Run], mark: str = "") -> Iterator[Repeat]:
        for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
            # Where a note can give no numbers, the model finds the text by its first line, which therefore stays.
            is_placed = run.passage.first_number or (run.passage.source.tool == "edit" and not run.offset)
            # Two runs of one passage meet where lines were deleted, which shows only in the lines on either side.
            start = run.start + (not is_placed or _meet(before, run))
            stop = run.stop - _meet(run, after)
            size = sum(len(line.text.strip()) for line in self._lines[start:stop])
            if size >= (_MIN_CHARS_OF_OTHER_FILE if self._is_from_other_file(run) else _MIN_CHARS):
                yield Repeat(Gap(start, stop, self._note(start, stop, run, mark)), run)

    def _is_from_other_file(self, run: Run) -> bool:
        own = self._lines[run.start].path or (self._event.path if self._event.tool == "read" else "")
        source = run.passage.source
        return bool(own) and source.tool in ("read", "edit") and split_path(source.name)[1] != split_path(own)[1]

    def _own_hunks(self, keys: list[Key]) -> Iterator[Repeat]:
        """Stretches of a diff that only say what the agent's edits of that file said."""
        files = groupby(range(len(keys)), key=lambda index: split_path(self._lines[index].path)[1])
        for name, indexes in files:
            changes = self._memory.changes(lambda source: split_path(source.name)[1] == name)  # noqa: B023
            old, new = ({key for each in changes for key in each[side]} for side in (0, 1))
            known = {"-": old, "+": new, " ": old & new}
            runs = groupby(indexes, key=lambda index: keys[index] is not None and _is_known(self._lines[index], known))
            for stretch in (list(group) for is_known, group in runs if is_known and changes):
                changed = [index for index in stretch if self._lines[index].text[0] != " "]
                lines = self._lines[changed[0] + 1 : changed[-1] + 1] if changed else []  # the first line stays
                if sum(len(line.text[1:].strip()) for line in lines) >= _MIN_CHARS:
                    marks = Counter(line.text[0] for line in lines)
                    note = f"{plural(len(lines), 'line')} (+{marks['+']} -{marks['-']}) as you edited"
                    yield Repeat(Gap(changed[0] + 1, changed[-1] + 1, note), None)

    def _runs_in_hunks(self, keys: list[Key]) -> Iterator[Repeat]:
        """Added or removed lines that the agent wrote or read."""
        for mark, word in _MARKS.items():
            bare = [
                key_of(line.text[1:]) if key and line.shape is Shape.DIFF and line.text[:1] == mark else None
                for line, key in zip(self._lines, keys, strict=True)
            ]
            yield from self._repeats(list(self._memory.runs(bare)), word)

    def _note(self, start: int, stop: int, run: Run, mark: str) -> str:
        first, last, passage = self._lines[start], self._lines[stop - 1], run.passage
        is_numbered = first.number and first.path == last.path and last.number - first.number == stop - 1 - start
        which = f"L{first.number}-{last.number}" if is_numbered else plural(stop - start, f"{mark}line")
        tool, name, identity = passage.source
        is_same = identity == self._source.identity
        if tool == "command":
            return f"{which} as you wrote in a command"
        if tool == "output":
            return f"{which} as in the last run" if is_same else f"{which} as in the earlier {name} output"
        file = "" if is_same else f" in {self._file_name(name)}"
        if tool == "edit":
            return f"{which} as you wrote{file}"
        number = passage.first_number + run.offset + start - run.start
        place = "" if is_same and number == first.number else f" at L{number}-{number + stop - start - 1}"
        return f"{which} as read{file}{place} {'before your edit' if passage.is_edited else 'earlier'}"

    def _file_name(self, path: str) -> str:
        """Without its folder, unless another file that the conversation has met has the same name."""
        name = split_path(path)[1]
        namesakes = {each.identity for each in (self._source, *self._memory.files) if split_path(each.name)[1] == name}
        return relative(self._event.cwd, path) if len(namesakes) > 1 else name


def remember_edit(memory: Memory, event: Event, sighting: Sighting) -> None:
    source = Source("edit", event.path, path_key(event.path))
    if event.failed:  # the agent's picture of the file is wrong
        memory.drop(source.identity)
        memory.failed_edit = path_key(event.path)
        return
    for passage in memory.passages_of(source.identity):
        passage.is_edited = True
    old, new = _lines_of(event.argument("old_text")), _lines_of(event.argument("new_text"))
    change = Change(*(frozenset(key_of(line.strip()) for line in lines) for lines in (old, new)))
    memory.add(Passage(source, sighting, [*map(key_of, new)], [sighting] * len(new), change=change))
    memory.failed_edit = ""
    memory.recent.clear()  # the next read or run asks about new text


def remember_command(memory: Memory, event: Event, sighting: Sighting) -> None:
    """A here-document is the agent's own writing too."""
    if len(lines := _lines_of(event.argument("command"))) > MIN_RUN_LINES:
        memory.add(Passage(Source("command", "", 0), sighting, [*map(key_of, lines)], [sighting] * len(lines)))


def _key(line: Line) -> Key:
    if line.shape is Shape.MATCH:  # where a match stands is the answer, so only the same match repeats it
        return key_of(f"{line.path}:{line.number}:{line.text}")
    return key_of(line.text) if line.shape in (Shape.PLAIN, Shape.SOURCE, Shape.DIFF) else None


def _lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")


def _without(keys: Sequence[Key], gaps: Sequence[Gap]) -> list[Key]:
    keys = list(keys)
    for gap in gaps:
        keys[gap.start : gap.stop] = [None] * (gap.stop - gap.start)
    return keys


def _meet(first: Run | None, second: Run | None) -> bool:
    return bool(first and second and first.stop == second.start and first.passage is second.passage)


def _is_known(line: Line, known: dict[str, set[int]]) -> bool:
    return line.shape is Shape.DIFF and key_of(line.text[1:].strip()) in known.get(line.text[:1], ())
