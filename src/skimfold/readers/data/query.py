"""Which records a query means, and which of their lines say so."""

import re
from collections import Counter, defaultdict
from itertools import islice
from operator import mul
from typing import Generic, NamedTuple, TypeVar

from skimfold.core.regions import Row
from skimfold.core.terms import query_terms, rarity
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.entries import Entry, Rank, note

T = TypeVar("T")
_Terms = list[tuple[float, list[re.Pattern[str]]]]
_Strengths = tuple[int, ...]  # how well a record holds each term

# A term may be inside a word, a word, a whole key or value, or the record's own name. With `_GOOD_SHARE`, a record
# is shown beside the best one if it is one of these steps behind it, but not two.
_INSIDE, _WORD, _WHOLE, _NAME = 5, 8, 10, 13
_GOOD_SHARE = 0.7  # of the best score
_ENDING = r"(?:[a-z]??(?:e|y|ie|ed|ied|ing|er|or|ion|ation|ate|ated|al|ly|ment|ity|ive|able|enc[ey]|encie|ent))?s?"
MAIN_TERM_SHARE = 0.5  # of the rarest term's weight; a term with less is only a detail of the question
_MIN_PARTIAL_CHARS = 3  # a shorter term counts only as a whole word
_HASH = re.compile(r"\bsha\d+-[\w+/]+|\b(?=[a-z]*+\d)[a-z\d]{20,}")  # may hold any short word
_COMPOUND = re.compile(r"[a-z][-./@][a-z]")  # such a term is a name, and so what a query is about
_MAX_KEPT = 500  # records of each group
_MIN_RECORDS_TO_SUM_UP = 8  # fewer matches are shown even if they are most of the records
_TOKENS_PER_MATCH = 40  # if all the good matches would not fit at this rate, only a few are shown
_TOKENS_PER_EXAMPLE = 200
_MAX_MATCHING_ROWS = 6
_ROWS_PER_TERM = 3
_PIECE_CHARS = 160
_MAX_SEARCHED_CHARS = 32 << 20


class Query:
    def __init__(self, words: str) -> None:
        self.terms = query_terms(words)
        self._patterns = []
        for term in self.terms:
            word = re.escape(term)
            if term.isalpha() and len(term) >= _MIN_PARTIAL_CHARS:  # a stem: its own ending or a usual one follows
                word += f"(?:{'|'.join([*re.findall(f'{word}([a-z]+)', words.lower()), _ENDING])})"
            alone, name = rf"(?<![^\W_])(?<!\d\.){word}(?![^\W_]|\.\d)", rf"(?:/|~1){word}(?:/|$)"
            whole = rf'"{word}"|[:\[,] ?{word}(?=[,\]}}\r\n])|^{word}$'
            self._patterns.append((term, re.compile(alone), re.compile(whole), re.compile(name)))

    def patterns(self, term: str) -> list[re.Pattern[str]]:
        """For a term in lower-case text, the strictest first."""
        _, word, whole, _ = self._patterns[self.terms.index(term)]
        return [whole, word, re.compile(re.escape(term))]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def strengths(self, chars: str, pointer: str = "") -> _Strengths:
        """Empty if no term is there."""
        lower = f"{pointer} {chars}".lower() if pointer else chars.lower()
        if not any(map(lower.__contains__, self.terms)):
            return ()
        found = []
        for term, word, whole, name in self._patterns:
            if term not in lower:
                found.append(0)
            elif pointer and name.search(pointer.lower()):
                found.append(_NAME)
            elif word.search(lower):
                found.append(_WHOLE if whole.search(lower) else _WORD)
            else:
                is_chance = len(term) < _MIN_PARTIAL_CHARS or (term.isalpha() and term not in _HASH.sub("", lower))
                found.append(0 if is_chance else _INSIDE)
        return tuple(found) if any(found) else ()


class Best(NamedTuple, Generic[T]):
    shown: list[T]  # best first
    total: int
    named: int  # so many of the first are records that the query names
    weaker: int
    terms: _Terms  # each one's weight and patterns, the rarest first
    absent: list[str]

    def count_entry(self, noun: str) -> Entry:
        words = f"{plural(self.total, noun)} {'matches' if self.total == 1 else 'match'}"
        words += f", the first {len(self.shown)} shown (skim_search lists all)" if self.total > len(self.shown) else ""
        words += f"; {self.weaker} weaker not shown" if self.weaker else ""
        return note(Rank.HEADING, "", f"{words}; {_none_holds(noun, self.absent)}" if self.absent else words)


