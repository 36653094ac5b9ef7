"""Tells what kind of output a text is, and reads a linter's or a compiler's as findings."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import zip_longest

from skimfold.core.text import TIMESTAMP, on_screen
from skimfold.core.wording import listed
from skimfold.readers.log.lines import ALARMS, QUIET, Cue, Excerpt, Line, form_of, last_before

_LOG_NAME = re.compile(
    r"\.(?:log|out|err)(?:[.-]?\d[\d-]*)?$|(?:^|[/\\._-])(?:logs?|output|syslog)(?:\.txt)?$", re.IGNORECASE
)
_NO_TELLING_NAME = re.compile(r"(?:\.txt|(?:^|[/\\])[^./\\]*)$", re.IGNORECASE)
_HISTORY = re.compile(r"(?:\* )?(?:commit )?(?=\d*[a-f])[0-9a-f]{7,64}(?: |$)")
_SUMMARY_LINES = 12
_ENDING_LINES = 2
_MAX_HIDDEN_ERRORS = 3  # with more kinds of error and no exit code, a green summary is not believed
RECORD_SHARE = 0.3  # of lines with a time or a level, in a service's log
_WORK_SHARE, _WORK_AND_WARNING_SHARE = 0.15, 0.35  # of lines, in a build or test run that prints no summary
_STAMP_SAMPLE = 200

_MIN_FINDINGS = 8  # with fewer, the usual view has room for them all
_MIN_COVERED_SHARE = 0.5  # of the lines that are not progress; with less, the findings are an aside in some other log
_MAX_CHARS = 400
_MAX_EXITS = 2  # a runner may report one failure twice
_MAX_FRAME_LINES = 14
_FRAMED_RULES = 4  # with so few kinds of error, the first of each comes with its frame
_EXAMPLES = 3
_MANY = 30  # findings of one rule, from which on examples stand for them
_MAX_NAMED_RULES = 12

_PATH = r"(?:[A-Za-z]:)?[^\s:]*?[\w>]"
# The layouts: place and message on one line; the place under the message; the place under the file's name; and the
# message under the place.
_ONE_LINE = re.compile(rf"(?:\[\w+\] )?{_PATH}(?::\d+(?::\d+)?:?(?: -)?|\(\d+(?:,\d+)?\):|:\[\d+,\d+\]) +(\S.*)")
_ARROW = re.compile(rf"\s*(?:-->|┌─|╭─+\[|,-\[) ?{_PATH}:\d+:\d+")
_UNDER_FILE = re.compile(r"\s+\d+:\d+\s+(\S.*)")
_PLACE_FIRST = re.compile(rf"In {_PATH} line \d+:$|{_PATH}:\d+:\d+ [a-z]+/[\w/]+ .*━$")
_MESSAGE = re.compile(r"\s*(?:\^[-^]+|[×✖!⚠i]) +(\S.*)")
_FRAME = re.compile(r"\s|\d+(?:$|\s+[|│+-]|\s\s)|[|│^~>=]|\.\.\.|(?:help|note|info|Did you mean):")
_INTRODUCTION = re.compile(r"In file included from |\s+from \S+:\d+[,:]$|\S+: (?:In|At) .*:$|\*{5,} Module ")
_RULE = re.compile(
    r"^(?:[a-z]+:? ?)?\[?([A-Z]{1,8}\d{2,5})\b|^\w: (?:\[\w+\] )?(\w+/\w+):"
    r"|(?:\s\s|\s[\[(])([@a-z-][\w@/=,.+-]*|[A-Z]\w+)[\])]?$"
)
_DIGITS = re.compile(r"[\d\s]+")
_SEVERITY = re.compile(r"(?i)\W*(?:fatal )?(error|warning|note|info|help)\b")


class Kind(Enum):
    LOG = auto()  # show what went wrong or stands out
    PASSING_RUN = auto()  # show the summary, and any error that it hides
    OTHER = auto()  # the text is itself the answer


def kind_of(excerpt: Excerpt, file_name: str, failed: bool | None) -> Kind:
    named_log = bool(_LOG_NAME.search(file_name))
    may_be_output = named_log or not file_name or bool(_NO_TELLING_NAME.search(file_name))
    has_records = excerpt.share(Cue.LEVEL) >= RECORD_SHARE or _stamped_share(excerpt) >= RECORD_SHARE
    if failed or (may_be_output and excerpt.cues[Cue.STEP_FAILED]):
        return Kind.LOG
    if is_history(excerpt) and not has_records:
        return Kind.OTHER  # commit messages speak of errors all the time
    if may_be_output and (kind := _kind_of_run(excerpt, file_name, failed)):
        return kind
    return Kind.LOG if named_log or has_records else Kind.OTHER


def is_history(excerpt: Excerpt) -> bool:
    return bool(_HISTORY.match(excerpt.lines[0].words))


def _kind_of_run(excerpt: Excerpt, file_name: str, failed: bool | None) -> Kind | None:
    """An exit code of 0 proves little: a pipe or a later command may have hidden the failure."""
    ending = [excerpt.lines[index].cues for index in excerpt.last_lines(_SUMMARY_LINES)]
    counts_failures = excerpt.cues[Cue.FAILURE_COUNT] and excerpt.cues[Cue.FAILURE]
    if counts_failures or any(cues & {Cue.FAILURE_COUNT, Cue.FAILURE} for cues in ending):
        return Kind.LOG
    errors = len({line.template for line in excerpt.lines if line.cues & ALARMS})
    ends_in_error = any(cues & ALARMS for cues in ending[:_ENDING_LINES])
    believable = failed is False or errors <= (0 if file_name else _MAX_HIDDEN_ERRORS)
    if believable and not ends_in_error and any(Cue.SUCCESS in cues for cues in ending):
        return Kind.PASSING_RUN
    work = excerpt.share(Cue.PASSED, Cue.PROGRESS)
    if work >= _WORK_SHARE and work + excerpt.share(Cue.WARNING) >= _WORK_AND_WARNING_SHARE:
        return Kind.PASSING_RUN if failed is False and not errors else Kind.LOG
    has_findings = excerpt.cues[Cue.FRAME] or any({Cue.ERROR, Cue.DIAGNOSTIC} <= line.cues for line in excerpt.lines)
    is_repetitive = failed is None and len(excerpt.forms) * 2 < len(excerpt.lines)
    return Kind.LOG if errors and (ends_in_error or has_findings or is_repetitive) else None


def drops_timestamps(excerpt: Excerpt) -> bool:
    """Whether a runner has stamped every message. A service's times are part of what it says, so they stay."""
    has_steps = excerpt.cues[Cue.STEP_START] or excerpt.cues[Cue.STEP_FAILED]
    if not has_steps and not (excerpt.cues[Cue.PASSED] or excerpt.cues[Cue.FAILURE_COUNT] or excerpt.cues[Cue.SUCCESS]):
        return False
    # A message of several lines carries its stamp on the first alone.
    ends = [0, *excerpt.last_lines(1)]
    return all(TIMESTAMP.match(on_screen(excerpt.lines[index].stored)) for index in ends)


