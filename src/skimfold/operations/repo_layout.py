"""Fits skim_repo's cards into the budget."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from skimfold.core.regions import Item, Note, Part, Row, View
from skimfold.core.render import Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.operations.repo_cards import Card

_FIRST_FILES = 10  # these get a header before any file gets more
_MAX_BODY_SHARE = 0.45  # of the budget


class _Step(NamedTuple):
    card: int
    items: Sequence[Item]


def lay_out(cards: list[Card], opening: list[Note], ending: Callable[[int], list[Note]], budget: int) -> str:
    """`ending` gives the closing notes for the number of files that are shown."""
    renderer = Renderer(budget)
    steps = _plan(cards, renderer)

    def parts(level: int, before: Sequence[Note]) -> list[Part]:
        chosen: dict[int, list[Item]] = {}
        for step in steps[:level]:
            chosen.setdefault(step.card, []).extend(step.items)
        views = [
            View(cards[number].snapshot, cards[number].summary, _in_order(cards[number].snapshot, items))
            for number, items in sorted(chosen.items())
        ]
        return [*before, *views, *ending(len(views))]

    return (
        renderer.best(len(steps), lambda level: parts(level, opening), lowest=min(1, len(steps)))
        or renderer.best(len(steps), lambda level: parts(level, []))
        or renderer.note("nothing fits; raise budget")
    )


def _plan(cards: list[Card], renderer: Renderer) -> list[_Step]:
    """Headers, the best entry of each file, the best body, then more: a file earns entries by its rank."""
    ranked: list[tuple[float, _Step]] = []
    for number, card in enumerate(cards):
        ranked.append((0 if number < _FIRST_FILES else number + 1, _Step(number, ())))
        for turn, entry in enumerate(card.entries):
            ranked.append((number + 1 + turn * (number + _FIRST_FILES) / 2, _Step(number, entry)))
    body = cards[0].body[: renderer.budget] if cards else ()
    if body and renderer.cost([View(cards[0].snapshot, "", body)]) <= _MAX_BODY_SHARE * renderer.budget:
        ranked.append((_FIRST_FILES / 2, _Step(0, body)))
    return [step for _, step in sorted(ranked, key=lambda entry: entry[0])]


def _in_order(snapshot: Snapshot, items: list[Item]) -> list[Item]:
    """One row for each line or piece, preferring the one that says where its definition ends."""
    rows = sorted(
        (item for item in items if isinstance(item, Row)), key=lambda row: (row.line, row.columns or (), row.end or 0)
    )
    unique = {(row.line, row.columns and row.columns[0]): row for row in rows}
    return [*unique.values(), *(item for item in items if isinstance(item, Note)), *map(Note, snapshot.origin.notes)]
