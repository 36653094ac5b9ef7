"""Finds the runs of lines that a conversation has already, and remembers each result for the next."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skimfold.core.wording import plural
from skimfold.trim.commands import Command
from skimfold.trim.events import Event, path_key, relative, split_path
from skimfold.trim.lines import Gap, Line, Shape
from skimfold.trim.memory import MIN_RUN_LINES, Key, Memory, Passage, Run, Sighting, Source, key_of
from skimfold.trim.noise import tells_of_failure

# A note costs about 15 tokens and some of the model's attention, so it must stand for three times that.
_MIN_CHARS = 140
_MIN_CHARS_OF_OTHER_FILE = 300  # two files share imports and boilerplate, and a file full of such notes reads badly
_LOG_NAME = re.compile(r"(?i)\.(?:log|out|output|err)$")
_COMPARED = (Shape.PLAIN, Shape.SOURCE, Shape.DIFF)
_MARKS = {"+": "added ", "-": "removed ", " ": "unchanged "}


class Repeat(NamedTuple):
    gap: Gap
    run: Run


class Repeats:
    """One result, held against a conversation's memory."""

    def __init__(self, memory: Memory, event: Event, command: Command, lines: list[Line]) -> None:
        self._memory, self._event, self._command, self._lines = memory, event, command, lines
        self.keys: list[Key] = [key_of(line.text) if line.shape in _COMPARED else None for line in lines]
        if event.tool == "read":
            self._source = Source("read", event.path, path_key(event.path))
        else:
            self._source = Source("output", command.label or event.tool, event.request)

    def find(self, noise: Sequence[Gap]) -> list[Repeat]:
        keys = self._comparable(noise)
        runs = list(self._memory.runs(keys))
        if runs and self._is_failure():  # only a file's text that was printed beside the failure may go
            files = self._event.tool == "shell" and self._command.shows_files
            runs = [run for run in runs if files and (run.passage.source.tool != "output" or self._is_diff(run))]
        repeats = list(self._repeats(runs))
        for repeat in repeats:
            keys[repeat.run.start : repeat.run.stop] = [None] * (repeat.run.stop - repeat.run.start)
        return sorted([*repeats, *self._repeats_in_hunks(keys)], key=lambda repeat: repeat.gap)

    def remember(self, sighting: Sighting, repeats: Sequence[Repeat], unseen: Sequence[Gap]) -> None:
        """The result takes the place of earlier copies, so that a later note can only mean the latest one."""
        keys, sightings = list(self.keys), [sighting] * len(self.keys)
        for gap, run in repeats:
            offset = run.offset + gap.start - run.start
            sightings[gap.start : gap.stop] = run.passage.sightings[offset : offset + gap.stop - gap.start]
        for gap in unseen:
            keys[gap.start : gap.stop] = [None] * (gap.stop - gap.start)
        if self._event.tool == "read":
            if not (indexes := [index for index, line in enumerate(self._lines) if line.shape is Shape.SOURCE]):
                return
            start, stop, first = indexes[0], indexes[-1] + 1, self._lines[indexes[0]].number
            self._retire(first, first + stop - start, [repeat.run for repeat in repeats])
            self._memory.add(Passage(self._source, sighting, keys[start:stop], sightings[start:stop], first))
            return
        self._memory.drop(self._source.identity)
        for index, line in enumerate(self._lines):
            if line.shape is Shape.MATCH:
                keys[index] = key_of(line.text)
        self._memory.add(Passage(self._source, sighting, keys, sightings))
        if new_side := [n for n, line in enumerate(self._lines) if line.shape is Shape.DIFF and line.text[0] != "-"]:
            keys = [key_of(text[1:]) if (text := self._lines[n].text)[0] != "@" else None for n in new_side]
            self._memory.add(Passage(self._source, sighting, keys, [sightings[n] for n in new_side]))

    def _comparable(self, noise: Sequence[Gap]) -> list[Key]:
        keys = list(self.keys)
        for gap in noise:
            keys[gap.start : gap.stop] = [None] * (gap.stop - gap.start)
        own = self._memory.passages_of(self._source.identity)
        if replaced := frozenset().union(*(passage.replaced for passage in own)):
            # A line that the agent replaced is back: something has undone the edit, which it must see.
            stripped = [key_of(line.text.strip()) for line in self._lines]
            counts = Counter(stripped)
            keys = [
                None if bare in replaced and counts[bare] == 1 else key
                for key, bare in zip(keys, stripped, strict=True)
            ]
        return keys

    def _is_failure(self) -> bool:
        if self._event.tool == "read":
            return bool(_LOG_NAME.search(self._event.path)) and any(tells_of_failure(n.text) for n in self._lines)
        plain = (line.text for line in self._lines if line.shape is Shape.PLAIN)
        return self._event.failed or any(map(tells_of_failure, plain))

    def _is_diff(self, run: Run) -> bool:
        return all(line.shape is Shape.DIFF for line in self._lines[run.start : run.stop])

    def _repeats(self, runs: Sequence[Run], kind: str = "") -> Iterator[Repeat]:
        for index, run in enumerate(runs):
            # The model finds text by its first line unless the note can give numbers.
            start = run.start + (not run.passage.first_number)
            stop = run.stop
            if index and runs[index - 1].stop == run.start and runs[index - 1].passage is run.passage:
                start = run.start + 1  # lines were deleted here, which shows only in the two that now meet
            if index + 1 < len(runs) and runs[index + 1].start == stop and runs[index + 1].passage is run.passage:
                stop -= 1
            source = run.passage.source
            is_other_file = self._event.tool == source.tool == "read" and source.identity != self._source.identity
            size = sum(len(line.text.strip()) for line in self._lines[start:stop])
            if size >= (_MIN_CHARS_OF_OTHER_FILE if is_other_file else _MIN_CHARS):
                yield Repeat(Gap(start, stop, self._note(start, stop, run, kind)), run)

    def _repeats_in_hunks(self, keys: list[Key]) -> Iterator[Repeat]:
        """Lines of a diff that the agent wrote or read, without their marks. A run keeps to one mark."""
        marks = [
            line.text[0] if line.shape is Shape.DIFF and key else ""
            for line, key in zip(self._lines, keys, strict=True)
        ]
        for mark in _MARKS.keys() & set(marks):
            bare = [
                key_of(line.text[1:]) if own == mark else None for line, own in zip(self._lines, marks, strict=True)
            ]
            yield from self._repeats(list(self._memory.runs(bare)), _MARKS[mark])

    def _note(self, start: int, stop: int, run: Run, kind: str) -> str:
        first, last, passage = self._lines[start], self._lines[stop - 1], run.passage
        is_numbered = first.number and last.number - first.number == stop - 1 - start
        which = f"L{first.number}-{last.number}" if is_numbered else plural(stop - start, f"{kind}line")
        tool, name, identity = passage.source
        is_same = identity == self._source.identity
        file = "" if is_same else f" in {self._file_name(name)}"
        if tool == "edit":
            return f"{which} as you wrote{file or ' them'}"
        if tool == "command":
            return f"{which} as you wrote in a command"
        if tool == "output":
            return f"{which} as in the last run" if is_same else f"{which} as in the earlier {name} output"
        number = passage.first_number + run.offset + start - run.start
        place = "" if is_same and number == first.number else f" at L{number}-{number + stop - start - 1}"
        return f"{which} as read{file}{place} {'before your edit' if passage.is_edited else 'earlier'}"

    def _file_name(self, path: str) -> str:
        name = split_path(path)[1]
        return (
            relative(self._event.cwd, path)
            if self._memory.is_ambiguous(name) or name == split_path(self._source.name)[1]
            else name
        )

    def _retire(self, first: int, stop: int, runs: Sequence[Run]) -> None:
        """Earlier copies of this part of the file are out of date, wherever they stood."""
        for passage in self._memory.passages_of(self._source.identity):
            spans = [(run.offset, run.offset + run.stop - run.start) for run in runs if run.passage is passage]
            if passage.first_number:
                spans.append((max(0, first - passage.first_number), max(0, stop - passage.first_number)))
            for start, end in spans:
                passage.keys[start:end] = [None] * len(passage.keys[start:end])


def remember_edit(memory: Memory, event: Event, sighting: Sighting) -> None:
    source = Source("edit", event.path, path_key(event.path))
    if event.failed:  # the agent's picture of the file is wrong
        memory.drop(source.identity)
        memory.failed_edit = path_key(event.path)
        return
    old, new = _lines_of(event.argument("old_text")), _lines_of(event.argument("new_text"))
    if not event.argument("old_text"):
        memory.drop(source.identity)
    replaced = {key_of(line.strip()) for line in old if line.strip()} - {key_of(line.strip()) for line in new}
    for passage in memory.passages_of(source.identity):
        passage.is_edited = True
        passage.replaced -= {key_of(line.strip()) for line in new}
    memory.add(Passage(source, sighting, [*map(key_of, new)], [sighting] * len(new), replaced=frozenset(replaced)))
    memory.failed_edit = ""
    memory.recent.clear()  # the next read or run asks about new text


def remember_command(memory: Memory, event: Event, sighting: Sighting) -> None:
    """A here-document is the agent's own writing too."""
    if len(lines := _lines_of(event.argument("command"))) > MIN_RUN_LINES:
        memory.add(Passage(Source("command", "", 0), sighting, [*map(key_of, lines)], [sighting] * len(lines)))


def _lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")
