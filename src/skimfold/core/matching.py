"""Finds a literal or a regular expression in text of any size."""

import heapq
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import UsageError
from skimfold.core.text import ESCAPE, Place, Text
from skimfold.core.wording import shorten

# A line longer than a block is searched in pieces; a match may run this far into the next piece.
_OVERLAP_CHARS = 4096
_CLASS_OR_ESCAPE = re.compile(r"\\Q.*?(?:\\E|$)|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\\.")
# ripgrep's classes take in all of Unicode, and RE2's only ASCII. Patterns mean what they do in ripgrep.
_MEMBERS = {r"\w": r"\pL\pM\p{Nd}\p{Pc}", r"\d": r"\p{Nd}", r"\s": r"\s\v\pZ"}
_ESCAPES = {
    **{escape: f"[{members}]" for escape, members in _MEMBERS.items()},
    **{escape.upper(): f"[^{members}]" for escape, members in _MEMBERS.items()},
    r"\<": r"\b",
    r"\>": r"\b",
    r"\A": "^",
    r"\z": "$",
}
_EDGE = "edge_of_word_"  # starts the name of an empty group that stands for a word boundary


class Match(NamedTuple):
    line: int
    column: int
    length: int


@dataclass
class Matches:
    kept: list[Match] = field(default_factory=list)
    total: int = 0
    lines: int = 0


def compile_pattern(query: str, *, regex: bool = False, ignore_case: bool = False) -> Any:
    """A pattern with `search` and `finditer`. Regular expressions go to RE2, whose time is linear in the text."""
    query = printable(query)
    if not regex:
        return re.compile(re.escape(query.replace("\r\n", "\n")), re.IGNORECASE if ignore_case else 0)
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl, options.case_sensitive = False, True, not ignore_case
    try:
        re2.compile(f"(?m){query}", options)  # as written first, so that an error quotes the caller's own pattern
        widened = "(?m)" + _CLASS_OR_ESCAPE.sub(_widen, query)
        plain = re2.compile(widened, options)
        if r"\b" not in _CLASS_OR_ESCAPE.findall(widened):
            return plain
        marked = (re2.compile(_with_edges_marked(widened, kept), options) for kept in (r"\b", ""))
        return _UnicodeWords(plain, *marked)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise UsageError(
            f"Bad regular expression {shorten(query)!r}: {shorten(reason.replace('(?m)', ''))}. "
            "The syntax is RE2's, without lookaround or backreferences; or search for it as a literal."
        ) from None


def _widen(found: re.Match[str]) -> str:
    if found[0].startswith("["):
        return re.sub(r"\\.", lambda escape: _MEMBERS.get(escape[0], escape[0]), found[0])
    return _ESCAPES.get(found[0], found[0])


def _with_edges_marked(pattern: str, kept: str) -> str:
    return _CLASS_OR_ESCAPE.sub(
        lambda found: f"(?P<{_EDGE}{found.start()}>{kept})" if found[0] == r"\b" else found[0], pattern
    )


class _UnicodeWords:
    """RE2 sees no word boundary before `Ä`, and a false one after it. So each is marked, and checked here.

    One marked pattern keeps RE2's boundaries, which steer its choice among alternatives, and one finds those it lacks.
    """

    def __init__(self, plain: Any, *marked: Any) -> None:
        self._plain, self._marked = plain, marked
        self._edges = [number for name, number in marked[0].groupindex.items() if name.startswith(_EDGE)]
        self._boundary = re.compile(r"\b")

    def finditer(self, chars: str) -> Iterator[Any]:
        if chars.isascii():
            yield from self._plain.finditer(chars)
            return
        done = 0
        for found in heapq.merge(*(one.finditer(chars) for one in self._marked), key=lambda found: found.start()):
            edges = (found.start(edge) for edge in self._edges)
            if found.start() >= done and all(edge < 0 or self._boundary.match(chars, edge) for edge in edges):
                done = max(found.end(), found.start() + 1)
                yield found

    def search(self, chars: str) -> Any:
        return next(self.finditer(chars), None)


def find_matches(text: Text, pattern: Any, keep: int, check: Callable[[], None] = lambda: None) -> Matches:
    """Counts every match and keeps the first `keep`. `check` is called now and then, and may raise to stop."""
    found, previous_line = Matches(), 0
    for match in _each_match(text, pattern, check):
        new_line = match.line != previous_line
        if match.length or new_line:  # a pattern that matches nothing counts once a line
            found.total += 1
            found.lines += new_line
            previous_line = match.line
            if len(found.kept) < keep:
                found.kept.append(match)
    return found


def _each_match(text: Text, pattern: Any, check: Callable[[], None]) -> Iterator[Match]:
    followers = [*text.blocks[1:], None]
    for (block, chars), following in zip(text.decoded_blocks(), followers, strict=False):
        check()
        # A piece of a long line comes with its neighbours, so that `^` and `$` do not match at the cuts.
        behind = text.read(Place(block.line, block.line, block.column - 1, block.column)) if block.column else ""
        beyond = ""
        if following and following.column:
            beyond = text.read(Place(following.line, following.line, following.column), _OVERLAP_CHARS)
        # One kind of line ending, so that `$` works in every file. No column moves.
        chars = printable(behind + chars + beyond).replace("\r\n" if text.newline == "\n" else "\r", "\n")
        limit = len(chars) - len(beyond.replace("\r\n", "\n"))
        line, line_start, counted = block.line, len(behind) - block.column, 0
        for start, stop in _spans(pattern, chars):
            if start >= limit and (following or chars.endswith("\n")):
                break
            if start < len(behind):
                continue
            if passed := chars.count("\n", counted, start):
                line, line_start = line + passed, chars.rfind("\n", counted, start) + 1
            counted = start
            yield Match(line, start - line_start, stop - start)


def _spans(pattern: Any, chars: str) -> Iterable[tuple[int, int]]:
    """Views hide colour codes, so words copied from one must be found with codes between them."""
    as_stored = (found.span() for found in pattern.finditer(chars))
    if "\x1b" not in chars:
        return as_stored
    positions, hidden = [0], [0]  # where codes stood in the visible text, and their characters up to there
    for code in ESCAPE.finditer(chars):
        positions.append(code.start() - hidden[-1])
        hidden.append(hidden[-1] + len(code[0]))

    def stored(position: int) -> int:
        return position + hidden[bisect_right(positions, position) - 1]

    as_shown = [(stored(found.start()), stored(found.end())) for found in pattern.finditer(ESCAPE.sub("", chars))]
    return as_shown or as_stored
