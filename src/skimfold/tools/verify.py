"""Checks the promises on a real file, from the replies as they are delivered and the file's own bytes.

It reads replies back with a parser that shares no code with the renderer, so that it can check it.
"""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.errors import SourceError
from skimfold.core.regions import Snapshot
from skimfold.core.render import MAX_BUDGET, VIEW_BUDGET
from skimfold.core.text import on_screen, without_timestamp
from skimfold.readers import dispatch
from skimfold.tools.call import Call, Workspace
from skimfold.tools.open import READER_FAULT
from skimfold.tools.sources import snapshot_of
from skimfold.tools.table import TOOLS

_HEADER = re.compile(r"\[(h[0-9a-f]{6,}) (.*)\]")
_RANGE = re.compile(r" L(\d+)(?:-(\d+)|:(\d+)-(\d+))?$")
_ROW = re.compile(r"(?:(\d+)(?:-(\d+)|:(\d+)-(\d+))?)?\|(.*)", re.DOTALL)
_DETAILS = ("auto", "names", "signatures", "docs")
_PAGES = 8  # about how many pages a file is expanded in, so that even a small one tests the joins
_MIN_PAGE_BUDGET = 200
_MAX_PROBLEMS = 10
_READ_BYTES = 1 << 20
_CONTINUE = re.compile(r"continue with (L[\d:-]+)")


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


@dataclass
class Verdict:
    path: str
    tokens_before: int = 0  # of the whole file
    tokens_after: int = 0  # of its first view
    problems: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems


def verify_file(workspace: Workspace, path: str, budget: int = VIEW_BUDGET) -> Verdict:
    """Raises `SkimError` if the file cannot be opened at all. Leaves nothing in the ledger."""
    return _Verifier(workspace, snapshot_of(Call(workspace), path)).verify(path, budget)


