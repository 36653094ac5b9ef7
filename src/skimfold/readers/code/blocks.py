"""Divides code into blocks by its indentation, which survives a syntax error when the tree does not."""

import re
from typing import NamedTuple

from tree_sitter import Node

from skimfold.readers.code.source import Extent, Source

_GOES_ON = re.compile(
    rb"""[)\]{}>:.,|=]|\"\"\"|'''|(?:end|else|elif|elsif|elseif|except|finally|catch|rescue|ensure|fi|done|esac|where)\b"""
)
_CLOSES = re.compile(rb"(?:[;}]|\bend)[ \t]*(?:(?://|/\*|#).*)?$")
# These stand at the margin, or level with their class, without ending anything.
_OUTDENTED = re.compile(rb"#|(?:public|private|protected)\b[\w ]*:?[ \t]*$|(?!else|try|finally|except)\w+:[ \t]*$")
_PREFIX = re.compile(rb"@|#\[|\[|template\b")
_MAX_LINE_BYTES = 400


class Block(NamedTuple):
    """Lines `first` to `last`. Those of `inner` are its last indented run, such as a body."""

    first: int
    last: int
    inner: tuple[int, int] | None


class Blocks:
    def __init__(self, source: Source, data: bytes, root: Node) -> None:
        self._source, self._data, self._root = source, data, root
        self._indents: dict[int, int | None] = {}

    def extent(self, first: int, last: int) -> Extent:
        return self._source.starts[first - 1], self._source.starts[last]

    def split(self, first: int, last: int) -> list[Block]:
        """The blocks side by side in some lines. Comments and blank lines between them are in none."""
        code = [(line, indent) for line in range(first, last + 1) if (indent := self._indent(line)) is not None]
        margin = min((indent for _, indent in code), default=0)
        blocks: list[Block] = []
        was_deeper = False
        for line, indent in code:
            is_deeper = indent > margin
            if not blocks or not (is_deeper or self._goes_on(blocks[-1].last, line, was_deeper)):
                blocks.append(Block(line, line, None))
                is_deeper = False
            else:
                start, previous, inner = blocks[-1]
                if is_deeper:
                    inner = (inner[0] if inner and was_deeper else previous + 1, line)
                blocks[-1] = Block(start, line, inner)
            was_deeper = is_deeper
        return blocks

    def end_of(self, first: int, limit: int) -> int:
        """The last line of the block that a line starts."""
        margin, last = self._indent(first) or 0, first
        for line in range(first + 1, limit + 1):
            if (indent := self._indent(line)) is not None:
                if indent < margin or (indent == margin and not _GOES_ON.match(self._text(line))):
                    break
                last = line
        return last

    def _goes_on(self, previous: int, line: int, was_deeper: bool) -> bool:
        above, text = self._text(previous), self._text(line)
        if not was_deeper and _CLOSES.search(above):
            return not text.startswith(b"}") and bool(_GOES_ON.match(text))
        if _GOES_ON.match(text):
            return True
        return not was_deeper and (previous + 1 == line or bool(_PREFIX.match(above)))

    def _text(self, line: int) -> bytes:
        return self._data[slice(*self.extent(line, line))].strip()[:_MAX_LINE_BYTES]

    def _indent(self, line: int) -> int | None:
        """None for a line without code, and a great depth for one whose indentation means nothing."""
        if line not in self._indents:
            self._indents[line] = self._measure(line)
        return self._indents[line]

    def _measure(self, line: int) -> int | None:
        start, stop = self.extent(line, line)
        if not (text := self._data[start:stop].lstrip()):
            return None
        offset = stop - len(text)
        token = self._root.descendant_for_byte_range(offset, offset + 1) or self._root
        if "comment" in token.type or (token.parent and "comment" in token.parent.type):
            if token.end_byte >= offset + len(text.rstrip()) or text.startswith((b"//", b"--")):
                return None
        is_inside_token = token.start_byte < start and (not token.child_count or "string" in token.type)
        if is_inside_token or (_OUTDENTED.match(text) and not text.startswith(b"#[")):
            return len(self._data)
        return len(self._data[start:offset].expandtabs())
