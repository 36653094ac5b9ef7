"""reStructuredText, by its section titles and the directives that describe an object."""

import re
from collections.abc import Iterator

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.scanners.sections import Heading, sections

_ADORNMENT = re.compile(rb"([!-/:-@\[-`{-~])\1++[ \t]*+")
_MIN_SHORT_UNDERLINE = 4  # docutils lets an underline this long be shorter than its title
_LABELS = re.compile(rb"\.\. _[^\n]*:[ \t]*")
_MARKUP = re.compile(r":[\w:-]{1,40}:(?=`)|\s<[^<>]*>(?=`)|`_*|\*\*")
_OBJECT = re.compile(
    rb"[ \t]*+\.\. (?:\w+:)?(?:auto)?(?:function|method|classmethod|staticmethod|class|exception|attribute|property"
    rb"|data|decorator|macro|type|struct|option|cmdoption|envvar|confval|setting)::[ \t]++"
    rb"(?:[\w:]++[ *&]++(?=[\w *&:]{1,200}+\()){0,6}+(?P<name>[\w.:-]++)"
)
_MAX_TITLE_BYTES = 1000


def scan(source: Source) -> Findings:
    lines = source.data.split(b"\n")
    return Findings([*sections(source, _headings(lines)), *_objects(source, lines)])


def _headings(lines: list[bytes]) -> Iterator[Heading]:
    levels: dict[tuple[bytes, bool], int] = {}  # a style's level is the order in which it first appears
    free = 0  # the first line after the last heading
    for number in range(len(lines) - 1):
        title, underline = lines[number].rstrip(), _ADORNMENT.fullmatch(lines[number + 1])
        if not underline or not title or number < free or _ADORNMENT.fullmatch(title):
            continue
        has_overline = number > free and lines[number - 1].rstrip() == underline[0].rstrip()
        first = number - has_overline
        is_long_enough = len(underline[0].rstrip()) >= min(len(title.decode(errors="replace")), _MIN_SHORT_UNDERLINE)
        starts_block = first == free or not lines[first - 1].strip() or lines[first - 1].startswith((b"..", b" "))
        if is_long_enough and starts_block and (has_overline or not title[:1].isspace()):
            words = " ".join(title[:_MAX_TITLE_BYTES].decode(errors="replace").split())
            level = levels.setdefault((underline[1], has_overline), len(levels))
            yield Heading(
                level, _MARKUP.sub("", words) or words, _with_labels(lines, first), number, number + 1, number + 2
            )
            free = number + 2


def _with_labels(lines: list[bytes], first: int) -> int:
    """The labels above a title (`.. _install:`) belong to its section, and not to the one before."""
    for above in range(first - 1, -1, -1):
        if _LABELS.fullmatch(lines[above]):
            first = above
        elif lines[above].strip():
            break
    return first


def _objects(source: Source, lines: list[bytes]) -> Iterator[Definition]:
    unclosed: list[tuple[int, Definition]] = []  # each with its indentation
    stop, end = 0, source.skip_space_back(len(source.data))
    for start, line in zip(source.starts, lines, strict=True):
        if not line.strip():
            continue
        indent = len(line) - len(line.lstrip())
        while unclosed and unclosed[-1][0] >= indent:
            unclosed.pop()[1].stop = stop
        stop = start + len(line.rstrip())
        if found := _OBJECT.match(line):
            name, at = found["name"].decode(), start + indent
            unclosed.append((indent, Definition(name, "section", at, at, end, (at, stop))))
            yield unclosed[-1][1]
