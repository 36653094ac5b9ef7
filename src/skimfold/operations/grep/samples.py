"""Chooses the matches that an index shows: definitions first, then a few uses from each file in turn."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

from skimfold.core.decoding import detect_file
from skimfold.core.errors import SourceError
from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import Row, clipped_row
from skimfold.core.roles import role_of
from skimfold.core.text import Place, Text
from skimfold.operations.sources import read_file
from skimfold.readers import dispatch
from skimfold.readers.errors import UnreadableError
from skimfold.readers.windows import owner_name
from skimfold.repo.grep.results import FileHits, Hit

MAX_SAMPLE_CHARS = 200  # of a line's own text, after its path
_MAX_PARSED_BYTES = 2 << 20  # about a second of parsing; files past it are shown without symbols
_MAX_WEIGHED_HITS = 2000  # in one file


class Sample(NamedTuple):
    file: FileHits
    row: Row
    defines: bool
    where: str  # such as "in Cart.total 41-43"


def choose_samples(
    result: Text, files: list[FileHits], per_file: int, limit: int, check: Callable[[], None]
) -> list[Sample]:
    """At most `limit` samples, best first."""
    ordered = sorted(files, key=lambda file: (not file.may_define, role_of(file.title) != "source", -file.count))
    ranked, allowance = [], _MAX_PARSED_BYTES
    for position, file in enumerate(ordered[:limit]):
        check()
        outline, size = _outline(file, allowance)
        allowance -= size
        for turn, sample in enumerate(_FileSampler(result, file, outline).best(min(per_file, limit))):
            ranked.append(((not sample.defines, turn, position), sample))
    return [sample for _, sample in sorted(ranked, key=lambda entry: entry[0])[:limit]]


def _outline(file: FileHits, max_bytes: int) -> tuple[Outline | None, int]:
    """The file's outline if it has one, and the bytes parsed."""
    try:
        if not next(file.hits()).line or file.path.stat().st_size > max_bytes:
            return None, 0
        data = read_file(file.path, file.title)[0]
        text = Text.of(data, detect_file(data))
        # Where lines end in CR alone, grep's line numbers are not the outline's.
        outline = dispatch.read_outline(text, file.title) if text.newline == "\n" else None
    except (OSError, SourceError, UnreadableError):
        return None, 0
    return outline, len(data) if outline else 0


class _FileSampler:
    def __init__(self, result: Text, file: FileHits, outline: Outline | None) -> None:
        self._result, self._file, self._outline = result, file, outline or Outline("", [])
        self._starting = {
            symbol.line: symbol for symbol in reversed(self._outline.symbols) if symbol.kind not in ("section", "key")
        }
        self._imports = {line for place in self._outline.imports for line in range(place.first, place.last + 1)}

    def best(self, count: int) -> list[Sample]:
        """Definitions, then the first use in each symbol, then further uses; imports say the least."""
        seen: set[Symbol | None] = set()
        ranked = []
        for hit in itertools.islice(self._file.hits(), _MAX_WEIGHED_HITS):
            defined, around = self._defined(hit), self._outline.enclosing(hit.line, MAX_SAMPLE_CHARS)
            ranked.append(((not defined, hit.line in self._imports, around in seen), hit, defined, around))
            seen.add(around)
        ranked.sort(key=lambda entry: entry[0])
        return [self._sample(*entry[1:]) for entry in ranked[:count]]

    def _defined(self, hit: Hit) -> Symbol | None:
        """The symbol whose name, or the keywords before it, the match touches."""
        symbol = self._starting.get(hit.line)
        if not symbol or not hit.offset:
            return symbol
        printed = self._result.line(hit.row, len(self._file.title) + 2 * MAX_SAMPLE_CHARS)
        name_at = printed.find(symbol.name, len(self._file.title))
        return symbol if name_at >= 0 and self._column(hit) < name_at + len(symbol.name) else None

    def _column(self, hit: Hit) -> int:
        chars = self._result.read(Place(hit.row, hit.row), hit.offset)
        decoding = self._result.decoding
        return len(decoding.decode(decoding.encode(chars)[: hit.offset]))

    def _sample(self, hit: Hit, defined: Symbol | None, around: Symbol | None) -> Sample:
        row = clipped_row(self._result, hit.row, len(self._file.title) + MAX_SAMPLE_CHARS, self._column(hit))
        where = ""
        if row.columns:  # a piece has lost its path and number, and one long line may hold many symbols
            where = f"part of line {hit.line}" if hit.line else "part of a line"
        elif symbol := defined or around:
            where = f"{'defines' if defined else 'in'} {owner_name(symbol, always_lines=True)}"
        return Sample(self._file, row, bool(defined), where)
