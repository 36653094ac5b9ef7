"""Confines a syntax error to the block that holds it.

A parser that meets an unclosed bracket can misread all that follows. So each suspect block is parsed alone, inside
the first and last lines of the blocks around it. The smallest blocks that fail are blanked, the file is parsed again,
and what the blanked blocks define is recovered from their own trees and their indentation.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from skimfold.readers.code.brackets import LITERAL, code_only
from skimfold.readers.code.captures import find_in_tree
from skimfold.readers.code.grammar import Parser
from skimfold.readers.code.languages import Language
from skimfold.readers.code.source import Definition, Extent, Findings, Source

_CONTINUATION = re.compile(
    rb"[)\]{}>:.,|=]|(?:end|else|elif|elsif|elseif|except|finally|catch|rescue|ensure|until|fi|done|esac|where)\b"
    rb"|(?:extends|after)\b|\w+;$"
)
_CLOSES = re.compile(rb"(?:[;}]|\bend)$")
# Labels are often not indented, but do not end the block that they are in.
_LABEL = re.compile(rb"(?:public|private|protected)\b[\w ]*:$|(?:private|protected)$|(?!else|try|finally|except)\w+:$")
_PREFIX = re.compile(rb"@|#\[|\[|template\b")
# The members of a namespace are often not indented, so its first and last lines look like blocks of their own.
_NAMESPACE_EDGE = re.compile(rb"(?:\s|[{};]|(?:inline )?namespace\b[\w: ]*|extern \x01+|<\?php)*+")

_MAX_DEPTH = 8
_MAX_HEAD_LINES = 16
_MAX_FAILURES = 500  # past these, errors are left to the grammar
_PHP_TAG = b"<?php"  # without it, a block is only text
_DEFINITION_LINE = re.compile(
    rb"[ \t]*(?P<head>(?:@\w+ +|[a-z]+(?:\(\w+\))? +){0,4}?"
    rb"(?P<keyword>class|struct|interface|trait|enum|object|module|def|defp|fn|fun|func|function)[ *]+"
    rb"(?:\([^()]*\) *|<.*?> +)?(?:(?P<owner>\w+)[.:])?(?!class\b|func\b)(?P<name>[A-Za-z_$][\w$-]*[?!]?))"
    rb"(?=[ \t]*(?:[(<\[{:=]|$|do\b|extends\b|implements\b))(?!.*;[ \t]*$)"
)
_EQUATION = re.compile(  # Haskell's functions have no keyword
    rb"(?P<head>(?P<keyword>)(?P<owner>)(?!(?:import|module|data|type|newtype|instance)\b)(?P<name>[a-z_][\w']*))(?=.*(?:=|::))"
)
_CAN_SPREAD = re.compile(rb"""[\n{}"']|\b(?:class|struct|enum)\b""")


class _Block(NamedTuple):
    """Lines `first` to `last`. Those of `inner` are its last indented run, such as a body."""

    first: int
    last: int
    inner: tuple[int, int] | None


