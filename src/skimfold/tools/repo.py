"""skim_repo: a map of a folder, or its answer to a name, a path or a question.

A reply is a card for each file, filled by steps in order of worth until the budget is spent.
"""

import heapq
import itertools
import math
import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from skimfold.core.errors import SourceError
from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol, find_symbols
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Part, Row, Snapshot, View, clipped_row
from skimfold.core.render import VIEW_BUDGET, Rendered, Renderer, row_text
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers import dispatch
from skimfold.readers.code.query_view import body_rows, doc_rows, signature_rows
from skimfold.readers.windows import short_name
from skimfold.repo.extract import MAX_CODE_BYTES, MAX_TEXT_BYTES
from skimfold.repo.folders import describe_layout
from skimfold.repo.index import Index
from skimfold.repo.passages import Candidate, Passage, RankedFile, best_line, has_body, rank_definitions
from skimfold.repo.question import MAX_QUESTION_CHARS, read_question
from skimfold.repo.ranker import Ranking, definers_of, neighbours_of, rank_by_imports
from skimfold.repo.refresh import with_index
from skimfold.tools.call import Call, Reply
from skimfold.tools.sources import Scope, capture

_FIRST_FILES = 10  # these are shown before any file gets more
_MAX_SIGNATURE_ROWS = 3
_MAX_DOC_LINES = 4  # a longer docstring is folded to its first words
_MAX_LISTED_NAMES, _MAX_FIRST_LINE_CHARS = 12, 80
_GROUPING_KINDS = ("namespace", "package")  # what these hold counts as top level

# What each way to show the right passage is worth, beside showing it whole. A body saves the next call, a name only
# aims it, and a signature with the best line also lets the reader judge the match.
_NAME_WORTH, _GLIMPSE_WORTH = 0.2, 0.3
# The reply ends where a whole budget of such steps would add less than this to the chance of holding the answer.
_MIN_GAIN = 0.1
_MAX_CANDIDATES_PER_FILE = 5  # on average
_MAX_GLIMPSES, _MAX_RIVALS = 5, 3  # these grow with the budget
_RIVAL_SHARE, _NAMED_SHARE = 0.3, 0.01  # of the best chance
_SURE_CHANCE = 0.3
_MIN_QUOTED_WORDS = 3
_NAME_TOKENS = 8
_MIN_ROW_TOKENS = 2
_SHORT_TOKENS = 300  # a class, section or value up to this size comes whole
_NAME_REPLY_TOKENS = 600  # further definitions of a name come whole only within this
_MAX_DEFINITIONS, _MAX_MEMBERS, _MAX_OWN_NAMES = 40, 80, 30
_MAX_LEAD_LINES = 6  # of comments and decorators above a definition

_NO_FILES = "no text files here, apart from any that are ignored"
_USUAL_FILES, _MAX_FILES = 10, 300
_LEAST_TOKENS_PER_FILE = 20  # a header and a name
_TOKENS_PER_ANSWER, _TOKENS_PER_MAPPED_FILE = 160, 90
_MAX_NEXT_FILES, _TOKENS_PER_NEXT_FILE = 3, 400
_TOKENS_PER_FOLDER = 70  # so that the layout takes about a sixth of a map


class _Card(NamedTuple):
    snapshot: Snapshot
    outline: Outline
    summary: str


class _Step(NamedTuple):
    """Any step brings its card's header."""

    card: int
    items: Sequence[Item] = ()
    named: Symbol | None = None  # listed in a note, unless another step shows it


def _lay_out(
    renderer: Renderer,
    cards: Sequence[_Card],
    steps: Sequence[_Step],
    ending: Callable[[Collection[int]], list[Note]],
    opening: Sequence[Note] = (),
) -> Rendered:
    """`ending` gives the closing notes for the numbers of the cards that are shown."""

    def parts(level: int, before: Sequence[Note]) -> list[Part]:
        chosen: dict[int, list[_Step]] = {}
        for step in steps[:level]:
            chosen.setdefault(step.card, []).append(step)
        return [*before, *(_view_of(cards[number], own) for number, own in sorted(chosen.items())), *ending(chosen)]

    return (
        renderer.best(len(steps), lambda level: parts(level, opening), lowest=min(1, len(steps)))
        or renderer.best(len(steps), lambda level: parts(level, []))
        or renderer.note("nothing fits; raise budget")
    )


