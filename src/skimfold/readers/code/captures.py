"""Turns the captures of a language's query into definitions. docs/contributing.md lists the captures."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from tree_sitter import Node

from skimfold.core.outline import VALUE_KINDS
from skimfold.readers.code.grammar import Parser
from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

Captures = dict[str, list[Node]]

_MAX_NAME_BYTES = 400
_MAX_EMBEDDING_DEPTH = 4
_MAX_LINKS = 32  # wrappers around one definition, as in `a = b = c = ...`
_QUOTED = re.compile(r"""(["'`])(.*)\1""")
_COLON_MARKED = ("simple_symbol", "atom", "keyword")  # node types of Ruby and Elixir
_TRIVIA = ("comment", "documentation_comment", "annotation")  # node types of Dart
_ONE_NAME_TEST = re.compile(rb"BOOST_\w+_TEST_CASE\w*|TEST|TEST_IMPL|START_TEST")
_SPECIFIERS = re.compile(rb"[\w \t\[\]*]+")
_OWNER_NOISE = re.compile(r"^(?:this|self)$|^[*(]+|\.prototype\b|<.*>|\[.*\]|\)$")
_WRAPPING_DECLARATORS = ("parenthesized_declarator", "attributed_declarator", "init_declarator")


def find_in_tree(root: Node, parser: Parser, modifiers: Sequence[Extent] = (), depth: int = 0) -> Findings:
    """`modifiers` were hidden from the grammar, but belong to the definitions that they precede."""
    tree = _Tree(parser.source, modifiers)
    for pattern, captures in parser.matches(root):
        tree.record(pattern, captures)
    findings = Findings(tree.definitions(), tree.imports)
    for node in tree.embedded if depth < _MAX_EMBEDDING_DEPTH else ():
        findings.extend(find_in_tree(parser.parse([(node.start_byte + 1, node.end_byte - 1)]), parser, depth=depth + 1))
    return findings


def _kind(captures: Captures, prefix: str) -> str:
    for label in captures:
        if label.startswith(prefix):
            return label[len(prefix) :]
    return ""


def _is_list_item(node: Node) -> bool:
    """One of several names that a statement declares."""
    return bool(node.parent and node.parent.type.endswith("_list"))


def _follow(links: dict[int, Node], node: Node) -> Node:
    for _ in range(_MAX_LINKS):
        if node.id not in links:
            break
        node = links[node.id]
    return node


class _Scopes:
    """The extents in which a value is only a variable, such as callbacks and loops."""

    def __init__(self, extents: list[Extent]) -> None:
        self._extents = sorted(extents)
        self._reach = list(accumulate((stop for _, stop in self._extents), max))

    def contain(self, offset: int) -> bool:
        before = bisect_left(self._extents, (offset, 0))
        return before > 0 and self._reach[before - 1] > offset

    def without_variables(self, definitions: list[Definition]) -> list[Definition]:
        """A variable keeps its name only if it holds definitions, as an object with methods does."""
        held = sorted(found.name_at for found in definitions if found.kind not in VALUE_KINDS)
        return [
            found
            for found in definitions
            if found.kind != "constant"
            or not self.contain(found.name_at)
            or bisect_left(held, found.start) < bisect_left(held, found.stop)
        ]


class _Tree:
    """Collects all query matches first, because a definition depends on others: wrappers, comments and scopes."""

    def __init__(self, source: Source, modifiers: Sequence[Extent]) -> None:
        self._source, self._trivia = source, Trivia(source)
        for extent in modifiers:
            self._trivia.add(*extent, is_decorator=True)
        self._matches: list[tuple[int, Captures]] = []
        self._wrappers: dict[int, Node] = {}  # these three are keyed by node id
        self._passed: dict[int, Node] = {}
        self._values: dict[int, Captures] = {}
        self._assigned: set[int] = set()  # values that took the name they are assigned to
        self._groups: set[int] = set()  # would be wrappers, but hold several definitions
        self._scopes: list[Extent] = []
        self.imports: list[Extent] = []
        self.embedded: list[Node] = []

    def record(self, pattern: int, captures: Captures) -> None:
        if "name" in captures or "declarator" in captures:
            self._matches.append((pattern, captures))
        elif nodes := captures.get("comment") or captures.get("decorator"):
            self._trivia.add(*self._extent(nodes[0]), is_decorator="decorator" in captures)
        elif "wrapped" in captures:
            self._wrappers[captures["wrapped"][0].id] = captures["wrapper"][0]
        elif "passed" in captures:
            self._passed[captures["passer"][0].id] = captures["passed"][0]
        elif "import" in captures:
            self.imports.append(self._extent(captures["import"][0]))
        elif "group" in captures:
            self._groups.add(captures["group"][0].id)
        elif "scope" in captures:
            self._scopes.append(captures["scope"][0].byte_range)
        elif "embedded" in captures:
            self.embedded += captures["embedded"]
        elif kind := _kind(captures, "value."):
            self._values[captures[f"value.{kind}"][0].id] = captures

    def definitions(self) -> list[Definition]:
        """Where several matches have one name, the earliest pattern wins, and then the fullest match."""
        self._wrappers = {inner: node for inner, node in self._wrappers.items() if node.id not in self._groups}
        found: dict[int, Definition] = {}
        scopes = _Scopes(self._scopes)
        for _, captures in sorted(self._matches, key=lambda match: (match[0], -len(match[1]))):
            key = (captures.get("name") or captures["declarator"])[0].start_byte
            if "definition.constant" in captures and "value" not in captures and scopes.contain(key):
                continue  # a local variable: most matches are, so skip them early
            if key not in found and (definition := self._definition(captures)):
                found[key] = definition
        return scopes.without_variables(list(found.values()))

    def _definition(self, captures: Captures) -> Definition | None:
        kind = _kind(captures, "definition.")
        node = captures[f"definition.{kind}"][0]
        if value := self._value(captures):
            kind = _kind(value, "value.")
            self._assigned.add(value[f"value.{kind}"][0].id)
            captures = captures | value
        elif kind == "assigned" or node.id in self._assigned:
            return None
        if "declarator" in captures and kind in VALUE_KINDS and node.children[-1].is_missing:
            return None  # unknown macros, which the grammar took for a declaration without its semicolon
        definition = self._named(captures, kind, self._whole_extent(node, "statement" in captures))
        if not definition.name:
            return None
        self._find_signature(definition, captures)
        if "doc" in captures:
            definition.doc = self._extent(captures["doc"][0])
        self._trivia.attach(definition)
        return definition

    def _whole_extent(self, node: Node, is_statement: bool) -> Extent:
        """With its wrappers. A statement also takes in its siblings, up to the semicolons or braces around it."""
        first = last = _follow(self._wrappers, node)
        if is_statement and not _is_list_item(first):
            while (before := first.prev_sibling) and not self._ends_statement(before) and before.type not in _TRIVIA:
                first = before
            while after := last.next_sibling:
                last = after
                if not after.is_extra and self._ends_statement(after):
                    break
        return self._extent(first)[0], self._extent(last)[1]

    def _ends_statement(self, node: Node) -> bool:
        return self._source.data[node.end_byte - 1] in b";{}"

    def _value(self, captures: Captures) -> Captures | None:
        """The captures of the function or class that is being assigned, if one is."""
        if "value" not in captures:
            return None
        return self._values.get(_follow(self._passed, captures["value"][0]).id)

    def _named(self, captures: Captures, kind: str, extent: Extent) -> Definition:
        owner = captures["owner"][0].byte_range if "owner" in captures else None
        if "declarator" in captures:
            name, owner, is_function = _declared_by(captures["declarator"][0])
            parts = [name]
            kind = "prototype" if is_function and kind in VALUE_KINDS else kind
        elif "name.end" in captures:
            parts = [(captures["name"][0].start_byte, captures["name.end"][0].end_byte)]
        else:
            parts = [self._extent(node) for node in captures["name"]]
        start, stop = extent[0], self._extent(captures["tail"][0])[1] if "tail" in captures else extent[1]
        if "declarator" in captures:
            start = self._with_unknown_specifiers(start)
        stop = max(parts[-1][1], self._trivia.without_trailing_comments(start, stop))
        signature = (self._trivia.skip(start, parts[0][0]), parts[-1][1])
        definition = Definition(".".join(map(self._name, parts)), kind, parts[0][0], start, stop, signature)
        if "name" in captures and captures["name"][0].type in _COLON_MARKED:
            definition.name = definition.name.strip(":")
        if owner:
            definition.owner = _OWNER_NOISE.sub("", self._name(owner))
        if kind == "route":
            definition.owner = definition.owner.upper().removeprefix("MAP")
        return definition

    def _with_unknown_specifiers(self, start: int) -> int:
        """Moves the start of a C declaration back over macros on its line, which the grammar left out."""
        line_start = self._source.line_start(start)
        if start - line_start < _MAX_NAME_BYTES and _SPECIFIERS.fullmatch(self._source.data, line_start, start):
            return self._source.skip_space(line_start)
        return start

    def _name(self, extent: Extent) -> str:
        name = self._source.words(extent[0], min(extent[1], extent[0] + _MAX_NAME_BYTES))
        return quoted[2].strip() if (quoted := _QUOTED.fullmatch(name)) else name

    def _find_signature(self, definition: Definition, captures: Captures) -> None:
        start, name_stop = definition.signature
        if "body" in captures:
            stop = self._trivia.skip_back(captures["body"][0].start_byte)
        elif "signature" in captures:
            stop = captures["signature"][0].end_byte
        else:
            stop = definition.stop if definition.kind == "prototype" else name_stop
        definition.signature = (start, max(name_stop, min(stop, definition.stop)))

    def _extent(self, node: Node) -> Extent:
        """Without the blank space that some grammars put inside a node."""
        return self._source.skip_space(node.start_byte), self._source.skip_space_back(node.end_byte)


def _declared_by(node: Node) -> tuple[Extent, Extent | None, bool]:
    """A C declarator's name, its scope as in `Cart::total`, and whether it is a function (not a pointer to one)."""
    is_function, parameters = False, None
    while node.type.endswith("_declarator") and node.named_child_count:
        if node.type not in _WRAPPING_DECLARATORS:
            is_function = node.type == "function_declarator"
            parameters = node.child_by_field_name("parameters")
        inner = node.named_children[0 if node.type == "attributed_declarator" else -1]
        node = node.child_by_field_name("declarator") or inner
    if is_function and parameters and (test := _test_named_by(node, parameters)):
        return *test, True
    start, scope = node.start_byte, None
    while name := node.child_by_field_name("name"):  # qualified names and template specialisations
        scope, node = node.child_by_field_name("scope") or scope, name
    owner = (start, scope.end_byte) if scope else None
    if node.type == "operator_cast" and (cast := node.child_by_field_name("type")):
        return (node.start_byte, cast.end_byte), owner, True
    return node.byte_range, owner, is_function


def _test_named_by(macro: Node, parameters: Node) -> tuple[Extent, Extent | None] | None:
    """`TEST_F(Suite, Case) { ... }` parses as a function, and is better known by its case and suite."""
    name, arguments = macro.text or b"", [argument.byte_range for argument in parameters.named_children]
    if name.startswith((b"TEST", b"TYPED_TEST")) and len(arguments) == 2:
        return arguments[1], arguments[0]
    return (arguments[0], None) if arguments and _ONE_NAME_TEST.fullmatch(name) else None
