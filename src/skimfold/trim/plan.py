"""Plans what to leave out of a result. It changes nothing: the text, the saving and the memory follow from the plan.

A reader can work out what each reference stands for:
- `as read` means the latest read of those line numbers of that file.
- Any other means the lines that follow the line above the note, in the latest text of that name which has that line.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from skimfold.core.wording import plural
from skimfold.trim.events import Event, path_key, relative, resolve, split_path
from skimfold.trim.lines import KEPT, Line, Result, Segment, Shape, last_line
from skimfold.trim.memory import Key, Memory, Needs, Passage, Run, Source, key_of
from skimfold.trim.noise import find_noise, tells_of_failure

REFERENCE = re.compile(r"^~ (?:L(\d{1,9})-(\d{1,9})|\d+ lines?) as (?:read|you wrote|in the)\b[^\r\n]*", re.MULTILINE)

# A note costs its tokens and some of the model's attention, so it must stand for this much more than its own text.
_MIN_CHARS = 40
_MIN_CHARS_OF_OTHER_FILE = 80  # two files share imports and boilerplate, and a file full of such notes reads badly
_MAX_NAME_CHARS = 120
_LOG_NAME = re.compile(r"(?i)\.(?:log|out|output|err)$|(?:log|out|output|results?)\.txt$")
_SAME_FILE = re.compile(r"diff --git a/(.+) b/\1")
_CONFIRMATION = re.compile(
    r"The file \0 has been (updated|edited)(?: successfully)?\.|File (created) successfully at: \0"
)
_MAX_CHANGE_LINES = 4  # so many new lines after what was seen are other text, and need no context
_TEXT = (Shape.PLAIN, Shape.SOURCE)


def plan(result: Result, keys: Sequence[Key], memory: Memory) -> list[Segment]:
    """Segments that cover the result's lines, in order. `keys` has each line's."""
    event, command, lines, kinds = result.event, result.command, result.lines, result.kinds
    if event.tool == "edit":
        return covering(_confirmation(result, keys, memory.call), len(lines))
    gaps = find_noise(result) if "noise" in kinds else []
    # After a failed edit the agent's picture of a file is wrong, and it may look at it with a command too.
    if "repeats" in kinds and not memory.failed_edit:
        gaps += _references(result, _comparable(result, keys, gaps, memory), memory)
    if event.tool == "shell":
        if "paths" in kinds and "diff" in command.roles:
            gaps += _diff_headers(lines)
        if "numbering" in kinds and "print" in command.roles and any(line.number and not line.path for line in lines):
            gaps.append(Segment("numbering", 0, 0))  # as from `cat -n`: they may be the file's own, so need a handle
    return covering(gaps, len(lines))


def covering(gaps: Sequence[Segment], count: int) -> list[Segment]:
    segments, start = [], 0
    for gap in sorted(gaps, key=lambda gap: (gap.start, gap.stop)):
        segments += [Segment(KEPT, start, gap.start), gap] if start < gap.start else [gap]
        start = gap.stop
    return [*segments, Segment(KEPT, start, count)]


def is_asked_again(result: Result, keys: Sequence[Key], segments: Sequence[Segment], memory: Memory) -> bool:
    """The same request, or one in other words for mostly what was just left out: by its range, or with `sed`."""
    recent = [] if result.command.writes else [omission for omission in memory.recent if omission]
    if recent and result.event.request in {omission.request for omission in recent}:
        return True
    hidden = referred(keys, segments) if result.event.tool == "read" or "print" in result.command.roles else []
    return any(2 * sum(key in omission.keys for key in hidden) > len(keys) for omission in recent)


def referred(keys: Sequence[Key], segments: Sequence[Segment]) -> list[Key]:
    return [key for segment in segments if segment.source for key in keys[segment.start : segment.stop]]


def source_of(event: Event) -> Source:
    """What a later note would call this result, or an edit's text."""
    if event.tool in ("read", "edit"):
        source = Source("edit", path_key(event.path), event.path)
        return source._replace(kind="read", newline=event.newline) if event.tool == "read" else source
    if event.tool == "shell":
        name = quoted(event.argument("command"))
    else:
        place = relative(event.cwd, event.path) if event.argument("path") else ""
        name = f"{event.tool} {quoted(event.argument('pattern') + ' ' + place)}"
    return Source("output", name, f"the output of {name}", event.request, event.newline)


