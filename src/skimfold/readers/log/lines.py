"""A line of a log: what it says about itself, and which lines say where it belongs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import Any, AnyStr

from skimfold.core.text import on_screen, without_timestamp


class Cue(StrEnum):
    JOB = auto()  # names the CI job
    STEP_START = auto()  # a runner begins a command
    STEP_PASSED = auto()
    STEP_FAILED = auto()
    CLEANUP = auto()  # begins what a runner does after the job's script, before it reports how that ended
    REPORT = auto()  # begins a test runner's account of the failures, after its list of tests
    FAILURE = auto()  # names a test or a task that failed
    ERROR = auto()  # a diagnostic, an exception or a crash
    FATAL = auto()  # an error that ends the program
    FAILURE_COUNT = auto()  # such as "3 failed"
    COMPARISON = auto()  # what was expected, or what came instead
    TROUBLE = auto()  # words that often, but not always, mean a fault
    DIAGNOSTIC = auto()  # has the shape of a compiler's or a linter's finding
    LOCATION = auto()  # file:line
    FRAME = auto()  # part of a stack trace
    LIBRARY = auto()  # points into code that is not the project's
    CHANGE = auto()  # part of a diff
    DESTRUCTIVE = auto()  # says that something is, or would be, deleted or replaced
    WARNING = auto()
    PASSED = auto()
    SUCCESS = auto()  # sums up a run that went well
    PROGRESS = auto()  # fetching, installing, compiling
    BOILERPLATE = auto()  # a runner's bookkeeping, and what a build tool says after any failure
    LEVEL = auto()  # starts as a service's log record does, with a time or a level
    RED = auto()
    ODD = auto()  # holds a number that stands out among the lines of its template
    BLANK = auto()


# A word on its own, and not a part of a path, a flag or a longer name.
_BEFORE = r"(?:^|[^\w/.=-])"
_AFTER = r"(?:$|[^\w/.-]|\.(?:$|\W))"
DESTRUCTIVE_WORDS = (
    rf"(?i){_BEFORE}(?:(?:delet|remov|replac|recreat|prun|purg|terminat|truncat|eras)(?:e|e[ds]|ing|ion|ement)"
    rf"|(?:destroy|drop|dropp|orphan|uninstall)(?:ed|s|ing)?|remv|purg){_AFTER}"
)

# RE2 syntax. A line has a cue when any of that cue's patterns is found in it. They name habits that many tools share,
# and never a project.
_PATTERNS = {
    Cue.JOB: (r"^Complete job name: ",),
    Cue.STEP_START: (
        r"^(?:\$ \S|##\[group\]Run |##\[section\]Starting|\[Pipeline\] (?:sh|bat)|Step \d+/\d+ : )",
        r"^(?:Post job cleanup|Running after.script|#!/bin/\w*sh -eo )",
    ),
    Cue.STEP_PASSED: (r"^(?:The command .* exited with 0\.|Job succeeded|Finished: SUCCESS)",),
    Cue.STEP_FAILED: (
        r"^(?:The command .*|\S*\" (?:failed and )?)exited with [1-9]|The command exited with status [1-9]",
        r"^(?:##\[error\]|(?:Error: )?Process completed with exit code [1-9]|(?:Command e|E)xited with code [^0])",
        r"^(?:ERROR: (?:Job failed|script returned exit code)|Build step .* marked build as failure)",
        r"^(?:No output has been received|The (?:job|log length) (?:has )?exceeded|Too long with no output)",
    ),
    Cue.CLEANUP: (
        r"^(?:Running after.script|Uploading artifacts for failed job|Cleaning up (?:project dir|file based var))",
        r"^\[Pipeline\] \{ \(Declarative: Post Actions\)|^~~~ Running .*(?:post-command|pre-exit) hook",
    ),
    Cue.REPORT: (
        r"(?i)^\W*(?:failures|fail(?:ing|ed) tests|\d+ failing|there (?:was|were) \d+ (?:failure|error)s?)\W*$",
    ),
    Cue.FAILURE: (
        r"\bFAIL(?:ED|URES?|S)?\b|[✗✘✖✕×❌⨯]|\[[Ff]ail(?:ed|ure)?\]|\bFailure(?:/Error)?:|\*Failed",
        r"^\s*(?:● |not ok\b|\d+\) \S|Fail(?:ure|ed)s?[:!]|Failed \S+ \[|failures:|\[-\] |#\s+Failed test)",
        r"^(?:_+ _*[^_ ].* _+|---- .+ ----)$|^ERROR: \w+ \([\w.]+\)|<<< ERROR!|^  JUnit (?:Jupiter|Vintage):",
        r"\b(?:[Ff]ailed (?:tests|examples)|Tests in error|[Tt]est [Ff]ailed)|\.\.\. ?(?:ERROR|[Ff]ailed)",
    ),
    Cue.ERROR: (
        _BEFORE + r"(?:[Ee]rror|[Ff]atal|[Pp]anic|[Ee]xception)(?: ?\[\w+\]| [A-Z]+\d+)? ?[:!](?:$|[^:])",
        _BEFORE + r"(?:ERROR|FATAL|CRITICAL|SEVERE|PANIC|CONFLICT|EMERG)\b",
        r"\[(?:[Ee]rror|[Ff]atal|crit|emerg)\]|(?i:level|severity)\W{1,3}(?i:error|fatal|crit)|^[EF]\d{4} \d\d:",
        r"[A-Z]\w*(?:Error|Exception|Failure|Fault)(?:: \S| \[| in )|(?:^|: )\s*[\w.]+(?:Error|Exception):?$",
        r"^(?:E  |E: |e: |! )|^\s*(?:[Ee]rror\b|Caused by|\*\* \()|\bError (?:at|in) |\d:\d+\s+error\s",
        r"Traceback \(most|panicked at|\bUn(?:caught|handled)\b|What went wrong|\b[Aa]ssertion\b.* failed",
        r"Segmentation fault|core dumped|\bSIG(?:SEGV|ABRT|BUS|ILL)\b|\bKilled\b|[Oo]ut of memory",
        r"undefined reference|: (?:command )?not found|No such file or dir|: Permission denied|Sanitizer: |DATA RACE",
        r'HTTP/[\d.]+" 5\d\d |\b(?i:status(?:_?code)?)(?:=|": ?)5\d\d\b',
    ),
    Cue.FATAL: (_BEFORE + r"(?:FATAL|CRITICAL|PANIC|EMERG)\b|^panic: |Segmentation fault",),
    Cue.FAILURE_COUNT: (
        r"(?i)(?:^|[^\w.:/-])[1-9]\d* (?:[a-z]+ )?(?:fail(?:ed|ing|ures?)|errors?|problems?|offenses?)(?:$|[^\w:=])",
        r"(?i)\b(?:fail(?:ed|ures?)?|errors?)(?::\s*|=)[1-9]\d*(?:[,.)]|$| +\w+:)|^\W*fail +[1-9]",
    ),
    Cue.COMPARISON: (r"(?i)\b(?:(?:expect(?:ed|ing)?|actual|received|got|want(?:ed)?|but was)\b|assert|left:|right:)",),
    Cue.TROUBLE: tuple(
        f"(?i){_BEFORE}(?:{words}){_AFTER}"
        for words in (
            r"errors?|err!|fail(?:s|ed|ing|ures?)?|exception|fatal|abort(?:ed|ing)?|crash(?:ed)?|halted|non-zero",
            r"cannot|can't|(?:could|does|did|is) ?n[o']t|unable|no such|must|timed out|timeout|exceeded",
            r"not (?:found|available|defined|installed|allowed|supported|be|a valid)|exit (?:code|status):? [1-9]\d*",
            r"missing|invalid|undefined|unexpected(?:ly)?|unknown|unresolved|unrecognized|unmet|illegal|incorrect",
            r"denied|refused|forbidden|unauthorized|broken|wrong|bad|mismatch(?:ed)?|incompatible|conflicts?|violations?",
        )
    ),
    Cue.DIAGNOSTIC: (r"^\s*\S+\.\w+(?::\d+:\d+:? |:\d+:? +\[?[A-Z]+\d*[\]: ]|\[\d+, ?\d+\]: |\(\d+,\d+\): )",),
    Cue.LOCATION: (
        r"\w\.[A-Za-z]\w*(?::\d|\(\d+[,)]|:\[\d|\"?,? (?:on )?line:? \d)|^\s*\d+:\d+\s",
        r"^In \S+ line \d+:$",
    ),
    Cue.FRAME: (
        r"^\s+(?:at|from) \S.*[\d)\]]$|^\s*File \".*\", line \d|^\s*#\d+ +(?:0x|/)|:\d+:in [`']|^\s+\d+: \S+::",
        r"\.go:\d+ \+0x",
    ),
    Cue.LIBRARY: (
        r"node_modules/|(?:site|dist)-packages|/gems/|/vendor/|\.cargo/registry|/pkg/mod/",
        r"\(internal/|node:(?:internal|async)|/rustc/|/lib/python\d|<frozen |/src/(?:runtime|testing)/",
        r"\bat (?:java|javax|jdk|sun|junit|org\.junit|org\.apache\.maven|org\.gradle|System)[./]|\d: +<?(?:std|core)::",
        r"^\s+(?:java\.base/|org\.junit\.)|\((?:<anonymous>|index \d+)\)",
    ),
    Cue.CHANGE: (r"^\s*(?:[-+](?:$|[^-+=])|@@ |diff -|--- \S|\+\+\+ \S)",),
    Cue.DESTRUCTIVE: (DESTRUCTIVE_WORDS,),
    Cue.WARNING: (r"(?i)\bwarn(?:ing)?\b|deprecat|\wwarning:|\bnote:",),
    Cue.PASSED: (
        r"[✓✔√]|^\s*[↓﹣○] ",
        r"\b(?:PASSED|SKIPPED|XFAIL|SUCCESS)\b|\.\.\. ?(?:ok|OK|skipped|ignored|done)\b|Failures: 0, Errors: 0",
        r"^\s*ok(?:\s|$|:(?:$|\S| [^\[]))",  # "ok: [host]" says that nothing changed there, which is no test
        r"^\s*(?:OK|PASS|Passed|\[ +(?:OK|RUN) +\]|=== (?:RUN|CONT|PAUSE)|--- (?:PASS|SKIP)|# Subtest)(?:[\s:]|$)",
        r"(?:\s\s|: )(?:OK|[Pp]assed)(?: \([\d.]+ ?\w+\))?$|\sPassed\s+\d",
        r"^(?:\S+ )?[.sx]+ +\[ *\d+%\]$|^Test [Cc]ase .* (?:passed|started)",
    ),
    Cue.SUCCESS: (
        r"^\W*(?:Tests?:? +|Test \w+:? +|test result: ok\. )?(?:\d+ \w+, )*\d+ (?:tests? )?(?:passed|passing)\b",
        r"^\W*pass \d+$",
        r"^(?:OK(?: \(.*\))?|PASS|ok +\t.*)$|^Ran \d+ tests? |^Passed! |\b0 failures\b|Failures: 0, Errors: 0",
        r"BUILD SUCCE|^Build succeeded|^ +Finished .* in \d|[Cc]ompiled successfully|\bbuilt in \d|^\[100%\] Built",
        r"^Successfully (?:installed|built)|^added \d+ packages|^\W*(?:100%|All) (?:\d+ )?(?:tests|checks) passed",
        r"^\[ +PASSED +\] \d|^Done\. Your build exited with 0|^Job succeeded|^Finished: SUCCESS",
    ),
    Cue.LEVEL: (
        r"^.{0,40}\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING)\b|\blevel\W{1,3}(?i:debug|info|warn)",
        r"^\W?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} +\d+ |[IWEF]\d{4} )?\d\d:\d\d:\d\d|\[\d\d/\w{3}/\d{4}:",
    ),
    Cue.PROGRESS: (
        r"^\W*(?:INFO\W+|\d+[%/\d]*\] )?(?:(?:Download|Install|Fetch)(?:ing|ed)|Compiling|Building|Built|Linking"
        r"|Unpacking|Selecting|Preparing|Setting up|Processing|Collecting|Using|Resolving|Receiving|Extracting|Cloning"
        r"|Removing|[Cc]opying|creating|[Cc]hecking|Updating|Generating|Scanning|Adding|Pulling|Uploading|Reading"
        r"|Retrieving|Requirement already|go: downloading|CXX|CC) ",
        r"^(?:Get|Hit|Ign):?\d* |^remote: \w+ objects|(?:Entering|Leaving) directory",
        r"^\S*(?:cc|[gc]\+\+|clang|clang\+\+|libtool:) (?:.* )?-[cIoW]",
    ),
    Cue.BOILERPLATE: (
        r"^(?:travis_(?:time|fold)|section_(?:start|end):|##\[(?:endgroup|debug)|\[command\]\S*git|\[Pipeline\] [{}/])",
        r"^npm (?:ERR!|error)(?:$| (?:A complete|This is|Failed at|Make sure|If you|not with|Tell the|You can|Or if"
        r"|There is|Please|node |npm |argv|errno|code ELIFE|Linux|Darwin|    ))",
        r"^\[ERROR\] *(?:$|Re-run|To see|For more|After corr|\[Help|-> \[Help)",
        r"Run with --|^info Visit|Get more help|^Done\. Your build|^Your build has been stopped",
    ),
}
# Words to look for in bulk, where lines are too many or too long to be read one by one.
FATAL_WORDS = r"FATAL|[Ff]atal|CRITICAL|PANIC|[Pp]anic|Traceback|Segmentation fault|[Oo]ut of memory"
ALARM_WORDS = FATAL_WORDS + r"|ERROR|[Ee]rror\b|Exception|FAIL|[Ff]ailed|not ok"
_CUES = tuple(_PATTERNS)
_RED = re.compile(r"(?:\x1b|\^\[)\[(?:\d+;)*(?:31|91|41|38;5;(?:1|9|160|196))(?:;\d)?m\s*[^\s\x1b^]")

ALARMS = frozenset({Cue.STEP_FAILED, Cue.FAILURE, Cue.ERROR, Cue.FAILURE_COUNT})  # sure signs of a failure
QUIET = frozenset({Cue.BLANK, Cue.PASSED, Cue.PROGRESS, Cue.BOILERPLATE})
_EXCLUSIVE = frozenset({Cue.STEP_START, Cue.STEP_PASSED, Cue.BOILERPLATE})
# The name of a test that passed may hold any words.
_IGNORED_WHEN_PASSED = frozenset({Cue.ERROR, Cue.FATAL, Cue.COMPARISON, Cue.TROUBLE, Cue.WARNING, Cue.FAILURE_COUNT})
_IGNORED_WITH_ALARM = frozenset({Cue.PASSED, Cue.SUCCESS, Cue.PROGRESS, Cue.TROUBLE, Cue.CHANGE})

# Lines that differ only in these bytes share a template. Hex letters go too, so that ids and hashes do not count.
_VARYING_BYTES = b"0123456789abcdefABCDEF \t\r"
# Numbers that say something failed: a server's error, an exit code or a count that is not 0. Without a mark, such a
# line would share a template with its healthy neighbours, and be counted as one of them.
_FAILING_NUMBER = (
    r'(?:" |(?i:status|code)"?[ :=]{1,2})5\d\d(?:\D|$)|(?i:exit|exit.?(?:code|status)|errno|errors|failed|failures)'
    r'"?[ :=]{1,2}[1-9]|[ ,(][1-9]\d* (?:error|failed|failure)'
)
_FAILING_MARK = b"!"
_MAX_MARKED_SPELLINGS = 100  # in one block
_NONZERO = bytes.maketrans(b"23456789", b"11111111")
# Colour codes that a pager or a CI client has spelt out. They are text, so rows keep them, but cues look past them.
_SPELT_ESCAPE = re.compile(r"\^\[\[[\d;]*[A-Za-z]")
# The job and step columns that `gh run view --log` puts before each timestamp.
JOB_COLUMNS = re.compile(r"[^\t]{1,200}\t[^\t]{1,200}\t\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z(?: |$)")
# What docker build, compose and parallel task runners put before the lines that they relay.
_RELAY = re.compile(
    r"#\d+ \d+\.\d+ |[\w.-]{1,60}[_-]\d+ +\| "
    r"|(?:[@a-z][\w/.-]{0,60}:|[\w.-]{1,30}/[\w/.-]{1,60} )(?:test|build|lint)[\w:-]{0,20}: "
)
_NAME = re.compile(r"""'[^']*'|"[^"]*"|‘[^’]*’|`[^`']*[`']|(?<!\S)\S*?(?:[\d/\\_]|\w[.:-]+\w)\S*""")
BARE_NAME = "*"  # stands for a name in a form, and so is the form of a line that holds nothing else
_FORM_CHARS = 200
_PASSED_FORM = "\n"  # no line has it by chance
_MAX_RARE = 2  # lines of a template
_COMMON_WORD_SHARE = 0.02
_RARE_SHARE = 2e-5  # in a large text, a few more lines than that are still rare
# Rules and underlines are drawn to fit a width, so their length says nothing.
_RULE_CHARS = re.compile(r"([-=_^~.*#])[-=_^~.*#]{2,}")
_RULE = re.compile(_RULE_CHARS.pattern.encode())

_HEADING_REACH = 300
_LOCATION_REACH = 8
_PARAGRAPH_REACH = 40


def cues_of(words: bytes) -> frozenset[Cue]:
    """The cues of a line in UTF-8 that has neither colour codes nor a timestamp."""
    return _resolve(tuple(_matcher().Match(words) or ())) if words else frozenset({Cue.BLANK})


@cache
def _matcher() -> Any:
    """Tries every pattern in one pass over a line."""
    import re2

    options = re2.Options()
    options.max_mem, options.log_errors = 32 << 20, False
    matcher = re2.Set.SearchSet(options)
    for patterns in _PATTERNS.values():
        matcher.Add("|".join(f"(?:{pattern})" for pattern in patterns))
    matcher.Compile()
    return matcher


@lru_cache(maxsize=4096)
def _resolve(matched: tuple[int, ...]) -> frozenset[Cue]:
    cues = frozenset(_CUES[index] for index in matched)
    if cues & _EXCLUSIVE:
        return cues & (_EXCLUSIVE | {Cue.SUCCESS, Cue.CLEANUP})
    if Cue.PASSED in cues and Cue.FAILURE not in cues:
        cues -= _IGNORED_WHEN_PASSED
    return cues - _IGNORED_WITH_ALARM if cues & ALARMS else cues


@dataclass(slots=True, eq=False)
class Line:
    number: int
    stored: str
    words: str  # as on screen, without the timestamp or another prefix
    template: bytes
    form: str  # coarser than the template: names, paths and quotations do not count either
    cues: frozenset[Cue]
    column: int | None = None  # where `stored` starts, when it is only a piece of a very long line

    @property
    def has_text(self) -> bool:
        """False for a blank line, a rule or an underline."""
        return any(map(str.isalnum, self.words))

    @property
    def indent(self) -> int:
        return len(self.words) - len(self.words.lstrip())


@dataclass
class Excerpt:
    """The lines that a view may draw on, in order: all of a small text, or the relevant parts of a large one."""

    lines: list[Line]
    templates: Counter[bytes]  # over the whole text
    sampled: bool = False
    undercounted: bool = False  # the text had too many templates to count them all
    largest: Sequence[int] = ()  # numbers of the lines of a listing whose figures dwarf the others

    @cached_property
    def forms(self) -> Counter[str]:
        return Counter(line.form for line in self.lines)

    @cached_property
    def rare_by_form(self) -> Counter[str]:
        return Counter(line.form for line in self.lines if self.is_rare(line))

    @cached_property
    def cues(self) -> Counter[Cue]:
        return Counter(cue for line in self.lines for cue in line.cues)

    @cached_property
    def cleanups(self) -> list[range]:
        """Indexes from the start of a clean-up to an exit that some runners report only after it."""
        found, start = [], None
        for index, line in enumerate(self.lines) if self.cues[Cue.CLEANUP] else ():
            if Cue.CLEANUP in line.cues and start is None:
                start = index
            elif Cue.STEP_FAILED in line.cues and start:
                found.append(range(start, index))
                start = None
        return found

    @property
    def is_failed_test_run(self) -> bool:
        """Outside CI, where the text is that run and nothing else."""
        return bool(self.cues[Cue.FAILURE] and self.cues[Cue.FAILURE_COUNT] and not self.cues[Cue.STEP_FAILED])

    def is_rare(self, line: Line) -> bool:
        return self.templates[line.template] <= max(_MAX_RARE, _RARE_SHARE * self.lines[-1].number)

    def stands_out(self, line: Line) -> bool:
        """Whether a line is rare, and not merely one of many that each hold another name."""
        return self.is_rare(line) and self.rare_by_form[line.form] <= _MAX_RARE

    def share(self, *cues: Cue) -> float:
        """How often the cues occur, per line that is not blank."""
        return sum(self.cues[cue] for cue in cues) / max(1, len(self.lines) - self.cues[Cue.BLANK])

    def last_lines(self, count: int) -> list[int]:
        """Indexes of the last lines that are not blank, from the end backwards."""
        return [index for index, line in enumerate(self.lines) if line.words][: -count - 1 : -1]


def template_of(data: bytes) -> bytes:
    """The template of a line, or of each line in a block."""
    return _marked(data).translate(None, _VARYING_BYTES)


def _marked(data: bytes) -> bytes:
    """Marks all that are spelt alike in one go, so that a flood costs little. What is marked no longer matches."""
    position = 0
    for _ in range(_MAX_MARKED_SPELLINGS):
        if not (found := byte_pattern(_FAILING_NUMBER).search(data, position)):
            break
        spelling, position = found[0], found.start()
        data = data.replace(spelling, spelling[:1] + _FAILING_MARK + spelling[1:])
    return data


@cache
def byte_pattern(source: str) -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(source.encode(), options)


def words_of(stored: str) -> str:
    words = on_screen(stored)
    if "^[" in words:
        words = _SPELT_ESCAPE.sub("", words)
    columns = JOB_COLUMNS.match(words) if "\t" in words else None
    words = words[columns.end() :] if columns else without_timestamp(words)
    relay = _RELAY.match(words)
    return (words[relay.end() :] if relay else words).rstrip()


def form_of(words: str) -> str:
    return " ".join(_NAME.sub(BARE_NAME, _RULE_CHARS.sub(r"\1", words[:_FORM_CHARS])).split())


def skeletons(lines: Sequence[AnyStr]) -> list[tuple[AnyStr | None, ...]]:
    """The words of each line, with None for those that few lines share. So a name of any spelling does not count."""
    split = [line.split() for line in lines]
    least = max(_MAX_RARE + 1, _COMMON_WORD_SHARE * len(lines))
    common = {word: word for word, count in Counter(chain.from_iterable(split)).items() if count >= least}
    return [tuple(map(common.get, words)) for words in split]


class LineMaker:
    """Makes lines, and does the slow work once for all those that differ only in their digits."""

    def __init__(self) -> None:
        self._known: dict[bytes, tuple[bytes, str, frozenset[Cue]]] = {}

    def make(self, number: int, stored: str, column: int | None = None) -> Line:
        words = words_of(stored)
        data = words.encode("utf-8", "replace")
        key = _marked(data).translate(_NONZERO)  # "0 failed" and "1 failed" must stay apart
        if (known := self._known.get(key)) is None:
            cues = cues_of(data)
            # A test's name may be any sentence.
            form = _PASSED_FORM if Cue.PASSED in cues and Cue.SUCCESS not in cues else form_of(words)
            known = self._known[key] = _RULE.sub(rb"\1", template_of(data)), form, cues
        template, form, cues = known
        is_red = "[" in stored and _RED.search(stored)
        return Line(number, stored, words, template, form, cues | {Cue.RED} if is_red else cues, column)


def error_context(lines: Sequence[Line], index: int) -> Iterator[int]:
    """For an error: the test and the heading that it stands under, and the first place in the project after it."""
    line = lines[index]
    for above in nearby(lines, index, -_HEADING_REACH):
        if Cue.FAILURE in line.cues or lines[above].cues & {Cue.PASSED, Cue.STEP_START}:
            break
        if Cue.FAILURE in lines[above].cues:
            yield above
            break
    for above in nearby(lines, index, -_HEADING_REACH) if line.indent else ():
        if lines[above].words and lines[above].indent < line.indent:
            if not lines[above].cues & QUIET:
                yield above
            break
    for below in nearby(lines, index, _LOCATION_REACH) if Cue.LOCATION not in line.cues else ():
        if Cue.LOCATION in lines[below].cues and not lines[below].cues & {Cue.LIBRARY, Cue.WARNING}:
            yield below
            break


def paragraph_start(lines: Sequence[Line], index: int) -> list[int]:
    """The first line after the blank one above, if that is near."""
    for above in nearby(lines, index, -_PARAGRAPH_REACH):
        if not lines[above].words:
            return [above + 1]
    return []


def nearby(lines: Sequence[Line], index: int, reach: int) -> Iterator[int]:
    """Indexes going away from a line, upwards for a negative reach, until a part that was not read."""
    step = 1 if reach > 0 else -1
    for other in range(index + step, index + reach + step, step):
        if not 0 <= other < len(lines) or abs(lines[other].number - lines[other - step].number) > 1:
            return
        yield other


def last_before(lines: Sequence[Line], index: int, cue: Cue) -> list[int]:
    """The nearest line above that has a cue, if there is one."""
    return next(([above] for above in range(index, -1, -1) if cue in lines[above].cues), [])