def _view_of(card: _Card, steps: Sequence[_Step]) -> View:
    """One row for each line or piece, preferring the one that says where its definition ends."""
    items = [item for step in steps for item in step.items]
    rows = sorted(
        (item for item in items if isinstance(item, Row)), key=lambda row: (row.line, row.columns or (), row.end or 0)
    )
    unique = {(row.line, row.columns and row.columns[0]): row for row in rows}
    notes = [item for item in items if isinstance(item, Note)]
    if named := [step.named for step in steps if step.named and (step.named.line, None) not in unique]:
        notes.append(Note(f"{'also' if rows else 'see'} {', '.join(dict.fromkeys(map(short_name, named)))}"))
    return View(card.snapshot, card.summary, [*unique.values(), *notes, *map(Note, card.snapshot.origin.notes)])


def _overview_steps(cards: Sequence[_Card]) -> list[_Step]:
    """Each file's largest public definitions get a row, and the next ones a mention. A file earns them by its rank."""
    ranked: list[tuple[float, _Step]] = []
    for number, card in enumerate(cards):
        for turn, entry in enumerate(filter(None, _overview(card))):
            is_early = number < _FIRST_FILES and not turn
            ranked.append((0 if is_early else number + 1 + turn * (number + _FIRST_FILES) / 2, _Step(number, entry)))
    return [step for _, step in sorted(ranked, key=lambda entry: entry[0])]


def _overview(card: _Card) -> list[list[Item]]:
    symbols = card.outline.symbols
    outermost = [symbol for symbol in symbols if not symbol.parent or symbol.parent.kind in _GROUPING_KINDS]
    ranked = sorted(
        (symbol for symbol in outermost if symbol.kind not in _GROUPING_KINDS),
        key=lambda symbol: (symbol.is_value, symbol.private, symbol.place.first - symbol.place.last),
    )
    signed = [symbol for symbol in ranked[:2] if not symbol.is_value]
    entries: list[list[Item]] = [[*_naming_rows(card.snapshot.text, symbol)] for symbol in signed]
    shown = {symbol.name for symbol in signed}
    if names := [name for name in dict.fromkeys(symbol.name for symbol in ranked) if name not in shown]:
        mentions = listed([shorten(name) for name in names], _MAX_LISTED_NAMES)
        entries.append([Note(f"{'also' if signed else 'has'}: {mentions}")])
    return entries or [_first_line(card.snapshot.text)]


def _first_line(text: Text) -> list[Item]:
    """For a file that defines nothing."""
    lines = (line for line in range(1, min(text.line_count, _MAX_LEAD_LINES) + 1) if terms_in(text.line(line, 200)))
    return [clipped_row(text, line, _MAX_FIRST_LINE_CHARS) for line in itertools.islice(lines, 1)]


def _heading_rows(text: Text, symbol: Symbol | None) -> list[Row]:
    """A symbol's signature, and the start of each one around it."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS] if symbol else []
    while symbol and (symbol := symbol.parent):
        rows += _naming_rows(text, symbol) if symbol.kind not in _GROUPING_KINDS else []
    return rows


def _whole_rows(text: Text, symbol: Symbol, max_rows: int) -> list[Row]:
    """Without the comment above it, and with a long docstring folded. Empty if it has more than `max_rows`."""
    place, doc = symbol.place, symbol.doc
    is_folded = doc and doc.first > symbol.signature_end and doc.last - doc.first >= _MAX_DOC_LINES
    folded = range(doc.first, doc.last + 1) if doc and is_folded else range(0)
    if place.last - symbol.line - len(folded) > max_rows:
        return []
    rows = body_rows(text, place if place.first == symbol.line else place._replace(first=symbol.line, start=0))
    opening = [clipped_row(text, folded[0], MAX_ROW_CHARS, end=folded[-1]), *doc_rows(text, symbol)] if folded else []
    return [*_heading_rows(text, symbol), *opening, *(row for row in rows if row.line not in folded)]


def _naming_rows(text: Text, symbol: Symbol) -> list[Row]:
    """A signature as far as its name, which in C may come a line or two after its start."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS]
    return rows[: next((count for count, row in enumerate(rows, 1) if symbol.name in row_text(text, row)), 1)]


