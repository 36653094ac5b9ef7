"""Exact cl100k token counts. The table loads on first use, because loading it is slow."""

import re
import threading
from collections.abc import Callable
from itertools import pairwise

from skimfold.core import token_table

MAX_TOKEN_BYTES = 128  # the longest entry in the table

# Cutting text can split a word, which then costs a few tokens more than it does in the whole.
_CUT_SLACK = 32
# The tokenizer overflows its stack on about a million blanks in a row, so longer runs are counted in pieces.
_MAX_BLANKS = 100_000
_BLANKS = re.compile(rf"\s{{2,{_MAX_BLANKS}}}")
_lock = threading.Lock()
_encode: Callable[[str], list[int]] | None = None
_warming = False
_direct_chars_left = 150_000  # after that many, building the encoder would have been quicker


def _load() -> Callable[[str], list[int]]:
    global _encode
    with _lock:
        if _encode is None:
            import tiktoken

            pattern, ranks = token_table.PIECES, token_table.ranks()
            encoding = tiktoken.Encoding("cl100k", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
            _encode = encoding.encode_ordinary
        return _encode


def warm() -> None:
    """Starts loading the table in the background."""
    global _warming
    if not _warming:
        _warming = True
        threading.Thread(target=_load, name="token-table", daemon=True).start()


def is_warm() -> bool:
    """Whether the table is loaded or on its way, so that a count costs no extra load."""
    return _warming or token_table.is_loaded()


def count(text: str) -> int:
    global _direct_chars_left
    if not (_warming or _encode) and len(text) <= _direct_chars_left:
        _direct_chars_left -= len(text)
        if (counted := token_table.count_directly(text)) is not None:
            return counted
    encode = _encode or _load()
    if len(text) <= _MAX_BLANKS:
        return len(encode(text))
    cuts = [0, *(run.end() for run in _BLANKS.finditer(text) if len(run[0]) == _MAX_BLANKS), len(text)]
    return sum(len(encode(text[start:stop])) for start, stop in pairwise(cuts))


def count_up_to(text: str, limit: int) -> int:
    """The exact count when it is within `limit`; otherwise some larger number, found from a prefix."""
    length = limit * 5 + 200
    while length < len(text):
        counted = count(text[:length])
        if counted > limit + _CUT_SLACK:
            return counted * len(text) // length
        length *= 3
    return count(text)
