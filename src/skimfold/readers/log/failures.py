"""Reads a test run as its failed cases, and groups those that fail at one assertion or with one exception."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from skimfold.core.wording import listed
from skimfold.readers.log.findings import failed_step
from skimfold.readers.log.lines import ALARMS, Cue, Excerpt, Line

_MIN_CASES = 3  # with fewer, the usual view has room for them all
_TOKENS_PER_FAULT, _CHARS_PER_TOKEN = 250, 3
_MIN_BODY_INDENT = 2
_MAX_NAMED = 4
_MAX_CHARS = 400

_ENDS_CASE = frozenset({Cue.PASSED, Cue.SUCCESS, Cue.REPORT, Cue.STEP_START, Cue.STEP_FAILED})
_SECTION = re.compile(r"={3,} .* ={3,}$|test at \S+$")
_GO_START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")  # with -v, a case's lines come before its verdict
_GO_FAILURE = re.compile(r"\s*--- FAIL: (\S+)")
_PLACE = re.compile(r"([^\s\"'(\[]*\w\.[A-Za-z]\w*)(?::|\(|\"?,? (?:on )?line:? )(\d+)")
_NO_PLACE = re.compile(r"(?<!file)://|\.(?:com|org|net|io|local\w*):\d|^\s*location: ")  # a host, or a test's start
_EXCEPTION = re.compile(r"\w*(?:Error|Exception)\b")
_WORD = re.compile(r"\b[^\W\d]\w{2,}\b(?!\.\.\.$)")  # not one that a runner cut short
_BRACKET = re.compile(r"[\[\]{}]")
_SAYS_NOTHING = re.compile(r"\w+ = <[\w.<>]+ object at 0x\w+>|E(?: +Use -v+ to .*)?")
_MARKED_SOURCE = re.compile(r"\s*> ")
_NUMBERED_SOURCE = re.compile(r"\s*(\d+) ?\|")


@dataclass
class _Group:
    lines: range  # of its first case
    gist: list[int]  # the lines that say which test failed, how and where
    others: dict[str, int] = field(default_factory=dict)  # the first line of each other case, by its words


class Failures:
    def __init__(self, lines: Sequence[Line], groups: list[_Group], cases: list[range], step: range) -> None:
        self._lines, self._groups = lines, groups
        self.gists = [group.gist for group in groups]
        self.details = {index for group in groups for index in _details(lines, group.lines)}
        self.strays = [index for index in _strays(lines, cases) if index in step]
        # The lines that a failure or a stray stands for.
        self.covered = {index for index, line in enumerate(lines) if line.cues & ALARMS}.union(*cases) - {*self.strays}

    def notes(self, shown: set[int]) -> tuple[dict[int, str], str]:
        """Which other cases fail alike, by the line that the note follows; and the failures that are not shown."""
        counts, missing = {}, []
        for group in self._groups:
            head = self._lines[group.lines.start]
            if group.lines.start not in shown:
                missing.append(f"L{head.number}")
            elif others := [self._lines[index] for index in group.others.values()]:
                known = set(_words(head))
                names = dict.fromkeys(next((w for w in _words(line) if w not in known), "") for line in others)
                named = listed([name for name in names if name], _MAX_NAMED)
                words = f"{len(others)} more failed at the same place, from L{others[0].number}"
                counts[max(shown.intersection(group.lines))] = f"{words}: {named}" if named else words
        return counts, f"the failures at {listed(missing, 3 * _MAX_NAMED)}" if missing else ""


def read_failures(excerpt: Excerpt, budget: int) -> Failures | None:
    """None unless several failed cases each say where they failed."""
    if excerpt.sampled or not excerpt.cues[Cue.FAILURE]:
        return None
    step = failed_step(excerpt)
    lines, groups, cases = excerpt.lines, list[_Group](), list[range]()
    by_key: dict[object, _Group] = {}
    for case in _cases(lines):
        if case.start not in step or not (places := [index for index in case if _place(lines[index])]):
            continue
        cases.append(case)
        errors = [at for at in case[1:] if Cue.ERROR in lines[at].cues and "Traceback" not in lines[at].words]
        message = [*errors, *(at for at in case if Cue.COMPARISON in lines[at].cues), places[0]][0]
        # Traces run either way, but the frame that raised an error is always the one next to its message.
        origin = min(places, key=lambda index: abs(index - message))
        # Cases are alike if the same calls led to the same kinds of error, or other calls to the same words there.
        kinds = frozenset(_kind(lines[index]) for index in errors)
        keys = [
            (kinds, *(_place(lines[index]) for index in places)),
            (_place(lines[origin]), *(lines[index].form for index in sorted({*errors, *places} - {case.start}))),
        ]
        head = lines[case.start].words.strip()
        if not (group := next((by_key[key] for key in keys if key in by_key), None)):
            groups.append(group := _Group(case, sorted({case.start, message, origin})))
        elif head != lines[group.lines.start].words.strip():  # some runners report each case twice
            group.others.setdefault(head, case.start)
        by_key |= dict.fromkeys(keys, group)
    if excerpt.cues[Cue.STEP_FAILED]:  # there the ranking finds more, unless a few faults overflow the view
        chars = sum(map(len, {lines[index].words for case in cases for index in case}))
        is_few = len(groups) <= budget // _TOKENS_PER_FAULT and len(groups) < sum(len(one.others) for one in groups)
        if not is_few or chars <= budget * _CHARS_PER_TOKEN:
            return None
    return Failures(lines, groups, cases, step) if len(cases) >= _MIN_CASES else None


def _cases(lines: Sequence[Line]) -> Iterator[range]:
    """From each line that names a failed test to the next test or section."""
    failed = {found[1] for line in lines if (found := _GO_FAILURE.match(line.words))}
    start = None
    for index, line in enumerate(lines):
        opens = Cue.FAILURE in line.cues and Cue.REPORT not in line.cues and "Failure/Error" not in line.words
        is_total = _is_total(line) and line.indent < _MIN_BODY_INDENT
        ends = opens or is_total or bool(line.cues & _ENDS_CASE)
        if start is not None and lines[start].words.startswith("__"):  # pytest quotes source and output in a case
            opens = ends = opens and line.words.startswith("__")
        if found := _GO_START.match(line.words):
            opens = found[1] in failed
        if start is not None and (opens or ends or _SECTION.match(line.words)):
            yield range(start, index)
            start = None
        start = index if opens else start
    if start is not None:
        yield range(start, len(lines))


def _details(lines: Sequence[Line], case: range) -> set[int]:
    """Without the frames of libraries, and the source around the line that failed."""
    numbers = {place[1] for index in case if (place := _place(lines[index]))}
    kept: list[int] = []
    frame = None  # the latest frame of a library, whose source may follow
    for index in case[1:]:
        line = lines[index]
        if frame and line.indent > frame.indent and Cue.ERROR not in line.cues:
            continue
        frame = line if Cue.LIBRARY in line.cues and Cue.ERROR not in line.cues else None
        if _MARKED_SOURCE.match(line.words):
            while kept and lines[kept[-1]].indent > line.indent and not _place(lines[kept[-1]]):
                kept.pop()
        source = _NUMBERED_SOURCE.match(line.words)
        is_idle = source[1] not in numbers if source else Cue.FRAME in line.cues and not _place(line)
        is_idle = is_idle or bool(_SAYS_NOTHING.fullmatch(line.words))
        if (line.has_text or _BRACKET.search(line.words)) and not frame and not is_idle:
            kept.append(index)
    return set(kept)


def _strays(lines: Sequence[Line], cases: Sequence[range]) -> list[int]:
    """The errors outside any case that hold new words. So a list of failed tests adds only what no case reports."""
    inside = {index for case in cases for index in case}
    known = {word for index in inside for word in _words(lines[index])}
    strays: dict[object, int] = {}
    for index, line in enumerate(lines):
        if line.cues & ALARMS and index not in inside and Cue.REPORT not in line.cues:
            new = frozenset(_words(line)) - known
            if new or _is_total(line):
                strays.setdefault(new or line.form, index)
    return list(strays.values())


def _is_total(line: Line) -> bool:
    return line.cues & ALARMS == {Cue.FAILURE_COUNT}


def _place(line: Line) -> tuple[str, ...]:
    """The file and the line in the project that it points to, if any."""
    if Cue.LOCATION not in line.cues or Cue.LIBRARY in line.cues or _NO_PLACE.search(line.words):
        return ()
    return found.groups() if (found := _PLACE.search(line.words[:_MAX_CHARS])) else ()


def _kind(error: Line) -> str:
    found = _EXCEPTION.search(error.words[:_MAX_CHARS])
    return found[0] if found else error.form.partition(" ")[0]


def _words(line: Line) -> list[str]:
    return [word for word in _WORD.findall(line.words[:_MAX_CHARS]) if word.strip("_")]
