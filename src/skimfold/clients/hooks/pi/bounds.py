"""pi's replies are bounded in bytes, and skimfold's in tokens. This turns the one into the other."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence

from skimfold.core import tokens
from skimfold.core.errors import UsageError
from skimfold.core.regions import Note, Part
from skimfold.core.render import MIN_BUDGET, Renderer

UNBOUNDED = sys.maxsize  # a budget that everything fits, so that no token is counted
DEFAULT_MAX_BYTES = 8000
_BYTES_PER_TOKEN = 3  # less than most text has, so the first try is rarely far too small
_MARGIN = 0.98


def size_of(reply: str) -> int:
    return len(reply.encode())


def written(parts: Sequence[Part]) -> str:
    return Renderer(UNBOUNDED).write(parts) or ""


def most_that_fits(levels: int, parts: Callable[[int], Sequence[Part]], max_bytes: int) -> str | None:
    """The reply at the highest level, from 0 to `levels`, that fits."""
    if size_of(fullest := written(parts(levels))) <= max_bytes:  # it may be the shorter for leaving nothing out
        return fullest
    fitting = bisect_right(range(levels), max_bytes, key=lambda level: size_of(written(parts(level))))
    return written(parts(fitting - 1)) if fitting else None


def shrunk(render: Callable[[int], str], link: Note, max_bytes: int, max_tokens: int = UNBOUNDED) -> str:
    """What `render` gives for a budget in tokens that leaves room for the link after it."""
    ending = written([link])
    room = max_bytes - size_of(ending)
    budget = min(max_tokens, room // _BYTES_PER_TOKEN)
    while budget >= MIN_BUDGET:
        reply = render(budget)
        reply += "" if reply.endswith("\n") else "\n"
        if size_of(reply) <= room:
            return reply + ending
        budget = int(min(budget, tokens.count(reply)) * _MARGIN * room / size_of(reply))
    return link_alone(link, max_bytes)


def link_alone(link: Note, max_bytes: int) -> str:
    if size_of(reply := written([link])) > max_bytes:
        raise UsageError(f"Nothing fits in {max_bytes} bytes. Raise maxBytes.")
    return reply
