"""Reads a linter's or a compiler's output as findings: each has a rule, a place, and perhaps a frame of source."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from skimfold.core.wording import listed
from skimfold.readers.log.context import last_before
from skimfold.readers.log.cues import ALARMS, QUIET, Cue
from skimfold.readers.log.lines import Excerpt, Line, form_of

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


@dataclass
class Finding:
    rule: str  # its code, or else its message without the names in it
    is_error: bool
    message: str
    lines: list[int]  # indexes of the lines that say what and where
    frame: list[int] = field(default_factory=list)


class Findings:
    def __init__(self, findings: Sequence[Finding], covered: set[int]) -> None:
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

    def notes(self, shown: set[int], lines: Sequence[Line]) -> tuple[dict[int, str], str]:
        """How many more each rule has, by the line that the count follows; and the rules that have no example."""
        counts, missing = {}, []
        for group in self._rules:
            if not (seen := [finding for finding in group if shown.issuperset(finding.lines)]):
                missing.append(group)
            elif hidden := len(group) - len(seen):
                last = max(index for index in (*seen[-1].lines, *seen[-1].frame) if index in shown)
                counts[last] = f"{hidden} more {group[0].rule if ' ' not in group[0].rule else 'like this'}"
        named = [f"{group[0].rule[:40]} ×{len(group)} L{lines[group[0].lines[-1]].number}" for group in missing]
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
    for index in (step := _failed_step(excerpt)):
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
    return Findings(findings, covered) if is_main else None


def _failed_step(excerpt: Excerpt) -> range:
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