def written(source: Source, text: str, call: int) -> Passage:
    keys: list[Key] = [*map(key_of, text.replace("\r\n", "\n").split("\n"))]
    return Passage(source, keys, [Needs([call])] * len(keys))


def quoted(call: str) -> str:
    """Two long calls may get one name, which then means the later."""
    words, half = " ".join(call.split()), _MAX_NAME_CHARS // 2
    return f"`{words}`" if len(words) <= _MAX_NAME_CHARS else f"`{words[:half]}…{words[-half:]}`"


def _confirmation(result: Result, keys: Sequence[Key], call: int) -> list[Segment]:
    """An edit's result without what the call itself said. Any other word may be advice, and stays."""
    event, gaps = result.event, []
    text = result.lines[0].text.replace(event.path, "\0", 1) if result.lines else ""
    if "paths" in result.kinds and (found := _CONFIRMATION.match(text)):
        gaps.append(Segment("paths", 0, 1, (found[1] or found[2]) + text[found.end() :]))
    if "repeats" in result.kinds and any(line.number for line in result.lines):
        (only_this := Memory()).add(written(source_of(event), event.argument("new_text"), call))
        gaps += _references(result, _comparable(result, keys, gaps, only_this), only_this)
    return gaps


def _comparable(result: Result, keys: Sequence[Key], noise: Sequence[Segment], memory: Memory) -> list[Key]:
    """The keys of the lines that a reference may stand for."""
    lines = result.lines
    # A match is the answer. And one note has one range of one file, so none reaches over a jump in the numbers.
    shapes = (Shape.SOURCE,) if result.command.roles == {"search"} or result.event.tool == "search" else _TEXT
    found = [
        key if line.shape in shapes and not _is_jump(before, line) else None
        for before, line, key in zip([None, *lines], lines, keys, strict=False)
    ]
    for gap in noise:
        found[gap.start : gap.stop] = [None] * (gap.stop - gap.start)
    # A line that the agent replaced, and that is back, must be shown: something has undone the edit.
    if result.event.tool == "read" and (edited := memory.edited.get(path_key(result.event.path))):
        counts = Counter(bare := [key_of(line.text.strip()) for line in lines])
        return [None if n in edited.replaced and counts[n] == 1 else key for key, n in zip(found, bare, strict=True)]
    return found


def _is_jump(before: Line | None, line: Line) -> bool:
    if not before or before.shape not in _TEXT:
        return False
    return before.path != line.path or line.number != (before.number and before.number + 1)


def _references(result: Result, keys: Sequence[Key], memory: Memory) -> Iterator[Segment]:
    lines, own = result.lines, source_of(result.event)
    runs = [run for run in memory.runs(keys, own.identity) if _ends_alike(own, run.passage.source)]
    if runs and _is_failure(result):  # only a file's text that was printed beside the failure may go
        runs = [run for run in runs if result.command.shows_files and run.passage.source.kind in ("read", "edit")]
    landmarks, last = functools.cache(memory.landmarks), last_line(lines)
    for before, found, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        new = found.start - (before.stop if before else 0), (after.start if after else len(lines)) - found.stop
        start, stop = _without_context(result, found, *new)
        if not found.passage.first_number:  # with no numbers to go by, the line above the note must tell the place
            places = landmarks(found.passage.source)
            while start < stop and not (places[keys[start - 1]] is found.passage and lines[start - 1].text.strip()):
                start += 1
        if start >= (stop := min(stop, last)):
            continue
        run = Run(start, stop, found.passage, found.offset + start - found.start)
        note = _note(result, run, memory)
        least = _MIN_CHARS_OF_OTHER_FILE if _is_from_other_file(result, run) else _MIN_CHARS
        if sum(len(line.text.strip()) for line in lines[start:stop]) >= least + len(note):
            yield Segment("repeats", start, stop, note, run)


