"""Confines a syntax error to the block that holds it.

A parser that meets an unclosed bracket can misread all that follows. So each suspect block is parsed alone, inside
the first and last lines of the blocks around it. The smallest blocks that fail are blanked, the file is parsed again,
and what the blanked blocks define is recovered from their own trees and their indentation.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from skimfold.readers.code.blocks import Block, Blocks
from skimfold.readers.code.captures import find_in_tree
from skimfold.readers.code.findings import Definition, Findings
from skimfold.readers.code.grammar import Parser
from skimfold.readers.code.source import Extent

_MAX_DEPTH = 8
_MAX_SALVAGED_BLOCKS = 500
_KEYWORDS = rb"class|struct|interface|trait|enum|object|module|def|defp|fn|fun|func|function"
_DEFINITION_LINE = re.compile(
    rb"^[ \t]*((?:[a-z]+(?:\(\w+\))? +){0,4}?(%b)[ *]+(?:\([^()\n]*\) *)?(?:\w+[.:])?(?!class\b|func\b)([A-Za-z_][\w-]*[?!]?))"
    rb"(?=[ \t]*(?:[(<\[{:=]|$|do\b|extends\b|implements\b))(?!.*;[ \t]*$)" % _KEYWORDS,
    re.MULTILINE,
)
_CAN_SPREAD = re.compile(rb"""[\n{}"'`]|\b(?:%b|end)\b""" % _KEYWORDS)
# The members of a namespace often stand at the margin, so its first and last lines look like blocks of their own.
_NAMESPACE_EDGE = re.compile(rb'(?:\s|[{};]|(?:inline )?namespace\b[\w: ]*|extern "C\+*"|//.*|/\*.*\*/|<\?php)*+')


class _Failure(NamedTuple):
    block: Block
    tree: Node
    around: tuple[Block, ...]