class _Blocks:
    """Divides code by its indentation, which survives a syntax error when the tree does not."""

    def __init__(self, source: Source, data: bytes, language: Language, depths: Sequence[int | None] | None) -> None:
        """`depths` are each line's depth in brackets. Where they are known, they serve as its indentation."""
        self._source, self._depths = source, depths
        self._code = code_only(data, language)

    def extent(self, first: int, last: int) -> Extent:
        return self._source.starts[first - 1], self._source.starts[last]

    def code(self, line: int) -> bytes:
        """A line without its comments and literals, at the same offsets."""
        return self._code[self._source.starts[line - 1] : self._source.starts[line] - 1]

    def split(self, first: int, last: int) -> list[_Block]:
        """The blocks side by side in some lines. Comments and blank lines between them are in none."""
        code = [(line, indent) for line in range(first, last + 1) if (indent := self._indent(line)) is not None]
        margin = min((indent for line, indent in code if not self._is_label(line)), default=0)
        blocks: list[_Block] = []
        was_deeper = False
        for line, indent in code:
            is_deeper = was_deeper if self._is_label(line) else indent > margin
            if not blocks or not (is_deeper or self._is_continuation(blocks[-1], line, was_deeper)):
                blocks.append(_Block(line, line, None))
                is_deeper = False
            else:
                start, previous, inner = blocks[-1]
                if is_deeper:
                    inner = (inner[0] if inner and was_deeper else previous + 1, line)
                blocks[-1] = _Block(start, line, inner)
            was_deeper = is_deeper
        return [block for block in blocks if not self._is_edge(block.first, block.last)]

    def end_of(self, first: int, limit: int) -> int:
        """The last line of the block that a line starts."""
        margin, last = self._indent(first) or 0, first
        for line in range(first + 1, limit + 1):
            if (indent := self._indent(line)) is not None and not self._is_label(line):
                if indent < margin or (indent == margin and not _CONTINUATION.match(self.code(line).lstrip())):
                    break
                last = line
                if indent == margin and _CLOSES.search(self.code(line).rstrip()):
                    break
        return last

    def _is_edge(self, first: int, last: int) -> bool:
        return all(
            _NAMESPACE_EDGE.fullmatch(self.code(line)) or self._is_label(line) for line in range(first, last + 1)
        )

    def _is_label(self, line: int) -> bool:
        return bool(_LABEL.match(self.code(line).strip()))

    def _is_continuation(self, block: _Block, line: int, was_deeper: bool) -> bool:
        above, text = self.code(block.last).strip(), self.code(line).strip()
        if was_deeper:
            return bool(_CONTINUATION.match(text))
        if _CLOSES.search(above) or self._is_edge(block.first, block.last):
            return not text.startswith(b"}") and bool(_CONTINUATION.match(text))
        return block.last + 1 == line or bool(_CONTINUATION.match(text) or _PREFIX.match(above))

    def _indent(self, line: int) -> int | None:
        """None for a line without code, and a great depth for one inside a literal."""
        if self._depths:
            return self._depths[line - 1]
        code = self.code(line)
        if not (text := code.lstrip()):
            return None
        if code.startswith(LITERAL):
            return len(self._source.data)
        return len(code[: -len(text)].expandtabs())


class _Failure(NamedTuple):
    block: _Block
    tree: Node
    ancestors: tuple[_Block, ...]


