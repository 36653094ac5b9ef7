"""The answer to a query in code or prose: the best bodies and the good matches, in their places."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol, find_symbols, format_place
from skimfold.core.paging import split_place
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Row, clipped_row
from skimfold.core.render import row_text
from skimfold.core.terms import best_lines, patterns_of, query_terms, rarity, saturation, spaced
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.languages import DATA_LANGUAGES
from skimfold.readers.windows import Placed, line_list, owner_name, windows

_PIECE_CHARS = 80
_MAX_DOC_CHARS = 160
_MAX_SIGNATURE_LINES = 24
_MAX_DOC_LEAD_LINES = 6
# A line that only opens a doc: quotes, a comment mark, a rule or a lone tag.
_NO_WORDS = re.compile(r"""[\W_]*(?:<\w+>|[rRuU]["']+|@\w*doc\s+(?:~[sS])?"+|\.[A-Z]+)?[\W_]*""")

# In units of a term's rarity. One occurrence in a body of the usual length counts 1.
_IN_NAME = 1.5  # a name says what a definition is about; a body only mentions things
_IS_NAME = 3  # the query spells out the name
_IN_OUTER_NAME = 0.5  # its class or an outer heading
_ON_BEST_LINE = 1  # words that stand together on a line were probably copied from it
_LENGTH_SHARE = 0.5  # BM25's b. A long definition holds many words by chance.

_MAX_NAMESAKES = 3  # a word in the names of more entries than these singles none out
_PROPERTY = re.compile(r"\$[{(]([\w.-]+)[})]")

_BODY_SHARE = 0.85  # of the budget; the rest is for the header and the notes
_SHORT_TOKENS = 300  # far cheaper than the call that would fetch it, so worth showing on a fair chance
_MAX_BODIES = 3
_CLOSE_SCORE, _NAMED_SCORE = 0.8, 0.5  # shares of the best score that earn a runner-up its body, or a mention
_MAX_NAMED = 4
_MAX_HITS, _MAX_HITS_BESIDE_A_BODY, _MAX_LISTED_LINES = 20, 8, 10
_CONTEXT_LINES = 3  # around the matches in a body that is too long to show
_MIN_BODY_LINES = 3  # a key or an element shorter than this means little without its neighbours
_MAX_MEMBERS = 120
_ROW_TOKENS = 2  # about what a row's prefix and line end add


def signature_rows(text: Text, symbol: Symbol) -> list[Row]:
    line, place = symbol.line, symbol.place
    if text.width(line) > MAX_ROW_CHARS and text.length(line) > MAX_ROW_CHARS:
        start = place.start if place.first == line else 0
        stop = place.stop if place.last == line and place.stop else text.length(line)
        return [Row(line, columns=(start, min(stop, start + (MAX_ROW_CHARS if place.whole_lines else _PIECE_CHARS))))]
    last = min(symbol.signature_end, line + _MAX_SIGNATURE_LINES - 1)
    return [Row(line, place.last), *(clipped_row(text, more, MAX_ROW_CHARS) for more in range(line + 1, last + 1))]


def decorator_rows(text: Text, symbol: Symbol) -> list[Row]:
    """The first line of each decorator that has a line to itself."""
    above = [place for place in symbol.decorators if place.first < symbol.line]
    return [clipped_row(text, place.first, MAX_ROW_CHARS, end=place.last) for place in above]


def body_rows(text: Text, place: Place) -> list[Row]:
    """All of a place, with whatever shares its first and last lines unless they are long."""
    rows = []
    for span in split_place(place, text):
        if span.stop is not None and text.width(span.first) > MAX_ROW_CHARS:
            rows.append(Row(span.first, columns=(span.start, min(span.stop, text.length(span.first)))))
        else:
            rows += map(Row, range(span.first, span.last + 1))
    return rows


def doc_rows(text: Text, symbol: Symbol) -> list[Row]:
    """The first line of a doc that has words."""
    doc = symbol.doc
    for line in range(doc.first, min(doc.last, doc.first + _MAX_DOC_LEAD_LINES) + 1) if doc else ():
        if not _NO_WORDS.fullmatch(text.line(line, _PIECE_CHARS)):
            return [clipped_row(text, line, _MAX_DOC_CHARS)]
    return []


class Hit(NamedTuple):
    line: int
    column: int


class Focus(NamedTuple):
    hits: list[Hit]  # the lines that match about as well as the best one, best first
    weaker: int  # how many other lines hold some word of the query
    definitions: list[tuple[Symbol, float]]  # best first, each with its share of the best score
    is_phrase: bool = False  # the lines hold the query word for word
    is_name: bool = False  # the query is the name of those definitions
    absent: tuple[str, ...] = ()  # words of the query that no line holds


def find_focus(text: Text, outline: Outline, query: str) -> Focus:
    lines, query = text.whole().split(text.newline)[: text.line_count], query.strip()
    terms = list(dict.fromkeys([*query_terms(query), *query_terms(spaced(query))]))
    columns = {term: found for term in terms if (found := _occurrences(lines, term))}
    if exact := _occurrences(lines, query):
        same_case = [Hit(line, column) for line, column in exact.items() if query in lines[line - 1]]
        hits = (not query.islower() and same_case) or [Hit(*hit) for hit in exact.items()]
    else:
        rarest_last = sorted(columns.values(), key=len, reverse=True)  # so that the rarest term sets the column
        merged = {line: column for found in rarest_last for line, column in found.items()}
        hits = [Hit(line, merged[line]) for line in best_lines(columns, len(lines))]
    if named := find_symbols(query, outline):
        return Focus(hits, 0, [(symbol, 1) for symbol in named], bool(exact), is_name=True)
    scores = _scores(outline, columns, hits[0].line if hits else 0)
    if exact:  # a definition that holds the very phrase comes before any that holds only its words
        holders = {outline.enclosing(*hit) for hit in hits}
        scores = {symbol: score for symbol, score in scores.items() if symbol in holders}
    ranked = sorted(scores, key=lambda symbol: (-scores[symbol], symbol.line))
    shares = [(symbol, scores[symbol] / scores[ranked[0]]) for symbol in ranked]
    words = re.findall(r"[\w$-]+", query)
    if not exact and ranked and (name := ranked[0].name) in words:  # the question is about it, not about its like
        mentions = re.compile(rf"(?<![\w$-]){re.escape(name)}(?![\w$-])").search
        hits = [Hit(number, word.start()) for number, line in enumerate(lines, 1) if (word := mentions(line))]
        shares = [(symbol, share) for symbol, share in shares if symbol.name == name]
    if outline.language in DATA_LANGUAGES and (asked := _settings_asked_for(outline, list(columns))):
        subject, values = asked
        # Maven and MSBuild mostly keep a version in a property, and only name that here.
        properties = {name for value in values for name in _PROPERTY.findall(lines[value.line - 1])}
        defined = [symbol for symbol in outline.symbols if symbol.name in properties]
        first = {symbol.line: symbol.column for symbol in (*values, *defined)}
        others = columns[subject].keys() - first
        hits = [*map(Hit._make, first.items()), *(hit for hit in hits if hit.line in others)]
        shares = [(entry, 1) for entry in dict.fromkeys(value.parent for value in values) if entry]
    missing = [term for term in query_terms(query) if not any(part in columns for part in [term, *term.split("_")])]
    absent = dict.fromkeys(word for word in words if word.lower().startswith(tuple(missing)))
    if outline.language in DATA_LANGUAGES and absent and all(len(found) > _MAX_HITS for found in columns.values()):
        return Focus([], 0, [], absent=tuple(absent))  # all that is there is a key, such as "version"
    weaker = len(set().union(*columns.values()) - {hit.line for hit in hits})
    return Focus(hits, weaker, shares, bool(exact), absent=tuple(absent))


def _settings_asked_for(outline: Outline, terms: list[str]) -> tuple[str, list[Symbol]] | None:
    """As "jar plugin version" does, one term may name an entry and another a value in it: that term, and the values."""
    entries = {symbol.parent: symbol.parent.name.lower() for symbol in outline.symbols if symbol.parent}
    names = {term: {name for name in entries.values() if term in name} for term in terms}
    for subject in sorted(
        (term for term in terms if 0 < len(names[term]) <= _MAX_NAMESAKES),
        key=lambda term: (len(names[term]), -len(term)),
    ):
        values = [
            symbol
            for symbol in outline.symbols
            if symbol.parent and symbol not in entries and (entry := entries[symbol.parent]) in names[subject]
            if any(symbol.name.lower().startswith(term) for term in terms if term not in entry)
        ]
        if values:
            return subject, values
    return None


def _occurrences(lines: list[str], words: str) -> dict[int, int]:
    """The column of the first occurrence, in any letter case, for each line that has one."""
    search = patterns_of([words])[0].search
    return {number: found.start() for number, line in enumerate(lines, 1) if (found := search(line))}


def _scores(outline: Outline, columns: dict[str, dict[int, int]], best_line: int) -> dict[Symbol, float]:
    """BM25, with each definition's own lines as a document."""
    lengths = {symbol: symbol.place.last - symbol.place.first + 1 for symbol in outline.definitions}
    for symbol in outline.definitions:
        if symbol.parent in lengths:
            lengths[symbol.parent] -= symbol.place.last - symbol.place.first
    usual = max(1, sum(lengths.values()) / max(1, len(lengths)))
    scores: dict[Symbol, float] = defaultdict(float)
    weights = {}
    for term, found in columns.items():
        counts = Counter(filter(None, (outline.enclosing(*position) for position in found.items())))
        weight = weights[term] = rarity(len(counts), len(lengths))
        for symbol, count in counts.items():
            scores[symbol] += weight * saturation(count, max(1, lengths[symbol]) / usual, _LENGTH_SHARE)
        if best_line in found and (owner := outline.enclosing(best_line, found[best_line])):
            scores[owner] += weight * _ON_BEST_LINE
    for symbol in scores:
        *outer, name = (part.lower() for part in symbol.path)
        words = re.split(r"[^a-z]+", spaced(symbol.name))
        for term, weight in weights.items():
            in_name = any(word.startswith(term) for word in words)
            factor = _IS_NAME if term == name else _IN_NAME if in_name else 0
            if not factor and term in " ".join(outer):
                factor = _IN_OUTER_NAME
            scores[symbol] += weight * factor
    return scores


def fold_query(text: Text, outline: Outline, focus: Focus, budget: int) -> Folding:
    view = _QueryView(text, outline, focus, budget)
    return Folding(f"{plural(text.line_count, 'line')}, best matches", len(view.hits) + len(view.bodies), view.items)


class _QueryView:
    def __init__(self, text: Text, outline: Outline, focus: Focus, budget: int) -> None:
        self._text, self._outline, self._focus, self._budget = text, outline, focus, budget
        self.bodies: dict[Symbol, list[Item]] = {}
        room = budget * _BODY_SHARE
        for symbol, share in focus.definitions[:_MAX_BODIES]:
            symbol = self._with_neighbours(symbol)
            if share < _CLOSE_SCORE or any(_overlap(symbol.place, other.place) for other in self.bodies):
                continue
            if body := self._body(symbol, room, is_runner_up=bool(self.bodies) and not focus.is_name):
                self.bodies[symbol] = body
                room -= self._cost(body)
        covered = {item.line for body in self.bodies.values() for item in body if isinstance(item, Row)}
        outside = [hit for hit in focus.hits if hit.line not in covered]
        # Lines that hold the very phrase are all equally good, and may be the answer themselves.
        is_answered = focus.is_name or (self.bodies and not focus.is_phrase)
        self.hits = outside[: _MAX_HITS_BESIDE_A_BODY if is_answered else _MAX_HITS]
        if focus.is_name and {symbol.kind for symbol in self.bodies} == {"section"}:  # the others are links to it
            self.hits = []

    def items(self, level: int) -> list[Item]:
        bodies = list(self.bodies.items())[:level]
        hits = self.hits[: level - len(bodies)]
        items = [item for _, body in bodies for item in body]
        matches = windows(self._text, [self._placed(hit) for hit in hits])
        if items and matches and isinstance(matches[0], Row):
            items.append(Note("at top level"))
        items += matches
        shown = {item.line for item in items if isinstance(item, Row)}
        owners = {*(symbol for symbol, _ in bodies), *(self._outline.enclosing(*hit) for hit in hits)}
        return items + self._rest(shown, owners)

    def _rest(self, shown: set[int], owners: set[Symbol | None]) -> list[Note]:
        absent = self._focus.absent
        clauses = [f"not in the file: {listed([shorten(word) for word in absent], _MAX_NAMED)}"] if absent else []
        near = [symbol for symbol, share in self._focus.definitions if share >= _NAMED_SCORE]
        if others := [symbol for symbol in near if symbol not in owners and symbol.line not in shown][:_MAX_NAMED]:
            clauses.append(f"next best: {', '.join(map(owner_name, others))}")
        if left := [hit.line for hit in self._focus.hits if hit.line not in shown]:
            lines = line_list(left[:_MAX_LISTED_LINES]) + (" …" if len(left) > _MAX_LISTED_LINES else "")
            clauses.append(f"{plural(len(left), 'more match', 'more matches')} at {lines}")
        if self._focus.weaker:
            clauses.append(plural(self._focus.weaker, "weaker match", "weaker matches"))
        return [Note("; ".join(clauses))] if clauses else []

    def _body(self, symbol: Symbol, room: float, is_runner_up: bool) -> list[Item]:
        """All of it if it is short, or a function that fits. Otherwise the part that the query is about."""
        is_wanted_whole = not is_runner_up and (symbol.kind in FUNCTION_KINDS or self._focus.is_name)
        limit, name = room if is_wanted_whole else min(room, _SHORT_TOKENS), owner_name(symbol)
        if rows := self._rows_within(symbol.place, limit):
            return [Note(name), *rows]
        if is_runner_up:
            return []
        members = [member for member in self._outline.definitions if member.parent is symbol]
        own = [hit for hit in self._focus.hits if self._outline.enclosing(*hit) is symbol and hit.line != symbol.line]
        anchor = format_place(symbol.place, self._text)
        if own and not self._focus.is_name:
            around = windows(self._text, [self._placed(hit) for hit in own[:_MAX_HITS_BESIDE_A_BODY]], _CONTEXT_LINES)
            return around if self._cost(around) <= room else []
        last = max(symbol.line, members[0].place.first - 1) if members else symbol.place.last
        start = [clipped_row(self._text, line, MAX_ROW_CHARS) for line in range(symbol.line, last + 1)[: int(room)]]
        while len(start) > 1 and self._cost(start) > min(room, _SHORT_TOKENS):
            del start[len(start) * 3 // 4 :]
        has = f"; has {listed([*dict.fromkeys(member.name for member in members)], _MAX_MEMBERS)}" if members else ""
        return [Note(f"{symbol.qualified}, too long to show; expand {anchor}{has}"), *start]

    def _with_neighbours(self, symbol: Symbol) -> Symbol:
        first, last = symbol.place[:2]
        is_tiny = symbol.kind not in FUNCTION_KINDS and last - first + 1 < _MIN_BODY_LINES and not self._focus.is_name
        return (
            symbol.parent
            if is_tiny and symbol.parent and self._rows_within(symbol.parent.place, _SHORT_TOKENS)
            else symbol
        )

    def _rows_within(self, place: Place, max_tokens: float) -> list[Row]:
        if (place.last - place.first) * _ROW_TOKENS > max_tokens:
            return []
        rows = body_rows(self._text, place)
        return rows if self._cost(rows) <= max_tokens else []

    def _placed(self, hit: Hit) -> Placed:
        return Placed(clipped_row(self._text, hit.line, MAX_ROW_CHARS, hit.column), self._outline.enclosing(*hit))

    def _cost(self, items: Sequence[Item]) -> int:
        chars = "\n".join(item.text if isinstance(item, Note) else row_text(self._text, item) for item in items)
        return tokens.count_up_to(chars, self._budget) + _ROW_TOKENS * len(items)


def _overlap(one: Place, other: Place) -> bool:
    return one.first <= other.last and other.first <= one.last
