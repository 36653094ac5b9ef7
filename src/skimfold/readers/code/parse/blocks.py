"""Divides code into blocks by its indentation, which survives a syntax error when the tree does not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.source import Extent, Source

_CONTINUATION = re.compile(
    rb"[)\]{}>:.,|=]|(?:end|else|elif|elsif|elseif|except|finally|catch|rescue|ensure|until|fi|done|esac|where)\b"
    rb"|(?:extends|after)\b|\w+;$"
)
_CLOSES = re.compile(rb"(?:[;}]|\bend)$")
# Labels are often not indented, but do not end the block that they are in.
_LABEL = re.compile(rb"(?:public|private|protected)\b[\w ]*:$|(?:private|protected)$|(?!else|try|finally|except)\w+:$")
_PREFIX = re.compile(rb"@|#\[|\[|template\b")
# The members of a namespace are often not indented, so its first and last lines look like blocks of their own.
_NAMESPACE_EDGE = re.compile(rb"(?:\s|[{};]|(?:inline )?namespace\b[\w: ]*|extern \x01+|<\?php)*+")

_MORE_CODE = re.compile(rb"[ \t]*\S")
_LITERAL = b"\x01"
_BLOCK_COMMENTS = {"lua": rb"--\[=*\[(?s:.*?)\]=*\]", "haskell": rb"\{-(?s:.*?)-\}", "powershell": rb"<#(?s:.*?)#>"}
_C_COMMENT = rb"/\*(?s:.*?)\*/|^[ \t]*#[ \t]*[a-z](?:\\\n|.)*"  # and directives
_LONG_STRINGS = (
    rb'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|\br(#+)"(?s:.*?)"\2|@"(?:[^"]|"")*+"'
    rb"|(?<![\w\])])\[=*\[\n(?s:.*?)\]=*\]|<<[-~<]?[\"']?([A-Z_]{2,})\b(?s:.*?)\n[ \t]*\3\b"
)
_LINE_STRINGS = rb'"(?:[^"\\\n]|\\(?s:.))*+"|(?<!\w)\'(?:[^\'\\\n]|\\.)*+\'(?!\w)'
# Quotes of multi-line strings. They count only if all are paired: an unclosed one would hide the rest of the file.
_SPANNING_QUOTES = {
    **dict.fromkeys(("javascript", "typescript", "tsx", "go"), b"`"),
    **dict.fromkeys(("shell", "powershell"), b'"'),
}


class Block(NamedTuple):
    """Lines `first` to `last`. Those of `inner` are its last indented run, such as a body."""

    first: int
    last: int
    inner: tuple[int, int] | None


def _code_only(data: bytes, language: Language) -> list[bytes]:
    """Each line, with blanks for comments and a filler for the text of literals."""
    marks = language.comment.split()
    comments = [_BLOCK_COMMENTS.get(language.name) or (_C_COMMENT if "//" in marks or not marks else rb"(?!)")]
    comments += [re.escape(mark).encode() + (rb"(?!\[).*" if mark == "#" else rb".*") for mark in marks]

    def hide(found: re.Match[bytes]) -> bytes:
        lines = found[0].split(b"\n")
        if not found[1]:
            return b"\n".join(_LITERAL * len(line) for line in lines)
        if len(lines) > 1 and _MORE_CODE.match(data, found.end()):  # a block cannot start inside a comment
            return b"@" + b"\n".join(_LITERAL * len(line) for line in lines)[1:]
        return b"\n".join(b" " * len(line) for line in lines)

    pattern = rb"(?m)(%b)|%b|%b" % (b"|".join(comments), _LONG_STRINGS, _LINE_STRINGS)
    if quote := _SPANNING_QUOTES.get(language.name):
        code = re.sub(rb"%b|Q(?:[^Q\\]|\\(?s:.))*+Q".replace(b"Q", quote) % pattern, hide, data)
        if quote not in code:
            return code.split(b"\n")
    return re.sub(pattern, hide, data).split(b"\n")


class Blocks:
    def __init__(self, source: Source, data: bytes, language: Language, depths: Sequence[int | None] | None) -> None:
        """`depths` are each line's depth in brackets. Where they are known, they serve as its indentation."""
        self._source, self._depths = source, depths
        self._lines = _code_only(data, language)

    def extent(self, first: int, last: int) -> Extent:
        return self._source.starts[first - 1], self._source.starts[last]

    def code(self, line: int) -> bytes:
        """A line without its comments and literals, at the same offsets."""
        return self._lines[line - 1]

    def split(self, first: int, last: int) -> list[Block]:
        """The blocks side by side in some lines. Comments and blank lines between them are in none."""
        code = [(line, indent) for line in range(first, last + 1) if (indent := self._indent(line)) is not None]
        margin = min((indent for line, indent in code if not self._is_label(line)), default=0)
        blocks: list[Block] = []
        was_deeper = False
        for line, indent in code:
            is_deeper = was_deeper if self._is_label(line) else indent > margin
            if not blocks or not (is_deeper or self._is_continuation(blocks[-1], line, was_deeper)):
                blocks.append(Block(line, line, None))
                is_deeper = False
            else:
                start, previous, inner = blocks[-1]
                if is_deeper:
                    inner = (inner[0] if inner and was_deeper else previous + 1, line)
                blocks[-1] = Block(start, line, inner)
            was_deeper = is_deeper
        return [block for block in blocks if not self._is_edge(block.first, block.last)]

    def end_of(self, first: int, limit: int) -> int:
        """The last line of the block that a line starts."""
        margin, last = self._indent(first) or 0, first
        for line in range(first + 1, limit + 1):
            if (indent := self._indent(line)) is not None and not self._is_label(line):
                if indent < margin or (indent == margin and not _CONTINUATION.match(self.code(line).lstrip())):
                    break
                last = line
                if indent == margin and _CLOSES.search(self.code(line).rstrip()):
                    break
        return last

    def _is_edge(self, first: int, last: int) -> bool:
        return all(
            _NAMESPACE_EDGE.fullmatch(self.code(line)) or self._is_label(line) for line in range(first, last + 1)
        )

    def _is_label(self, line: int) -> bool:
        return bool(_LABEL.match(self.code(line).strip()))

    def _is_continuation(self, block: Block, line: int, was_deeper: bool) -> bool:
        above, text = self.code(block.last).strip(), self.code(line).strip()
        if was_deeper:
            return bool(_CONTINUATION.match(text))
        if _CLOSES.search(above) or self._is_edge(block.first, block.last):
            return not text.startswith(b"}") and bool(_CONTINUATION.match(text))
        return block.last + 1 == line or bool(_CONTINUATION.match(text) or _PREFIX.match(above))

    def _indent(self, line: int) -> int | None:
        """None for a line without code, and a great depth for one inside a literal."""
        if self._depths:
            return self._depths[line - 1]
        code = self.code(line)
        if not (text := code.lstrip()):
            return None
        if code.startswith(_LITERAL):
            return len(self._source.data)
        return len(code[: -len(text)].expandtabs())
