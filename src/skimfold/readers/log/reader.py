"""Folds any text that no other reader took."""

from skimfold.core.regions import Folding, Item, Request, clipped_row, plural
from skimfold.core.text import Text

_MAX_ROW_CHARS = 300
_HEAD_SHARE = 5  # one row in this many comes from the start


def fold_log(text: Text, file_name: str, request: Request) -> Folding:
    def items(level: int) -> list[Item]:
        head = level // _HEAD_SHARE
        lines = [*range(1, head + 1), *range(text.line_count - (level - head) + 1, text.line_count + 1)]
        return [clipped_row(text, line, _MAX_ROW_CHARS) for line in lines]

    summary = f"{plural(text.line_count, 'line')}, fallback to its start and end"
    return Folding(summary, min(text.line_count, request.budget), items, "exact" if file_name else "screen")
