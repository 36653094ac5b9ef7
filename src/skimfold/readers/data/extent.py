"""How much of a very large text is examined, and the warning about the rest."""

from skimfold.core.regions import Note, clipped_row
from skimfold.core.text import Text
from skimfold.readers.data.entries import MAX_ROW_CHARS, Entry, Rank

MAX_WHOLE_BYTES = 256 << 20  # examining more would run into a client's timeout
EXAMINED_BYTES = 32 << 20  # of a larger text
_LAST_LINES = 3


def is_oversized(text: Text) -> bool:
    return text.size > MAX_WHOLE_BYTES


def examined_bytes(text: Text) -> int:
    return EXAMINED_BYTES if is_oversized(text) else text.size


def partial_summary(summary: str) -> str:
    return f"{summary} in about the first {EXAMINED_BYTES >> 20} MB"


def partial_entry(text: Text, last_line: int, column: int = 0) -> Entry:
    """The warning, and the end of the text, where an error message would be."""
    where = f"line {last_line} of {text.line_count}" if text.line_count > 1 else f"character {column}"
    words = f"over {MAX_WHOLE_BYTES >> 20} MB: counts, ranges and odd values stop at {where}."
    words += " skim_search reads it all. It ends:"
    lines = range(max(1, text.line_count - _LAST_LINES + 1), text.line_count + 1)
    rows = [clipped_row(text, line, MAX_ROW_CHARS // 2, around=text.length(line)) for line in lines]
    return Entry(Rank.STRAY, "warning", [Note(words), *rows], -1)
