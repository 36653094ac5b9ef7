"""Import cycles: plays through the loading of modules to tell whether one breaks, and puts off Python's imports."""

import re
import sys
from collections import defaultdict
from typing import NamedTuple

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.references.scopes import LINK_KINDS, Binding, File, Scope, holds
from skimfold.repo.folders import folders_above
from skimfold.tools.patch.move.rewriting import Module, Tree, family
from skimfold.tools.patch.move.statements import Import, is_for_type_checker

_MAX_CHANGED, _MAX_ENTRIES = 15, 50  # to load first: those that code moves between lead, and cycles add more
_MAX_INNER_IMPORTS = 8  # functions that may get an import of their own, to keep a cycle from breaking
_LOADED = sys.maxsize
_NAME = re.compile(rb"[\w$\x80-\xff]+")
_NOT_RUN = re.compile(
    r"type_(?:identifier|annotation|alias\w+|query|arguments)|interface_\w+|ambient_\w+|export_clause|string_content"
)
_CALLS = ("call", "call_expression", "new_expression", "decorator")
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


class Failure(NamedTuple):
    name: str  # it is needed before it is defined
    is_sure: bool  # or else only by some branch of a function that is called


class _Need(NamedTuple):
    """A use of a top-level name, such as `Cart.create()`."""

    path: str  # of the module that has the name
    name: str
    members: list[str]
    is_call: bool


def new_failure(tree: Tree, units: "Units") -> str:
    """A name that would be missing if some module were imported first, and that is not missing now.

    `units` is empty at first, and spares later calls the work for the files that are still the same.
    """
    entries = [path for path, module in tree.modules.items() if module.is_changed and module.family][:_MAX_CHANGED]
    for entry in entries:  # the list grows
        try:
            run = _Run(tree, units, entry)
        except RecursionError:
            raise PatchError(f"The imports from {entry} run too deep to check for a cycle.") from None
        entries += [path for path in run.cyclic if path not in entries][: max(0, _MAX_ENTRIES - len(entries))]
        if run.failures:
            known = _Run(tree.before, units, tree.module(entry).old_path or tree.origin).failures
            # Scripts often load only in the order that one of them sets, so nobody imports the others first.
            is_unused = family(entry) == "script" and any(one.is_sure for one in known)
            if not is_unused and (fresh := [one for one in run.failures if one not in known]):
                return fresh[0].name
    return ""


class _Unit:
    """The imports of a module and its uses of top-level names, by the function that they are in (None for none)."""

    def __init__(self, module: Module) -> None:
        self.module, self.file = module, module.file
        self.imports = [one for one in module.imports if not one.is_type_only and one.text not in ("import", "")]
        self._needs: dict[int, _Need | None] = {}
        self.first: list[str] = []  # what ECMAScript loads before any of the module's own code
        self.steps: dict[Scope | None, list[tuple[int, Import | str]]] = defaultdict(list)
        for one in self.imports:
            if module.family == "python" or "require" in (one.verb, one.text):
                self.steps[self._function_at(one.at.item.start_byte)].append((one.at.item.start_byte, one))
            elif one.verb == "export" or (one.verb == "import" and not self._is_left_out(one)):
                self.first.append(module.resolve(one))
        for found in _NAME.finditer(module.data):
            if (word := found[0].decode()) in self.file.module.names:
                self.steps[self._function_at(found.start())].append((found.start(), word))
        for steps in self.steps.values():
            steps.sort(key=lambda step: step[0])

    def _is_left_out(self, one: Import) -> bool:
        """TypeScript drops an import of what is only used as a type."""
        nodes = (node for offset, node in self.file.occurrences(one.local) if offset > one.at.statement.end_byte)
        is_typescript = self.file.language.name != "javascript"
        return is_typescript and bool(one.local) and all(node.type == "type_identifier" for node in nodes)

    def _function_at(self, offset: int) -> Scope | None:
        scope = self.file.scope_at(offset).nearest("function")
        is_in_signature = scope and offset < scope.body_start
        return scope.parent.nearest("function") if scope and scope.parent and is_in_signature else scope

    def need_at(self, offset: int, word: str) -> _Need | None:
        if offset not in self._needs:
            self._needs[offset] = self._need(node) if (node := self._use_at(offset, word)) else None
        return self._needs[offset]

    def _need(self, node: Node) -> _Need:
        name, members, holder = self.file.spelling(node), list[str](), node.parent
        while holder and holder.type in ("attribute", "member_expression"):
            members, holder = [*members, self.file.spelling(holder.children[-1])], holder.parent
        is_call = bool(holder and holder.type in _CALLS)
        for one in (one for one in self.imports if one.local == name):  # `tax.levy` needs `levy` of the module `tax`
            inner, depth = self.module.resolve(one, one.imported), one.text.count(".") if " " not in one.text else 0
            if (not one.imported or inner != self.module.resolve(one)) and len(members) > depth:
                return _Need(inner, members[depth], members[depth + 1 :], is_call)
        return _Need(self.module.path, name, members, is_call)

    def _use_at(self, offset: int, word: str) -> Node | None:
        """The identifier there, if it is evaluated."""
        node = self.file.root.named_descendant_for_byte_range(offset, offset + len(word.encode()))
        if not node or "identifier" not in node.type or not self.module.is_use(node):
            return None
        for around in self.file.ancestors(node):
            is_per_instance = around.type.endswith("field_definition") and b"static " not in (around.text or b"")
            is_lazy = around.type == "type" and self.module.has_lazy_annotations
            if is_per_instance or is_lazy or _NOT_RUN.fullmatch(around.type) or is_for_type_checker(self.file, around):
                return None
        return node


