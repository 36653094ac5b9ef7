"""Markdown and reStructuredText, by their headings."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from skimfold.core.text import Text
from skimfold.readers.code.grammar import Deadline
from skimfold.readers.code.source import Definition, Findings, Source

_LEAD = re.compile(rb"(?:\s|<[^<>]*+>)*+(?!```|~~~|\.\. )(\S)")  # past any tags, and not code or a directive


class _Heading(NamedTuple):
    """Its lines are counted from 0."""

    level: int
    name: str
    first: int  # with any label or overline
    title: int
    after_title: int
    after: int  # any underline too


def _sections(source: Source, headings: Iterable[_Heading]) -> list[Definition]:
    """Each runs to the next heading of its level or above. Its doc is its first line of text."""
    found: list[Definition] = []
    unclosed: list[tuple[int, Definition]] = []
    end = source.skip_space_back(len(source.data))
    for level, name, *lines in headings:
        start, title, after_title, after = (source.starts[line] for line in lines)
        if found and found[-1].doc and found[-1].doc[0] >= start:
            found[-1].doc = None
        while unclosed and unclosed[-1][0] >= level:
            unclosed.pop()[1].stop = source.skip_space_back(start)
        section = Definition(name, "section", title, start, end, (title, source.skip_space_back(after_title)))
        if lead := _LEAD.match(source.data, after):
            section.doc = lead.span(1)
        found.append(section)
        unclosed.append((level, section))
    return found


_FRONT_MATTER = re.compile(
    rb"\A(?:---[ \t]*\n(?=[\w#\"'-])(?:.*\n)*?(?:---|\.\.\.)|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*\n"
)
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKDOWN_MARKUP = re.compile(r"`|\*\*| ?\{#[\w-]+\}$|</?a\b[^<>]*>")
_MAX_TITLE_CHARS = 1000


def scan_markdown(source: Source) -> Findings:
    return Findings(_sections(source, _markdown_headings(source)))


def _markdown_headings(source: Source) -> Iterator[_Heading]:
    """Those that are not inside a list or a quotation."""
    body = _FRONT_MATTER.sub(lambda front: b"\n" * front[0].count(b"\n"), source.data)
    parser, deadline = MarkdownIt().disable(["inline", "text_join"]).enable("table"), Deadline(len(body))
    parser.block.ruler.before("table", "deadline", lambda *_: deadline.check())  # a rule that runs for each block
    tokens = parser.parse(body.decode("utf-8", "replace"))
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and not token.level and (title := tokens[index + 1].content):
            words, (first, after) = " ".join(title[:_MAX_TITLE_CHARS].split()), token.map
            name = _MARKDOWN_MARKUP.sub("", _LINK.sub(r"\1", words)).strip() or words
            yield _Heading(int(token.tag[1]), name, first, first, max(first + 1, after - 1), after)


_ADORNMENT = re.compile(rb"([!-/:-@\[-`{-~])\1++[ \t]*+")
_MIN_SHORT_UNDERLINE = 4  # docutils lets an underline this long be shorter than its title
_LABELS = re.compile(rb"\.\. _[^\n]*:[ \t]*")
_RST_MARKUP = re.compile(r":[\w:-]{1,40}:(?=`)|\s<[^<>]*>(?=`)|`_*|\*\*")
_OBJECT = re.compile(
    rb"[ \t]*+\.\. (?:\w+:)?(?:auto)?(?:function|method|classmethod|staticmethod|class|exception|attribute|property"
    rb"|data|decorator|macro|type|struct|option|cmdoption|envvar|confval|setting)::[ \t]++"
    rb"(?:[\w:]++[ *&]++(?=[\w *&:]{1,200}+\()){0,6}+(?P<name>[\w.:-]++)"
)
_MAX_TITLE_BYTES = 1000


def scan_rst(source: Source) -> Findings:
    lines = source.data.split(b"\n")
    return Findings([*_sections(source, _rst_headings(lines)), *_objects(source, lines)])


def _rst_headings(lines: list[bytes]) -> Iterator[_Heading]:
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
            yield _Heading(
                level, _RST_MARKUP.sub("", words) or words, _with_labels(lines, first), number, number + 1, number + 2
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


_MAX_BYTES = 4 << 20
_HEAD_BYTES = 1 << 16
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_COMMENT_OR_HEADING = re.compile(r"^#.*|^[=-]{3,}$", re.MULTILINE)
# One `#` also starts a comment, so only deeper or underlined headings count.
_HEADING = re.compile(r"^#{2,6} [^\n#]*?\w|(?<=\n\n)\w.*\n(?:={3,}|-{3,})\n(?=\n)", re.MULTILINE)
# A list item, a table row, a quotation, a link or a tag; or else a sentence: four words on end, or other script.
_MARKUP_LINE = re.compile(r"[ \t]*+(?:(?:[-*+]|\d{1,3}[.)]) |[|>]|!?\[[^\]]*+\][(:\[]|</?[a-z]|\*\*)")
_SENTENCE = re.compile(r"[A-Za-z`*_\"(](?!\S*:).*?(?: [A-Za-z][a-z']*+,?){3}|[^\x00-\x7f]")
_MIN_HEADINGS = 3
_MIN_PROSE_SHARE = 0.6  # of the characters outside headings and fenced code
_MAX_LINES_PER_HEADING = 150
_RST_TITLE = re.compile(r"\n\n(\S.*)\n([=~^-])\2{3,}+\n\n")
_RST_SIGNS = re.compile(r"^\.\. (?:[\w:-]++(?<=::)|_.*:$)|:\w+:`|``\w", re.MULTILINE)


def sniff_prose(text: Text) -> str | None:
    """The name of the language by the content alone, or None for any other text.

    A wrong yes would hide a log's errors behind its headings, so each test asks for more than a heading or two.
    """
    if text.size > _MAX_BYTES:
        return None
    start = len(text.decoding.mark)
    head = text.decoding.decode(text.read_bytes(start, min(text.size, start + _HEAD_BYTES)))
    # The head turns a log away cheaply. The whole must agree, since a log may follow a page.
    return _language_of(head) and _language_of(text.whole())


def _language_of(chars: str) -> str | None:
    if "\x1b" in chars:
        return None
    chars = chars.replace("\r\n", "\n").replace("\r", "\n")
    return "rst" if _is_rst(chars) else "markdown" if _is_markdown(chars) else None


def _is_markdown(chars: str) -> bool:
    body = _FENCED.sub("", chars)
    if len(_HEADING.findall(body)) < max(_MIN_HEADINGS, body.count("\n") / _MAX_LINES_PER_HEADING):
        return False
    lines = [line for line in _COMMENT_OR_HEADING.sub("", body).split("\n") if line.strip()]
    prose = sum(len(line) for line in lines if _MARKUP_LINE.match(line) or _SENTENCE.match(line))
    return prose >= _MIN_PROSE_SHARE * sum(map(len, lines)) > 0


def _is_rst(chars: str) -> bool:
    titles = [found for found in _RST_TITLE.finditer(f"\n\n{chars}") if len(found[0]) >= 2 * len(found[1])]
    is_dense = len(titles) >= max(_MIN_HEADINGS, chars.count("\n") / _MAX_LINES_PER_HEADING)
    return is_dense and len(_RST_SIGNS.findall(chars)) >= _MIN_HEADINGS
