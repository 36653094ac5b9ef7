"""What to show for a query: the likeliest bodies for a question, the definitions of a name, the names in a path."""

import heapq
import math
from collections.abc import Iterator, Sequence

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import FUNCTION_KINDS, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Row, View, clipped_row
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.wording import listed, shorten
from skimfold.operations.repo.cards import FIRST_FILES, Card, Step, heading_rows, overview_steps, view_of, whole_rows
from skimfold.readers.code.view.signatures import doc_rows
from skimfold.repo.ranking.definitions import Candidate
from skimfold.repo.ranking.passages import best_line, has_body
from skimfold.repo.ranking.ranker import Ranking

# What each way to show the right passage is worth, beside showing it whole. A body saves the next call, a name only
# aims it, and a signature with the best line also lets the reader judge the match.
_NAME_WORTH, _GLIMPSE_WORTH = 0.2, 0.3
# The reply ends where a whole budget of such steps would add less than this to the chance of holding the answer.
_MIN_GAIN = 0.1
_MAX_CANDIDATES_PER_FILE = 5  # on average
_MAX_GLIMPSES, _MAX_RIVALS = 5, 3  # these grow with the budget
_RIVAL_SHARE = 0.3  # of the best chance
_SURE_CHANCE = 0.3
_NAME_TOKENS = 8
_MIN_ROW_TOKENS = 2
_SHORT_TOKENS = 300  # a class, section or value up to this size comes whole
_NAME_REPLY_TOKENS = 600  # further definitions of a name come whole only within this
_MAX_DEFINITIONS, _MAX_MEMBERS, _MAX_OWN_NAMES = 40, 80, 30
_MAX_LEAD_LINES = 6  # of comments and decorators above a definition


def question_steps(
    renderer: Renderer, room: int, cards: Sequence[Card], candidates: Sequence[Candidate], ranking: Ranking
) -> list[Step]:
    """Fills `room` tokens greedily by chance of being the answer for each token. `candidates` are best first."""
    offers: list[tuple[float, Step]] = []
    scale = math.ceil(renderer.budget / VIEW_BUDGET)
    for place, (number, passage, chance) in enumerate(candidates[: _MAX_CANDIDATES_PER_FILE * len(cards)]):
        card, symbol = cards[number], passage.symbol
        # Whoever asks in one line can ask again, so only close rivals of the best passage are worth their rows.
        is_rival = ranking.question.is_issue or (
            place < _MAX_RIVALS * scale and chance * scale >= _RIVAL_SHARE * candidates[0].chance
        )
        if place < _MAX_GLIMPSES * scale or not symbol:
            line, column = best_line(card.snapshot.text, passage, ranking.term_weights)
            rows = [clipped_row(card.snapshot.text, line, MAX_ROW_CHARS, column)]
            rows += heading_rows(card.snapshot.text, symbol)
            # The best one is shown whatever it costs, so that the reply never only names it.
            offers.append((chance * _GLIMPSE_WORTH / _cost(renderer, card, rows) + (not place), Step(number, rows)))
        if symbol:
            offers.append((chance * _NAME_WORTH / _NAME_TOKENS, Step(number, named=symbol)))
        if symbol and is_rival and (rows := _whole(renderer, card, symbol, room)):
            # Beside short ones, the best body would often find its room gone.
            offers.append((chance / _cost(renderer, card, rows) + (chance >= _SURE_CHANCE) / 2, Step(number, rows)))
    offers.sort(key=lambda offer: -offer[0])
    headers = [Step(number) for number in range(len(cards))]
    worthwhile = [step for worth, step in offers if worth * renderer.budget >= _MIN_GAIN]
    return list(_fitting(renderer, room, cards, [*headers[:FIRST_FILES], *worthwhile, *headers[FIRST_FILES:]]))


