"""The languages whose names are resolved, and what each one's query says about the nodes of a file.

A query file has two halves. The first finds scopes and declarations, and runs over the whole tree (see `scopes`). The
second, below the line `; --- On demand`, runs on one node at a time, since a search needs few of a file's nodes.
`docs/contributing.md` lists the captures.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import tree_sitter
from tree_sitter import Node

from skimfold.core.text import Text
from skimfold.readers.code import grammar
from skimfold.readers.code.languages import Language
from skimfold.readers.code.scanners.markup import scan_component
from skimfold.readers.code.source import Extent, Source

Captures = dict[str, list[Node]]

_QUERIES = Path(__file__).parent / "queries"
_DIVIDER = "; --- On demand"
_NOT_CODE = re.compile("comment|string|content|fragment|text|heredoc|literal|regex|label|lifetime|statement_identifier")
_STRING = re.compile("string.*(?:content|fragment)")
_SIGILS = (b"", b"$", b"@", b"@@", b":")
# Captures that say what the captured node is to the code around it. So do those with these prefixes.
_ROLES = frozenset({"member", "key", "label", "keyword", "shorthand", "ignore", "typed", "element", "returned"})
_ROLE_PREFIXES = ("want.", "region.")


class Dialect(NamedTuple):
    """A language whose names are resolved."""

    queries: str  # files in queries/, with spaces between; earlier patterns win
    imports: str = ""  # the style in which `imports.resolver` reads the source of an import
    # Who sees a file's top-level names without an import: the files of its folder, or of its declared namespace.
    package: Literal["", "folder", "declared"] = ""
    # Where a bare name can mean a member: in the class body itself, or in its methods too.
    bare_members: Literal["", "body", "methods"] = ""
    is_static: bool = True  # a variable keeps the type that it starts with
    has_exports: bool = False  # other files see only what is exported
    has_globals: bool = False  # a name may come from another file with no trace of an import
    has_overloads: bool = False  # the number of arguments tells methods apart
    has_name_spaces: bool = False  # a type, a function and a variable of one name are three things
    has_impl_blocks: bool = False  # a type gets members from blocks in any file
    is_structural: bool = False  # a type implements an interface by having its members
    map_yields: Literal["key", "value", "pair"] = "pair"  # in a loop
    private_name: str = "(?!)"  # a pattern for names that cannot be used outside their folder
    # Patterns for what stands before a member's name on its line, or else after it. They spare parsing a file that has
    # the word only in prose, or as the name of something else.
    before_member: bytes = b""
    after_member: bytes = b""
    constructor: str = ""
    deref: str = ""  # the associated type whose members a type also has
    respell: tuple[tuple[bytes, bytes], ...] = ()  # replacements of equal length that help the grammar


_SCRIPT = Dialect(
    "jsx javascript ecmascript",
    "script",
    is_static=False,
    has_exports=True,
    has_globals=True,
    private_name="#",
    constructor="constructor",
)
_TYPESCRIPT = _SCRIPT._replace(queries="assertions typescript ecmascript", is_static=True, is_structural=True)
# Rust's grammar leaves a macro's arguments as tokens. These take expressions, so they are parsed as calls.
_CALL_MACROS = (
    rb"(?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|write(?:ln)?|format(?:_args)?|panic|unreachable|dbg"
    rb"|trace|debug|info|warn|error|bail|ensure|anyhow"
)
# Among a macro's tokens these are keywords, even where they name a method.
_WORDS_AS_NAMES = (rb"(?:(?<=\.)|(?<=::)|(?<=fn ))(?=(?:char|bool|str|[uif](?:\d+|size)|default|union)\()\w", b"_")

DIALECTS = {
    "python": Dialect(
        "python",
        "python",
        bare_members="body",
        is_static=False,
        is_structural=True,
        map_yields="key",
        before_member=rb"""(?:^|\.|\b(?:def|class|import|as|for))\s*$|(?:^|(?:attr|object|spy)\(.*,)\s*["']$""",
        after_member=rb"[\s\\]*(?:[:=]|,[\w\s,*()]*=)",
        constructor="__init__",
    ),
    "javascript": _SCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT._replace(queries="jsx typescript ecmascript"),
    "go": Dialect("go", "go", package="folder", is_structural=True, map_yields="value", private_name="[a-z_]"),
    "java": Dialect("java", package="declared", bare_members="methods", has_overloads=True, has_name_spaces=True),
    "csharp": Dialect("csharp", package="declared", bare_members="methods", has_overloads=True, has_globals=True),
    "rust": Dialect(
        "rust",
        "rust",
        has_name_spaces=True,
        has_impl_blocks=True,
        deref="Target",
        respell=((rb"\b(" + _CALL_MACROS + rb")!\(", rb"\1 ("), (rb"\bvec!\[", b"    ["), _WORDS_AS_NAMES),
    ),
}

