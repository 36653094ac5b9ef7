"""What readers hand to the renderer.

A row holds a position and never text, so only the snapshot's own characters can appear in one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text

MAX_ROW_CHARS = 240  # a longer line is generated or minified, and comes as a piece

# How rows show their lines: exactly, as a terminal would, or that and without the leading timestamp.
Style = Literal["exact", "screen", "unstamped"]
Detail = Literal["auto", "names", "signatures", "docs"]


class Row(NamedTuple):
    line: int
    end: int | None = None  # the last line of what this line opens
    columns: tuple[int, int] | None = None  # slice bounds, for a piece of a long line


class Note(NamedTuple):
    text: str


Item = Row | Note


class View(NamedTuple):
    snapshot: Snapshot
    summary: str
    items: Sequence[Item]
    style: Style = "exact"


class Span(NamedTuple):
    """Whole lines, or one piece of one line."""

    snapshot: Snapshot
    place: Place


Part = View | Span | Note


@dataclass(frozen=True)
class Request:
    """What the caller wants from a view."""

    budget: int
    detail: Detail = "auto"
    query: str = ""
    failed: bool | None = None  # whether the command behind the text failed, when that is known
    in_bytes: bool = False  # the budget counts bytes, as some clients do, and not tokens
    check: Callable[[], None] = lambda: None  # slow work calls it now and then; it raises once the caller gives up


@dataclass(frozen=True)
class Folding:
    """A reader's regions in order of priority.

    `items(n)` shows the first n of `levels` and sums up the rest in notes. The renderer picks n.
    """

    summary: str
    levels: int
    items: Callable[[int], Sequence[Item]]
    style: Style = "exact"
    budget: int | None = None  # a lower ceiling, for text that deserves less than was offered


def clipped_row(text: Text, line: int, max_chars: int, around: int = 0, end: int | None = None) -> Row:
    """The whole line if it is short, and otherwise the piece of it around a column."""
    if text.width(line) <= max_chars or (length := text.length(line)) <= max_chars:
        return Row(line, end)
    start = max(0, min(around - max_chars // 3, length - max_chars))
    return Row(line, columns=(start, start + max_chars))
