"""Turns the captures of a language's query into definitions. docs/languages.md lists the captures."""

from tree_sitter import Node

from skimfold.readers.code import grammar
from skimfold.readers.code.findings import Definition, Findings
from skimfold.readers.code.languages import Language
from skimfold.readers.code.source import Extent, Source

Captures = dict[str, list[Node]]
_DEFINITION = "definition."


def find_in_tree(root: Node, source: Source, language: Language) -> Findings:
    context = _Context(source)
    findings = Findings()
    best: dict[int, tuple[tuple[int, int], Captures]] = {}  # for each name, the earliest and fullest match
    for pattern, captures in grammar.matches(root, language):
        if "name" in captures:
            offset = captures["name"][0].start_byte
            rank = pattern, -len(captures)
            if offset not in best or rank < best[offset][0]:
                best[offset] = rank, captures
        elif "import" in captures:
            findings.imports.append(context.extent(captures["import"][0]))
        else:
            context.record(captures)
    definitions = (context.definition(captures) for _, captures in best.values())
    findings.definitions = [definition for definition in definitions if definition and definition.name]
    return findings


class _Context:
    """What stands around definitions. It is kept by position, since every grammar hangs it somewhere else."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._wrappers: dict[int, Node] = {}
        self._starts: dict[int, int] = {}  # of comments and decorators, by where they stop
        self._stops: dict[int, int] = {}  # the same, the other way round
        self._decorators: set[int] = set()  # where they start

    def record(self, captures: Captures) -> None:
        for node in captures.get("wrapped", ()):
            self._wrappers[node.id] = captures["wrapper"][0]
        for node in (*captures.get("comment", ()), *captures.get("decorator", ())):
            start, stop = self.extent(node)
            if start < stop:
                self._starts[stop], self._stops[start] = start, stop
                if "decorator" in captures:
                    self._decorators.add(start)

    def extent(self, node: Node) -> Extent:
        """Without the blank space that some grammars put inside a node."""
        return self._source.skip_space(node.start_byte), self._source.skip_space_back(node.end_byte)

    def definition(self, captures: Captures) -> Definition | None:
        label = next((label for label in captures if label.startswith(_DEFINITION)), None)
        if label is None:
            return None
        node = self._outermost(captures[label][0])
        start, stop = self.extent(node)
        name_at, name_stop = self.extent(captures["name"][0])[0], self.extent(captures["name"][-1])[1]
        stop = max(name_stop, self._without_later_comments(start, stop))
        head = self._after_decorators(start, name_at)
        definition = Definition(
            self._source.words(name_at, name_stop),
            label.removeprefix(_DEFINITION),
            name_at,
            start,
            stop,
            (head, max(name_stop, min(self._signature_stop(captures, stop), stop))),
            self._source.words(*self.extent(captures["owner"][0])) if "owner" in captures else "",
        )
        self._add_preamble(definition)
        if "doc" in captures:
            definition.doc = self.extent(captures["doc"][0])
        return definition

    def _signature_stop(self, captures: Captures, stop: int) -> int:
        if "opener" in captures:
            return captures["opener"][0].end_byte
        return self._before_comments(captures["body"][0].start_byte) if "body" in captures else stop

    def _outermost(self, node: Node) -> Node:
        while (wrapper := self._wrappers.get(node.id)) is not None:
            node = wrapper
        return node

    def _after_decorators(self, offset: int, limit: int) -> int:
        while (stop := self._stops.get(offset)) is not None and stop <= limit:
            offset = self._source.skip_space(stop)
        return offset

    def _before_comments(self, offset: int) -> int:
        offset = self._source.skip_space_back(offset)
        while (start := self._starts.get(offset)) is not None:
            offset = self._source.skip_space_back(start)
        return offset

    def _without_later_comments(self, start: int, stop: int) -> int:
        """A body with no closing mark can swallow the comments of whatever follows it."""
        source = self._source
        while (comment := self._starts.get(stop, -1)) > start and source.starts_line(comment):
            if source.indent_at(comment) > source.indent_at(start):
                break
            stop = source.skip_space_back(comment)
        return stop

    def _add_preamble(self, definition: Definition) -> None:
        """Takes in the decorators before the signature, and the comments that touch them from above."""
        source, offset = self._source, definition.signature[0]
        while (start := self._starts.get(stop := source.skip_space_back(offset))) is not None:
            if start in self._decorators:
                definition.decorators.insert(0, (start, stop))
            elif start < definition.start and not (source.starts_line(start) and source.adjoin(stop, offset)):
                break
            else:
                definition.doc = (start, definition.doc[1] if definition.doc else stop)
            offset, definition.start = start, min(definition.start, start)