class Matches(Generic[T]):
    """Rarity is known only at the end, so until then records are grouped by the terms that they hold."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self._seen = 0
        self._counts: Counter[_Strengths] = Counter()
        self._kept: dict[_Strengths, list[tuple[int, T]]] = defaultdict(list)

    @property
    def absent(self) -> list[str]:
        """The terms that no record holds."""
        return [term for at, term in enumerate(self.query.terms) if not any(group[at] for group in self._counts)]

    def measure(self, chars: str, pointer: str = "") -> _Strengths:
        """Counts a record. One that matches is to be added next."""
        self._seen += 1
        return self.query.strengths(chars, pointer)

    def add(self, strengths: _Strengths, record: T) -> None:
        self._counts[strengths] += 1
        if self._counts[strengths] <= _MAX_KEPT:
            self._kept[strengths].append((self._seen, record))

    def best(self, budget: int) -> Best[T] | None:
        """None if no record matches, if most do, or if none holds the name that was asked for."""
        counts = self._counts
        holders = [sum(map(mul, map(bool, column), counts.values())) for column in zip(*counts, strict=True)]
        weights = [rarity(count, self._seen) for count in holders]
        scores = {group: sum(map(mul, group, weights)) for group in counts}
        # A record that the query names is its subject, however well another happens to match the other words.
        is_rare = [2 * count <= self._seen for count in holders]
        naming = [at for at, rare in enumerate(is_rare) if rare and any(group[at] == _NAME for group in counts)]
        subjects = [at for at in naming if weights[at] >= MAIN_TERM_SHARE * max(weights[other] for other in naming)]
        named = {group for group in counts if any(group[at] == _NAME for at in subjects)}
        floor = _GOOD_SHARE * max((scores[group] for group in named or counts), default=0)
        about = (group for group in counts if not subjects or any(group[at] for at in subjects))
        good = named | {group for group in about if scores[group] >= floor}
        total = sum(counts[group] for group in good)
        if not subjects and any(map(_COMPOUND.search, self.absent)):
            return None
        if not total or (2 * total > self._seen and total >= _MIN_RECORDS_TO_SUM_UP):
            return None
        ranked = sorted((group not in named, -scores[group], *kept) for group in good for kept in self._kept[group])
        room = total if total <= budget // _TOKENS_PER_MATCH else max(1, budget // _TOKENS_PER_EXAMPLE)
        # A word that most records hold, such as a field's name, does not make a record a match.
        is_main = [rare and (not subjects or at in subjects) for at, rare in enumerate(is_rare)]
        weaker = sum(count for group, count in counts.items() if group not in good and any(map(mul, group, is_main)))
        by_rarity = sorted((at for at, count in enumerate(holders) if count), key=holders.__getitem__)
        terms = [(weights[at], self.query.patterns(self.query.terms[at])) for at in by_rarity]
        shown = [each[-1] for each in ranked[:room]]
        return Best(shown, total, sum(map(counts.__getitem__, named)), weaker, terms, self.absent)

    def no_answer(self, noun: str) -> list[Entry]:
        """What a view says of a query for which `best` gave None."""
        if not self.absent:
            return [note(Rank.HEADING, "", f"most {noun}s match the query")] if self.query else []
        rest = f"; {self._counts.total()} hold other words of the query" if self._counts else ""
        return [note(Rank.HEADING, "", _none_holds(noun, self.absent) + rest)]


def _none_holds(noun: str, terms: list[str]) -> str:
    return f"no {noun} holds {' or '.join(repr(shorten(term)) for term in terms)}"


def matching_rows(text: Text, place: Place, terms: _Terms, *, with_start: bool = False) -> dict[Row, int]:
    """A record's first lines with each term, or pieces of them, and the match's column. Earlier terms come first."""
    chars = text.read(place, _MAX_SEARCHED_CHARS)
    offsets = [0] if with_start else []
    lower = chars.replace("İ", "I").lower()  # the one letter that grows in lower case, and would move offsets
    hits = [
        [[(hit.start() + hit.end()) // 2 for hit in islice(each.finditer(lower), _ROWS_PER_TERM)] for each in patterns]
        for _, patterns in terms
    ]
    # A term inside a longer word is most likely chance, unless no term is there in any other way.
    offsets += [at for whole, words, _ in hits for at in whole or words] or [at for *_, inside in hits for at in inside]
    rows: dict[Row, int] = {}
    for offset in offsets:
        line = place.first + chars.count(text.newline, 0, offset)
        first, last = place.start if line == place.first else 0, text.length(line)
        last = place.stop if line == place.last and place.stop is not None else last
        column = first + offset - chars.rfind(text.newline, 0, offset) - 1
        taken = [row.columns or (0, last) for row in rows if row.line == line]
        if len(rows) == _MAX_MATCHING_ROWS or any(start <= column < stop for start, stop in taken):
            continue
        if text.length(line) <= 2 * _PIECE_CHARS:
            rows[Row(line)] = 0
            continue
        start = max(first, column - _PIECE_CHARS // 3, *(stop for _, stop in taken if stop <= column))
        stop = min(last, start + _PIECE_CHARS, *(start for start, _ in taken if start > column))
        rows[Row(line, columns=(start, stop))] = column
    return dict(sorted(rows.items(), key=lambda pair: (pair[0].line, pair[1])))
