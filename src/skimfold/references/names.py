"""Resolves an identifier through scopes, imports, re-exports and packages."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from tree_sitter import Node

from skimfold.references.library import ANYTHING, CLASS_OBJECTS, COMMON_MEMBERS, element
from skimfold.references.members import Members
from skimfold.references.scopes import LINK_KINDS, WANTS, Binding, File, Scope, Want, space_of
from skimfold.references.sources import Modules, Sources
from skimfold.references.syntax import Captures
from skimfold.references.values import (
    LOST,
    UNKNOWN,
    Doubt,
    External,
    Meanings,
    Module,
    Reference,
    Value,
    Values,
    Variable,
    references_in,
)
from skimfold.repo.folders import folder_of, folders_above


class Types(Protocol):
    """The types of expressions, on which a name after a dot depends."""

    def value(self, file: File, node: Node | None) -> Values: ...
    def expected(self, file: File, node: Node) -> Values: ...
    def properties(self, file: File, component: Node) -> Values: ...
    def of_meanings(self, meanings: Meanings) -> Values: ...


class Names:
    def __init__(self, sources: Sources, types: Types) -> None:
        self._sources, self._types, self.modules = sources, types, Modules(sources)
        self.members = Members(sources, types.value, self.declared, self.grouped)

    def meaning(self, file: File, node: Node) -> Meanings:
        """What an identifier means, as a declaration if it is one."""
        if binding := file.imported.get(node):
            return self._passed_on(binding, Want(file.spelling(node)), past_alias=True)
        binding = file.bindings.get(node)
        return self.declared(binding) if binding else self.used(file, node)

    def declared(self, binding: Binding) -> Meanings:
        """All the declarations of the thing that a binding declares."""
        scope, want = binding.scope, Want(binding.name)
        if binding.kind in LINK_KINDS:
            return self._passed_on(binding, want)
        if binding.kind in ("local", "explicit"):
            return (Reference((binding,)),)
        if binding.is_member:
            if any(one.kind == "attribute" for one in (binding, *scope.names.get(binding.name, ()))):
                return self.member(self.members.owners(binding), want, binding.file)  # a base may declare it
            return self.members.declared(binding)
        whole = self._sources.table(("declared", scope, want), lambda: self._declared_in(scope, want))
        return whole.get(binding, (Reference((binding,)),))

    def _declared_in(self, scope: Scope, want: Want) -> dict[Binding, Meanings]:
        """For each declaration of a name in a scope."""
        bindings = scope.names[want.name]
        if any(one.kind == "outer" for one in bindings):
            return {one: self.lookup(scope, one.node.start_byte, want) for one in bindings}
        found = self._in_package(scope.namespace, want, scope.file) if _is_packaged(scope) else ()
        groups = references_in((*found, *self.grouped(bindings, want)))
        return {one: (group,) for group in reversed(groups) for one in group.bindings}

    def used(self, file: File, node: Node) -> Meanings:
        """What an identifier means as an expression."""
        return self._sources.once(("used", node), lambda: self._used(file, node), (), UNKNOWN)

    def respelled(self, file: File, node: Node, name: str) -> Meanings:
        """What an identifier would mean if it had another name."""
        want = self.want(file, node)._replace(name=name)
        if captures := file.roles(node).get("member"):
            return self.member(self.receivers(file, node, captures), want, file)
        return self.lookup(file.scope_at(node.start_byte), node.start_byte, want)

    def _used(self, file: File, node: Node) -> Meanings:
        roles, want = file.roles(node), self.want(file, node)
        if "shorthand" not in roles and (keyed := self.keyed(file, node)) is not None:
            return keyed
        if prefix := file.region(node, "prefixed"):  # `b` in `use a::{b, c}`
            return self.member(self._types.value(file, prefix["object"][0]), want, file)
        found = self.lookup(file.scope_at(node.start_byte), node.start_byte, want)
        if "want.either" in roles and any(_is_named_for_its_type(one.bindings[0]) for one in references_in(found)):
            found += self.lookup(file.scope_at(node.start_byte), node.start_byte, want._replace(kind="type"))
        return found

    def keyed(self, file: File, node: Node) -> Meanings | None:
        """What an identifier means as the name of a member. None if it does not stand as one."""
        roles, want = file.roles(node), self.want(file, node)
        if "keyword" in roles:
            return self.members.keyword(self._types.value(file, roles["keyword"]["object"][0]), want)
        if not (captures := roles.get("member") or roles.get("key") or roles.get("label")):
            return None
        receivers = self.receivers(file, node, captures)
        found = self.member(receivers, want, file)
        if "label" in roles and not references_in(found):  # a field of a struct, or else a constant
            lexical = self.lookup(file.scope_at(node.start_byte), node.start_byte, want)
            is_known = receivers and not any(isinstance(one, Doubt) for one in receivers)
            return lexical if is_known else (*lexical, Doubt.UNKNOWN)
        return found

    def receivers(self, file: File, node: Node, captures: Captures) -> Values:
        """The types whose member a name is, by the match that gave it that role."""
        if "chained" in captures:  # `b` in `a?.b`
            captures = file.region(node, "chained") or {}
        if "component" in captures:
            return self._types.properties(file, captures["component"][0])
        if "literal" in captures:
            return self._types.expected(file, captures["literal"][0])
        if "own" in captures and (holder := file.scope_at(node.start_byte).nearest("class")):
            return (Variable(holder),)
        values = self._types.value(file, captures["object"][0]) if "object" in captures else UNKNOWN
        return UNKNOWN if "loose" in captures and _may_be_bound(file, captures["object"][0]) else values

    def receivers_of(self, file: File, node: Node) -> Values:
        """Those of a name that stands as a member. Empty for any other name."""
        captures = file.roles(node).get("member")
        return self.receivers(file, node, captures) if captures else ()

    def member(self, receivers: Values, want: Want, asker: File, exact: bool = False) -> Meanings:
        """What `receiver.name` means. `exact` takes a package's name as a full one."""
        found = (one for receiver in receivers for one in self._member(receiver, want, asker, exact))
        return tuple(dict.fromkeys(found)) or UNKNOWN

    def _member(self, receiver: Value, want: Want, asker: File, exact: bool) -> Meanings:
        if isinstance(receiver, Module):
            return self._in_module(receiver, want, asker) or LOST
        if isinstance(receiver, External) and receiver.last_name in CLASS_OBJECTS and receiver.is_instance:
            return self.member(element(receiver), want, asker)
        if isinstance(receiver, External) and not receiver.is_instance and asker.dialect.package == "declared":
            if found := self._in_dotted_package(receiver.name, want, asker, exact):
                return found
            if want.arguments is not None and receiver.last_name[:1].islower():  # a variable after all, not a package
                return UNKNOWN
            return (External(f"{receiver.name}.{want.name}", is_instance=False),)
        return self.members.of(receiver, want, asker)

    def want(self, file: File, node: Node) -> Want:
        roles = file.roles(node)
        want = Want(file.spelling(node), next((kind for kind in WANTS if f"want.{kind}" in roles), ""))
        if file.dialect.respell and file.source.data.startswith((b"!(", b"![", b"!{", b"! {"), node.end_byte):
            return want._replace(kind="macro")
        if not file.dialect.has_overloads:
            return want
        parent = file.parent(node)
        if not file.dialect.has_name_spaces and not file.region(node, "import"):
            is_generic = parent and file.form(parent) == "generic" and file.part(parent, "value") == node
            want = want._replace(generics=len(file.items(parent, "types")) or None if parent and is_generic else 0)
        call = file.applied(node)
        return want._replace(arguments=len(file.items(call, "arguments"))) if call else want

    def lookup(self, start: Scope, offset: int, want: Want) -> Meanings:
        """What a bare name means at an offset."""
        scope: Scope | None = start
        doubts: Meanings = ()
        dialect = start.file.dialect
        while scope:
            bindings = [one for one in scope.near(want.name, offset) if is_visible(one, scope, start, offset)]
            if outer := next((one for one in bindings if one.kind == "outer"), None):
                scope = scope.file.module if "global" in outer.captures and scope.parent else scope.parent
                continue
            if local := [one for one in bindings if one.kind == "local" and want.admits(one)]:
                return (Reference((max(local, key=lambda one: one.node.start_byte),)),)
            found = self.grouped(bindings, want)
            if not found and scope.kind == "class" and dialect.bare_members == "methods" and offset >= scope.body_start:
                inherited = self.member((Variable(scope),), want, start.file)
                found = tuple(references_in(inherited)) and inherited
                if not found and want.name in COMMON_MEMBERS and self.members.is_open(scope):
                    doubts = UNKNOWN
            if _is_packaged(scope) and not any(one.kind in LINK_KINDS for one in bindings):
                found = self._in_packages_around(scope, want) or found
            found = found or self._in_stars(scope, want, offset)
            if references_in(found) or (found and found != LOST):
                return (*found, *doubts)
            doubts = found or doubts
            scope = None if "sealed" in scope.captures else scope.parent
        return doubts or self._undeclared(start.file, offset, want)

    def _undeclared(self, file: File, offset: int, want: Want) -> Meanings:
        if file.dialect.has_impl_blocks and (crate := self._sources.imports.crate_root(want.name)):
            return self.modules.at(crate)
        is_path = file.dialect.has_impl_blocks and (
            file.source.data.endswith(b"::", 0, offset) or _is_in_import(file, offset)
        )
        if is_path and references_in(found := self.member(self.modules.relative(file.module, "root"), want, file)):
            return found  # in Rust 2015 such a path starts at the crate's root
        for path in self._global_imports(file):
            if (other := self._sources.file(path)) and references_in(found := self._in_stars(other.module, want, 0)):
                return found
        if file.root.has_error and file.dialect.has_exports:  # its declaration may be in the part that was misread
            return LOST
        return UNKNOWN if want.name in ANYTHING else (External(want.name, is_instance=False),)

    def _global_imports(self, file: File) -> list[str]:
        """The files whose imports hold for a whole project."""

        def search() -> list[str]:
            paths = sorted(self._sources.mentioning("global") & self._sources.mentioning("using"))
            return [path for path in paths if path.endswith(".cs") and self._sources.has_word(path, "global using")]

        return self._sources.once("global imports", search, [], []) if file.language.name == "csharp" else []

    def grouped(self, bindings: Iterable[Binding], want: Want) -> Meanings:
        """The things that some declarations of one name define or import."""
        groups: dict[str, list[Binding]] = defaultdict(list)
        followed: Meanings = ()
        for binding in filter(want.admits, bindings):
            if binding.kind in LINK_KINDS:
                followed += self._passed_on(binding, want)
            else:
                groups[space_of(binding)].append(binding)
        if want.kind == "field" and "" in groups:  # a variable hides a type
            return (Reference(tuple(groups[""])),)
        return tuple(dict.fromkeys((*(Reference(tuple(group)) for group in groups.values()), *followed)))

    def _passed_on(self, link: Binding, want: Want, past_alias: bool = False) -> Meanings:
        """What an import or an export passes on."""
        found: Meanings = self._sources.once((link, want), lambda: self._follow(link, want), (), LOST)
        original = link.part("imported") or link.part("value")
        if past_alias or (original and link.file.spelling(original) == link.name):  # `a as a` marks a re-export
            return found
        renamed = (one._replace(is_aliased=True) if isinstance(one, Reference) else one for one in found)
        return tuple(one._replace(is_aliased=False) if one == Reference((link,), (), True) else one for one in renamed)

    def _follow(self, link: Binding, want: Want) -> Meanings:
        file, value, imported = link.file, link.part("value"), link.part("imported")
        if value:
            if not (name := file.name_in(value)):
                is_path = link.kind == "import"
                return self._types.value(file, value) if is_path else (Reference((link,)),)
            found = self.used(file, name) if name == link.node else self.meaning(file, name)
            if "crate" in link.captures:  # a glob import may stand in for it, under another `cfg`
                found = tuple(dict.fromkeys((*self._undeclared(file, 0, want), *found)))
            return tuple(one for one in found if not isinstance(one, Reference) or any(map(want.admits, one.bindings)))
        source = file.spelling(link.captures["source"][0])
        modules = self.modules.imported(file, source)
        if imported:
            member = file.spelling(imported)
            found = self.member(modules, want._replace(name=member), file)
            is_missing = all(isinstance(one, Doubt) for one in found) and file.dialect.imports == "python"
            submodule = source + member if source.endswith(".") else f"{source}.{member}"
            return self.modules.imported(file, submodule, LOST) if is_missing else found
        # A default import, or all that a CommonJS module assigns to `module.exports`.
        for module in modules:
            for key in ("default", "exports") if "default" in link.captures else ("exports",):
                if isinstance(module, Module) and module.scope and (links := module.scope.file.exports.get(key)):
                    return self.grouped(links, want)
        return modules

    def _in_module(self, module: Module, want: Want, asker: File) -> Meanings:
        """What a name means as a member of a module. Empty if the module does not have it."""
        return self._sources.once((module, want), lambda: self._search_module(module, want, asker), (), LOST)

    def _search_module(self, module: Module, want: Want, asker: File) -> Meanings:
        found: Meanings = ()
        if scope := module.scope:
            file, bindings = scope.file, scope.names.get(want.name, [])
            if file.dialect.package:
                return self._in_package(scope.namespace, want, file)
            if file.dialect.has_exports and not scope.parent:
                exported = [one for one in bindings if file.region(one.node, "exported")]
                bindings = [*file.exports.get(want.name, ()), *(bindings if exported else ())]
            found = self.grouped(bindings, want) or self._in_stars(scope, want, -1)
            if not found and (whole := file.exports.get("exports")) and want.name != "exports":
                values = self._types.of_meanings(self.grouped(whole, Want("exports")))
                found = self.member(values, want, asker)
        if module.folder is not None and asker.dialect.imports == "python" and found in ((), LOST):
            inner = self.modules.submodule(module.folder, want.name, ".py")
            return found if inner == LOST else inner
        return found

    def _in_stars(self, scope: Scope, want: Want, offset: int) -> Meanings:
        """An offset of -1 asks from another file."""
        is_lost = False
        variants: Meanings = ()  # Rust's globs may each bring the name under another `cfg`
        for star in reversed(scope.stars):
            node = (star.get("source") or star["value"])[0]
            is_own_path = scope.file.dialect.package == "declared" and _is_in_import(scope.file, offset)
            if is_own_path or node.start_byte <= offset < node.end_byte or (offset >= 0 and "onward" in star):
                continue
            for module in self._star_modules(scope.file, star):
                is_lost |= isinstance(module, Doubt)
                if isinstance(module, Module):
                    found = self._in_module(module, want, scope.file)
                    is_lost |= found == LOST
                    variants += found if found != LOST else ()
                    if variants and not scope.file.dialect.has_impl_blocks:
                        return variants
                elif references := references_in(self.member((module,), want, scope.file, exact=True)):
                    return (*variants, *references)
        return tuple(dict.fromkeys(variants)) or (LOST if is_lost else ())

    def _star_modules(self, file: File, star: Captures) -> Values:
        if "source" in star:
            return self.modules.imported(file, file.spelling(star["source"][0]))
        return self._types.value(file, star["value"][0])

    def _in_packages_around(self, scope: Scope, want: Want) -> Meanings:
        """`namespace A.B` also sees the names of `A`."""
        namespace, outer = scope.namespace, scope.parent.namespace if scope.parent else None
        while not (found := self._in_package(namespace, want, scope.file)):
            namespace = namespace.rpartition(".")[0]
            if outer is None or len(namespace) <= len(outer):
                break
        return found

    def _in_dotted_package(self, package: str, want: Want, asker: File, exact: bool) -> Meanings:
        """C# lets a namespace be named from inside an outer one."""
        around = [scope.namespace for scope in asker.modules[1:] if not exact]
        starts = {".".join(name.split(".")[:count]) for name in around for count in range(1, name.count(".") + 2)}
        names = [package, *(f"{start}.{package}" for start in sorted(starts, reverse=True))]
        return next(filter(None, (self._in_package(name, want, asker) for name in names)), ())

    def _in_package(self, namespace: str, want: Want, asker: File) -> Meanings:
        key = (namespace, want.name, folder_of(asker.path))
        bindings: list[Binding] = self._sources.once(
            key, lambda: self._package_bindings(namespace, want.name, asker), [], []
        )
        admitted = list(filter(want.admits, bindings))
        if admitted and asker.dialect.package == "declared":
            admitted = self._nearest_copy(admitted, asker.path)
        return self.grouped(admitted, want)

    def _package_bindings(self, namespace: str, name: str, asker: File) -> list[Binding]:
        sources, by_folder = self._sources, asker.dialect.package == "folder"
        if by_folder:
            paths = sources.defining(name, asker.language.name, folder_of(asker.path))
            paths = [path for path in paths if folder_of(path) == folder_of(asker.path)]
        else:
            paths = sources.defining(name, asker.language.name)
            paths = [path for path in paths if sources.declares_type(path, name)]
        return [
            binding
            for file in filter(None, map(sources.file, paths))
            for scope in file.modules
            if name in scope.names and scope.namespace == namespace
            for binding in scope.names[name]
            if binding.kind not in LINK_KINDS
        ]

    def _nearest_copy(self, bindings: Sequence[Binding], asker: str) -> list[Binding]:
        """Two projects in one tree may each have a class of one full name. The parts of a partial class are one."""
        best = max(
            bindings, key=lambda one: (one.file.path == asker, sum(map(one.file.path.startswith, folders_above(asker))))
        )
        if not best.file.part(best.declaration, "partial"):
            return [one for one in bindings if one.file is best.file]
        return [one for one in bindings if self._project_of(one.file.path) == self._project_of(best.file.path)]

    def _project_of(self, path: str) -> str:
        listing = self._sources.paths.by_folder
        has_manifest = (one for one in folders_above(path) if any(f.endswith(".csproj") for f in listing.get(one, ())))
        return next(has_manifest, "")


