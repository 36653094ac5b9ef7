"""The scopes of one file, the names that each declares, and the little that is known of control flow."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import itemgetter
from typing import NamedTuple

from tree_sitter import Node

from skimfold.core.text import Text
from skimfold.readers.code.languages import Language
from skimfold.references.syntax import Captures, Syntax
from skimfold.repo.folders import folder_of

TYPE_KINDS = frozenset({"class", "alias", "generic", "module"})
LINK_KINDS = frozenset({"import", "export"})  # these pass on a name that is defined elsewhere
_NAMING_THEIR_SCOPE = frozenset({"class", "alias", "module", "function", "property", "export", "explicit"})
_MAX_PATTERN_DEPTH = 20
_NEAR_ASSIGNMENTS = 16  # on each side of a use; looking at all would take quadratic time
_LOOP = re.compile(r"(?:for|while)_")
WANTS: dict[str, Callable[[str], bool]] = {  # the first that a query captures counts
    "macro": lambda kind: kind == "macro",
    "type": lambda kind: kind in TYPE_KINDS,
    "any": lambda kind: True,
    "method": lambda kind: kind in ("function", "component"),
    "field": lambda kind: kind != "function",
    "value": lambda kind: kind not in ("module", "macro", "field"),
    "path": lambda kind: kind != "field",
}


class Step(NamedTuple):
    """How a pattern takes a part of a value."""

    kind: str
    position: int = 0
    node: Node | None = None


@dataclass(eq=False, slots=True)
class Binding:
    """One declaration of a name, or one assignment to it."""

    name: str
    kind: str  # from its capture, `@define.<kind>`
    node: Node  # the name itself
    declaration: Node
    captures: Captures
    scope: "Scope"
    steps: tuple[Step, ...] = ()

    @property
    def file(self) -> "File":
        return self.scope.file

    @property
    def opens(self) -> "Scope | None":
        """The scope of the class or function that it declares."""
        return self.file.scopes.get(self.declaration)

    @property
    def is_member(self) -> bool:
        return self.scope.kind == "class" or "owner" in self.captures

    def part(self, name: str) -> Node | None:
        return nodes[0] if (nodes := self.captures.get(name)) else None


@dataclass(eq=False)
class Scope:
    kind: str  # module, class, function or block
    node: Node
    captures: Captures
    file: "File"
    parent: "Scope | None"
    names: dict[str, list[Binding]] = field(default_factory=dict)
    generics: list[Binding] = field(default_factory=list)
    stars: list[Captures] = field(default_factory=list)  # imports of everything in a module
    results: list[Node] = field(default_factory=list)  # what a function returns
    yields: list[Node] = field(default_factory=list)
    binding: Binding | None = None  # its own name

    def parts(self, name: str) -> list[Node]:
        return self.captures.get(name) or self.file.parts(self.node, name)

    def part(self, name: str) -> Node | None:
        return next(iter(self.parts(name)), None)

    def near(self, name: str, offset: int) -> list[Binding]:
        """A name's declarations. Of a variable that is assigned very often, the first and those around an offset."""
        found = self.names.get(name, [])
        if len(found) <= 2 * _NEAR_ASSIGNMENTS or self.kind == "class" or found[0].opens:
            return found
        at = bisect_right(found, offset, key=_start)
        return [found[0], *found[max(1, at - _NEAR_ASSIGNMENTS) : at + _NEAR_ASSIGNMENTS]]

    def nearest(self, *kinds: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and scope.kind not in kinds:
            scope = scope.parent
        return scope

    @cached_property
    def body_start(self) -> int:
        """Before this offset stand its bases or its default values, which do not see its names."""
        return body.start_byte if (body := self.part("body")) else 0

    @cached_property
    def namespace(self) -> str:
        """The package of a module's names, in a language that has packages."""
        declared = "".join(self.file.spelling(node) for node in self.parts("namespace"))
        if self.file.dialect.package == "folder":
            return folder_of(self.file.path) + declared
        return ".".join(filter(None, (self.parent.namespace if self.parent else "", declared)))

    @cached_property
    def parameters(self) -> list[Captures]:
        """A function's parameters in order, without its receiver. Each has all that is captured with it."""
        listing = self.part("parameters")
        merged: dict[Node, Captures] = {}
        for captures in self.file.matches(listing) if listing else ():
            for node in captures.get("parameter", ()):
                merged.setdefault(node, {}).update(captures)
        ordered = [merged[node] for node in sorted(merged, key=lambda node: node.start_byte)]
        return [captures for captures in ordered if "receiver" not in captures]


class Want(NamedTuple):
    """A name, and what its place in the code says about the thing that it means."""

    name: str
    kind: str = ""  # a key of `WANTS`
    arguments: int | None = None  # of the call, in a language with overloads
    generics: int | None = None

    def admits(self, binding: Binding) -> bool:
        if binding.kind in LINK_KINDS:
            return True
        if self.kind and not WANTS[self.kind](binding.kind):
            return False
        if not (scope := binding.opens):
            return True
        if binding.kind == "class":
            return self.generics in (None, len(scope.generics))
        return binding.kind != "function" or self.arguments is None or takes(scope, self.arguments)


class File(Syntax):
    def __init__(
        self, path: str, text: Text, language: Language, is_component: bool = False, is_tried: bool = False
    ) -> None:
        super().__init__(path, text, language, is_component, is_tried)
        self.module = Scope("module", self.root, {}, self, None)
        self.scopes: dict[Node, Scope] = {}
        self.bindings: dict[Node, Binding] = {}  # by their name's node
        self.imported: dict[Node, Binding] = {}  # by the node of `a` in `import a as b`
        self.linked: dict[Node, Binding] = {}  # by the node of `b` in `use a::b as c`
        self.patterns: dict[Node, Binding] = {}  # nameless, for the value that a pattern takes apart
        self.exports: dict[str, list[Binding]] = {}
        self.attached: dict[str, list[Binding]] = {}  # members declared outside their type, with an `@owner`
        self.updates: dict[str, list[Binding]] = {}  # assignments, which declare nothing
        self.tests: dict[str, list[Binding]] = {}  # of a name's type
        found: dict[str, list[tuple[str, Node, Captures]]] = {"scope": [], "define": []}
        for _, captures in sorted(self.declarations(), key=itemgetter(0)):
            for name, group, kind in _marks(*captures):
                found[group].append((kind, captures[name][0], captures))
        self._nest(found["scope"])
        self.modules = [scope for scope in self._ordered if scope.kind == "module"]  # its own comes first
        for kind, node, captures in found["define"]:
            self._define(kind, node, captures)
        for bindings in (one for scope in self._ordered for one in scope.names.values()):
            if len(bindings) > 2 * _NEAR_ASSIGNMENTS:
                bindings.sort(key=_start)

    def scope_at(self, offset: int) -> Scope:
        scope = self._ordered[bisect_right(self._starts, offset) - 1]
        while scope.parent and offset >= scope.node.end_byte:
            scope = scope.parent
        return scope

    def is_misparsed(self, node: Node) -> bool:
        """Whether a syntax error is so near that the scopes around a node cannot be trusted."""
        if not self.root.has_error:
            return False
        around = list(self.ancestors(node))
        function = self.scope_at(node.start_byte).nearest("function")
        # Without semicolons to stop it, an error in a script can swallow the statements that follow.
        unit = around[-2:][0] if self.dialect.has_exports else function.node if function else node
        return unit.has_error or any(one.is_error for one in around)

    def _nest(self, found: list[tuple[str, Node, Captures]]) -> None:
        self._ordered, self._starts = [self.module], [0]
        for kind, node, captures in sorted(found, key=lambda one: (one[1].start_byte, -one[1].end_byte)):
            if node not in self.scopes:
                scope = self.scopes[node] = Scope(kind, node, captures, self, self.scope_at(node.start_byte))
                self._ordered.append(scope)
                self._starts.append(node.start_byte)

    def _define(self, kind: str, declaration: Node, captures: Captures) -> None:
        if kind == "star":
            self.scope_at(declaration.start_byte).stars.append(captures)
        elif kind in ("result", "yielded"):
            around = self.scope_at(declaration.start_byte)
            while around.parent and holds(declaration, around.node):  # the result is itself a function or an object
                around = around.parent
            if function := around.nearest("function"):
                (function.results if kind == "result" else function.yields).append(declaration)
        for node in captures.get("name", ()):
            self._bind(kind, node, declaration, captures, ())
        for node in captures.get("pattern", ()):
            self._destructure(kind, node, declaration, captures, ())

    def _destructure(
        self, kind: str, node: Node, declaration: Node, captures: Captures, steps: tuple[Step, ...]
    ) -> None:
        shape = self.form(node, "pattern.")
        if shape == "none" or len(steps) > _MAX_PATTERN_DEPTH:
            return
        if not node.child_count:
            if self.is_name(node):
                self._bind(kind, node, declaration, captures, (*steps, Step(shape, 0, node)) if shape else steps)
            return
        if shape == "fields":
            whole = Binding("", kind, node, declaration, captures, self.scope_at(node.start_byte), steps)
            self.patterns.setdefault(node, whole)
        inner = self.parts(node, "inner") if shape else node.named_children
        for position, child in enumerate(part for part in inner if not part.is_extra):
            step = Step(shape, position, self.part(node, "selector"))
            self._destructure(kind, child, declaration, captures, (*steps, step))

    def _bind(self, kind: str, node: Node, declaration: Node, captures: Captures, steps: tuple[Step, ...]) -> None:
        is_update = kind in ("assigned", "narrowed")
        if node in self.bindings and not is_update:
            return
        name, scope = self.spelling(node), self.scope_at(node.start_byte)
        if self.dialect.package == "folder" and [node] == captures.get("source"):
            name = package_name(name)
        opened = self.scopes.get(declaration) if kind in _NAMING_THEIR_SCOPE else None
        if opened:
            scope = opened.parent or scope
        if kind == "hoisted":
            scope = scope.nearest("function", "module") or scope
        binding = Binding(name, kind, node, declaration, captures, scope, steps)
        if is_update:
            (self.updates if kind == "assigned" else self.tests).setdefault(name, []).append(binding)
            return
        if kind in ("attribute", "shared"):
            if not (holder := receiver_class(scope)):
                return
            if kind == "shared":  # a parameter that is a field too
                scope.names.setdefault(name, []).append(binding)
            scope = binding.scope = holder
        self.bindings[node] = binding
        if opened:
            opened.binding = binding
        if kind == "generic":
            scope.generics.append(binding)
        if "imported" in captures:
            self.imported[captures["imported"][0]] = binding
        if kind in LINK_KINDS and (value := binding.part("value")) and (linked := self.name_in(value)):
            self.linked[linked] = binding
        if kind == "explicit":  # it implements an interface's member, and cannot be named
            return
        table = self.exports if kind == "export" else self.attached if "owner" in captures else scope.names
        table.setdefault(name, []).append(binding)


@cache
def _marks(*captures: str) -> list[tuple[str, str, str]]:
    """Each capture such as `scope.class`, with its two halves."""
    return [(name, name.partition(".")[0], name.partition(".")[2]) for name in captures if "." in name]


def takes(function: Scope, count: int) -> bool:
    parameters = function.parameters
    least = sum("optional" not in one and "rest" not in one for one in parameters)
    extra = bool(function.part("extends"))  # an extension method may be called as a static one
    return least <= count and (count <= len(parameters) + extra or any("rest" in one for one in parameters))


def space_of(binding: Binding) -> str:
    """Two declarations of a name in one scope define the same thing if this is the same."""
    if binding.file.dialect.has_name_spaces:
        return "type" if binding.kind in TYPE_KINDS else binding.kind if binding.kind in ("function", "macro") else ""
    scope = binding.opens
    return str(len(scope.generics)) if scope and scope.kind == "class" and binding.file.dialect.has_overloads else ""


def _start(binding: Binding) -> int:
    return binding.node.start_byte


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def receiver_class(scope: Scope) -> Scope | None:
    """The class that `self` or `this` stands for in a scope."""
    while scope.parent and (scope.kind != "class" or "inline" in scope.captures):
        if "rebinds" in scope.captures:  # only its own methods see an object literal as `this`
            return scope.parent if scope.parent.kind == "class" else None
        scope = scope.parent
    return scope if scope.kind == "class" else None


def package_name(path: str) -> str:
    """`yaml` for `gopkg.in/yaml.v3`, `redis` for `example.org/go-redis/v9`."""
    *above, last = path.split("/")
    if above and last[:1] == "v" and last[1:].isdigit():
        last = above[-1]
    return last.partition(".")[0].removeprefix("go-").removesuffix("-go")


def reaching(bindings: Sequence[Binding], use: Node) -> Sequence[Binding]:
    """Those of a variable's assignments that may be the last one before a use."""
    file = bindings[0].file
    if len(bindings) == 1:
        return bindings
    if file.scope_at(use.start_byte).nearest("function", "module") is not bindings[0].scope:
        return bindings
    around = set(file.ancestors(use))
    before = [one for one in bindings if one.declaration.end_byte <= use.start_byte]
    certain = [one for one in before if one.kind == "parameter" or _block_of(one) in around]
    if not certain:
        return bindings
    start = max(one.node.start_byte for one in certain)
    # A loop that starts after that assignment brings its later ones round again.
    loops = [node.end_byte for node in around if node.start_byte > start and _LOOP.match(node.type)]
    return [
        one
        for one in bindings
        if one.node.start_byte >= start and (one in before or one.node.start_byte < max(loops, default=0))
    ]


def _block_of(binding: Binding) -> Node | None:
    """The code that the assignment has surely run for, from its own position on."""
    ancestors = binding.file.ancestors(binding.declaration)
    statement = next((node for node in ancestors if node.type.endswith(("_statement", "_clause"))), None)
    return binding.file.parent(statement) if statement and statement.type == "expression_statement" else statement


def _governs(test: Binding, use: Node) -> bool:
    """A test holds within its branch, or if failing it leaves the block, after itself."""
    if (after := test.part("after")) and (block := test.file.parent(after)):
        return after.end_byte <= use.start_byte and holds(block, use)
    return bool((within := test.part("within")) and holds(within, use))


def narrowing(file: File, use: Node) -> Node | None:
    """The type that the nearest test around a name, such as `isinstance`, has shown it to have."""
    tests = [one for one in file.tests.get(file.spelling(use), ()) if _governs(one, use)]
    if not tests or "member" in file.roles(use):
        return None
    test = max(tests, key=lambda one: one.node.start_byte)
    scope = file.scope_at(use.start_byte)
    inner: Scope | None = scope
    while inner and inner is not test.scope:
        if test.name in inner.names and inner.kind != "class":  # another variable of that name
            return None
        inner = inner.parent
    later = [*file.updates.get(test.name, ()), *scope.names.get(test.name, ()), *test.scope.names.get(test.name, ())]
    start = test.captures["within"][0].start_byte if "within" in test.captures else test.declaration.end_byte
    is_changed = any(start <= one.node.start_byte and one.declaration.end_byte <= use.start_byte for one in later)
    return None if is_changed else test.part("type")
