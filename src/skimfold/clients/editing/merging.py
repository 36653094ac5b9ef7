"""Carries somebody else's edits over to an earlier version of a file."""

import difflib
from itertools import pairwise

# difflib is quadratic at worst. Past this many lines between the first and last difference, they count as one.
_MAX_COMPARED_LINES = 3000

_Hunk = tuple[int, int, tuple[str, ...]]  # these lines of the common version, and what takes their place


def merge(common: str, ours: str, theirs: str) -> str | None:
    """Both sets of changes to a common version, or None where they touch the same lines."""
    if common in (ours, theirs):
        return theirs if common == ours else ours
    lines = common.splitlines(keepends=True)
    hunks = sorted(_hunks(lines, ours) | _hunks(lines, theirs))
    if any(later[0] < earlier[1] for earlier, later in pairwise(hunks)):
        return None
    for start, stop, new in reversed(hunks):
        lines[start:stop] = new
    return "".join(lines)


def _hunks(old: list[str], text: str) -> set[_Hunk]:
    new = text.splitlines(keepends=True)
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        return {(head, head + len(old), tuple(new))}
    return {
        (head + start, head + stop, tuple(new[new_start:new_stop]))
        for tag, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    }


def _common_length(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))
