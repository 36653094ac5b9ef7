"""Passes, progress and colour codes in the output of tests and builds.

Each pattern is one tool's exact form of a line. The log reader's cues are too generous here: a view says that it
is partial, but trimmed output is taken for all that matters.
"""

import re

from skimfold.core.text import ESCAPE, TIMESTAMP, on_screen
from skimfold.core.wording import plural
from skimfold.readers.log.lines import ALARMS, cues_of
from skimfold.trim.commands import Command
from skimfold.trim.lines import Line, Result, Segment, Shape, last_line

_SECONDS = r"[\d.]+ ?(?:m?s|sec)"
_KINDS = {
    "without tests": (
        r"\? +\t\S+\t\[no test files\]|ok +\t\S+\t\S+ \[no tests to run\]|testing: warning: no tests to run",
    ),
    "passed": (
        rf"\s*--- PASS: \S+ \({_SECONDS}\)|ok(?: *\t| {(2,)})\S+\s+(?:{_SECONDS}|\(cached\))",  # Go
        r"\S+::.+ PASSED(?: +\[ *\d+%\])?|(?:\[gw\d+\] \[ *\d+%\] )?PASSED \S+::\S+",  # pytest
        r"(?:\S+\.py )?\.+ +\[ *\d+%\]",
        r"test(?: \S|\w* \().* \.\.\. ok",  # Rust, unittest
        r"\(pass\) .+",  # Bun
        rf"\s*PASS +\[ *{_SECONDS}\] .+",  # nextest
        r"\[ +OK \] \S+ .*| *\d+/\d+ Test +#\d+: .* Passed +[\d.]+ sec",  # GoogleTest, CTest
        r"\s+Passed \S.* \[[<\d .]+m?s\]|\s*\[\+\] .+ [\d.]+m?s(?: \(.*\))?",  # dotnet, Pester
        r"\S+ > .+ PASSED|Test [Cc]ase .+ passed .*",  # Gradle, XCTest
        rf"//\S+ +(?:\(cached\) )?PASSED in {_SECONDS}",  # Bazel
        r"\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: .*",  # Maven
        r"[^.]+\.{5,}Passed",  # pre-commit
    ),
    # Any program may print these.
    "ticked": (
        r"\s+[✓✔√] .+|[✓✔√] .+ \([\d.]+ ?m?s\)",  # Jest, Mocha, Vitest, Playwright, Node
        rf"\s*PASS:? +\S+(?: \({_SECONDS}\))?",  # Jest's files, Automake
        r"\s*ok \d+ (?!.*# (?i:skip|todo)).+",  # TAP
    ),
    "task": (r"\[(?:STARTED|COMPLETED)\] .+",),  # lint-staged
    "started": (
        r"=== (?:RUN|PAUSE|CONT|NAME) +\S+|\s*# Subtest: .+|\[ RUN +\] \S+| +Start +\d+: \S+",
        r"Test [Cc]ase .+ started.*|\[INFO\] Running [\w.$]+|\[\d+/\d+\] \[\w+\] › .+",
    ),
    "progress": (
        r" +(?:Compiling|Checking|Downloading|Downloaded|Fresh) \S+ v\d\S*(?: \(.*\))?|go: downloading \S+ \S+",
        r"\[ *\d+(?:%|/\d+)\] (?:Building|Linking|Built target|Compiling|Generating) .+",
        r"g?make\[\d+\]: (?:Entering|Leaving) directory .+|  (?:CC|CXX|CCLD|AR) +\S+",
        r"Collecting [\w\[][^\s:]*(?<!\.)(?: \(from .+\))?|Requirement already satisfied: \S.*",  # pip
        r"  (?:Downloading|Using cached) \S+\.(?:whl|metadata|gz|zip)(?: \(.+\))?",
        r"(?:Get|Hit):\d+ \S+://.+|Selecting previously unselected package \S+|Preparing to unpack \S+ \.\.\.",
        r"(?:Unpacking|Setting up) \S+ \(\S+\)(?: over \(\S+\))? \.\.\.",
        r"(?:\[INFO\] )?Download(?:ing|ed) from \S+: .+|Progress(?: \(\d+\))?: (?:resolved )?\d.*",
        r"> Task :\S+(?: (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE))?|  Restored \S+proj \(in .*\)\.",
        r" *[━█]{10,} [\d.]+/[\d.]+ .*",
    ),
}
# A task runner or a workspace tool may put the name of its job before each line.
_JOB = r"(?:\[[\w:./@-]+\] |(?:[\w./@-]+:|[\w.@-]+/[\w./@-]+ )[a-z][\w:-]*: )??"
# A test's name may speak of errors, but not with a runner's own marks. A step of progress may not at all.
_FAILED = re.compile(r"\bFAIL(?:ED)?\b|[✗✘✖✕×❌]")
_TROUBLE = re.compile(r"(?i)(?<![\w/.-])(?:fail(?:ed|ure)?|error|warning|cannot|could not|unable)(?![\w/-])")
_PATTERNS = {kind: re.compile(f"{_JOB}(?:{'|'.join(patterns)})") for kind, patterns in _KINDS.items()}
_RUNNERS_COUNT = re.compile(
    _JOB
    + r"\s*(?:(?:Test.*? )?(\d{1,9}) pass(?:ed|ing)?(?: ?[(,|].*)?|(?:\S pass |\S suites |# PASS: +|1\.\.)(\d{1,9}))"
)
_STARTED_TEST = re.compile(r"(?:=== [A-Z]+|\[ RUN +\]|Start +\d+:|\[INFO\] Running) +(\S+)$")
_TAP_DETAIL = re.compile(r"\s+(?:---|\.\.\.|duration_ms: [\d.]+|type: '\w+')")
_CI_PREFIX = re.compile(rf"([^\t]{{1,200}}\t[^\t]{{1,200}}\t){TIMESTAMP.pattern}")  # job, step and time
_PREFIX_NOTE = "job, step and time are left out after each step's first line"
_NAMES = {"passed": "passes", "without tests": "packages without tests", "progress": "progress"}
_MAX_LINE_CHARS = 400
_MAX_NAMED_PASSES = 3  # an agent that runs so few tests wants to see that they ran