class _Verifier:
    def __init__(self, workspace: Workspace, snapshot: Snapshot) -> None:
        self._workspace, self._snapshot = workspace, snapshot
        self._verdict = Verdict(snapshot.title)

    def verify(self, path: str, budget: int) -> Verdict:
        verdict = self._verdict
        try:
            views = [self._view(path, detail, budget) for detail in _DETAILS]
            lines, line_count = self._rebuild({row.line for parts in views for part in parts for row in part.rows})
        except (UnicodeDecodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise SourceError(f"{verdict.path} is cut short or damaged, so it cannot be checked: {error}.") from None
        except ValueError as error:
            verdict.problems.append(f"a reply is malformed: {error}")
            return verdict
        for detail, parts in zip(_DETAILS, views, strict=True):
            for part in parts:
                verdict.problems += [f"{detail} view: {problem}" for problem in self._faults(part, lines, line_count)]
        outline = dispatch.outline_of(self._snapshot)
        for symbol in outline.symbols if outline else ():
            if not 1 <= symbol.place.first <= symbol.line <= symbol.place.last <= line_count:
                verdict.problems.append(f"the anchor {symbol.qualified} is out of bounds")
        del verdict.problems[_MAX_PROBLEMS:]
        return verdict

    def _reply(self, tool: str, what: str, **arguments: Any) -> str:
        reply = TOOLS[tool].perform(Call(self._workspace), arguments).text
        if (cost := tokens.count(reply)) > arguments["budget"]:
            self._verdict.problems.append(f"{what} takes {cost} tokens, over its budget of {arguments['budget']}")
        return reply

    def _view(self, path: str, detail: str, budget: int) -> list[ShownPart]:
        first, second = (
            self._reply("open", f"the {detail} view", path=path, detail=detail, budget=budget) for _ in "12"
        )
        if first != second:
            self._verdict.problems.append(f"the {detail} view differs when asked for again")
        if detail == "auto":
            self._verdict.tokens_after = tokens.count(first)
        return parse_reply(first, self._snapshot.text.newline)

    def _rebuild(self, wanted: set[int]) -> tuple[dict[int, str], int]:
        """Holds the pages of the whole file to its bytes, and gives the wanted lines and the number of lines."""
        snapshot, decoding = self._snapshot, self._snapshot.text.decoding
        pieces: dict[int, list[str]] = {line: [] for line in wanted}
        line_count = 0
        source = Path(snapshot.origin.source)
        with gzip.open(source) if snapshot.origin.kind == "archive" else open(source, "rb") as file:
            file.read(len(decoding.mark))
            expected = _Expected(file.read, decoding.codec, decoding.errors, snapshot.text.newline)
            for row in self._expanded_rows():
                chars = expected.take(row)
                if chars is None or row.line != line_count + (not row.columns or not row.columns[0]):
                    self._verdict.problems.append(f"line {row.line} does not expand to the file's bytes")
                    break
                line_count = row.line
                if row.line in pieces:
                    pieces[row.line].append(chars)
            else:
                if not expected.at_end():
                    self._verdict.problems.append(f"the text after line {line_count} cannot be expanded")
        return {line: "".join(chars) for line, chars in pieces.items()}, line_count

    def _expanded_rows(self) -> Iterator[ShownRow]:
        text, anchor = self._snapshot.text, "L1-"
        budget = max(_MIN_PAGE_BUDGET, min(MAX_BUDGET, text.size // 3 // _PAGES))
        while anchor:
            page = self._reply(
                "expand", f"page {anchor}", handle=self._snapshot.handle, anchors=[anchor], budget=budget
            )
            parts = parse_reply(page, text.newline)
            rows = [row for part in parts for row in part.rows]
            self._verdict.tokens_before += tokens.count("".join(row.text for row in rows))
            yield from rows
            following = next((found[1] for note in parts[-1].notes if (found := _CONTINUE.fullmatch(note))), "")
            anchor = following if following != anchor else ""

    def _faults(self, part: ShownPart, lines: dict[int, str], line_count: int) -> Iterator[str]:
        yield from (note for note in part.notes if note.startswith(READER_FAULT))
        may_be_log = not part.is_span and dispatch.outline_of(self._snapshot) is None
        for row in part.rows:
            if not 1 <= row.line <= (row.end or row.line) <= line_count:
                yield f"row {row.line} is out of bounds"
                continue
            source, shown = lines[row.line], row.text
            if row.columns:
                source = source[slice(*row.columns)]
            elif not part.is_span:
                source = source.removesuffix("\n").removesuffix("\r")
            elif not source.endswith("\n"):
                shown = shown.removesuffix("\n")  # put there so that a note can follow
            screen = on_screen(source)
            if shown != source and not (may_be_log and shown in (screen, without_timestamp(screen))):
                yield f"line {row.line} is shown as {shown[:80]!r}"


class _Expected:
    """The file's own text, decoded as a stream, to hold expanded rows against."""

    def __init__(self, read: Callable[[int], bytes], codec: str, errors: str, newline: str) -> None:
        self._read, self._codec, self._newline = read, codec, newline
        self._decoder = codecs.getincrementaldecoder(codec)(errors)
        self._chars, self._position = "", 0

    def take(self, row: ShownRow) -> str | None:
        """The file's next characters if they are what the row shows, and otherwise None."""
        ahead = self._peek(len(row.text) + 1)
        if row.columns:  # the last piece of a line is followed by its ending
            chars = ahead if ahead.endswith(self._newline) else ahead[: len(row.text)]
            same = ahead[: len(row.text)] == row.text
        else:  # a last line without an ending is given one if a note follows
            chars = ahead[: len(row.text)]
            same = chars == row.text or (chars + "\n" == row.text and not chars.endswith(self._newline))
        self._position += len(chars)
        return chars if same else None

    def at_end(self) -> bool:
        return not self._peek(1)

    def _peek(self, length: int) -> str:
        while len(self._chars) - self._position < length:
            data = self._read(_READ_BYTES)
            self._chars = self._chars[self._position :] + printable(self._decode(data))
            self._position = 0
            if not data:
                break
        return self._chars[self._position : self._position + length]

    def _decode(self, data: bytes) -> str:
        if data:
            return self._decoder.decode(data)
        # Not `final=True`: the East Asian codecs then drop the bytes that follow an unfinished character.
        pending, _ = self._decoder.getstate()
        self._decoder.reset()
        return pending.decode(self._codec, self._decoder.errors)
