"""Plays through the loading of Python or JavaScript modules, to tell whether an import cycle breaks."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from skimfold.references.rewriting import Module, Tree, family
from skimfold.references.statements import Import, is_for_type_checker
from skimfold.repo.folders import folders_above

_MAX_ENTRIES = 60
_MAX_RE_EXPORTS = 20
_FUNCTION = re.compile(r"(?:generator_)?function_\w+|arrow_function|lambda|method_definition")
_ONLY_TYPES = re.compile(r"type_(?:annotation|alias\w+|query|arguments)|interface_decl\w+|ambient_\w+|export_clause")
_WRAPPERS = ("export_statement", "decorated_definition", "expression_statement", "block", "assignment")
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


class Failure(NamedTuple):
    name: str  # it is needed before it is defined
    is_sure: bool  # or else only by some branch of a function that is called
    where: str


class _Use(NamedTuple):
    node: Node
    name: str
    member: str
    is_called: bool


class _Unit:
    """What a module does as it loads."""

    def __init__(self, module: Module) -> None:
        self.module, self.tokens = module, module.tokens
        imports = [one for one in module.imports if not one.is_type_only]
        self.imports = [one for one in imports if one.verb != "call" or one.text == "require"]
        self.hoisted = [one for one in self.imports if module.family == "script" and one.verb in ("import", "export")]
        self._has_lazy_types = any(one[:2] == ("__future__", "annotations") for one in imports)
        self._steps: dict[Node, list[Import | _Use]] = {}

    @cached_property
    def loaded_first(self) -> list[str]:
        """TypeScript leaves out an import of nothing but types."""
        paths = [(one, self.module.resolve(one)) for one in self.hoisted]
        if self.tokens.language.name == "javascript":
            return [path for _, path in paths]
        return [path for one, path in paths if one.verb == "export" or not one.local or self._is_a_value(one)]

    def _is_a_value(self, one: Import) -> bool:
        nodes = (node for offset, node in self.tokens.occurrences(one.local) if offset > one.at.statement.end_byte)
        return any(node.type != "type_identifier" for node in nodes)

    @cached_property
    def statements(self) -> list[tuple[Node, dict[str, Node]]]:
        return [(node, dict(self._declared(node))) for node in self.tokens.root.named_children]

    @cached_property
    def definitions(self) -> dict[str, Node]:
        return {name: node for _, names in self.statements for name, node in names.items()}

    def _declared(self, node: Node) -> Iterator[tuple[str, Node]]:
        name = node.child_by_field_name("name") or node.child_by_field_name("left")
        if name and "import" not in node.type and not _ONLY_TYPES.fullmatch(node.type):
            words = re.findall(r"[\w$]+", self.tokens.spelling(name)) if "." not in self.tokens.spelling(name) else ()
            yield from ((word, node.child_by_field_name("value") or node) for word in words)
        elif node.type in _WRAPPERS or re.fullmatch(
            r"(?:lexical|variable)_declaration|\w+_(?:statement|clause)", node.type
        ):
            yield from (found for child in node.named_children for found in self._declared(child))

    def steps(self, node: Node) -> list[Import | _Use]:
        if node not in self._steps:
            self._steps[node] = list(self._walk(node))
        return self._steps[node]

    def _walk(self, top: Node) -> Iterator[Import | _Use]:
        """In order, and without the bodies of functions."""
        waiting, spelling = [top], self.tokens.spelling
        by_statement: dict[Node, list[Import]] = {}
        for one in self.imports:
            by_statement.setdefault(one.at.statement, []).append(one)
        while waiting:
            node = waiting.pop()
            if imports := by_statement.get(node):
                yield from (one for one in imports if one.source and one not in self.hoisted)
                yield from (_Use(node, one.imported, "", False) for one in imports if not (one.source or one.is_listed))
                continue
            if _ONLY_TYPES.fullmatch(node.type) or (node.type == "type" and self._has_lazy_types):
                continue
            is_member = node.type in ("attribute", "member_expression")
            if is_member or node.type in ("identifier", "shorthand_property_identifier"):
                holder = node.parent.type if node.parent else ""
                is_called = holder in ("call", "call_expression", "new_expression", "decorator")
                name, member = (node.children[0], spelling(node.children[-1])) if is_member else (node, "")
                yield _Use(node, spelling(name), member, is_called)
                waiting += [name] if is_member and name.child_count else []
            elif "import" not in node.type and not is_for_type_checker(self.tokens, node):
                waiting += reversed(self._run_with(node))

    def _run_with(self, node: Node) -> list[Node]:
        if _FUNCTION.fullmatch(node.type) and self.module.family == "script":
            return []
        if node.type.endswith("field_definition") and not any(child.type == "static" for child in node.children):
            return []
        skipped = [
            node.child_by_field_name(field) for field in ("name", "left" if node.type == "assignment" else "name")
        ]
        skipped += [node.child_by_field_name("body")] if _FUNCTION.fullmatch(node.type) else []
        return [
            child
            for child in node.named_children
            if child not in skipped or (child.child_count and child.type != "block")
        ]

    def bodies(self, name: str, member: str) -> list[Node]:
        """What a call of a function runs, or of a class or its member."""
        node = self.definitions.get(name)
        if not node or not (body := node.child_by_field_name("body")):
            return []
        if _FUNCTION.fullmatch(node.type):
            return [] if member else [body]
        methods = (child.child_by_field_name("definition") or child for child in body.named_children)
        wanted = (member,) if member else _CONSTRUCTORS
        named = (
            one for one in methods if (word := one.child_by_field_name("name")) and self.tokens.spelling(word) in wanted
        )
        return [found for one in named if (found := one.child_by_field_name("body"))]


class _Run:
    """One program, which starts by importing one module."""

    def __init__(self, tree: Tree, units: dict[str, _Unit], entry: str) -> None:
        self._tree, self._units = tree, units
        self._defined: dict[str, set[str]] = {}
        self._loading: list[str] = []
        self._called: set[tuple[str, str, str]] = set()
        self.failures: list[Failure] = []
        self.cyclic: dict[str, None] = {}
        self._load(entry)

    def _unit(self, path: str) -> _Unit:
        if path not in self._units:
            self._tree.sources.check()
            self._units[path] = _Unit(self._tree.module(path))
        return self._units[path]

    def _load(self, path: str) -> None:
        if (
            family(path) != family(self._tree.origin)
            or path not in self._tree.paths
            or path.endswith((".pyi", ".d.ts"))
        ):
            return
        for folder in reversed(folders_above(path)) if path.endswith(".py") else ():
            if (package := f"{folder}__init__.py") not in self._defined and package != path:
                self._load(package)
        if path in self._defined:
            if path in self._loading:
                self.cyclic |= dict.fromkeys(self._loading[self._loading.index(path) :])
            return
        unit, defined = self._unit(path), self._defined.setdefault(path, set())
        self._loading.append(path)
        if unit.module.family == "script" and not any(one.verb == "exports" for one in unit.imports):
            defined |= {name for name, node in unit.definitions.items() if node.type.endswith("function_declaration")}
        for first in unit.loaded_first:
            self._load(first)
        for node, names in unit.statements:
            is_plain = not re.match(r"(?:if|try|for|while|with)_", node.type)
            self._run(unit, node, is_plain, inside=names)
            defined |= names.keys()
            defined |= {f"exports.{one.local}" for one in unit.imports if one.at.statement == node}
        self._loading.pop()

    def _run(self, unit: _Unit, node: Node, is_sure: bool, inside: dict[str, Node]) -> None:
        path = unit.module.path
        for step in unit.steps(node):
            if isinstance(step, _Use):
                if step.name not in inside:
                    self._need(path, step, is_sure, unit.module.where(step.node))
                continue
            source, target = unit.module.resolve(step), unit.module.resolve(step, step.imported)
            self._load(target)
            name = f"exports.{step.imported}" if step.verb == "require" else step.imported
            if source == target and step.imported and source in self._loading and not self._has(source, name):
                self.failures.append(Failure(step.imported, is_sure, unit.module.where(step.at.item)))
            if unit.tokens.root in (step.at.statement.parent, node.parent):
                self._defined[path].add(step.local)

    def _has(self, path: str, name: str) -> bool:
        defined = self._defined[path]
        return name != "*" and (name in defined or ("*" in defined and name not in self._unit(path).definitions))

    def _need(self, path: str, use: _Use, is_sure: bool, where: str) -> None:
        unit, name, member = self._unit(path), use.name, use.member
        whole = next((one for one in unit.imports if not one.imported and name in (one.text, one.local)), None)
        whole = whole or next((one for one in unit.imports if one.local == name and one.is_listed), None)
        found = unit.module.resolve(whole, whole.imported) if whole and member else ""
        if whole and found and (not whole.imported or found != unit.module.resolve(whole)):
            path, name, member = found, member, ""
        if not (origin := self._origin(path, name, _MAX_RE_EXPORTS)):
            return
        path, name = origin
        is_hoisted = self._unit(path).definitions[name].type.endswith("function_declaration")
        if (name not in self._defined.get(path, ()) and not is_hoisted and path in self._defined) or (
            path not in self._defined and unit.module.family == "script" and not is_hoisted
        ):
            self.failures.append(Failure(name, is_sure, where))
        elif use.is_called and path in self._defined and (path, name, member) not in self._called:
            self._called.add((path, name, member))
            for body in self._unit(path).bodies(name, member):
                self._run(self._unit(path), body, False, {})

    def _origin(self, path: str, name: str, depth: int) -> tuple[str, str] | None:
        """Where a name that a module has is defined."""
        if not depth or family(path) != family(self._tree.origin):
            return None
        unit = self._unit(path)
        if name in unit.definitions:
            return path, name
        for one in unit.imports:
            if one.imported and one.local in (name, "*"):
                source = unit.module.resolve(one) if one.source else path
                inner = name if one.local == "*" else one.imported
                if (source, inner) != (path, name) and (found := self._origin(source, inner, depth - 1)):
                    return found
        return None


class Loading:
    """Compares a tree, however often it changes, with what it was."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._old_units: dict[str, _Unit] = {}

    def new_failure(self) -> Failure | None:
        """One that some module would meet if it were imported first, and does not meet now."""
        tree, units = self._tree, dict[str, _Unit]()
        entries = [path for path, module in tree.modules.items() if module.is_changed]
        for entry in entries:  # the list grows
            run = _Run(tree, units, entry)
            entries += [path for path in run.cyclic if path not in entries][: max(0, _MAX_ENTRIES - len(entries))]
            if run.failures:
                known = _Run(tree.before, self._old_units, tree.module(entry).old_path or tree.origin).failures
                fresh = [one for one in run.failures if one[:2] not in {other[:2] for other in known}]
                if fresh and not any(one.is_sure for one in known):  # nobody imports such a module first
                    return fresh[0]
        return None