def tells_of_failure(text: str) -> bool:
    return bool(cues_of(ESCAPE.sub("", text[:_MAX_LINE_CHARS]).encode(errors="replace")) & ALARMS)


def may_be_noisy(command: Command) -> bool:
    """A printed file or a diff may hold anything, and nothing tells its lines from those of a test beside it."""
    return not command.roles & {"print", "diff"} and ("search" not in command.roles or command.numbers_matches)


def as_on_screen(lines: list[Line]) -> list[Line]:
    """Each line as a terminal or a CI service would show it. `lines` itself if none changes."""
    shown, step = [], ""
    for line in lines:
        text = line.text
        if line.shape is Shape.PLAIN:
            if found := _CI_PREFIX.match(text):  # the first line of each step keeps it, and so names the step
                text, step = text[found.end() :] if found[1] == step else text, found[1]
            if "\x1b" in text or "\r" in text.removesuffix("\r"):
                text = _last_frame(text)
        shown.append(line if text == line.text else Line(text, text))
    return lines if shown == lines else shown


def _last_frame(text: str) -> str:
    """A failure stays even if it was written over."""
    last, earlier = on_screen(text), dict.fromkeys(map(on_screen, text.split("\r")[:-1]))
    return "\r".join([*(frame for frame in earlier if frame != last and tells_of_failure(frame)), last])


def find_noise(result: Result) -> list[Segment]:
    """The first note counts lines. Only the runner knows how many tests they stand for, and its own count stays."""
    lines, command, told = result.lines, result.command, []
    if lines is not result.printed:
        has_prefixes = sum(bool(_CI_PREFIX.match(line.text)) for line in result.printed) > 1
        told = [Segment("noise", 0, 0, _PREFIX_NOTE if has_prefixes else "")]
    if "test" not in command.roles or command.is_picked or not lines:
        return told
    kinds: list[str] = []
    for line in lines:
        kinds.append(_kind(line, kinds[-1] if kinds else ""))
    # Ticks are passes only if a runner alone printed them, and counts as many.
    are_passes = "ticked" in kinds and "other" not in command.roles and kinds.count("ticked") <= _runners_count(lines)
    meant = {"ticked": "passed", "tick's detail": "detail"} if are_passes else {"ticked": "", "tick's detail": ""}
    meant["task"] = "progress" if "tasks for staged files" in result.event.output else ""
    matched = [meant.get(kind, kind) for kind in kinds]
    shown = ("passed", "detail") if matched.count("passed") <= _MAX_NAMED_PASSES else ()
    last = last_line(lines)
    kinds = ["" if kind in shown or index == last else kind for index, kind in enumerate(matched)]
    ended = {word for line, kind in zip(lines, matched, strict=True) if kind != "started" for word in line.text.split()}
    for index in reversed(range(last)):
        if kinds[index] == "started" and (test := _STARTED_TEST.search(lines[index].text)) and test[1] not in ended:
            kinds[index] = ""  # it hung or was killed, and no other line says so
        elif kinds[index] in ("started", "progress"):
            # Unless more noise follows, it names the test or the step that printed the next line.
            kinds[index] = "progress" if matched[index + 1] else ""
        elif not kinds[index] and _heads_only_passes(lines, kinds, index):
            kinds[index] = "detail"
    gaps = [Segment("noise", index, index + 1) for index, kind in enumerate(kinds) if kind]
    if not (named := [name for kind, name in _NAMES.items() if kind in kinds]):
        return told
    return [*told, gaps[0]._replace(note=f"{plural(len(gaps), 'line')} left out: {', '.join(named)}"), *gaps[1:]]


def _kind(line: Line, previous: str) -> str:
    if line.shape is not Shape.PLAIN or len(text := line.text.rstrip()) > _MAX_LINE_CHARS:
        return ""
    if previous in ("ticked", "tick's detail") and _TAP_DETAIL.fullmatch(text):
        return "tick's detail"
    if previous == "without tests" and text == "PASS":
        return "detail"
    for kind, pattern in _PATTERNS.items():
        if pattern.fullmatch(text) and not (_TROUBLE if kind in ("progress", "task") else _FAILED).search(text):
            return kind
    return ""


def _runners_count(lines: list[Line]) -> int:
    counts = (_RUNNERS_COUNT.fullmatch(line.text.rstrip()) for line in lines if len(line.text) < _MAX_LINE_CHARS)
    return sum(int(found[1] or found[2]) for found in counts if found)


def _heads_only_passes(lines: list[Line], kinds: list[str], index: int) -> bool:
    """Whether the line names a group of tests, with nothing left under it."""
    depth, end = _indent(lines[index]), index + 1
    if not depth or lines[index].shape is not Shape.PLAIN:
        return False
    while end < len(lines) and _indent(lines[end]) > depth:
        if kinds[end] != "detail" and not (kinds[end] == "passed" and lines[end].text.lstrip()[0] in "✓✔√"):
            return False
        end += 1
    return end > index + 1 and not tells_of_failure(lines[index].text)


def _indent(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip()) if line.text.strip() else 0
