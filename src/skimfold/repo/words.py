"""Turns code and questions into the same terms: the stemmed parts of each identifier, and the whole of it."""

import itertools
import operator
import re
import string
import threading

import Stemmer

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # Japanese, Chinese and Thai have no spaces between words
_ASCII_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_OTHER_PART = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_MAX_IDENTIFIER_CHARS = 80  # anything longer is a hash or encoded data
_MIN_NUMBER_DIGITS = 3  # such as a status or an error code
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
        terms = self[word] = (
            _split(word.decode()) if word.isascii() else _split_foreign(word.decode("utf-8", "replace"))
        )
        return terms


_terms_of = _Terms().__getitem__


def terms_in(text: str | bytes) -> list[str]:
    """The terms of a text, in order. Bytes are UTF-8."""
    data = text.encode("utf-8", "replace") if isinstance(text, str) else text
    return list(itertools.chain.from_iterable(map(_terms_of, data.translate(_ONLY_WORDS).split())))


def _split(word: str) -> tuple[str, ...]:
    """`parseHeaders` and `parse_headers` both give `pars`, `header` and `parseheaders`."""
    parts = _ASCII_PART.findall(word) if len(word) <= _MAX_IDENTIFIER_CHARS else []
    if len(parts) > 1:
        return (*itertools.chain.from_iterable([_terms_of(part.encode()) for part in parts]), "".join(parts).lower())
    part = "".join(parts).lower()
    if len(part) < (_MIN_NUMBER_DIGITS if part.isdigit() else 2) or part in _FILLERS:
        return ()
    with _stemmer_lock:
        return (_stemmer.stemWord(part),)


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
