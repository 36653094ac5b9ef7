"""Markdown, by its headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source

_FRONT_MATTER = re.compile(
    rb"\A(?:---[ \t]*\n(?=[\w#\"'-])(?:.*\n)*?(?:---|\.\.\.)|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*\n"
)
_HASHES = re.compile(rb" {0,3}(#{1,6})[ \t]+(?=\S)")
_UNDERLINE = re.compile(rb" {0,3}(?:(=+)|-+)[ \t]*$")
_FENCE = re.compile(rb"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})")
_RAW_HTML = re.compile(rb" {0,3}<(?:!--|(pre|script|style|textarea)\b)", re.IGNORECASE)
_OTHER_BLOCK = re.compile(rb" {0,3}(?:[-*+][ \t]|\d+[.)][ \t]|[>|]|</?[a-zA-Z]|\[[^\]]*\]:)")
_RULE = re.compile(rb" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*$")
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"`|\*\*|(?:^| )#+$| ?\{#[\w-]+\}$|</?a\b[^<>]*>")
_MAX_TITLE_BYTES = 1000


class _Heading(NamedTuple):
    level: int
    start: int
    title: tuple[int, int]
    stop: int


def scan(source: Source) -> Findings:
    sections: list[Definition] = []
    unclosed: list[tuple[int, Definition]] = []
    for level, start, (title_at, title_stop), stop in _headings(source):
        while unclosed and unclosed[-1][0] >= level:
            unclosed.pop()[1].stop = source.skip_space_back(start)
        words = source.words(title_at, min(title_stop, title_at + _MAX_TITLE_BYTES))
        name = _MARKUP.sub("", _LINK.sub(r"\1", words)).strip() or words
        section = Definition(name, "section", title_at, start, len(source.data) - 1, (start, title_stop))
        if (lead := source.skip_space(stop)) < len(source.data) and source.data[lead] != ord("#"):
            section.doc = (lead, lead + 1)
        sections.append(section)
        unclosed.append((level, section))
    end = source.skip_space_back(len(source.data))
    for _, section in unclosed:
        section.stop = end
    return Findings(sections)


def _headings(source: Source) -> Iterator[_Heading]:
    paragraph: int | None = None  # where the text starts that an underline would make a heading
    in_other_block = False
    for start, line in _prose_lines(source):
        stop = start + len(line)
        if hashes := _HASHES.match(line):
            yield _Heading(len(hashes[1]), start, (start + hashes.end(), stop), stop)
        elif paragraph is not None and (underline := _UNDERLINE.match(line)):
            yield _Heading(1 if underline[1] else 2, paragraph, (paragraph, start - 1), stop)
        elif line.strip() and not _RULE.match(line):
            in_other_block = in_other_block or bool(_OTHER_BLOCK.match(line))
            if in_other_block:
                paragraph = None
            elif paragraph is None and not line.startswith((b"    ", b"\t")):
                paragraph = start
            continue
        paragraph, in_other_block = None, False


def _prose_lines(source: Source) -> Iterator[tuple[int, bytes]]:
    """Each line after the front matter with its offset. Fenced code and raw HTML come as empty lines."""
    front = _FRONT_MATTER.match(source.data)
    closer: re.Pattern[bytes] | None = None
    for start, line in source.each_line(front.end() if front else 0):
        if closer:
            closer = None if closer.search(line) else closer
        elif fence := _FENCE.match(line):
            closer = re.compile(rb"^[ \t]{0,%d}%b+[ \t]*$" % (fence.start(1) + 3, fence[1]))
        elif html := _RAW_HTML.match(line):
            closer = re.compile(b"</%b>" % html[1] if html[1] else b"-->", re.IGNORECASE)
            closer = None if closer.search(line) else closer
        else:
            yield start, line
            continue
        yield start, b""