def _errors(root: Node) -> Iterator[Node]:
    """The outermost error nodes, in source order. A missing token that has no visible node is not counted."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield node
        else:
            pending += (child for child in reversed(node.children) if child.has_error)


def find_with_recovery(
    root: Node, parser: Parser, modifiers: Sequence[Extent] = (), depths: Sequence[int | None] | None = None
) -> Findings:
    if any(_can_spread(error, parser) for error in _errors(root)):
        recovery = _Recovery(parser, _Blocks(parser.source, parser.data, parser.language, depths), modifiers)
        if failures := recovery.failures(root):
            return recovery.find_excluding(failures[:_MAX_FAILURES])
    return _find(root, parser, modifiers)


def _find(root: Node, parser: Parser, modifiers: Sequence[Extent]) -> Findings:
    findings = find_in_tree(root, parser, modifiers)
    findings.error_lines = [parser.source.line_at(error.start_byte) for error in _errors(root)]
    return findings


def _can_spread(error: Node, parser: Parser) -> bool:
    """Unknown macros leave small errors all over C, and those are harmless. Elsewhere any error is suspect."""
    if parser.language.name not in ("c", "cpp"):
        return True
    if error.is_missing:
        return error.type in (")", "]", "}", '"')
    text = parser.data[error.start_byte : error.end_byte]
    return bool(_CAN_SPREAD.search(text)) or text.count(b"(") != text.count(b")")


class _Recovery:
    def __init__(self, parser: Parser, blocks: _Blocks, modifiers: Sequence[Extent]) -> None:
        self._parser, self._source, self._blocks, self._modifiers = parser, parser.source, blocks, modifiers

    def failures(self, root: Node) -> list[_Failure]:
        suspects: set[int] = set()
        for node in [root] if root.is_error else [node for node in root.children if node.has_error]:
            place = self._source.lines(*node.byte_range)
            suspects.update(range(place.first, place.last + 1))
        blocks = self._blocks.split(1, self._source.line_count)
        return self._search([block for block in blocks if suspects & {*range(block.first, block.last + 1)}], ())

    def find_excluding(self, failures: list[_Failure]) -> Findings:
        salvaged = [self._salvage(failure) for failure in failures]
        self._parser.blank(self._extent(failure.block) for failure in failures)
        findings = _find(self._parser.parse(), self._parser, self._modifiers)
        self._extend_ancestors(findings.definitions, failures)
        for part in salvaged:
            findings.extend(part)
        return findings

    def _extent(self, block: _Block) -> Extent:
        return self._blocks.extent(block.first, block.last)

    def _search(self, blocks: list[_Block], ancestors: tuple[_Block, ...]) -> list[_Failure]:
        failures: list[_Failure] = []
        for block in blocks:
            if self._is_broken(tree := self._parse(ancestors, [self._extent(block)])):
                failures += self._search_inside(block, ancestors) or [_Failure(block, tree, ancestors)]
        return failures

    def _search_inside(self, block: _Block, ancestors: tuple[_Block, ...]) -> list[_Failure]:
        if not block.inner or len(ancestors) >= _MAX_DEPTH:
            return []
        first, last = block.inner
        # The first indented lines may be the rest of a long head, which then does not parse without them.
        for start in range(first, min(last + 1, first + _MAX_HEAD_LINES)):
            inside = (*ancestors, block._replace(inner=(start, last)))
            if not self._is_broken(self._parse(inside, [])):
                return self._search(self._blocks.split(start, last), inside)
        return []

    def _parse(self, ancestors: tuple[_Block, ...], extents: list[Extent]) -> Node:
        for block in reversed(ancestors):
            first, last = block.inner or (block.first, block.last)
            extents = [self._blocks.extent(block.first, first - 1), *extents, self._blocks.extent(last + 1, block.last)]
        if self._parser.language.name == "php" and (tag := self._parser.data.rfind(_PHP_TAG, 0, extents[0][0])) >= 0:
            extents = [(tag, tag + len(_PHP_TAG) + 1), *extents]
        return self._parser.parse([(start, stop) for start, stop in extents if start < stop])

    def _is_broken(self, root: Node) -> bool:
        return any(_can_spread(error, self._parser) for error in _errors(root))

    def _salvage(self, failure: _Failure) -> Findings:
        """What a broken block defines, by its own tree and by the keywords that start its lines."""
        start, stop = self._extent(failure.block)
        found = find_in_tree(failure.tree, self._parser, [pair for pair in self._modifiers if start <= pair[0] < stop])
        by_name = {definition.name_at: definition for definition in self._by_keyword(failure.block)}
        by_name |= {known.name_at: known for known in found.definitions if start <= known.name_at < stop}
        for definition in by_name.values():
            self._parser.deadline.check()
            self._clamp(definition, failure)
        imports = [extent for extent in found.imports if start <= extent[0] and extent[1] <= stop]
        error = max(start, min(next(_errors(failure.tree)).start_byte, stop - 1))
        return Findings(list(by_name.values()), imports, [self._source.line_at(error)])

    def _by_keyword(self, block: _Block) -> Iterator[Definition]:
        has_equations = self._parser.language.has_clauses
        for line in range(block.first, block.last + 1):
            code = self._blocks.code(line)
            if found := _DEFINITION_LINE.match(code) or (has_equations and _EQUATION.match(code)):
                start, name_at, stop = (
                    self._source.starts[line - 1] + offset
                    for offset in (found.start("head"), found.start("name"), found.end("head"))
                )
                kind = "function" if found["keyword"][:1] in b"df" else found["keyword"].decode()
                owner = (found["owner"] or b"").decode().removeprefix("self")
                yield Definition(found["name"].decode(), kind, name_at, start, stop, (start, stop), owner)

    def _clamp(self, definition: Definition, failure: _Failure) -> None:
        """Keeps a definition inside the block. One that holds the error ends where its indentation does."""
        source, (start, stop) = self._source, self._extent(failure.block)
        head, head_stop = definition.signature
        node = failure.tree.descendant_for_byte_range(head, definition.stop)
        is_cut = definition.stop == head_stop or self._parser.language.has_clauses  # it has no closing bracket
        if not node or node.has_error or is_cut or definition.stop > stop:
            line = source.line_at(definition.name_at)
            definition.stop = source.skip_space_back(source.starts[self._blocks.end_of(line, failure.block.last)])
            head_stop = min(head_stop, source.starts[line] - 1)
        definition.start = max(definition.start, source.skip_space(start))
        definition.signature = max(head, definition.start), head_stop

    def _extend_ancestors(self, definitions: list[Definition], failures: list[_Failure]) -> None:
        """A body that ends by indentation seems to end early if its last lines were blanked. Restores its end."""
        heads = {self._source.line_at(found.name_at): found for found in definitions}
        for failure in failures:
            stop = self._source.skip_space_back(self._extent(failure.block)[1])
            for block in failure.ancestors:
                lines = range(block.inner[0] - 1 if block.inner else 0, block.first - 1, -1)
                line = next((line for line in lines if line in heads), None)
                if line and self._blocks.end_of(line, block.last) >= failure.block.last:
                    heads[line].stop = max(heads[line].stop, stop)
