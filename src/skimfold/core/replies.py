"""Reads a reply back from its text. It shares no code with the renderer, so that it can check it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_HEADER = re.compile(r"\[(h[0-9a-f]{6,}) (.*)\]")
_RANGE = re.compile(r" L(\d+)(?:-(\d+)|:(\d+)-(\d+))?$")
_ROW = re.compile(r"(?:(\d+)(?:-(\d+)|:(\d+)-(\d+))?)?\|(.*)", re.DOTALL)


class ShownRow(NamedTuple):
    line: int
    text: str  # in a span, with its line ending
    end: int | None = None
    columns: tuple[int, int] | None = None  # slice bounds


@dataclass
class ShownPart:
    handle: str
    header: str
    is_span: bool = False
    rows: list[ShownRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def parse_reply(reply: str, newline: str = "\n") -> list[ShownPart]:
    """`newline` is what ends a line of the source. Raises `ValueError` for text outside the reply format."""
    parts: list[ShownPart] = []
    position = 0
    while position < len(reply):
        line, position = _take(reply, position, "\n")
        line = line.removesuffix("\n")
        if header := _HEADER.fullmatch(line):
            parts.append(ShownPart(header[1], header[2]))
            if span := _RANGE.search(header[2]):
                position = _read_span(reply, position, span, newline, parts[-1])
        elif line.startswith("~ "):
            parts = parts or [ShownPart("", "")]
            parts[-1].notes.append(line[2:])
        elif parts and (row := _ROW.fullmatch(line)) and (row[1] or parts[-1].rows):
            number = int(row[1]) if row[1] else parts[-1].rows[-1].line + 1
            columns = (int(row[3]) - 1, int(row[4])) if row[3] else None
            parts[-1].rows.append(ShownRow(number, row[5], int(row[2]) if row[2] else None, columns))
        else:
            raise ValueError(f"{line[:80]!r} is not a header, a row or a note")
    return parts


def _read_span(reply: str, position: int, span: re.Match[str], newline: str, part: ShownPart) -> int:
    part.is_span, first = True, int(span[1])
    if span[3]:
        start, stop = int(span[3]) - 1, int(span[4])
        part.rows.append(ShownRow(first, reply[position : position + stop - start], columns=(start, stop)))
        position += stop - start
        position += reply.startswith(newline, position)
    else:
        for number in range(first, int(span[2] or first) + 1):
            line, position = _take(reply, position, newline)
            part.rows.append(ShownRow(number, line))
    return position + (reply[position - 1] != "\n" and reply.startswith("\n", position))


def _take(reply: str, position: int, newline: str) -> tuple[str, int]:
    ends = [found for ending in {newline, "\n"} if (found := reply.find(ending, position)) >= 0]
    stop = min(ends) + 1 if ends else len(reply)
    return reply[position:stop], stop