def _question_steps(
    renderer: Renderer, room: int, cards: Sequence[_Card], candidates: Sequence[Candidate], ranking: Ranking
) -> list[_Step]:
    """Fills `room` tokens greedily by chance of being the answer for each token. `candidates` are best first."""
    offers: list[tuple[float, _Step]] = []
    scale, is_issue = math.ceil(renderer.budget / VIEW_BUDGET), ranking.question.is_issue
    for place, (number, passage, chance) in enumerate(candidates[: _MAX_CANDIDATES_PER_FILE * len(cards)]):
        card, symbol = cards[number], passage.symbol
        # Whoever asks in one line can ask again, so only close rivals of the best passage are worth their rows.
        is_rival = is_issue or (place < _MAX_RIVALS * scale and chance * scale >= _RIVAL_SHARE * candidates[0].chance)
        if place < _MAX_GLIMPSES * scale or not symbol:
            line, column = best_line(card.snapshot.text, passage, ranking.term_weights)
            rows = [clipped_row(card.snapshot.text, line, MAX_ROW_CHARS, column)]
            rows += _heading_rows(card.snapshot.text, symbol)
            # The best one is shown whatever it costs, so that the reply never only names it.
            offers.append((chance * _GLIMPSE_WORTH / _cost(renderer, card, rows) + (not place), _Step(number, rows)))
        if symbol and (is_issue or chance * scale >= _NAMED_SHARE * candidates[0].chance):
            offers.append((chance * _NAME_WORTH / _NAME_TOKENS, _Step(number, named=symbol)))
        if symbol and is_rival and (rows := _whole(renderer, card, symbol, room)):
            # Beside short ones, the best body would often find its room gone.
            is_sure = chance >= _SURE_CHANCE or not (is_issue or place)
            offers.append(
                (chance / _cost(renderer, card, rows) + (1 / (2 + place) if is_sure else 0), _Step(number, rows))
            )
    offers.sort(key=lambda offer: -offer[0])
    worthwhile = [step for worth, step in offers if worth * renderer.budget >= _MIN_GAIN]
    best = {candidate.file: candidate.passage for candidate in reversed(candidates)}
    leading = cards[: _FIRST_FILES * scale if is_issue else scale]
    leads = [_lead_step(number, card, best.get(number), ranking) for number, card in enumerate(leading)]
    return list(_fitting(renderer, room, cards, [*leads[:_FIRST_FILES], *worthwhile, *leads[_FIRST_FILES:]]))


def _lead_step(number: int, card: _Card, passage: Passage | None, ranking: Ranking) -> _Step:
    """The least that says why a file is there."""
    if not passage:
        return _Step(number, _overview(card)[0])
    if passage.symbol:
        return _Step(number, named=passage.symbol)
    line, column = best_line(card.snapshot.text, passage, ranking.term_weights)
    return _Step(number, [clipped_row(card.snapshot.text, line, _MAX_FIRST_LINE_CHARS, column)])


