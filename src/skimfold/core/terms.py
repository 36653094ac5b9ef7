"""How every query is read: split into words, stemmed, without filler words, and with rare words counting most.

An index stores `terms_in` its texts. A reader, which scans its text just once, looks for `query_terms` as substrings.
"""

import itertools
import math
import operator
import re
import string
import threading
from collections.abc import Collection, Iterable, Mapping

import Stemmer

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
# Japanese, Chinese, Thai and Korean do not set each word apart, so they are indexed as pairs of characters.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f\uac00-\ud7af"
_ASCII_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_OTHER_PART = re.compile(rf"([{UNSPACED}]+)|([^\W_{UNSPACED}]+)")
_CAMEL_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_QUERY_WORD = re.compile(r"(?:-(?=\d))?\w(?:[\w.:@/+-]*\w)?")  # an id, a path or a number stays in one piece
_MAX_IDENTIFIER_CHARS = 80  # anything longer is a hash or encoded data
_MIN_NUMBER_DIGITS = 3  # such as a status or an error code
_MIN_PREFIX_CHARS = 3  # a shorter stem is part of too many other words
_MAX_QUERY_TERMS = 12
_MIN_SCORE_SHARE = 0.6  # of the best line's score; weaker lines match only by a common word
_K1 = 1.2  # BM25's usual constant: how fast repeats stop counting
_CACHED_WORDS = 150_000
_FILLER_WORDS = """
    a about after all also am an and any are as at be because been but by can could did do does for from had has have
    how i if in into is it its just like me my no not of on only or our should so some such than that the their them
    then there these they this those to us was we were what when where which while who why will with would you your
"""
_FILLERS = frozenset(_FILLER_WORDS.split())
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


class _Terms(dict[bytes, tuple[str, ...]]):
    """The terms of each word met lately. Every word of a tree passes here, and a bare dictionary is the quickest."""

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) > _CACHED_WORDS:
            self.clear()
        terms = self[word] = (_split if word.isascii() else _split_foreign)(word.decode("utf-8", "replace"))
        return terms


_terms_of = _Terms().__getitem__


def terms_in(text: str | bytes) -> list[str]:
    """The stemmed parts of each identifier, and the whole of it, in order. Bytes are UTF-8."""
    data = text.encode("utf-8", "replace") if isinstance(text, str) else text
    return list(itertools.chain.from_iterable(map(_terms_of, data.translate(_ONLY_WORDS).split())))


def query_terms(query: str) -> list[str]:
    """What to look for, in lower case: each word without its ending. Filler words count only if they are all."""
    words = _QUERY_WORD.findall(query.lower()) or query.lower().split()
    telling = [word for word in words if word not in _FILLERS and (len(word) > 1 or not word.islower())]
    return list(dict.fromkeys(map(_without_ending, telling or words)))[:_MAX_QUERY_TERMS]


def phrase_and_terms(query: str) -> list[str]:
    """`query_terms` after the whole query, which a line may hold word for word."""
    return list(dict.fromkeys([query.strip().lower(), *query_terms(query)])) if query.strip() else []


def spaced(name: str) -> str:
    """`getUser_id` as `get user id`."""
    return " ".join(map("".join, _OTHER_PART.findall(_CAMEL_HUMP.sub(" ", name)))).lower()


def patterns_of(terms: Iterable[str]) -> list[re.Pattern[str]]:
    return [re.compile(re.escape(term), re.IGNORECASE) for term in terms]


def rarity(holders: float, total: float) -> float:
    """Inverse document frequency, as in BM25: next to nothing for a term that all `total` texts hold."""
    return math.log((total + 1) / (holders + 0.5))


def saturation(count: float, relative_length: float, length_share: float = 0.75) -> float:
    """The other factor of BM25. It is 1 for one occurrence in a text of the usual length, and levels off."""
    return count * (_K1 + 1) / (count + _K1 * (1 - length_share + length_share * relative_length))


def best_lines(holders: Mapping[str, Collection[int]], line_count: int) -> list[int]:
    """The lines that match about as well as the best one, best first, given the lines that hold each term."""
    scores: dict[int, float] = {}
    for lines in holders.values():
        weight = rarity(len(lines), line_count)
        for line in lines:
            scores[line] = scores.get(line, 0) + weight
    floor = _MIN_SCORE_SHARE * max(scores.values(), default=0)
    return sorted((line for line in scores if scores[line] >= floor), key=lambda line: (-scores[line], line))


def _stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def _without_ending(word: str) -> str:
    """The start that a word shares with its other forms: `retr` for both `retry` and `retries`."""
    if not (word.isascii() and word.isalpha()):
        return word
    stem = _stem(word).removesuffix("i")
    prefix = stem if word.startswith(stem) else stem[:-1]  # the stemmer restores the `e` of `caching`
    return prefix if len(prefix) >= _MIN_PREFIX_CHARS and word.startswith(prefix) else word


def _split(word: str) -> tuple[str, ...]:
    """`parseHeaders` and `parse_headers` both give `pars`, `header` and `parseheaders`."""
    parts = _ASCII_PART.findall(word) if len(word) <= _MAX_IDENTIFIER_CHARS else []
    if len(parts) > 1:
        return (*itertools.chain.from_iterable([_terms_of(part.encode()) for part in parts]), "".join(parts).lower())
    part = "".join(parts).lower()
    return () if len(part) < (_MIN_NUMBER_DIGITS if part.isdigit() else 2) or part in _FILLERS else (_stem(part),)


def _split_foreign(word: str) -> tuple[str, ...]:
    terms: list[str] = []
    for unspaced, part in _OTHER_PART.findall(word):
        if unspaced:
            terms += map(operator.add, unspaced, unspaced[1:]) if len(unspaced) > 1 else unspaced
        elif part.isascii():
            terms += _terms_of(part.encode())
        elif len(part) <= _MAX_IDENTIFIER_CHARS:
            terms.append(part.lower())
    return tuple(terms)
