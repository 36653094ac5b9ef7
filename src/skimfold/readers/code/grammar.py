"""Loads a language's tree-sitter grammar and query, once each."""

import functools
import importlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path

import tree_sitter

from skimfold.readers.code.languages import Language
from skimfold.readers.code.limits import Deadline
from skimfold.readers.code.source import Extent, Source
from skimfold.readers.errors import UnreadableError

_QUERIES = Path(__file__).with_name("queries")
_CHUNK_BYTES = 1024  # small, because a query copies a whole chunk for each node whose text it tests
_TO_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


@functools.cache
def _load(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    module, _, function = (language.grammar or language.name).partition(".")
    try:
        package = importlib.import_module(f"tree_sitter_{module}")
    except ImportError as error:
        raise UnreadableError(f"the {language.name} grammar did not load ({error}); reinstall skimfold") from error
    grammar = tree_sitter.Language(getattr(package, function or "language")())
    names = (language.queries or language.name).split()
    patterns = "\n".join((_QUERIES / f"{name}.scm").read_text(encoding="utf-8") for name in names)
    return grammar, tree_sitter.Query(grammar, patterns)


class Parser:
    """Parses one source, whole or in parts. It holds state, so threads do not share one."""

    def __init__(self, source: Source, language: Language) -> None:
        self.source, self.language = source, language
        self._grammar, self._query = _load(language)
        self.deadline = Deadline(len(source.data))
        self.data = source.data  # what the grammar sees: the source, with anything that would mislead it blanked

    def parse(self, extents: Sequence[Extent] = ()) -> tree_sitter.Node:
        """The tree of some extents as if nothing stood between them, or of everything. No offset moves."""
        ranges = [tree_sitter.Range(self._point(start), self._point(stop), start, stop) for start, stop in extents]
        parser, data = tree_sitter.Parser(self._grammar, included_ranges=ranges), self.data
        try:  # only a parse through a callback can be stopped, and then it raises ValueError
            return parser.parse(
                lambda offset, _: data[offset : offset + _CHUNK_BYTES], progress_callback=self.deadline.has_passed
            ).root_node
        finally:
            self.deadline.check()

    def matches(self, root: tree_sitter.Node) -> list[tuple[int, dict[str, list[tree_sitter.Node]]]]:
        """Each match of the language's query: the number of its pattern, and its captures."""
        found = tree_sitter.QueryCursor(self._query).matches(root, progress_callback=self.deadline.has_passed)
        self.deadline.check()
        return found

    def blank(self, extents: Iterable[Extent]) -> None:
        data = bytearray(self.data)
        for start, stop in extents:
            data[start:stop] = data[start:stop].translate(_TO_BLANKS)
        self.data = bytes(data)

    def _point(self, offset: int) -> tuple[int, int]:
        row = bisect_right(self.source.starts, offset) - 1
        return row, offset - self.source.starts[row]