Units = dict[tuple[Tree, File], _Unit]


class _Run:
    """One program, which starts by importing one module."""

    def __init__(self, tree: Tree, units: Units, entry: str) -> None:
        self._tree, self._units = tree, units
        self._reached: dict[str, int] = {}  # how far each module has run
        self._called: set[Scope] = set()
        self.failures: list[Failure] = []
        self.cyclic: dict[str, None] = {}
        self._load(entry)

    def _unit(self, path: str) -> _Unit | None:
        if family(path) != family(self._tree.origin) or path not in self._tree.paths or path.endswith(".d.ts"):
            return None
        module = self._tree.module(path)
        # What an import means may differ between the trees, even where the text does not.
        if (key := (self._tree, module.file)) not in self._units:
            self._tree.sources.check()
            self._units[key] = _Unit(module)
        return self._units[key]

    def _load(self, path: str) -> None:
        for folder in reversed(folders_above(path)) if path.endswith(".py") else ():
            if (package := f"{folder}__init__.py") != path and package not in self._reached:
                self._load(package)
        if self._reached.get(path, _LOADED) < _LOADED:
            self.cyclic |= dict.fromkeys(one for one, offset in self._reached.items() if offset < _LOADED)
        elif path not in self._reached and (unit := self._unit(path)):
            self._reached[path] = 0
            for first in unit.first:
                self._load(first)
            self._run(unit, None)
            self._reached[path] = _LOADED

    def _run(self, unit: _Unit, function: Scope | None) -> None:
        for offset, step in unit.steps.get(function, ()):
            if not function:
                self._reached[unit.module.path] = offset
            if isinstance(step, Import):
                self._import(unit.module, step, not function)
            elif need := unit.need_at(offset, step):
                self._use(need, not function)

    def _import(self, module: Module, one: Import, is_sure: bool) -> None:
        self._load(path := module.resolve(one, one.imported))
        if one.imported and path == module.resolve(one) and (giver := self._unit(path)):
            table = giver.file.exports if one.verb == "require" else giver.file.module.names
            stars = [star.at.item.end_byte for star in giver.imports if star.imported == "*"]
            ends = [binding.declaration.end_byte for binding in table.get(one.imported, ())] or stars
            never = _LOADED + 1 if module.family == "python" else 0
            if self._reached[path] < (_LOADED if one.imported == "*" else min(ends, default=never)):
                self.failures.append(Failure(one.imported.replace("*", f"all of {path}"), is_sure))

    def _use(self, need: _Need, is_sure: bool) -> None:
        path, name, members, is_call = need
        if not (bindings := self._definition(path, name, set())):
            return
        binding, reached = bindings[-1], self._reached.get(bindings[0].file.path, 0)
        is_hoisted = binding.declaration.type.endswith("function_declaration")
        if not is_hoisted and reached < min(one.node.start_byte for one in bindings):
            self.failures.append(Failure(name, is_sure))
        elif is_call and (owner := self._unit(binding.file.path)):
            for function in _functions(binding, members):
                if function not in self._called:
                    self._called.add(function)
                    self._run(owner, function)

    def _definition(self, path: str, name: str, seen: set[tuple[str, str]]) -> list[Binding]:
        """Of a name that a module has, past any re-exports."""
        if (path, name) in seen or not (unit := self._unit(path)):
            return []
        seen.add((path, name))
        bindings = unit.file.module.names.get(name, [])
        if any(one.kind not in LINK_KINDS for one in bindings):
            return bindings
        if name == "default" and (value := next((one.part("value") for one in unit.file.exports.get(name, ())), None)):
            if value.type == "identifier" and self._reached.get(path, 0) < value.start_byte:
                return unit.file.exports[name]  # `export default f` is not hoisted, though `f` may be
            return self._definition(path, unit.file.spelling(value), seen)
        for one in (one for one in unit.imports if one.imported and one.local in (name, "*")):
            source = unit.module.resolve(one) if one.source else path
            if found := self._definition(source, name if one.local == "*" else one.imported, seen):
                return found
        return []