def _ends_alike(own: Source, source: Source) -> bool:
    """Other line endings are a change. But Windows prints any file with its own."""
    return own.newline == source.newline or (own.newline == "\r\n" and own.kind == "output" != source.kind)


def _without_context(result: Result, run: Run, new_before: int, new_after: int) -> tuple[int, int]:
    """A change keeps a line of context on each side, or two if that is blank.

    Nothing has changed beside a match, where an earlier read merely began or ended, or where two files part ways.
    """
    lines, start, stop, passage = result.lines, run.start, run.stop, run.passage
    is_foreign = _is_from_other_file(result, run)
    begins = (not run.offset and passage.first_number > 1) or (is_foreign and new_before >= _MAX_CHANGE_LINES)
    ends = (is_foreign or run.offset + stop - start == len(passage.keys)) and new_after >= _MAX_CHANGE_LINES
    if not passage.first_number or (start and not begins and lines[start - 1].shape in _TEXT):
        start += 1 if lines[start].text.strip() else 2
    if not ends and stop < len(lines) and lines[stop].shape in _TEXT:
        stop -= 1 if lines[stop - 1].text.strip() else 2
    return start, stop


def _is_failure(result: Result) -> bool:
    """Source text speaks of errors too, so only what a program or a log says is searched for them."""
    if result.event.failed:
        return True
    is_log = any(map(_LOG_NAME.search, (result.event.argument("path"), *result.command.words)))
    if not is_log and not result.command.roles & {"test", "other"}:
        return False
    said = _TEXT if is_log else (Shape.PLAIN,)
    return any(tells_of_failure(line.text) for line in result.lines if line.shape in said)


def _file_of(result: Result, run: Run) -> str:
    """The file that these lines of the result are said to be in, if any."""
    event, path = result.event, result.lines[run.start].path
    return event.path if event.tool in ("read", "edit") else path and resolve(event.cwd, path)


def _is_from_other_file(result: Result, run: Run) -> bool:
    own, source = _file_of(result, run), run.passage.source
    return bool(own) and source.kind in ("read", "edit") and split_path(source.name)[1] != split_path(own)[1]


def _note(result: Result, run: Run, memory: Memory) -> str:
    first, count, source = result.lines[run.start].number, run.stop - run.start, run.passage.source
    which = f"L{first}-{first + count - 1}" if first else plural(count, "line")
    if source.kind == "command":
        return f"{which} as you wrote in {source.name}"
    if source.kind == "output":
        if source.request != result.event.request:
            return f"{which} as in {source.name}"
        # Or one part of the output that has become like another would read as unchanged.
        return f"{which} as in the last run{'' if run.offset == run.start else ', following the line above'}"
    is_same = source.identity == path_key(_file_of(result, run))
    file = "" if is_same else f" in {relative(result.event.cwd, source.name)}"
    if source.kind == "edit":
        return f"{which} as you wrote{file}"
    number = run.passage.first_number + run.offset
    place = "" if number == first else f" at L{number}-{number + count - 1}"
    edited = memory.edited.get(source.identity)
    is_before_edit = edited and edited.call > max(map(max, set(run.needs)))
    return f"{which} as read{file}{place} {'before your edit' if is_before_edit else 'earlier'}"


def _diff_headers(lines: list[Line]) -> Iterator[Segment]:
    """Git names a changed file four times. Anything else in the header, such as a rename or a mode, stays."""
    usual: list[str] = []
    for index, line in enumerate(lines):
        if line.shape is not Shape.DIFF_HEADER:
            usual = []
        elif found := _SAME_FILE.fullmatch(line.text):
            yield Segment("paths", index, index + 1, f"diff of {found[1]}")
            usual = [f"--- a/{found[1]}", f"+++ b/{found[1]}"]
        elif (line.text in usual or (usual and line.text.startswith("index "))) and index < len(lines) - 1:
            yield Segment("paths", index, index + 1)
