"""Tells Markdown and reStructuredText by their content, where no file name says so.

A wrong yes would hide a log's errors behind its headings, so each test asks for more than a heading or two.
"""

import re

from skimfold.core.text import Text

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
_RST_MARKUP = re.compile(r"^\.\. (?:[\w:-]++(?<=::)|_.*:$)|:\w+:`|``\w", re.MULTILINE)


def sniff_prose(text: Text) -> str | None:
    """The name of the language, or None for any other text."""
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
    return is_dense and len(_RST_MARKUP.findall(chars)) >= _MIN_HEADINGS
