"""Tells Markdown and reStructuredText by their content, where no file name says so.

A wrong yes would hide a log's errors behind its headings, so each test asks for more than a heading or two.
"""

import re

from skimfold.core.text import Text

_HEAD_BYTES = 1 << 16
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_SUBHEADING = re.compile(r"(?:\A|\n\n)#{2,6} [^\n#]*\w[^\n#]*(?=\n)")
# A list item, a table row, a quotation, a link or tag, or words without the punctuation of code.
_PROSE_LINE = re.compile(
    r"[ \t]*+(?:(?:[-*+]|\d{1,3}[.)]) |[|>]|!?\[[^\]]*+\][(:\[]|</?[a-z]|\*\*)"
    r"|[^\W\d_][^ \t=(){};:]*+[ ,][^={}\t]*[^;{:]$|[^\x00-\x7f]"
)
_MIN_HEADINGS = 3
_MIN_PROSE_SHARE = 0.7  # of the characters outside headings and fenced code
_MAX_LINES_PER_HEADING = 100
_RST_TITLE = re.compile(r"\n\n(\S.*)\n([=~^-])\2{3,}+\n\n")
_RST_MARKUP = re.compile(r"^\.\. (?:[\w:-]++(?<=::)|_.*:$)|:\w+:`|``\w", re.MULTILINE)


def sniff_prose(text: Text) -> str | None:
    """The name of the language, or None for any other text."""
    start = len(text.decoding.mark)
    head = text.decoding.decode(text.read_bytes(start, min(text.size, start + _HEAD_BYTES)))
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in head:
        return None
    if _is_markdown(head):
        return "markdown"
    return "rst" if _is_rst(head) else None


def _is_markdown(head: str) -> bool:
    if "## " not in head:
        return False
    body = _FENCED.sub("", head)
    lines = [line for line in body.split("\n") if line.strip() and not line.startswith("#")]
    if len(_SUBHEADING.findall(body)) < max(_MIN_HEADINGS, len(lines) / _MAX_LINES_PER_HEADING):
        return False
    return sum(len(line) for line in lines if _PROSE_LINE.match(line)) >= _MIN_PROSE_SHARE * sum(map(len, lines))


def _is_rst(head: str) -> bool:
    titles = [found for found in _RST_TITLE.finditer(f"\n\n{head}") if len(found[0]) >= 2 * len(found[1])]
    is_dense = len(titles) >= max(_MIN_HEADINGS, head.count("\n") / _MAX_LINES_PER_HEADING / 2)
    return is_dense and len(_RST_MARKUP.findall(head)) >= _MIN_HEADINGS
