"""Markdown, by its headings."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.grammar import Deadline
from skimfold.readers.code.parse.source import Source

_FRONT_MATTER = re.compile(
    rb"\A(?:---[ \t]*\n(?=[\w#\"'-])(?:.*\n)*?(?:---|\.\.\.)|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*\n"
)
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"`|\*\*| ?\{#[\w-]+\}$|</?a\b[^<>]*>")
_MAX_TITLE_CHARS = 1000


def scan(source: Source) -> Findings:
    sections: list[Definition] = []
    unclosed: list[tuple[int, Definition]] = []
    end = source.skip_space_back(len(source.data))
    for level, title, first, last in _headings(source):
        start, stop = source.starts[first], source.starts[last] - 1
        while unclosed and unclosed[-1][0] >= level:
            unclosed.pop()[1].stop = source.skip_space_back(start)
        name = _MARKUP.sub("", _LINK.sub(r"\1", title)).strip() or title
        title_stop = source.starts[max(first + 1, last - 1)] - 1  # without an underline
        section = Definition(name, "section", start, start, end, (start, title_stop))
        if (lead := source.skip_space(stop)) < len(source.data) and source.data[lead] != ord("#"):
            section.doc = (lead, lead + 1)
        sections.append(section)
        unclosed.append((level, section))
    return Findings(sections)


def _headings(source: Source) -> Iterator[tuple[int, str, int, int]]:
    """The level, title and slice of lines of each heading that is not inside a list or a quotation."""
    body = _FRONT_MATTER.sub(lambda front: b"\n" * front[0].count(b"\n"), source.data)
    parser, deadline = MarkdownIt().disable(["inline", "text_join"]).enable("table"), Deadline(len(body))
    parser.block.ruler.before("table", "deadline", lambda *_: deadline.check())  # a rule that runs for each block
    tokens = parser.parse(body.decode("utf-8", "replace"))
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and not token.level and (title := tokens[index + 1].content):
            yield int(token.tag[1]), " ".join(title[:_MAX_TITLE_CHARS].split()), token.map[0], token.map[1]
