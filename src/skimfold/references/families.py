"""Which declarations have to share a name: a member, what it overrides or implements, and what does so to it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from skimfold.references.definitions import Definition, Definitions
from skimfold.references.fixtures import are_nested_fixtures, fixture_reach
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import LINK_KINDS, Binding, File, Scope, Want, space_of
from skimfold.references.values import Class, Value, references_in


class Families:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._members, self._sources = resolver, resolver.members, resolver.sources
        self._definitions = Definitions(resolver)

    def are_related(self, one: Binding, other: Binding) -> bool:
        """Whether they go back to one declaration, or one fits the other's interface without saying so."""
        if _is_stub(one, other) or are_nested_fixtures(one, other):
            return True
        if not (one.is_member and other.is_member) or space_of(one) != space_of(other):
            return False
        return not self.line(one).isdisjoint(self.line(other)) or any(
            self._fits(owner, upper)
            for lower, upper in ((one, other), (other, one))
            for owner in self._members.owners(lower)
        )

    def line(self, member: Binding) -> frozenset[Binding]:
        """A member, and the declarations of it in its type's ancestors, or in the type that its literal has."""

        def search() -> frozenset[Binding]:
            if not member.file.dialect.has_impl_blocks:
                owners = self._members.owners(member)
                inherited = (one for owner in owners for one in self._declarations(owner, member))
                return frozenset([member, *inherited]).union(*map(self.line, self._filled_by(member)))
            # A member of an `impl` block belongs to that block's trait alone.
            scopes = [scope for one in self.traits(member) if isinstance(one, Class) for scope in one.scopes]
            return frozenset([member, *(one for scope in scopes for one in scope.names.get(member.name, ()))])

        return self._sources.once(("line", member), search, frozenset([member]), frozenset([member]))

    def _filled_by(self, member: Binding) -> list[Binding]:
        """For a member of an object literal, its declarations in the type that the literal is expected to have."""
        is_key = "inline" in member.scope.captures and "key" in member.file.roles(member.node)
        meanings = self._resolver.names.keyed(member.file, member.node) if is_key else None
        return [one.bindings[0] for one in references_in(meanings or ()) if member not in one.bindings]

    def traits(self, member: Binding) -> list[Value]:
        """What the `impl` block around a member implements."""
        nodes = member.scope.parts("base") if member.scope.part("owner") else []
        return [one for node in nodes for one in self._resolver.value(member.file, node)]

    def _declarations(self, owner: Value, like: Binding) -> list[Binding]:
        ancestors = (one for one in self._members.lineage(owner) if isinstance(one, Class))
        found = (one for ancestor in ancestors for one in self._members.own(ancestor, Want(like.name)))
        return [one for one in found if one.kind not in LINK_KINDS and space_of(one) == space_of(like)]

    def _fits(self, owner: Value, member: Binding) -> bool:
        """Whether a type has the members of the interface that declares this one."""
        if "interface" not in member.scope.captures or not isinstance(owner, Class):
            return False
        interface = Class((member.scope,))
        if member.file.dialect.package != "folder":
            return self._members.is_subtype(owner, interface)
        # A Go type that has most of an interface is there to be embedded by types that add the rest.
        required = self._members.required(interface)
        had = [one for one in required if self._members.has(owner, one)]
        is_enough = 2 * len(had) > len(required) if "interface" not in owner.scopes[0].captures else had == required
        return member in had and is_enough

    def namesakes(self, definition: Definition) -> list[Binding]:
        """Every declaration of a definition's name that another file could reach."""
        files = self.files(definition, definition.name)
        named = (one for file in files for one in file.bindings.values() if one.name == definition.name)
        return [one for one in named if one.kind not in LINK_KINDS and (one.is_member or one.scope.kind == "module")]

    def whole(self, definition: Definition, start: Iterable[Binding]) -> tuple[list[Binding], list[Class]]:
        """The family of some declarations, and all the types that have the member.

        A type ties together all the declarations that it inherits, even if it has none of its own.
        """
        namesakes, family = self.namesakes(definition), dict.fromkeys(start)
        members = [one for one in namesakes if one.is_member]
        # No type has to name its Go interface or Python protocol. In TypeScript a likeness is too often chance.
        interfaces = [one for one in members if "interface" in one.scope.captures and not one.file.dialect.has_exports]
        fixtures_and_stubs = [one for one in namesakes if fixture_reach(one) is not None or _is_in_stub(one)]
        ties: dict[Binding, list[list[Binding]]] = defaultdict(list)

        def tie(group: list[Binding], owners: Iterable[Value] = ()) -> list[Binding]:
            group += [one for owner in owners for one in interfaces if self._fits(owner, one)]
            for one in group:
                ties[one].append(group)
            return group

        for one in members:
            tie(list(self.line(one)), self._members.owners(one))
        for one in fixtures_and_stubs:
            tie([one, *(other for other in namesakes if _is_stub(one, other) or are_nested_fixtures(one, other))])
        types: dict[Scope, Class] = {}
        waiting = list(family)
        for member in waiting:
            self._sources.check()
            for owner in self._with_subtypes(definition, member, types):
                tie(self._declarations(owner, member), [owner])
            for group in ties.pop(member, ()):
                waiting += [one for one in group if one not in family]
                family.update(dict.fromkeys(group))
        return list(family), list(types.values())

    def _with_subtypes(self, definition: Definition, member: Binding, seen: dict[Scope, Class]) -> Iterator[Class]:
        """A member's type and all that extend it, but for those seen before."""
        waiting = list(self._members.owners(member)) if member.is_member else []
        for owner in waiting:
            if (
                not isinstance(owner, Class)
                or (scope := owner.scopes[0]) in seen
                or member.file.dialect.has_impl_blocks
            ):
                continue
            seen[scope] = owner
            yield owner
            for file in self.files(definition, scope.binding.name) if scope.binding else ():
                waiting += self._subtypes_in(file).get(scope, ())

    def _subtypes_in(self, file: File) -> dict[Scope, list[Class]]:
        """A file's types, by their direct bases."""

        def search() -> dict[Scope, list[Class]]:
            found = defaultdict(list)
            scopes = [one for one in file.scopes.values() if one.kind == "class" and one.parts("base")]
            for subtype in (one for scope in scopes for one in self._members.class_of(scope)):
                for base in self._members.bases(subtype):
                    if isinstance(base, Class) and isinstance(subtype, Class):
                        found[base.scopes[0]].append(subtype)
            return found

        return self._sources.table(("subtypes", file), search)

    def files(self, definition: Definition, word: str) -> Iterator[File]:
        """The resolved files that hold a word and could use the definition."""
        paths = filter(self._sources.can_search, self._definitions.candidates(definition, word))
        return filter(None, map(self._sources.file, paths))


def _is_in_stub(binding: Binding) -> bool:
    return binding.file.path.endswith((".pyi", ".d.ts", ".d.mts", ".d.cts"))


def _is_stub(one: Binding, other: Binding) -> bool:
    """Whether one is the other's declaration in a `.pyi` or `.d.ts` file beside it."""
    stems = {os.path.splitext(each.file.path)[0].removesuffix(".d") for each in (one, other)}
    holders = {(each.scope.kind, each.scope.binding and each.scope.binding.name) for each in (one, other)}
    is_pair = _is_in_stub(one) != _is_in_stub(other) and len(stems) == len(holders) == 1
    return is_pair and one.scope.kind in ("module", "class")
