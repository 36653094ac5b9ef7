"""A text addressed by character offset, as the JSON decoder addresses it."""

import functools
from bisect import bisect_right
from collections.abc import Callable, Iterator

from skimfold.core.jsonc import blank_extras
from skimfold.core.text import Place, Text


class Source:
    """With `commented`, comments and trailing commas read as blanks. That takes a text of one block."""

    def __init__(self, text: Text, check: Callable[[], None] = lambda: None, *, commented: bool = False) -> None:
        self.text = text
        self._check = check
        self.commented = commented
        self._offsets = [0]  # of each block reached so far
        self._block = functools.lru_cache(maxsize=3)(self._decode)

    def chunks(self, start: int, stop: int | None = None) -> Iterator[str]:
        """The characters from an offset that an earlier read has reached."""
        for number in range(self._number(start), len(self.text.blocks)):
            offset = self._offsets[number]
            if stop is not None and offset >= stop:
                return
            self._check()
            yield self._block(number)[max(0, start - offset) : None if stop is None else stop - offset]

    def read(self, start: int, stop: int) -> str:
        return "".join(self.chunks(start, stop))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of an offset."""
        number = self._number(offset)
        block, chars, inside = self.text.blocks[number], self._block(number), offset - self._offsets[number]
        line_start = chars.rfind(self.text.newline, 0, inside) + 1
        if not line_start:
            return block.line, block.column + inside
        return block.line + chars.count(self.text.newline, 0, inside), inside - line_start

    def place(self, start: int, stop: int) -> Place:
        (first, start_column), (last, stop_column) = self.position(start), self.position(stop)
        return Place(first, last, start_column, stop_column)

    def _number(self, offset: int) -> int:
        return min(bisect_right(self._offsets, offset), len(self.text.blocks)) - 1

    def _decode(self, number: int) -> str:
        block = self.text.blocks[number]
        chars = self.text.decoding.decode(self.text.read_bytes(block.start, block.stop))
        if number + 1 == len(self._offsets):
            self._offsets.append(self._offsets[number] + len(chars))
        return blank_extras(chars) if self.commented else chars