def _path_steps(cards: Sequence[_Card]) -> list[_Step]:
    """An overview of each file, and the largest definitions of the first."""
    own = cards[0].outline.definitions if cards else []
    largest = set(heapq.nlargest(_MAX_OWN_NAMES, own, key=lambda symbol: symbol.place.last - symbol.place.first))
    named = [_Step(0, named=symbol) for symbol in own if symbol in largest]
    steps = [*named[:1], *(step for step in _overview_steps(cards) if step.card or not own)]
    first = min(_FIRST_FILES, len(cards))
    return [*steps[:first], *named[1:], *steps[first:]]


def _name_steps(renderer: Renderer, room: int, cards: Sequence[_Card], name: str) -> list[_Step]:
    """Every definition is named, and the first comes whole. Those with a body go before bare declarations."""
    found = [(number, symbol) for number, card in enumerate(cards) for symbol in find_symbols(name, card.outline)]
    found.sort(key=lambda each: each[1].kind in FUNCTION_KINDS and not has_body(each[1], cards[each[0]].snapshot.text))
    headings: list[_Step] = []
    bodies: list[_Step] = []
    spent = 0
    for number, symbol in found[:_MAX_DEFINITIONS]:
        card = cards[number]
        headings.append(_Step(number, _heading_rows(card.snapshot.text, symbol)))
        if spent < _NAME_REPLY_TOKENS:
            lead = _lead(card, symbol)
            whole = _whole(renderer, card, symbol, room - renderer.cost([_view_of(card, [_Step(number, lead)])]))
            body = [*lead, *(whole or _summary(card, symbol))]
            spent += _cost(renderer, card, body)
            bodies += [_Step(number, body)] if not bodies or spent <= _NAME_REPLY_TOKENS else []
    return list(_fitting(renderer, room, cards, [*headings[:1], *bodies[:1], *headings[1:], *bodies[1:]]))