def _functions(binding: Binding, members: list[str]) -> list[Scope]:
    """What a call of a function runs, or of a class or its member."""
    value = binding.part("value")
    scope = binding.opens or (binding.file.scopes.get(value) if value else None)
    if not scope or scope.kind != "class":
        return [scope] if scope and not members else []
    return [one.opens for name in members[:1] or _CONSTRUCTORS for one in scope.names.get(name, ()) if one.opens]


def import_late(module: Module, imports: list[Import]) -> list[Import]:
    """Imports names inside the functions that use them, or for the type checker. Gives those for which that works."""
    places = {one: [late_place(module, node) for node in module.uses(one.local)] for one in imports if not one.is_type}
    for one, found in list(places.items()):
        is_spread = len({place for place in found if place and place.type == "block"}) > _MAX_INNER_IMPORTS
        if is_spread or not all(found) or module.implies(one.local, module.data):
            del places[one]
    inner: dict[Node, dict[str, set[str]]] = {}
    for one, place in ((one, place) for one, found in places.items() for place in found):
        if place and place.type == "block":
            inner.setdefault(place, {}).setdefault(one.source, set()).add(one.text)
    splices = []
    for body, names in inner.items():
        code = [child for child in body.named_children if not child.is_extra]
        has_doc = len(code) > 1 and code[0].children[0].type == "string"
        offset = module.line_end((code[0] if has_doc else body.prev_sibling or body).end_byte)
        margin = module.margin(code[0])
        lines = "".join(f"{margin}from {one} import {', '.join(sorted(names[one]))}\n" for one in sorted(names))
        splices.append((offset, offset, lines if module.data.startswith(b"\n", offset) else f"{lines}\n"))
    module.splice(splices)
    for one in (one for one, found in places.items() if any(place and place.type == "type" for place in found)):
        module.add(one._replace(is_type=True))
    return list(places)


def late_place(module: Module, use: Node) -> Node | None:
    """The body of the function around a use, or the annotation that it is in if that is never evaluated."""
    file = module.file
    around = list(file.ancestors(file.root.named_descendant_for_byte_range(*use.byte_range)))
    if not (function := next((node for node in reversed(around) if node.type == "function_definition"), None)):
        return None
    if holds(body := function.children[-1], use):
        return body if file.source.starts_line(body.start_byte) else None
    # A framework's decorator, which takes arguments, may look an annotation up.
    is_looked_up = function.prev_sibling and re.match(r"@[\w.]+\(", file.spelling(function.prev_sibling))
    is_lazy = (module.has_lazy_annotations or around[0] != use) and not is_looked_up
    return next((node for node in around if node.type == "type"), None) if is_lazy else None
