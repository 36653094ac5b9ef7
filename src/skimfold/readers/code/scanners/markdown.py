"""Markdown, by its headings."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from skimfold.readers.code.parse.findings import Findings
from skimfold.readers.code.parse.grammar import Deadline
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.scanners.sections import Heading, sections

_FRONT_MATTER = re.compile(
    rb"\A(?:---[ \t]*\n(?=[\w#\"'-])(?:.*\n)*?(?:---|\.\.\.)|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*\n"
)
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"`|\*\*| ?\{#[\w-]+\}$|</?a\b[^<>]*>")
_MAX_TITLE_CHARS = 1000


def scan(source: Source) -> Findings:
    return Findings(sections(source, _headings(source)))


def _headings(source: Source) -> Iterator[Heading]:
    """Those that are not inside a list or a quotation."""
    body = _FRONT_MATTER.sub(lambda front: b"\n" * front[0].count(b"\n"), source.data)
    parser, deadline = MarkdownIt().disable(["inline", "text_join"]).enable("table"), Deadline(len(body))
    parser.block.ruler.before("table", "deadline", lambda *_: deadline.check())  # a rule that runs for each block
    tokens = parser.parse(body.decode("utf-8", "replace"))
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and not token.level and (title := tokens[index + 1].content):
            words, (first, after) = " ".join(title[:_MAX_TITLE_CHARS].split()), token.map
            name = _MARKUP.sub("", _LINK.sub(r"\1", words)).strip() or words
            yield Heading(int(token.tag[1]), name, first, first, max(first + 1, after - 1), after)