def _whole(renderer: Renderer, card: _Card, symbol: Symbol, room: int) -> list[Row]:
    limit = room if symbol.kind in FUNCTION_KINDS else min(room, _SHORT_TOKENS)
    rows = _whole_rows(card.snapshot.text, symbol, limit // _MIN_ROW_TOKENS)
    return rows if _cost(renderer, card, rows) <= limit else []


def _lead(card: _Card, symbol: Symbol) -> list[Row]:
    """What stands above a definition, with a long comment folded to its first words."""
    text, first, doc = card.snapshot.text, symbol.place.first, symbol.doc
    if symbol.line - first > _MAX_LEAD_LINES:
        first = max(symbol.line - _MAX_LEAD_LINES, doc.last + 1 if doc and doc.last < symbol.line else first)
    return [*doc_rows(text, symbol), *(clipped_row(text, line, MAX_ROW_CHARS) for line in range(first, symbol.line))]


def _summary(card: _Card, symbol: Symbol) -> list[Item]:
    members = dict.fromkeys(shorten(member.name) for member in card.outline.symbols if member.parent is symbol)
    has = f"; it has {listed(list(members), _MAX_MEMBERS)}" if members else ""
    return [Note(f"{shorten(symbol.qualified)} is folded: expand it by name{has}")]


def _cost(renderer: Renderer, card: _Card, items: Sequence[Item]) -> int:
    """Without the header."""
    with_header = renderer.cost([_view_of(card, [_Step(0, items)])])
    return max(1, with_header - renderer.cost([View(card.snapshot, card.summary, [])]))


def _fitting(renderer: Renderer, room: int, cards: Sequence[_Card], steps: Sequence[_Step]) -> Iterator[_Step]:
    """Passes over a step that is too large, since smaller ones after it may still fit."""
    taken: dict[int, list[_Step]] = {}
    costs: dict[int, int] = {}
    for step in steps:
        own = [*taken.get(step.card, ()), step]
        cost = renderer.cost([_view_of(cards[step.card], own)])
        if (added := cost - costs.get(step.card, 0)) <= room or not taken:
            room -= added
            taken[step.card], costs[step.card] = own, cost
            yield step


def repo(call: Call, path: str = ".", query: str = "", budget: int = VIEW_BUDGET) -> Reply:
    folder = call.workspace.access.locate(path or ".")
    title = call.workspace.access.title(str(folder))
    if not os.path.isdir(folder):
        problem = "is a file: read it with skim_open" if os.path.exists(folder) else "does not exist"
        raise SourceError(f"{shorten(title, 200)} {problem}. Give a folder as path.")
    scope = Scope(call.workspace, folder)

    def reply(index: Index) -> Rendered:
        return _Repo(call, scope, index, query.strip(), budget).reply()

    indexes = call.workspace.home.indexes
    return Reply(with_index(indexes, folder, scope.allows, reply, call.progress, call.check), origin=title)


class _Repo:
    def __init__(self, call: Call, scope: Scope, index: Index, query: str, budget: int) -> None:
        self._call, self._scope, self._index, self._query = call, scope, index, query
        self._renderer, self._gaps = Renderer(budget), _gaps(index, scope, query)

    def reply(self) -> Rendered:
        index, check = self._index, self._call.check
        if not index.files:
            return self._renderer.note(_NO_FILES, *self._gaps)
        if not self._query:
            return self._map()
        if len(self._query) > MAX_QUESTION_CHARS:
            self._gaps.append(f"only the first {MAX_QUESTION_CHARS} characters of the query were used")
        question = read_question(self._query)
        ranking = Ranking(index, question, check)
        if neighbours := neighbours_of(index, self._query, ranking):
            return self._for_path(neighbours)
        definers = definers_of(index, question.only_name, ranking, check)
        if definers and (answer := self._for_name(question.only_name, definers, ranking)):
            return answer
        if not ranking.scores:
            nothing = f"none of {plural(len(index.files), 'file')} matches {shorten(self._query)!r}"
            advice = "try other words, skim_grep for part of a word, or no query"
            return self._renderer.note(nothing, advice, *self._gaps)
        if ranking.common_terms:
            self._gaps.append(f"in too many files to count: {listed(ranking.common_terms, _MAX_LISTED_NAMES)}")
        if question.is_one_identifier:
            self._gaps.insert(0, f"found no definition of {shorten(question.only_name)}; these files match its words")
        return self._for_question(ranking)

    def _map(self) -> Rendered:
        files, importers = self._index.files, rank_by_imports(self._index, self._call.check)
        remarks = {path: f"imported by {count}" for path, count in importers.items() if count}
        cards = list(self._cards(importers, _TOKENS_PER_MAPPED_FILE, remarks).values())
        roles = {path: file.role for path, file in files.items()}
        layout = [Note(line) for line in describe_layout(roles, self._renderer.budget // _TOKENS_PER_FOLDER)]

        def count(shown: Collection[int]) -> str:
            more = f"; {len(files) - len(shown)} left out: give a query, a folder as path, or a larger budget"
            return f"{plural(len(shown), 'file')} shown, ranked by imports{more if len(shown) < len(files) else ''}"

        return _lay_out(self._renderer, cards, _overview_steps(cards), self._ending(count), layout)

    def _for_path(self, relations: dict[str, str]) -> Rendered:
        cards = list(self._cards(relations, _TOKENS_PER_MAPPED_FILE, relations).values())

        def count(shown: Collection[int]) -> str:
            left = len(relations) - len(shown)
            return f"{plural(left, 'more file')} left out" if left else ""

        return _lay_out(self._renderer, cards, _path_steps(cards), self._ending(count))

    def _for_name(self, name: str, definers: Sequence[str], ranking: Ranking) -> Rendered | None:
        """None if the definitions have gone since they were indexed."""
        cards = list(self._cards(definers, _TOKENS_PER_ANSWER, {}).values())
        others = [path for path in ranking.holders_of(name) if path not in definers]

        def count(shown: Collection[int]) -> str:
            unshown = len(definers) - len(shown)
            left = f"{plural(unshown, 'more file')} with a definition" if unshown else ""
            titles = listed([shorten(self._scope.title(path)) for path in others], _MAX_NEXT_FILES)
            return "; ".join(filter(None, [left, titles and f"the name is also in {titles}; skim_find gives its uses"]))

        steps = _name_steps(self._renderer, self._room(count), cards, name)
        return _lay_out(self._renderer, cards, steps, self._ending(count)) if steps else None

    def _for_question(self, ranking: Ranking) -> Rendered:
        ranking.rerank()
        remarks = dict.fromkeys(ranking.bundles, "a bundle of other files")
        shown = self._cards(ranking.best(_MAX_FILES), _TOKENS_PER_ANSWER, remarks)
        cards = list(shown.values())
        matches = [
            RankedFile(ranking.scores[path], ranking.passages(path, card.snapshot.text, card.outline))
            for path, card in shown.items()
        ]

        def count(shown: Collection[int]) -> str:
            titles = [shorten(card.snapshot.title, 200) for at, card in enumerate(cards) if at not in shown]
            others = len(ranking.scores) - len(shown)
            titles = titles[: min(_MAX_NEXT_FILES, self._renderer.budget // _TOKENS_PER_NEXT_FILE)]
            named = f", first {', '.join(titles)}" if titles and not ranking.question.is_issue else ""
            return f"{others} more match less well{named}" if others else ""

        candidates = rank_definitions(matches, ranking.question, ranking.term_weights)
        quoting = [one for one in candidates if self._query in one.passage.code]
        if len(self._query.split()) >= _MIN_QUOTED_WORDS and quoting[:1] == candidates[:1]:
            candidates = quoting  # as with an error message: what only shares its words is no rival
        steps = _question_steps(self._renderer, self._room(count), cards, candidates, ranking)
        return _lay_out(self._renderer, cards, steps, self._ending(count))

    def _ending(self, count: Callable[[Collection[int]], str]) -> Callable[[Collection[int]], list[Note]]:
        return lambda shown: [Note(words) for words in (count(shown), *self._gaps) if words]

    def _room(self, count: Callable[[Collection[int]], str]) -> int:
        """The tokens that the closing notes leave."""
        return self._renderer.budget - self._renderer.cost(self._ending(count)(())) - 1

    def _cards(self, paths: Iterable[str], tokens_each: int, remarks: dict[str, str]) -> dict[str, _Card]:
        """For as many of the first paths as the budget may show."""
        budget = self._renderer.budget
        cards: dict[str, _Card] = {}
        most = min(max(_USUAL_FILES, budget // tokens_each), budget // _LEAST_TOKENS_PER_FILE, _MAX_FILES)
        for path in paths:
            self._call.check()
            try:
                snapshot = capture(self._call, self._scope.folder / path)
            except SourceError:  # it was deleted or replaced a moment ago
                continue
            outline = self._index.outline(path, snapshot.text) or dispatch.outline_of(snapshot) or Outline("", [])
            role = self._index.files[path].role
            summary = plural(snapshot.text.line_count, "line") + ("" if role == "source" else f", {role}")
            cards[path] = _Card(snapshot, outline, f"{summary}, {remarks[path]}" if remarks.get(path) else summary)
            if len(cards) == most:
                break
        return cards


def _gaps(index: Index, scope: Scope, query: str) -> list[str]:
    """What the ranking could not take into account. With a query, secrets count only if it speaks of their names."""
    asked = set(terms_in(query))
    secrets = [path for path in index.secrets if not query or asked.intersection(terms_in(posixpath.basename(path)))]
    cap = f"{MAX_CODE_BYTES >> 20} MB for code, {MAX_TEXT_BYTES >> 10} KB for other text"
    notes = scope.unreadable_notes(index.unreadable)
    for paths, what in (
        (index.too_large, f"over the size cap ({cap}) and not indexed"),
        (index.unparsed, "not outlined"),
        (secrets, "of a kind that holds secrets, not indexed"),
    ):
        if paths:
            notes.append(f"{plural(len(paths), 'file')} {what}: {scope.name_some(paths)}")
    return notes