def _stamped_share(excerpt: Excerpt) -> float:
    sample = excerpt.lines[:_STAMP_SAMPLE]
    return sum(bool(TIMESTAMP.match(on_screen(line.stored))) for line in sample) / len(sample)


@dataclass
class Finding:
    rule: str  # its code, or else its message without the names in it
    is_error: bool
    message: str
    lines: list[int]  # indexes of the lines that say what and where
    frame: list[int] = field(default_factory=list)


class Findings:
    def __init__(self, lines: Sequence[Line], findings: Sequence[Finding], covered: set[int]) -> None:
        self._lines = lines
        self.covered = covered  # every line that belongs to a finding
        by_rule: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
        for finding in findings:
            by_rule[finding.rule, finding.is_error].append(finding)
        # The first error often causes the rest. After it come the other errors, and the rare rules before the common.
        first = next((finding for finding in findings if finding.is_error), None)
        self._rules = sorted(
            by_rule.values(), key=lambda group: (group[0] is not first, not group[0].is_error, len(group))
        )
        self.count, self.rule_count, self.has_errors = len(findings), len(self._rules), first is not None

    def first_of_each_rule(self) -> Iterator[list[int]]:
        """Groups of lines that are of use only together."""
        return (group[0].lines for group in self._rules)

    def others(self) -> Iterator[list[int]]:
        """A few frames, and then the rules take turns. Where there are errors, other rules keep to one example."""
        main = [group for group in self._rules if group[0].is_error] or self._rules
        if len(main) <= _FRAMED_RULES:
            yield from ([index] for group in main for index in group[0].frame[:_MAX_FRAME_LINES])
        for turn in zip_longest(*map(_later_findings, main)):
            yield from (finding.lines for finding in turn if finding)

    def notes(self, shown: set[int]) -> tuple[dict[int, str], str]:
        """How many more each rule has, by the line that the count follows; and the rules that have no example."""
        counts, missing = {}, []
        for group in self._rules:
            if not (seen := [finding for finding in group if shown.issuperset(finding.lines)]):
                missing.append(group)
            elif hidden := len(group) - len(seen):
                last = max(index for index in (*seen[-1].lines, *seen[-1].frame) if index in shown)
                counts[last] = f"{hidden} more {group[0].rule if ' ' not in group[0].rule else 'like this'}"
        named = [f"{group[0].rule[:40]} ×{len(group)} L{self._lines[group[0].lines[-1]].number}" for group in missing]
        return counts, listed(named, _MAX_NAMED_RULES)


