"""Comments and decorators, indexed by offset, because each grammar attaches them to a different node."""

from skimfold.readers.code.parse.findings import Definition
from skimfold.readers.code.parse.source import Source


class Trivia:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._starts: dict[int, int] = {}  # by where each stops
        self._stops: dict[int, int] = {}  # by where each starts
        self._decorators: set[int] = set()  # where they start

    def add(self, start: int, stop: int, is_decorator: bool = False) -> None:
        if start < stop and not self._source.data.startswith(b"#!", start):  # a shebang is no doc
            self._starts[stop], self._stops[start] = start, stop
            if is_decorator:
                self._decorators.add(start)

    def skip(self, offset: int, limit: int) -> int:
        """The first code at or after an offset."""
        while (stop := self._stops.get(offset)) is not None and stop <= limit:
            offset = self._source.skip_space(stop)
        return offset

    def skip_back(self, offset: int) -> int:
        """The end of the last code before an offset."""
        offset = self._source.skip_space_back(offset)
        while (start := self._starts.get(offset)) is not None:
            offset = self._source.skip_space_back(start)
        return offset

    def without_trailing_comments(self, start: int, stop: int) -> int:
        """A body that ends by indentation can take in the comments above the next definition. Drops those."""
        source = self._source
        while (comment := self._starts.get(stop, -1)) > start and source.starts_line(comment):
            if source.indent_at(comment) > source.indent_at(start):
                break
            stop = source.skip_space_back(comment)
        return stop

    def attach(self, definition: Definition) -> None:
        """Extends a definition upwards over its decorators and the comments directly above them."""
        source, offset, doc = self._source, definition.signature[0], None
        while (start := self._starts.get(stop := source.skip_space_back(offset))) is not None:
            if start in self._decorators:
                definition.decorators.insert(0, (start, stop))
            elif start >= definition.start or (source.starts_line(start) and source.are_adjacent(stop, offset)):
                doc = (start, doc[1] if doc else stop)
            elif not self._follows_decorator(start):
                break
            offset, definition.start = start, min(definition.start, start)
        definition.doc = definition.doc or doc

    def _follows_decorator(self, offset: int) -> bool:
        return self._starts.get(self._source.skip_space_back(offset)) in self._decorators
