"""Finds a literal or a regular expression in text of any size."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import UsageError
from skimfold.core.terminal import ESCAPE
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten

# A line longer than a block is searched in pieces; a match may run this far into the next piece.
_OVERLAP_CHARS = 4096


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
    """A pattern with `finditer`. Regular expressions go to RE2, whose time is linear in the text."""
    query = printable(query)
    if not regex:
        return re.compile(re.escape(query.replace("\r\n", "\n")), re.IGNORECASE if ignore_case else 0)
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl, options.case_sensitive = False, True, not ignore_case
    try:
        return re2.compile(f"(?m){query}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise UsageError(
            f"Bad regular expression {shorten(query)!r}: {shorten(reason.replace('(?m)', ''))}. "
            "The syntax is RE2's, without lookaround or backreferences; or search for it as a literal."
        ) from None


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
