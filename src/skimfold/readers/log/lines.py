"""A line of a log, with what the reader has learnt about it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from skimfold.core.terminal import on_screen, without_timestamp
from skimfold.readers.log.cues import Cue, cues_of, is_red

# Lines that differ only in these bytes share a template. Hex letters go too, so that ids and hashes do not count.
_VARYING_BYTES = b"0123456789abcdefABCDEF \t\r"
# Numbers that say something failed: a server's error, an exit code or a count that is not 0. Without a mark, such a
# line would share a template with its healthy neighbours, and be counted as one of them.
_FAILING_NUMBER = (
    rb'(?:" |(?i:status|code)"?[ :=]{1,2})5\d\d(?:\D|$)|(?i:exit|exit.?(?:code|status)|errno|errors|failed|failures)'
    rb'"?[ :=]{1,2}[1-9]|[ ,(][1-9]\d* (?:error|failed|failure)'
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
_RARE_SHARE = 2e-5  # in a large text, a few more lines than that are still rare
# Rules and underlines are drawn to fit a width, so their length says nothing.
_RULE_CHARS = re.compile(r"([-=_^~.*#])[-=_^~.*#]{2,}")
_RULE = re.compile(_RULE_CHARS.pattern.encode())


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
def byte_pattern(source: bytes) -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(source, options)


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
        return Line(number, stored, words, template, form, cues | {Cue.RED} if is_red(stored) else cues, column)
