"""Turns places into spans, and cuts them to a page that says how to go on."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.outline import format_place, line_range
from skimfold.core.regions import Note, Part, Row, Snapshot, Span, View
from skimfold.core.render import Rendered, Renderer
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
        self._snapshot, self._renderer, self._notes, self._numbered = snapshot, renderer, notes, numbered

    def page(self, places: Sequence[Place]) -> Rendered:
        return self.page_across([Span(self._snapshot, place) for place in places], with_paths=False)

    def page_across(self, spans: Sequence[Span], *, with_paths: bool) -> Rendered:
        """Places in any snapshots. `with_paths` spells the way on as `path#anchor`."""
        max_chars = self._renderer.budget * tokens.MAX_TOKEN_BYTES
        steps = _line_steps(spans, max_chars)

        def by_lines(level: int) -> list[Part]:
            number, line = steps[level - 1]
            snapshot, place = spans[number]
            if line == place.last:
                return self._parts(spans[: number + 1], spans[number + 1 :], with_paths)
            shown = Span(snapshot, place._replace(last=line, stop=None))
            rest = Span(snapshot, place._replace(first=line + 1, start=0))
            return self._parts([*spans[:number], shown], [rest, *spans[number + 1 :]], with_paths)

        if steps and (reply := self._renderer.best(len(steps), by_lines, lowest=1)):
            return reply
        # Not even the first line fits, so it comes in pieces.
        snapshot, (first, last, start, stop) = spans[0]
        end = stop if first == last and stop is not None else snapshot.text.width(first)

        def by_characters(level: int) -> list[Part]:
            cut = start + level + 1
            rest = [Span(snapshot, Place(first, last, cut, stop)), *spans[1:]]
            return self._parts([Span(snapshot, Place(first, first, start, cut))], rest, with_paths)

        if end - start < 2:
            return self._renderer.fit(
                0, lambda _: [View(snapshot, "nothing fits", []), *self._parts([], spans, with_paths)]
            )
        return self._renderer.fit(min(end - start - 2, max_chars), by_characters)

    def _parts(self, shown: Sequence[Span], rest: Sequence[Span], with_paths: bool) -> list[Part]:
        parts = [
            self._part(snapshot, piece) for snapshot, place in shown for piece in split_place(place, snapshot.text)
        ]
        parts += self._notes
        if rest:
            listed = rest[: max(1, min(_MAX_LISTED, self._renderer.budget // 100))]
            anchors = (
                (f"{snapshot.title}#" if with_paths else "") + format_place(place, snapshot.text)
                for snapshot, place in listed
            )
            more = f" and the {len(rest) - len(listed)} anchors after" if len(rest) > len(listed) else ""
            parts.append(Note(f"continue with {' '.join(anchors)}{more}"))
        return parts

    def _part(self, snapshot: Snapshot, place: Place) -> Part:
        if not self._numbered:
            return Span(snapshot, place)
        if place.stop is None:
            rows = [Row(line, end=line) for line in range(place.first, place.last + 1)]
        else:
            rows = [Row(place.first, columns=(place.start, place.stop))]
        return View(snapshot, f"lines {line_range(place.first, place.last)}", rows)


def _line_steps(spans: Sequence[Span], max_chars: int) -> list[tuple[int, int]]:
    """Each (span, line) at which a page could end, within the characters that any budget this size holds."""
    steps: list[tuple[int, int]] = []
    for number, (snapshot, place) in enumerate(spans):
        chars = snapshot.text.read(place, max_chars + 1)
        complete = len(chars) <= max_chars
        last = place.last if complete else place.first + chars.count(snapshot.text.newline) - 1
        steps += [(number, line) for line in range(place.first, last + 1)]
        max_chars -= len(chars)
        if not complete:
            break
    return steps
