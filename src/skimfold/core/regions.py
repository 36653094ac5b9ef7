"""A snapshot, and the regions of it that readers hand to the renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skimfold.core.text import Place, Text

# "archive" is the unpacked content of a gzip file; "output" is a command's, a pipe's or an upstream tool's.
# A "resource" is a file that an upstream tool sent, with its URI as the source.
# "read" is what a client's own tool showed of a file, and "history" what compaction took out of a conversation.
Kind = Literal["file", "archive", "output", "resource", "grep", "read", "history"]

MAX_ROW_CHARS = 240  # a longer line is generated or minified, and comes as a piece

# How rows show their lines: exactly, as a terminal would, or that and without the leading timestamp.
Style = Literal["exact", "screen", "unstamped"]
Detail = Literal["auto", "names", "signatures", "docs"]


class Quote(NamedTuple):
    """A stored result holds text of this file, so rules for the file reach it. Without lines, it may be anywhere."""

    path: str
    first: int = 0
    last: int = 0


class Origin(NamedTuple):
    kind: Kind
    source: str  # an absolute path, or the command, search or tool that gave the text
    label: str = ""  # what a header shows for anything but a file, such as "exit 1, 4.2 s"
    notes: tuple[str, ...] = ()  # what every reply about it must announce
    quotes: tuple[Quote, ...] = ()

    @property
    def on_disk(self) -> bool:
        return self.kind in ("file", "archive")


@dataclass(frozen=True)
class Snapshot:
    """Text frozen at one moment, and where it came from."""

    handle: str
    origin: Origin
    title: str  # the origin as this process shows it: paths are relative to its working folder
    digest: str
    text: Text

    @property
    def name(self) -> str:
        """Its path, or the command, search or tool that gave it."""
        return self.title if self.origin.on_disk else self.origin.source

    @property
    def file_name(self) -> str:
        """The name that tells readers what kind of text this is; empty when only the content can."""
        if self.origin.kind == "resource":
            return self.origin.source.partition("?")[0]
        if not self.origin.on_disk:
            return ""
        return self.origin.source.removesuffix(".gz") if self.origin.kind == "archive" else self.origin.source


class Row(NamedTuple):
    """A position and never text, so only the snapshot's own characters can appear in one."""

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