# Languages that can use each other's names. Any other stands alone.
_FAMILIES = ("javascript typescript tsx vue svelte html", "java kotlin scala", "c cpp objc")
COMPONENTS = ("vue", "svelte", "html")  # their scripts are resolved, and the markup around them is matched by name


def family_of(language: str) -> frozenset[str]:
    return frozenset(next((names.split() for names in _FAMILIES if language in names.split()), [language]))


@functools.lru_cache
def word_pattern(word: str) -> re.Pattern[bytes]:
    """The word comes first, which lets `re` search for it as a literal."""
    escaped = re.escape(word.encode("utf-8", "replace"))
    return re.compile(escaped + rb"(?!\w)(?<!\w" + escaped + rb")" if word[0] != "#" else escaped + rb"(?!\w)")


@functools.cache
def _compile(language: tree_sitter.Language, queries: str) -> list[tree_sitter.Query]:
    files = [(_QUERIES / f"{name}.scm").read_text(encoding="utf-8").partition(_DIVIDER) for name in queries.split()]
    return [tree_sitter.Query(language, "\n".join(parts[half] for parts in files)) for half in (0, 2)]


class Tokens:
    """A file in any language with a grammar: enough to tell its identifiers from its comments and strings."""

    def __init__(
        self, path: str, text: Text, language: Language, is_component: bool = False, is_tried: bool = False
    ) -> None:
        """Raises `UnreadableError` past a parser's limits. `is_tried` says that it was parsed before, in time."""
        self.path, self.text, self.language = path, text, language
        grammar.check_size(text)
        self.source = Source(text, language.comment)
        self.markup: list[Extent] = []  # what stands around a component's scripts
        self._parser = grammar.Parser(self.source, language)
        self.grammar = self._parser.grammar
        if is_component:
            scripts = [extent for name, extent in scan_component(self.source).embedded if name in DIALECTS]
            edges = [0, *(offset for extent in sorted(scripts) for offset in extent), len(self.source.data)]
            self.markup = list(zip(edges[::2], edges[1::2], strict=True))
            self._parser.blank(self.markup)
        if language.name == "python" and not is_tried:
            grammar.check_indentation(self.source.data)
        for pattern, replacement in DIALECTS[language.name].respell if language.name in DIALECTS else ():
            self._parser.data = re.sub(pattern, replacement, self._parser.data)
        self._parser.data = grammar.before_parsing(self._parser.data, language)
        self.root = self._parser.parse_unchecked() if is_tried else self._parser.parse()
        if self.root.has_error and (data := grammar.after_errors(self._parser.data, language)) != self._parser.data:
            self._parser.data = data
            self.root = self._parser.parse()

    def spelling(self, node: Node) -> str:
        return self.source.data[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def occurrences(self, word: str) -> Iterator[tuple[int, Node]]:
        """The offset and node of each identifier that spells the word."""
        for found in word_pattern(word).finditer(self.source.data):
            node = self.node_at(*found.span())
            if not node or node.end_byte != found.end() or _NOT_CODE.search(node.type):
                continue
            if self.source.data[node.start_byte : found.start()] in _SIGILS:
                yield found.start(), node

    def string_at(self, start: int, stop: int) -> Node | None:
        """The piece of a string literal that holds an extent."""
        node = self.node_at(start, stop)
        return node if node and _STRING.search(node.type) else None

    def node_at(self, start: int, stop: int) -> Node | None:
        return self.root.named_descendant_for_byte_range(start, stop)


class Syntax(Tokens):
    """Threads share these. An entry of a table is complete before it is stored, and storing it twice does no harm."""

    def __init__(
        self, path: str, text: Text, language: Language, is_component: bool = False, is_tried: bool = False
    ) -> None:
        super().__init__(path, text, language, is_component, is_tried)
        self.dialect = DIALECTS[language.name]
        self._whole, self._single = _compile(self.grammar, self.dialect.queries)
        self._matches: dict[Node, list[Captures]] = {}
        self._parents: dict[Node, Node | None] = {}
        self._roles: dict[Node, dict[str, Captures]] = {}
        self._has_roles: set[Node] = set()  # nodes that have been matched, with all around them
        self._quoted: dict[Node, Node | None] = {}

    def declarations(self) -> list[tuple[int, Captures]]:
        """The matches of the query's first half, each with the number of its pattern."""
        return tree_sitter.QueryCursor(self._whole).matches(self.root)

    def matches(self, node: Node) -> list[Captures]:
        """The patterns of the query's second half that start at a node, in the order of the query."""
        if (found := self._matches.get(node)) is None:
            cursor = tree_sitter.QueryCursor(self._single)
            cursor.set_max_start_depth(0)
            found = [captures for _, captures in sorted(cursor.matches(node), key=lambda match: match[0])]
            for captures in found:
                for name, nodes in captures.items():
                    if name in _ROLES or name.startswith(_ROLE_PREFIXES):
                        self._roles.setdefault(nodes[0], {}).setdefault(name, captures)
            self._matches[node] = found
        return found

    def form(self, node: Node, prefix: str = "form.") -> str:
        """What kind of expression a node is, or with another prefix, what kind of pattern."""
        names = (name for captures in self.matches(node) for name in captures)
        return next((name[len(prefix) :] for name in names if name.startswith(prefix)), "")

    def parts(self, node: Node, name: str) -> list[Node]:
        """What the patterns that start at a node capture under one name, in source order."""
        found = [part for captures in self.matches(node) for part in captures.get(name, ())]
        return sorted(set(found), key=lambda part: part.start_byte) if len(found) > 1 else found

    def part(self, node: Node, name: str) -> Node | None:
        return next((captures[name][0] for captures in self.matches(node) if name in captures), None)

    def parent(self, node: Node) -> Node | None:
        if node not in self._parents:
            self._parents[node] = node.parent
        return self._parents[node]

    def ancestors(self, node: Node | None) -> Iterator[Node]:
        """The node itself, then each one around it."""
        while node:
            yield node
            node = self.parent(node)

    def roles(self, node: Node) -> dict[str, Captures]:
        """Each role that the code around a node gives it, with the match that does so."""
        fresh = list(itertools.takewhile(lambda one: one not in self._has_roles, self.ancestors(node)))
        for ancestor in fresh:
            self.matches(ancestor)
        self._has_roles.update(fresh)
        return self._roles.get(node, {})

    def region(self, node: Node, name: str) -> Captures | None:
        """The match of the nearest `@region.<name>` around a node."""
        self.roles(node)
        key = f"region.{name}"
        return next((roles[key] for one in self.ancestors(node) if key in (roles := self._roles.get(one, {}))), None)

    def unquoted(self, node: Node) -> Node | None:
        """The tree of a string's content, if it is code, as in a Python annotation. No offset moves."""
        if node not in self._quoted:
            is_code = self.region(node, "quoting") and not self.region(node, "text")
            # A parser's deadline starts when it is made, and this file may have been cached since.
            parser = grammar.Parser(self.source, self.language) if is_code else None
            self._quoted[node] = parser.parse([(node.start_byte, node.end_byte)]) if parser else None
        return self._quoted[node]

    def node_at(self, start: int, stop: int) -> Node | None:
        node = super().node_at(start, stop)
        if node and self.form(node) == "quoted" and (inner := self.unquoted(node)):
            return inner.named_descendant_for_byte_range(start, stop)
        return node

    def is_name(self, node: Node) -> bool:
        return not node.child_count and not self.form(node) and ("identifier" in node.type or "implicit" in node.type)

    def name_in(self, node: Node) -> Node | None:
        """The identifier that an expression comes down to: `c` in `a.b.c` or `(c<T>)`."""
        while not self.is_name(node):
            inner = self.parts(node, "value") if self.form(node) in ("same", "generic") else []
            if len(inner) != 1:
                return None
            node = inner[0]
        return node

    def applied(self, name: Node) -> Node | None:
        """The call whose function is the expression that ends in this name."""
        for node in self.ancestors(self.parent(name)):
            if self.form(node) in ("call", "new"):
                function = self.part(node, "function")
                return node if function and self.name_in(function) == name else None
            if self.form(node) not in ("same", "generic"):
                break
        return None

    def calls(self, node: Node) -> list[Node]:
        """Every call and construction inside a node."""
        found = tree_sitter.QueryCursor(self._single).captures(node)
        return sorted({*found.get("form.call", ()), *found.get("form.new", ())}, key=lambda call: call.end_byte)

    def items(self, node: Node, name: str) -> list[Node]:
        """The entries of a captured list, such as `@arguments`."""
        listing = self.part(node, name)
        return [child for child in listing.named_children if not child.is_extra] if listing else []
