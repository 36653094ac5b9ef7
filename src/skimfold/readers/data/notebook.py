"""Jupyter notebooks: a list of cells, with outputs folded and errors first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from skimfold.core.regions import Folding, Request
from skimfold.core.text import on_screen
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.entries import Entry, Rank, assemble, note, rows_of
from skimfold.readers.data.query import Best, Matches, Query, matching_rows
from skimfold.readers.data.scanner import LARGE, Scanner, Source

_DEFINITION = re.compile(r"^(?:(?:async )?def|class|function) +(\w+)", re.MULTILINE)
_MAX_CELLS = 5000
_MAX_SOURCES = 100
_MAX_SOURCE_LINES = 60
_MAX_NAMED = 6  # definitions or outputs of one cell
_MAX_KEPT_ITEMS = 100  # of a container too large to hold


@dataclass
class _Cell:
    kind: str = "cell"
    words: str = "empty"  # its first line, size and definitions
    offsets: tuple[int, int] | None = None  # of its source
    outputs: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    line_count: int = 0
    output_offsets: tuple[int, int] | None = None
    searched: str = ""  # its source and text outputs, until a query has been tried on them


def fold_notebook(source: Source, request: Request) -> Folding | None:
    """None if the text turns out to be other JSON, or more than a notebook."""
    scanner = Scanner(source)
    matches: Matches[int] = Matches(Query(request.query))
    cells: list[_Cell] = []
    count, is_versioned = 0, False
    for key in scanner.members() if scanner.peek() == "{" else ():
        is_versioned |= key == "nbformat"
        if key != "cells" or scanner.peek() != "[":
            scanner.skip()
            continue
        for count, _ in enumerate(scanner.members(), 1):
            if scanner.peek() != "{":
                return None
            cell = _read_cell(scanner)
            if count <= _MAX_CELLS:
                if strengths := matches.measure(cell.searched):
                    matches.add(strengths, len(cells))
                cells.append(replace(cell, searched=""))
    if not is_versioned or not cells or scanner.peek():
        return None
    entries = [note(Rank.HEADING, "", 'expand "cell N" for its source, /cells/N/outputs for its outputs')]
    if best := matches.best(request.budget):
        entries += [best.count_entry("cell"), *_matching_cells(source, cells, best)]
    elif matches.absent:
        entries = matches.no_answer("cell")
    else:
        entries += matches.no_answer("cell")
        by_interest = sorted(range(len(cells)), key=lambda index: not cells[index].errors)
        with_source = set(by_interest[:_MAX_SOURCES] if request.detail == "auto" else ())
        for index, cell in enumerate(cells):
            entries += [*_listing(index, cell), *(_source(source, cell) if index in with_source else ())]
    listed = f", the first {_MAX_CELLS} examined" if count > _MAX_CELLS else ""
    return assemble(f"notebook, {plural(count, 'cell')}{listed}, outputs folded", entries)


def _matching_cells(source: Source, cells: list[_Cell], best: Best[int]) -> Iterator[Entry]:
    """The best cell's whole source, and the matching lines of the others and of the outputs."""
    for index in sorted(best.shown):
        cell, rank = cells[index], best.shown.index(index)
        whole = [] if rank else list(_source(source, cell))
        items = [item for entry in (*_listing(index, cell), *whole) for item in entry.items]
        for offsets in filter(None, (None if whole else cell.offsets, cell.output_offsets)):
            rows = matching_rows(source.text, source.place(*offsets), best.terms)
            items += [row for row in rows if not row.columns or source.text.line_count == 1]  # not a picture's bytes
        yield Entry(Rank.DETAIL, "matching cell", items, rank)


def _read_cell(scanner: Scanner) -> _Cell:
    cell = _Cell()
    for key in scanner.members():
        start, value = scanner.offset, _abridged(scanner)
        if key == "cell_type":
            cell.kind = shorten(str(value), 20)
        elif key == "source":
            code = _joined(value)
            cell.offsets, cell.words = (start, scanner.offset), _describe_source(code)
            cell.line_count, cell.searched = len(code.splitlines()), cell.searched + code
        elif key == "outputs" and isinstance(value, list):
            outputs = [output for output in value if isinstance(output, dict)]
            cell.outputs = list(dict.fromkeys(map(_describe_output, outputs)))[:_MAX_NAMED]
            cell.output_offsets = start, scanner.offset
            cell.searched += " ".join(map(_output_text, outputs)) + " "
            cell.errors = [_describe_error(output) for output in outputs if output.get("output_type") == "error"][:1]
    return cell


def _abridged(scanner: Scanner) -> Any:
    """The value here. Of a large one, the outline: its first members, its last, and no long strings."""
    if (value := scanner.value()) is not LARGE:
        return value
    mark = scanner.peek()
    if mark not in ("{", "["):
        scanner.step_over()
        return "…"
    members: dict[str | int, Any] = {}
    for key in scanner.members():
        if len(members) >= _MAX_KEPT_ITEMS:
            members.popitem()
        members[key] = _abridged(scanner)
    return members if mark == "{" else list(members.values())


def _joined(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _describe_source(code: str) -> str:
    lines = code.strip().splitlines()
    if not lines:
        return "empty"
    more = f" (+{plural(len(lines) - 1, 'line')})" if len(lines) > 1 else ""
    names = _DEFINITION.findall(code.strip()[len(lines[0]) :])
    defines = f", defines {' '.join(shorten(name, 40) for name in names[:_MAX_NAMED])}" if names else ""
    return f"{shorten(lines[0], 80)}{more}{defines}{' …' if len(names) > _MAX_NAMED else ''}"


def _output_text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return _describe_error(output)
    return _joined(
        data.get("text/plain", "") if isinstance(data := output.get("data"), dict) else output.get("text", "")
    )


def _describe_output(output: dict[str, Any]) -> str:
    data = output.get("data")
    if isinstance(data, dict) and (rich := [kind for kind in data if kind != "text/plain"]):
        return shorten(rich[0], 40)
    if output.get("output_type") == "error":
        return "error"
    lines = _output_text(output).splitlines()
    name = shorten(str(output.get("name", "result")), 20)
    return f"{name} {shorten(on_screen(lines[0]), 60)}" if len(lines) == 1 else f"{name} ({plural(len(lines), 'line')})"


def _describe_error(output: dict[str, Any]) -> str:
    return shorten(on_screen(f"{output.get('ename')}: {output.get('evalue')}"), 300)


def _listing(index: int, cell: _Cell) -> Iterator[Entry]:
    outputs = f" -> {', '.join(cell.outputs)}" if cell.outputs else ""
    rank = Rank.URGENT if cell.errors else Rank.SHAPE
    yield note(rank, "cell", f"cell {index} {cell.kind}: {cell.words}{outputs}")
    for error in cell.errors:
        yield note(Rank.URGENT, "error", f"cell {index} raised {error}")


def _source(source: Source, cell: _Cell) -> Iterator[Entry]:
    if cell.offsets and cell.line_count > 1:
        rank = Rank.DETAIL if cell.errors else Rank.EXTRA
        place = source.place(*cell.offsets)
        rows = rows_of(source.text, place, _MAX_SOURCE_LINES)
        is_line_a_row = 2 < len(rows) == place.last - place.first + 1 == cell.line_count + 2
        yield Entry(rank, "source", rows[1:-1] if is_line_a_row else rows)  # without the brackets