def _later_findings(group: Sequence[Finding]) -> list[Finding]:
    """All but the first. Of a common rule: a few examples, and those that say something new."""
    if len(group) <= _MANY:
        return list(group[1:])
    by_wording = {_DIGITS.sub("", finding.message): at for at, finding in reversed(list(enumerate(group)))}
    return [group[at] for at in sorted({*range(_EXAMPLES), *by_wording.values()})[1:_MANY]]


def read_findings(excerpt: Excerpt) -> Findings | None:
    """None unless the text, or in a CI log the one step that failed, is mainly findings."""
    if excerpt.sampled or excerpt.cues[Cue.LOCATION] < _MIN_FINDINGS:
        return None
    lines, findings, covered = excerpt.lines, list[Finding](), set[int]()
    is_open = False  # whether the last finding's frame may go on
    heading, place = 0, None  # the last unindented line, and a place whose message is to follow
    for index in (step := failed_step(excerpt)):
        line = lines[index]
        if not (words := line.words[:_MAX_CHARS]):
            continue
        if found := _finding_at(lines, index, heading, place):
            findings.append(found)
            covered.update(found.lines)
            is_open = True
        elif _PLACE_FIRST.match(words):
            place, is_open = index, True
        elif (
            is_open
            and index not in covered
            and _continues(line, index - (findings[-1].lines[-1] if place is None else place))
        ):
            if place is None:
                findings[-1].frame.append(index)
        elif index not in covered and not _INTRODUCTION.match(words):
            heading, is_open, place = index if not line.indent else heading, False, None
            continue
        covered.add(index)
    others = sum(bool(lines[at].words) and not lines[at].cues & QUIET for at in step if at not in covered)
    is_main = len(findings) >= _MIN_FINDINGS and len(covered) >= _MIN_COVERED_SHARE * (len(covered) + others)
    return Findings(lines, findings, covered) if is_main else None


def failed_step(excerpt: Excerpt) -> range:
    """The whole text if it has no steps, and nothing if several failed."""
    lines = excerpt.lines
    exits = [at for at, line in enumerate(lines) if Cue.STEP_FAILED in line.cues]
    if not exits:
        return range(len(lines))
    starts = {max(last_before(lines, at, Cue.STEP_START), default=0) for at in exits[: _MAX_EXITS + 1]}
    is_one = len(starts) == 1 and len(exits) <= _MAX_EXITS and not excerpt.cleanups
    return range(min(starts), exits[-1]) if is_one else range(0)


def _continues(line: Line, distance: int) -> bool:
    """The line under a place may be source with no margin, and a compiler's note has a place of its own."""
    words, is_alarm = line.words[:_MAX_CHARS], line.cues & ALARMS
    if one_line := _ONE_LINE.match(words):
        return one_line[1].startswith(("note:", "required from"))
    return bool(_FRAME.match(words)) or (distance == 1 and not is_alarm)


def _finding_at(lines: Sequence[Line], index: int, heading: int, place: int | None) -> Finding | None:
    words = lines[index].words[:_MAX_CHARS]
    below = lines[index + 1].words[:_MAX_CHARS] if index + 1 < len(lines) else ""
    if _ARROW.match(below) and not re.match(r"\s*(?:note|help|info)\b", words):
        return _finding(words, [index, index + 1])
    if place is not None and (message := _MESSAGE.match(words)):
        return _finding(message[1], [place, index])
    if (under := _UNDER_FILE.match(words)) and lines[heading].words and " " not in lines[heading].words:
        return _finding(under[1], [heading, index])
    if (one_line := _ONE_LINE.match(words)) and not _PLACE_FIRST.match(words) and not one_line[1].startswith("note:"):
        # A place alone could be a line of grep or of a stack trace.
        is_sure = Cue.DIAGNOSTIC in lines[index].cues or _SEVERITY.match(one_line[1]) or words.startswith("[")
        return _finding(one_line[1], [index], words.startswith("[ERROR]")) if is_sure else None
    return None


def _finding(message: str, lines: list[int], is_error: bool = False) -> Finding:
    rule, severity = _RULE.search(message), _SEVERITY.match(message)
    name = rule[rule.lastindex] if rule and rule.lastindex else form_of(message)
    return Finding(name, is_error or bool(severity and severity[1].lower() == "error"), message, lines)