def path_steps(cards: Sequence[Card]) -> list[Step]:
    """An overview of each file, and the largest definitions of the first with their lines."""
    own = cards[0].outline.definitions if cards else []
    largest = set(heapq.nlargest(_MAX_OWN_NAMES, own, key=lambda symbol: symbol.place.last - symbol.place.first))
    steps = [step for step in overview_steps(cards) if step.card or not (own and step.items)]
    headers = min(FIRST_FILES, len(cards))
    return [*steps[:headers], *(Step(0, named=symbol) for symbol in own if symbol in largest), *steps[headers:]]


def name_steps(renderer: Renderer, room: int, cards: Sequence[Card], name: str) -> list[Step]:
    """Every definition is named, and the first comes whole. Those with a body go before bare declarations."""
    found = [(number, symbol) for number, card in enumerate(cards) for symbol in find_symbols(name, card.outline)]
    found.sort(key=lambda each: each[1].kind in FUNCTION_KINDS and not has_body(each[1], cards[each[0]].snapshot.text))
    headings: list[Step] = []
    bodies: list[Step] = []
    spent = 0
    for number, symbol in found[:_MAX_DEFINITIONS]:
        card = cards[number]
        headings.append(Step(number, heading_rows(card.snapshot.text, symbol)))
        if spent < _NAME_REPLY_TOKENS:
            lead = _lead(card, symbol)
            whole = _whole(renderer, card, symbol, room - renderer.cost([view_of(card, [Step(number, lead)])]))
            body = [*lead, *(whole or _summary(card, symbol))]
            spent += _cost(renderer, card, body)
            bodies += [Step(number, body)] if not bodies or spent <= _NAME_REPLY_TOKENS else []
    return list(_fitting(renderer, room, cards, [*headings[:1], *bodies[:1], *headings[1:], *bodies[1:]]))


def _whole(renderer: Renderer, card: Card, symbol: Symbol, room: int) -> list[Row]:
    limit = room if symbol.kind in FUNCTION_KINDS else min(room, _SHORT_TOKENS)
    rows = whole_rows(card.snapshot.text, symbol, limit // _MIN_ROW_TOKENS)
    return rows if _cost(renderer, card, rows) <= limit else []


def _lead(card: Card, symbol: Symbol) -> list[Row]:
    """What stands above a definition, with a long comment folded to its first words."""
    text, first, doc = card.snapshot.text, symbol.place.first, symbol.doc
    if symbol.line - first > _MAX_LEAD_LINES:
        first = max(symbol.line - _MAX_LEAD_LINES, doc.last + 1 if doc and doc.last < symbol.line else first)
    return [*doc_rows(text, symbol), *(clipped_row(text, line, MAX_ROW_CHARS) for line in range(first, symbol.line))]


def _summary(card: Card, symbol: Symbol) -> list[Item]:
    members = dict.fromkeys(shorten(member.name) for member in card.outline.symbols if member.parent is symbol)
    has = f"; it has {listed(list(members), _MAX_MEMBERS)}" if members else ""
    return [Note(f"{shorten(symbol.qualified)} is folded: expand it by name{has}")]


def _cost(renderer: Renderer, card: Card, items: Sequence[Item]) -> int:
    """Without the header."""
    with_header = renderer.cost([view_of(card, [Step(0, items)])])
    return max(1, with_header - renderer.cost([View(card.snapshot, card.summary, [])]))


def _fitting(renderer: Renderer, room: int, cards: Sequence[Card], steps: Sequence[Step]) -> Iterator[Step]:
    """Passes over a step that is too large, since smaller ones after it may still fit."""
    taken: dict[int, list[Step]] = {}
    costs: dict[int, int] = {}
    for step in steps:
        own = [*taken.get(step.card, ()), step]
        cost = renderer.cost([view_of(cards[step.card], own)])
        if (added := cost - costs.get(step.card, 0)) <= room or not taken:
            room -= added
            taken[step.card], costs[step.card] = own, cost
            yield step
