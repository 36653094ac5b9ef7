"""Divides code into blocks by its indentation, which survives a syntax error when the tree does not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.brackets import LITERAL, code_only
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


class Block(NamedTuple):
    """Lines `first` to `last`. Those of `inner` are its last indented run, such as a body."""

    first: int
    last: int
    inner: tuple[int, int] | None


class Blocks:
    def __init__(self, source: Source, data: bytes, language: Language, depths: Sequence[int | None] | None) -> None:
        """`depths` are each line's depth in brackets. Where they are known, they serve as its indentation."""
        self._source, self._depths = source, depths
        self._code = code_only(data, language)

    def extent(self, first: int, last: int) -> Extent:
        return self._source.starts[first - 1], self._source.starts[last]

    def code(self, line: int) -> bytes:
        """A line without its comments and literals, at the same offsets."""
        return self._code[self._source.starts[line - 1] : self._source.starts[line] - 1]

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
        if code.startswith(LITERAL):
            return len(self._source.data)
        return len(code[: -len(text)].expandtabs())
