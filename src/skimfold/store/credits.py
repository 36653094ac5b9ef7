"""Works out a call's "tokens in": each line of a file counts once in a session, up to a cap for the file."""

import sqlite3
from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from typing import NamedTuple

from skimfold.core.decoding import printable


class Claim(NamedTuple):
    """Lines that the client's own read or shell tool would have put in context."""

    source: str  # a file; empty for output, which the plain route prints again on every run
    first: int
    last: int
    tokens: int
    max_tokens: int  # the most that a client would have shown of this source


class _Credit(NamedTuple):
    """Lines that have been counted. The credits of one source never overlap."""

    first: int
    last: int
    tokens: int


def credit(connection: sqlite3.Connection, session: str, claims: Sequence[Claim]) -> int:
    """Gives the tokens in the claims that the session has not counted yet, and remembers them."""
    printed = [claim for claim in claims if not claim.source]
    total = min(sum(claim.tokens for claim in printed), printed[0].max_tokens) if printed else 0
    for source in dict.fromkeys(claim.source for claim in claims if claim.source):
        key = (session, printable(source))
        rows = connection.execute(
            "SELECT first, last, tokens FROM credits WHERE session = ? AND source = ? ORDER BY first", key
        )
        credits = [_Credit(*row) for row in rows]
        spent = sum(earlier.tokens for earlier in credits)
        for claim in (claim for claim in claims if claim.source == source):
            for new in _new_credits(claim, credits, claim.max_tokens - spent):
                connection.execute("INSERT INTO credits VALUES (?, ?, ?, ?, ?)", (*key, *new))
                insort(credits, new)
                spent, total = spent + new.tokens, total + new.tokens
    return total


def _new_credits(claim: Claim, credits: list[_Credit], tokens_left: int) -> list[_Credit]:
    start = bisect_left(credits, claim.first, key=lambda earlier: earlier.last)
    overlapping = credits[start : bisect_right(credits, claim.last, key=lambda earlier: earlier.first)]
    gaps = _gaps(claim, overlapping)
    if not gaps or tokens_left <= 0:
        return []
    new_lines = sum(last - first + 1 for first, last in gaps)
    counted = sum(_share(earlier, claim.first, claim.last) for earlier in overlapping)
    # Two estimates of the new lines' tokens: the claim less what was counted, and their share of it. Take the lower.
    tokens = min(tokens_left, claim.tokens - counted, claim.tokens * new_lines // (claim.last - claim.first + 1))
    return [_Credit(first, last, max(0, tokens) * (last - first + 1) // new_lines) for first, last in gaps]


def _gaps(claim: Claim, overlapping: list[_Credit]) -> list[tuple[int, int]]:
    firsts = [claim.first, *(earlier.last + 1 for earlier in overlapping)]
    lasts = [*(earlier.first - 1 for earlier in overlapping), claim.last]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


def _share(earlier: _Credit, first: int, last: int) -> int:
    lines = min(last, earlier.last) - max(first, earlier.first) + 1
    return earlier.tokens * lines // (earlier.last - earlier.first + 1)
