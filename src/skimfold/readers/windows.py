"""Shows the lines that match a query in their places, and accounts for those left out."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, TypeGuard

from skimfold.core.outline import Symbol, line_range
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Row, clipped_row
from skimfold.core.text import Text
from skimfold.core.wording import plural, shorten

NOT_CODE = ("section", "key", "element", "rule", "row", "record", "value", "file")  # kinds of owner
_MAX_NAME_CHARS, _MAX_TEST_CHARS = 160, 70
_ROW = re.compile(r"/\d+")


def unshown_matches(good_lines: Sequence[int], weaker: int) -> list[Note]:
    parts = [f"{len(good_lines)} more as good from L{good_lines[0]} (skim_search lists them)"] if good_lines else []
    parts += [plural(weaker, "weaker match", "weaker matches")] if weaker else []
    return [Note(f"not shown: {', '.join(parts)}")] if parts else []


class Placed(NamedTuple):
    row: Row
    owner: Symbol | None


def owner_name(symbol: Symbol, always_lines: bool = False) -> str:
    """An anchor for it, and its lines if it has several: `Cart.total 41-43`, `Setup > On Windows 7-30`."""
    first, last = symbol.place[:2]
    return _joined(symbol, symbol.path) + (f" {line_range(first, last)}" if always_lines or last > first else "")


def short_name(symbol: Symbol, path: str = "", with_lines: bool = True) -> str:
    """In code the name is anchor enough, without its namespaces, or a class that the file at `path` is named for.

    Headings and keys repeat, so they keep their lines.
    """
    if symbol.kind in NOT_CODE:
        return owner_name(symbol) if with_lines else _joined(symbol, symbol.path)
    if symbol.kind == "test":  # its name may be a sentence, and so may those of its groups
        return shorten(symbol.name, _MAX_TEST_CHARS)
    top = symbol
    while top.parent and top.parent.kind not in ("namespace", "package"):
        if top.parent.kind == "module" and top.kind in ("module", "class"):
            break
        top = top.parent
    names = symbol.path[len(top.parent.path) if top.parent else 0 :]
    return _joined(symbol, names[1:] if names[1:] and names[0] == PurePosixPath(path).stem else names)


def in_test(symbol: Symbol | None) -> Symbol | None:
    """The innermost test that holds a symbol, which says more than a callback's name does; or else the symbol."""
    outer = symbol
    while outer and outer.kind != "test":
        outer = outer.parent
    return outer or symbol


def _joined(symbol: Symbol, names: list[str]) -> str:
    return shorten((" > " if symbol.kind == "section" else ".").join(names), _MAX_NAME_CHARS)


def _is_telling(owner: Symbol | None) -> TypeGuard[Symbol]:
    """The pointer of a record that has a line to itself, as in CSV, only repeats the line number."""
    return bool(
        owner and not (owner.place.first == owner.place.last and owner.place.whole_lines and _ROW.fullmatch(owner.name))
    )


def line_list(lines: Iterable[int]) -> str:
    return " ".join(f"L{line}" for line in dict.fromkeys(lines))


def windows(text: Text, matches: Sequence[Placed], context: int = 0) -> list[Item]:
    """In order of position. A note above each run of matches names their owner, and tells them from the context.

    A row that has an `end` opens its owner, and so needs no note.
    """
    ordered = sorted(matches, key=lambda match: (match.row.line, match.row.columns or ()))
    runs = [(owner, [match.row for match in run]) for owner, run in by_owner(ordered)]
    items: list[Item] = []
    done = 0
    if ordered and (first := ordered[0].owner) and first.line < min(first.place.first, ordered[0].row.line):
        items.append(clipped_row(text, done := first.line, MAX_ROW_CHARS))  # a table's header names its columns
    for number, (owner, rows) in enumerate(runs):
        where = "" if rows[0].end else f"in {short_name(owner)}" if owner else "at top level" if number else ""
        marks = f"match {line_list(row.line for row in rows)}" if context and len(matches) > 1 else ""
        if marks or where:
            items.append(Note(f"{marks} {where}".strip()))
        end = _start_of(*runs[number + 1], rows[-1].line) - 1 if runs[number + 1 :] else text.line_count
        for row, following in itertools.zip_longest(rows, rows[1:]):
            before = range(max(done + 1, row.line - context), row.line)
            after = range(row.line + 1, min(row.line + context, following.line - 1 if following else end) + 1)
            marked = (
                row._replace(end=row.end or row.line) if context else row
            )  # a row with an end always shows its number
            items += [*_context(text, before, done), marked, *_context(text, after[::-1])[::-1]]
            done = next(item.line for item in reversed(items) if isinstance(item, Row))
    return items


def by_owner(matches: list[Placed]) -> list[tuple[Symbol | None, list[Placed]]]:
    """Compared by place, since a reader of data makes a new symbol for each position."""
    matches = [match if _is_telling(match.owner) else match._replace(owner=None) for match in matches]
    runs = [list(run) for _, run in itertools.groupby(matches, key=lambda match: match.owner and match.owner.place)]
    return [(run[0].owner, run) for run in runs]


def _start_of(owner: Symbol | None, rows: list[Row], previous: int) -> int:
    """The first line that belongs under a run's own note."""
    if owner and previous < owner.place.first <= rows[0].line:
        return owner.place.first
    return rows[0].line


def _context(text: Text, lines: range, shown_until: int = -1) -> list[Row]:
    """`lines` run towards the match. Blank ones at the far end say nothing, unless they close a gap."""
    if not (shown_until > 0 and lines.start == shown_until + 1):
        lines = lines[
            next((at for at, line in enumerate(lines) if text.line(line, MAX_ROW_CHARS).strip()), len(lines)) :
        ]
    return [clipped_row(text, line, MAX_ROW_CHARS) for line in lines]
