"""Turns places into spans, and cuts them to a page that says how to go on."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.anchors import format_place, line_range
from skimfold.core.regions import Note, Part, Row, Span, View
from skimfold.core.render import Rendered, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text

_MAX_LISTED = 12  # anchors that a "continue" note spells out


def split_place(place: Place, text: Text) -> list[Place]:
    """A place as the spans that show it: a leading piece, whole lines, a trailing piece."""
    first, last, start, stop = place
    if place.whole_lines:
        return [place]
    if first == last:
        return [Place(first, last, start, text.width(last) if stop is None else stop)]
    lines = Place(first + (start > 0), last - (stop is not None))
    head = [Place(first, first, start, text.width(first))] if start else []
    tail = [Place(last, last, 0, stop)] if stop else []
    return [*head, *([lines] if lines.first <= lines.last else []), *tail]


class Pager:
    """Shows places in order until the budget ends."""

    def __init__(self, snapshot: Snapshot, renderer: Renderer, notes: Sequence[Note] = (), numbered: bool = False):
        self._snapshot, self._text, self._renderer = snapshot, snapshot.text, renderer
        self._notes, self._numbered = notes, numbered

    def page(self, places: Sequence[Place]) -> Rendered:
        max_chars = self._renderer.budget * tokens.MAX_TOKEN_BYTES
        steps = self._line_steps(places, max_chars)

        def by_lines(level: int) -> list[Part]:
            number, line = steps[level - 1]
            place = places[number]
            if line == place.last:
                return self._parts(places[: number + 1], places[number + 1 :])
            shown, rest = place._replace(last=line, stop=None), place._replace(first=line + 1, start=0)
            return self._parts([*places[:number], shown], [rest, *places[number + 1 :]])

        if steps and (reply := self._renderer.best(len(steps), by_lines, lowest=1)):
            return reply
        # Not even the first line fits, so it comes in pieces.
        first, last, start, stop = places[0]
        end = stop if first == last and stop is not None else self._text.width(first)

        def by_characters(level: int) -> list[Part]:
            cut = start + level + 1
            return self._parts([Place(first, first, start, cut)], [Place(first, last, cut, stop), *places[1:]])

        if end - start < 2:
            return self._renderer.fit(0, lambda _: self._parts(places[:0], places, header=True))
        return self._renderer.fit(min(end - start - 2, max_chars), by_characters)

    def _line_steps(self, places: Sequence[Place], max_chars: int) -> list[tuple[int, int]]:
        """Each (place, line) at which a page could end, within the characters that any budget this size holds."""
        steps: list[tuple[int, int]] = []
        for number, place in enumerate(places):
            chars = self._text.read(place, max_chars + 1)
            complete = len(chars) <= max_chars
            last = place.last if complete else place.first + chars.count(self._text.newline) - 1
            steps += [(number, line) for line in range(place.first, last + 1)]
            max_chars -= len(chars)
            if not complete:
                break
        return steps

    def _parts(self, shown: Sequence[Place], rest: Sequence[Place], header: bool = False) -> list[Part]:
        parts = [self._part(span) for place in shown for span in split_place(place, self._text)]
        if header:
            parts.append(View(self._snapshot, "nothing fits", []))
        parts += self._notes
        if rest:
            listed = rest[: max(1, min(_MAX_LISTED, self._renderer.budget // 100))]
            more = f" and the {len(rest) - len(listed)} anchors after" if len(rest) > len(listed) else ""
            parts.append(Note(f"continue with {' '.join(format_place(place, self._text) for place in listed)}{more}"))
        return parts

    def _part(self, place: Place) -> Part:
        if not self._numbered:
            return Span(self._snapshot, place)
        if place.stop is None:
            rows = [Row(line, end=line) for line in range(place.first, place.last + 1)]
        else:
            rows = [Row(place.first, columns=(place.start, place.stop))]
        return View(self._snapshot, f"lines {line_range(place.first, place.last)}", rows)