def _is_packaged(scope: Scope) -> bool:
    return scope.kind == "module" and bool(scope.file.dialect.package)


def _is_in_import(file: File, offset: int) -> bool:
    node = file.root.named_descendant_for_byte_range(offset, offset + 1) if offset > 0 else None
    return bool(node and file.region(node, "import"))


def _may_be_bound(file: File, name: Node) -> bool:
    """Among a macro's tokens we do not see what declares a name, so any place where no dot follows it may."""
    tokens = [one for one in file.ancestors(name) if one.type == "token_tree"][-1]
    bare = rf"(?<![.\w]){re.escape(file.spelling(name))}\b(?!\s*\.)"
    return name.type == "identifier" and bool(re.search(bare, file.spelling(tokens)))


def _is_named_for_its_type(binding: Binding) -> bool:
    """In C#, `Color.Red` may mean the type even where a property `Color Color` is in scope."""
    declared = binding.part("type")
    return bool(declared and binding.is_member and binding.file.spelling(declared) == binding.name)


def is_visible(binding: Binding, scope: Scope, start: Scope, offset: int) -> bool:
    if binding.kind == "generic":
        return True
    if offset < scope.body_start:
        return False
    if scope.kind == "class":
        is_direct = start is scope or (start.parent is scope and offset < start.body_start)
        is_bound = binding.kind != "attribute" and binding.declaration.end_byte <= offset
        return scope.file.dialect.bare_members == "body" and is_direct and is_bound
    is_builtin_so_far = scope is start and scope.kind == "module" and binding.name in vars(builtins)
    if binding.kind == "local" or (is_builtin_so_far and binding.opens and scope.file.language.name == "python"):
        return binding.declaration.end_byte <= offset or (binding.kind != "local" and _is_in_import(scope.file, offset))
    # Neither `use a::a` nor `[x for x in x]` means itself.
    origin = (
        binding.declaration if binding.kind == "import" else binding.part("each") if scope.kind == "block" else None
    )
    return not (origin and origin.start_byte <= offset < origin.end_byte)
