"""Writes the headers, rows and notes of a reply, and fits them to its budget."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.outline import format_place
from skimfold.core.regions import Folding, Note, Part, Row, Snapshot, Span, Style, View
from skimfold.core.text import Place, Text, on_screen, without_timestamp
from skimfold.core.wording import plural, shorten

MIN_BUDGET = 50
MAX_BUDGET = 200_000
VIEW_BUDGET = 2000
EXPANSION_BUDGET = 4000

_UNSAFE_IN_A_LINE = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]")
_LOOKS_LIKE_A_SPAN = re.compile(r" L[\d:-]+$")
_STRAY_NOTE = "~ each \ufffd stands for a byte that is not valid text\n"


def one_line(text: str) -> str:
    """Escapes whatever could end a line, so that quoted text cannot pose as a header or a row."""
    return _UNSAFE_IN_A_LINE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def row_text(text: Text, row: Row, style: Style = "exact") -> str:
    chars = text.read(Place(row.line, row.line, *row.columns)) if row.columns else text.line(row.line)
    if style == "exact":
        return chars
    chars = on_screen(chars)
    return without_timestamp(chars) if style == "unstamped" and not row.columns else chars


class Rendered(NamedTuple):
    """A reply's text, and the parts that it shows."""

    text: str
    parts: Sequence[Part] = ()

    @property
    def snapshot(self) -> Snapshot | None:
        """The one in the first header."""
        return next((part.snapshot for part in self.parts if not isinstance(part, Note)), None)

    @property
    def places(self) -> list[Place]:
        """What is shown of `snapshot`, with neighbouring rows joined."""
        places: list[Place] = []
        snapshot = self.snapshot
        for part in self.parts:
            if isinstance(part, Note) or part.snapshot is not snapshot:
                continue
            if isinstance(part, Span):
                places.append(part.place)
                continue
            for row in (item for item in part.items if isinstance(item, Row)):
                if not row.columns and places and places[-1] == Place(places[-1].first, row.line - 1):
                    places[-1] = places[-1]._replace(last=row.line)
                else:
                    places.append(Place(row.line, row.line, *(row.columns or ())))
        return places


