"""Plays through the loading of Python or JavaScript modules, to tell whether an import cycle breaks."""

import re
import sys
from collections import defaultdict
from typing import NamedTuple

from tree_sitter import Node

from skimfold.references.rewriting import Module, Tree, family
from skimfold.references.scopes import LINK_KINDS, Binding, Scope
from skimfold.references.statements import Import, is_for_type_checker
from skimfold.repo.folders import folders_above

_MAX_ENTRIES = 60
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


def new_failure(tree: Tree) -> str:
    """A name that would be missing if some module were imported first, and that is not missing now."""
    units: dict[Module, _Unit] = {}
    entries = [path for path, module in tree.modules.items() if module.is_changed]
    for entry in entries:  # the list grows
        run = _Run(tree, units, entry)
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

    def use_at(self, offset: int, word: str) -> Node | None:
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


class _Run:
    """One program, which starts by importing one module."""

    def __init__(self, tree: Tree, units: dict[Module, _Unit], entry: str) -> None:
        self._tree, self._units = tree, units
        self._reached: dict[str, int] = {}  # how far each module has run
        self._called: set[Scope] = set()
        self.failures: list[Failure] = []
        self.cyclic: list[str] = []
        self._load(entry)

    def _unit(self, path: str) -> _Unit | None:
        if family(path) != family(self._tree.origin) or path not in self._tree.paths or path.endswith(".d.ts"):
            return None
        if (module := self._tree.module(path)) not in self._units:
            self._tree.sources.check()
            self._units[module] = _Unit(module)
        return self._units[module]

    def _load(self, path: str) -> None:
        for folder in reversed(folders_above(path)) if path.endswith(".py") else ():
            if (package := f"{folder}__init__.py") != path and package not in self._reached:
                self._load(package)
        if self._reached.get(path, _LOADED) < _LOADED:
            self.cyclic += [one for one, offset in self._reached.items() if offset < _LOADED and one not in self.cyclic]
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
            elif node := unit.use_at(offset, step):
                self._use(unit, node, not function)

    def _import(self, module: Module, one: Import, is_sure: bool) -> None:
        self._load(path := module.resolve(one, one.imported))
        if one.imported and path == module.resolve(one) and (giver := self._unit(path)):
            table = giver.file.exports if one.verb == "require" else giver.file.module.names
            stars = [star.at.item.end_byte for star in giver.imports if star.imported == "*"]
            ends = [binding.declaration.end_byte for binding in table.get(one.imported, ())] or stars
            never = _LOADED + 1 if module.family == "python" else 0
            if self._reached[path] < (_LOADED if one.imported == "*" else min(ends, default=never)):
                self.failures.append(Failure(one.imported, is_sure))

    def _use(self, unit: _Unit, node: Node, is_sure: bool) -> None:
        path, name, members, holder = unit.module.path, unit.file.spelling(node), list[str](), node.parent
        while holder and holder.type in ("attribute", "member_expression"):
            members, holder = [*members, unit.file.spelling(holder.children[-1])], holder.parent
        for one in unit.imports:  # `tax.levy` needs `levy` of the module that `tax` is
            inner, depth = unit.module.resolve(one, one.imported), one.text.count(".") if " " not in one.text else 0
            is_module = one.local == name and (not one.imported or inner != unit.module.resolve(one))
            if is_module and len(members) > depth:
                path, (name, *members) = inner, members[depth:]
                break
        if not (bindings := self._definition(path, name, set())):
            return
        binding, reached = bindings[-1], self._reached.get(bindings[0].file.path, 0)
        is_hoisted = binding.declaration.type.endswith("function_declaration")
        if not is_hoisted and reached < min(one.node.start_byte for one in bindings):
            self.failures.append(Failure(name, is_sure))
        elif holder and holder.type in _CALLS and (owner := self._unit(binding.file.path)):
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
