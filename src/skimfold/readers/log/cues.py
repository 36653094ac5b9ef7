"""What a line of a log says about itself. Cues name habits that many tools share, and never a project."""

import functools
import re
from enum import StrEnum, auto
from typing import Any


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

# RE2 syntax. A line has a cue when any of that cue's patterns is found in it.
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
        r"^(?:_+ _*[^_ ].* _+|---- .+ ----)$",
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
    ),
    Cue.CHANGE: (r"^\s*(?:[-+](?:$|[^-+=])|@@ |diff -|--- \S|\+\+\+ \S)",),
    Cue.WARNING: (r"(?i)\bwarn(?:ing)?\b|deprecat|\wwarning:|\bnote:",),
    Cue.PASSED: (
        r"[✓✔√]|\b(?:PASSED|SKIPPED|XFAIL|SUCCESS)\b|\.\.\. ?(?:ok|OK|skipped|ignored|done)\b|Failures: 0, Errors: 0",
        r"^\s*ok(?:\s|$|:(?:$|\S| [^\[]))",  # "ok: [host]" says that nothing changed there, which is no test
        r"^\s*(?:OK|PASS|Passed|\[ +(?:OK|RUN) +\]|=== (?:RUN|CONT|PAUSE)|--- (?:PASS|SKIP)|# Subtest)(?:[\s:]|$)",
        r"(?:\s\s|: )(?:OK|[Pp]assed)(?: \([\d.]+ ?\w+\))?$|\sPassed\s+\d",
        r"^(?:\S+ )?[.sx]+ +\[ *\d+%\]$|^Test [Cc]ase .* (?:passed|started)",
    ),
    Cue.SUCCESS: (
        r"^\W*(?:Tests?:? +|Test \w+:? +|test result: ok\. )?\d+ (?:tests? )?(?:passed|passing)\b|^\W*pass \d+$",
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


def cues_of(words: bytes) -> frozenset[Cue]:
    """The cues of a line in UTF-8 that has neither colour codes nor a timestamp."""
    return _resolve(tuple(_matcher().Match(words) or ())) if words else frozenset({Cue.BLANK})


def is_red(stored: str) -> bool:
    return "[" in stored and _RED.search(stored) is not None


@functools.cache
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


@functools.lru_cache(maxsize=4096)
def _resolve(matched: tuple[int, ...]) -> frozenset[Cue]:
    cues = frozenset(_CUES[index] for index in matched)
    if cues & _EXCLUSIVE:
        return cues & (_EXCLUSIVE | {Cue.SUCCESS, Cue.CLEANUP})
    if Cue.PASSED in cues and Cue.FAILURE not in cues:
        cues -= _IGNORED_WHEN_PASSED
    return cues - _IGNORED_WITH_ALARM if cues & ALARMS else cues
