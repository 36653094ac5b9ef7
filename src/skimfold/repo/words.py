"""Turns code and questions into the same terms: the stemmed parts of each identifier, and the whole of it."""

import functools
import itertools
import re
import string
import threading

import Stemmer  # type: ignore[import-not-found]

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # Japanese, Chinese and Thai have no spaces between words
_ASCII_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_OTHER_PART = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_MAX_IDENTIFIER_CHARS = 80  # anything longer is a hash or encoded data
_MIN_NUMBER_DIGITS = 3  # such as a status or an error code
_CACHED_WORDS = 100_000
_FILLER_WORDS = """
    a about after all also am an and any are as at be because been but by can could did do does for from had has have
    how i if in into is it its just like me my no not of on only or our should so some such than that the their them
    then there these they this those to us was we were what when where which while who why will with would you your
"""
_FILLERS = frozenset(_FILLER_WORDS.split())
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def terms_in(text: str | bytes) -> list[str]:
    """The terms of a text, in order. Bytes are UTF-8."""
    data = text.encode("utf-8", "replace") if isinstance(text, str) else text
    return list(itertools.chain.from_iterable(map(_terms_of, data.translate(_ONLY_WORDS).split())))


@functools.lru_cache(_CACHED_WORDS)
def _terms_of(word: bytes) -> tuple[str, ...]:
    """`parseHeaders` and `parse_headers` both give `pars`, `header` and `parseheaders`."""
    if not word.isascii():
        return tuple(term for part in _OTHER_PART.findall(word.decode("utf-8", "replace")) for term in _foreign(part))
    if len(word) > _MAX_IDENTIFIER_CHARS:
        return ()
    parts = _ASCII_PART.findall(word.decode())
    stems = tuple(filter(None, map(_stem, parts)))
    return (*stems, "".join(parts).lower()) if len(parts) > 1 else stems


@functools.lru_cache(_CACHED_WORDS)
def _stem(part: str) -> str:
    """Empty for a part that says nothing."""
    part = part.lower()
    if len(part) < (_MIN_NUMBER_DIGITS if part.isdigit() else 2) or part in _FILLERS:
        return ""
    with _stemmer_lock:
        return str(_stemmer.stemWord(part))


def _foreign(part: str) -> tuple[str, ...]:
    if part.isascii():
        return _terms_of(part.encode())
    if _IS_UNSPACED.match(part):
        return tuple(part[start : start + 2] for start in range(max(1, len(part) - 1)))
    return (part.lower(),) if len(part) <= _MAX_IDENTIFIER_CHARS else ()
