"""The rows of a listing whose figure dwarfs the others, as in the output of `du`, `ls -l`, `wc` or `ps`."""

import heapq
import re
import statistics
from collections.abc import Callable

from skimfold.core.text import Text

_SAMPLED_LINES = 200
_MIN_LINES = 30
_MAX_BYTES = 32 << 20  # reading one column takes about a second at this size
_MAX_COLUMNS = 8
_NUMERIC_SHARE = 0.85  # of the sample; the rest may be headings and messages
_LARGE_FACTOR = 20  # times the median
_MAX_ROWS = 5  # of each column
_FIGURE = re.compile(r"(\d{1,18}(?:[.,]\d{1,2})?)(?:([kKMGTP])i?)?B?%?")


def largest_rows(text: Text, check: Callable[[], None]) -> list[int]:
    """Line numbers, the largest first."""
    if text.line_count < _MIN_LINES or text.size > _MAX_BYTES:
        return []
    sample = [text.line(line, 400).split() for line in range(1, min(text.line_count, _SAMPLED_LINES) + 1)]
    found: list[int] = []
    for column in range(_MAX_COLUMNS):
        sizes = [size for cells in sample if len(cells) > max(1, column) and (size := _size(cells[column])) is not None]
        is_counter = sizes == sorted(set(sizes))  # such as line numbers or process ids
        if len(sizes) >= _NUMERIC_SHARE * len(sample) and not is_counter:
            floor = _LARGE_FACTOR * max(1, statistics.median(sizes))
            found += _largest(text, column, floor, check)
    return list(dict.fromkeys(found))


def _largest(text: Text, column: int, floor: float, check: Callable[[], None]) -> list[int]:
    cell = re.compile(rf"^[ \t]*(?:\S+[ \t]+){{{column}}}(\d\S*)|^", re.MULTILINE)
    best: list[tuple[float, int]] = []
    for block, chars in text.decoded_blocks():
        check()
        cells = cell.findall(chars.replace(text.newline, "\n"))
        large = {each: size for each in set(cells) if (size := _size(each) or 0) >= floor}
        rows = [(large[each], -line) for line, each in enumerate(cells, block.line) if each in large]
        best = heapq.nlargest(_MAX_ROWS, best + rows)
    return [-line for _, line in best]


def _size(cell: str) -> float | None:
    if not (figure := _FIGURE.fullmatch(cell)):
        return None
    return float(figure[1].replace(",", ".")) * 1024.0 ** ("KMGTP".index(figure[2].upper()) + 1 if figure[2] else 0)