class Renderer:
    """Writes parts as text, and finds how much of them a budget holds."""

    def __init__(self, budget: int, in_bytes: bool = False) -> None:
        self.budget, self._in_bytes = budget, in_bytes
        self._costs: dict[str, int] = {}
        self._rows: dict[tuple[str, Row, Style], str] = {}

    def write(self, parts: Sequence[Part]) -> Rendered | None:
        """The reply, or None if it is over the budget."""
        return self.best(0, lambda _: parts)

    def fits(self, text: str) -> bool:
        return self._cost([text]) <= self.budget

    def whole(self, snapshot: Snapshot, notes: Sequence[Note] = ()) -> Rendered | None:
        """All of a snapshot under one header, or None if it is over the budget."""
        text = snapshot.text
        if text.size > self.budget * tokens.MAX_TOKEN_BYTES:
            return None
        return self.write([Span(snapshot, text.everything) if text.line_count else View(snapshot, "empty", []), *notes])

    def view(self, snapshot: Snapshot, folding: Folding, notes: Sequence[Note] = ()) -> Rendered:
        def parts(level: int) -> list[Part]:
            return [View(snapshot, folding.summary, [*notes, *folding.items(level)], folding.style)]

        return self.fit(folding.levels, parts)

    def note(self, *clauses: str) -> Rendered:
        """A reply that is one note."""
        return self.fit(0, lambda _: [Note("; ".join(clauses))])

    def fit(self, levels: int, parts: Callable[[int], Sequence[Part]]) -> Rendered:
        """The reply at the highest level, from 0 to `levels`, that fits. It fits even if level 0 does not."""
        return self.best(levels, parts) or self._last_resort(parts(0))

    def best(self, levels: int, parts: Callable[[int], Sequence[Part]], lowest: int = 0) -> Rendered | None:
        """Like `fit`, but None when even the level `lowest` is too large."""
        parts = functools.cache(parts)
        found = self._search(levels, lambda level: self._chunks(parts(level)), lowest)
        return found and Rendered(found[1], parts(found[0]))

    def best_text(self, levels: int, text: Callable[[int], str]) -> str:
        """Like `fit`, for a reply that shows no snapshot. The caller sees to it that level 0 fits."""
        found = self._search(levels, lambda level: [text(level)], 1)
        return found[1] if found else text(0)

    def _search(self, levels: int, write: Callable[[int], list[str]], lowest: int) -> tuple[int, str] | None:
        best: list[str] | None = None
        low, low_cost, high, high_cost = lowest - 1, 0, levels + 1, 0
        level, probes = min(levels, max(lowest, self.budget // 2)), 0
        while low < level < high:
            chunks = write(level)
            cost = self._cost(chunks)
            if cost <= self.budget:
                best, low, low_cost = chunks, level, cost
            else:
                high, high_cost = level, cost
            probes += 1
            if high > levels:
                level = min(levels, level * 4)
                continue
            # Cost grows about evenly with the level, so interpolate; halving now and then bounds the worst case.
            share = (self.budget - low_cost) / (high_cost - low_cost) if probes < 6 or probes % 2 else 0.5
            level = max(low + 1, min(high - 1, low + round((high - low) * share)))
        return None if best is None else (low, "".join(best))

    def cost(self, parts: Sequence[Part]) -> int:
        """Tokens that the parts take: exact up to the budget, and rough above it."""
        return sum(map(self._count, self._chunks(parts)))

    def _cost(self, chunks: list[str]) -> int:
        # A token is at least one byte, so a reply this short fits without loading the table.
        if not tokens.is_warm() and (size := sum(map(_size, chunks))) <= self.budget:
            return size
        return sum(map(self._count, chunks))

    def _count(self, chunk: str) -> int:
        # No token joins a line end to the mark that starts the next chunk, so their counts add up exactly.
        if (cost := self._costs.get(chunk)) is None:
            cost = self._costs[chunk] = _size(chunk) if self._in_bytes else tokens.count_up_to(chunk, self.budget)
        return cost

    def _chunks(self, parts: Sequence[Part]) -> list[str]:
        chunks: list[str] = []
        for part in parts:
            if chunks and not chunks[-1].endswith("\n"):
                chunks[-1] += "\n"
            if isinstance(part, Note):
                chunks.append(f"~ {one_line(part.text)}\n")
            elif isinstance(part, Span):
                chunks.append(self._span(part))
            else:
                chunks.extend(self._view(part))
        shown = [printable(chunk) for chunk in chunks]
        if shown != chunks:
            shown[-1] += "" if shown[-1].endswith("\n") else "\n"
            shown.append(_STRAY_NOTE)
        return shown

    def _span(self, span: Span) -> str:
        snapshot, place = span
        anchor = format_place(place, snapshot.text)
        if place.stop == snapshot.text.width(place.last):
            place = place._replace(stop=None)  # the last piece of a line carries its ending
        return f"[{snapshot.handle} {self._title(snapshot)} {anchor}]\n{snapshot.text.read(place)}"

    def _view(self, view: View) -> Iterator[str]:
        snapshot, summary = view.snapshot, one_line(view.summary)
        closing = ".]" if _LOOKS_LIKE_A_SPAN.search(f" {summary}") else "]"
        yield f"[{snapshot.handle} {self._title(snapshot)}: {summary}{closing}\n"
        following = 0  # the line that can go without a number
        for item in view.items:
            if isinstance(item, Note):
                following = 0
                yield f"~ {one_line(item.text)}\n"
                continue
            key = (snapshot.handle, item, view.style)
            if (chars := self._rows.get(key)) is None:
                chars = self._rows[key] = row_text(snapshot.text, item, view.style)
            if item.columns:
                prefix = f"{item.line}:{item.columns[0] + 1}-{item.columns[1]}"
            elif item.end is not None and item.end > item.line:
                prefix = f"{item.line}-{item.end}"
            else:
                prefix = "" if item.line == following and item.end is None else str(item.line)
            following = 0 if item.columns else item.line + 1
            yield f"{prefix}|{chars}\n"

    def _title(self, snapshot: Snapshot) -> str:
        title = one_line(snapshot.title)
        bytes_per_char = max(1, len(title.encode()) / max(1, len(title)))  # other scripts take more tokens
        return shorten(title, int(self.budget // 2 / bytes_per_char))

    def _last_resort(self, parts: Sequence[Part]) -> Rendered:
        """A bare header that says the budget is too small, with as much of the origin as fits."""
        snapshot = Rendered("", parts).snapshot
        if snapshot is None:
            lead, words, tail = "~ ", " ".join(part.text for part in parts if isinstance(part, Note)), "\n"
        else:
            lead, words = f"[{snapshot.handle} ", snapshot.title
            tail = f": {plural(snapshot.text.line_count, 'line')}]\n~ nothing fits; raise budget\n"
        replies = (f"{lead}{one_line(shorten(words, max_chars))}{tail}" for max_chars in (160, 80, 40, 20, 10))
        return Rendered(
            next(filter(self.fits, replies), f"{lead}…{tail}"), [View(snapshot, "", [])] if snapshot else []
        )


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
