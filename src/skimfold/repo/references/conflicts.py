"""Finds where a new name for a definition is taken already, or would change what some identifier means."""

from collections.abc import Iterator

from tree_sitter import Node

from skimfold.repo.references.definitions import Definition, Definitions
from skimfold.repo.references.names import Want
from skimfold.repo.references.resolver import Resolver
from skimfold.repo.references.scopes import Binding, File, Scope, holds
from skimfold.repo.references.uses import Site
from skimfold.repo.references.values import Class, Meanings, references_in


class Conflicts:
    def __init__(self, resolver: Resolver, definitions: Definitions) -> None:
        self._resolver, self._sources, self._definitions = resolver, resolver.sources, definitions

    def of(
        self, definition: Definition, sites: list[Site], overrides: list[Definition], name: str
    ) -> Iterator[tuple[File, int]]:
        """The file and offset of each, were a resolved definition and its certain uses to take the name."""
        members, target = self._resolver.members, definition.bindings[0]
        if target.is_member:
            relatives = [target, *(one.bindings[0] for one in overrides)]
            owners = [owner for one in relatives for owner in members.owners(one)]
            yield from _places(members.of(tuple(owners), Want(name), target.file))
            for file in filter(None, map(self._sources.file, self._definitions.candidates(definition, name))):
                for other in (one for one in file.bindings.values() if one.name == name and one.is_member):
                    lowers = members.owners(other)
                    if any(
                        members.is_subtype(low, up)
                        for low in lowers
                        for up in members.owners(target)
                        if isinstance(up, Class)
                    ):
                        yield file, other.node.start_byte
        changed = [site for site in sites if site.kind == "certain" and not site.aliased]
        for site in changed:
            user = self._sources.file(site.path)
            if user and (node := user.node_at(site.offset, site.offset + len(definition.name.encode()))):
                yield from self._captures(user, node, name, target)

    def _captures(self, file: File, node: Node, name: str, target: Binding) -> Iterator[tuple[File, int]]:
        """What already goes by a name where an identifier is to take it."""
        names, roles, binding = self._resolver.names, file.roles(node), file.bindings.get(node)
        if binding and binding.kind == "export":
            yield from ((file, one.node.start_byte) for one in file.exports.get(name, ()))
        is_bare = not roles.keys() & {"member", "key", "keyword", "label"} and node not in file.imported
        if not (binding or is_bare) or (binding and binding.is_member and binding.kind != "shared"):
            return
        start = binding.scope if binding and binding.kind != "shared" else file.scope_at(node.start_byte)
        scope: Scope | None = start
        while scope:  # an import from outside the tree takes the name too
            if scope.kind != "class":
                yield from ((file, one.node.start_byte) for one in scope.names.get(name, ()))
            scope = None if scope is target.scope or "sealed" in scope.captures else scope.parent
        yield from _places(names.lookup(start, node.start_byte, names.want(file, node)._replace(name=name)))
        # The renamed binding would hide a built-in that is in use.
        for offset, other in file.occurrences(name) if binding else ():
            is_free = other not in file.bindings and not file.roles(other).keys() & {
                "member",
                "key",
                "keyword",
                "ignore",
            }
            if is_free and holds(start.node, other) and not references_in(names.used(file, other)):
                yield file, offset


def _places(meanings: Meanings) -> Iterator[tuple[File, int]]:
    return ((one.bindings[0].file, one.bindings[0].node.start_byte) for one in references_in(meanings))