def errors_in(root: Node) -> Iterator[Node]:
    """The outermost error nodes, in source order."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        faulty = [] if node.is_error else [child for child in node.children if child.has_error]
        if faulty:
            pending += reversed(faulty)
        elif node.is_error or node.is_missing:  # a grammar may also miss a hidden token, which costs nothing
            yield node


def find_despite_errors(root: Node, parser: Parser, modifiers: Sequence[Extent]) -> Findings:
    recovery = _Recovery(root, parser)
    failures = recovery.failures()
    salvaged = [recovery.salvage(failure, modifiers) for failure in failures[:_MAX_SALVAGED_BLOCKS]]
    if salvaged:
        parser.blank(recovery.extent(failure.block) for failure in failures[:_MAX_SALVAGED_BLOCKS])
        root = parser.parse()
    findings = find_in_tree(root, parser, modifiers)
    findings.error_lines = [parser.source.line_at(error.start_byte) for error in errors_in(root)]
    recovery.mend_ends(findings.definitions, failures)
    for part in salvaged:
        findings.extend(part)
    return findings


class _Recovery:
    def __init__(self, root: Node, parser: Parser) -> None:
        self._root, self._parser, self._source = root, parser, parser.source
        self._blocks = Blocks(parser.source, parser.data, root)

    def extent(self, block: Block) -> Extent:
        return self._blocks.extent(block.first, block.last)

    def failures(self) -> list[_Failure]:
        if not self._is_broken(self._root):
            return []
        suspects = [self._root] if self._root.is_error else [node for node in self._root.children if node.has_error]
        lines: set[int] = set()
        for node in suspects:
            place = self._source.lines(*node.byte_range)
            lines.update(range(place.first, place.last + 1))
        blocks = self._blocks.split(1, len(self._source.starts) - 1)
        return self._search([block for block in blocks if not lines.isdisjoint(range(block.first, block.last + 1))], ())

    def _search(self, blocks: list[Block], around: tuple[Block, ...]) -> list[_Failure]:
        failures: list[_Failure] = []
        for block in blocks:
            extent = self.extent(block)
            if _NAMESPACE_EDGE.fullmatch(self._parser.data, *extent):
                continue
            if not self._is_broken(tree := self._parse(around, [extent])):
                continue
            deeper, inside = [], (*around, block)
            if block.inner and len(around) < _MAX_DEPTH and not self._is_broken(self._parse(inside, [])):
                deeper = self._search(self._blocks.split(*block.inner), inside)
            failures += deeper or [_Failure(block, tree, around)]
        return failures

    def _parse(self, around: tuple[Block, ...], extents: list[Extent]) -> Node:
        for block in reversed(around):
            first, last = block.inner or (block.first, block.last)
            extents = [self._blocks.extent(block.first, first - 1), *extents, self._blocks.extent(last + 1, block.last)]
        if (tag := self._parser.data.rfind(b"<?php", 0, extents[0][0])) >= 0 if self._is_php else False:
            extents = [(tag, tag + len(b"<?php ")), *extents]
        return self._parser.parse([(start, stop) for start, stop in extents if start < stop])

    @property
    def _is_php(self) -> bool:
        return self._parser.language.name == "php"

    def _is_broken(self, root: Node) -> bool:
        """Whether a tree has an error that may have misled the parser beyond its own line."""
        for error in errors_in(root):
            text = self._parser.data[error.start_byte : error.end_byte]
            if error.is_missing and error.type in (")", "]", "}", "end"):
                return True
            if _CAN_SPREAD.search(text) or text.count(b"(") + text.count(b"[") != text.count(b")") + text.count(b"]"):
                return True
        return False

    def salvage(self, failure: _Failure, modifiers: Sequence[Extent]) -> Findings:
        """What a broken block defines, each definition ending where its indentation does."""
        start, stop = self.extent(failure.block)
        found = find_in_tree(failure.tree, self._parser, [found for found in modifiers if start <= found[0] < stop])
        by_name = {definition.name_at: definition for definition in self._by_keyword(start, stop)}
        by_name |= {known.name_at: known for known in found.definitions if start <= known.name_at < stop}
        errors = [max(start, min(error.start_byte, stop - 1)) for error in errors_in(failure.tree)]
        for definition in by_name.values():
            self._bound(definition, failure)
        imports = [extent for extent in found.imports if start <= extent[0] and extent[1] <= stop]
        return Findings(list(by_name.values()), imports, [self._source.line_at(min(errors))])

    def _by_keyword(self, start: int, stop: int) -> Iterator[Definition]:
        for line in _DEFINITION_LINE.finditer(self._parser.data, start, stop):
            token = self._root.descendant_for_byte_range(*line.span(2))
            if token and token.start_byte == line.start(2):  # and so not inside a string or comment
                kind = "function" if line[2].startswith((b"def", b"f")) else line[2].decode()
                yield Definition(line[3].decode(), kind, line.start(3), line.start(1), line.end(), line.span(1))

    def _bound(self, definition: Definition, failure: _Failure) -> None:
        source, block = self._source, failure.block
        node = failure.tree.descendant_for_byte_range(definition.signature[0], definition.stop)
        is_sound = node and not node.has_error and node.end_byte <= source.skip_space(definition.stop)
        if not is_sound or definition.stop == definition.signature[1] or definition.stop > self.extent(block)[1]:
            last = self._blocks.end_of(source.line_at(definition.name_at), block.last)
            definition.stop = source.skip_space_back(source.starts[last])
        name_line_stop = source.starts[source.line_at(definition.name_at)] - 1
        head = max(definition.signature[0], source.skip_space(self.extent(block)[0]))
        definition.start = max(definition.start, source.skip_space(self.extent(block)[0]))
        definition.signature = head, min(definition.signature[1], definition.stop, definition.stop if is_sound else name_line_stop)

    def mend_ends(self, definitions: list[Definition], failures: list[_Failure]) -> None:
        """Without a closing mark, a body whose last lines were blanked ends too early."""
        heads = {self._source.line_at(found.name_at): found for found in definitions}
        for failure in failures:
            stop = self._source.skip_space_back(self.extent(failure.block)[1])
            for block in failure.around:
                lines = range(block.inner[0] - 1 if block.inner else 0, block.first - 1, -1)
                if opened := next((heads[line] for line in lines if line in heads), None):
                    if self._blocks.end_of(self._source.line_at(opened.name_at), block.last) >= failure.block.last:
                        opened.stop = max(opened.stop, stop)
