"""What a definition calls, what extends it, and where else it is declared."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from skimfold.repo.index import postings
from skimfold.repo.references import library
from skimfold.repo.references.definitions import Definition, Definitions, line_of
from skimfold.repo.references.resolver import Resolver
from skimfold.repo.references.scopes import File, Scope
from skimfold.repo.references.values import Class, Doubt, External, Meanings, Reference, references_in

_MAX_SUBTYPES = 200


class Relations:
    def __init__(self, resolver: Resolver, definitions: Definitions) -> None:
        self._resolver, self._sources, self._definitions = resolver, resolver.sources, definitions

    def callees(self, definition: Definition) -> list[Definition]:
        """What a function calls or constructs in the tree, in the order of its text."""
        called = {one.bindings[0]: one for _, _, meanings in self._calls(definition) for one in references_in(meanings)}
        outer = (one for first, one in called.items() if first.scope.kind in ("module", "class"))
        return list(dict.fromkeys(map(self._definitions.of_reference, outer)))

    def possible_callees(self, definition: Definition) -> list[str]:
        """The names that a function calls without our knowing what they mean, if the tree defines any such."""
        if definition.bindings:
            names = [
                file.spelling(name) for file, name, meanings in self._calls(definition) if Doubt.UNKNOWN in meanings
            ]
        else:
            bodies = (self._sources.text(definition.path).read(place) for place in definition.places)
            names = [
                name for body in bodies for name in re.findall(r"\b(\w+)\(", body) if definition.kind == "function"
            ]
        distinct = (one for one in dict.fromkeys(names) if one != definition.name and one not in library.COMMON_MEMBERS)
        return [one for one in distinct if self._sources.index.counts(postings.DEFINES, postings.exactly(one))]

    def _calls(self, definition: Definition) -> Iterator[tuple[File, Node, Meanings]]:
        for binding in (one for one in definition.bindings if one.kind not in ("class", "module")):
            file = binding.file
            for call in file.calls(binding.declaration):
                if name := file.name_in(file.parts(call, "function")[0]):
                    yield file, name, self._resolver.names.used(file, name)

    def other_parts(self, definition: Definition) -> list[Definition]:
        """Its declarations in other files: a partial class, or a Go function for each platform."""
        others = {
            one.file.path: line_of(one) for one in reversed(definition.bindings) if one.file.path != definition.path
        }
        return [replace(definition, path=path, line=line) for path, line in sorted(others.items())]

    def outside_bases(self, definition: Definition) -> list[str]:
        """The ancestors of a member's type that lie outside the tree, and so may declare it unseen."""
        members, own = self._resolver.members, [one for one in definition.bindings[:1] if one.is_member]
        ancestors = (ancestor for one in own for owner in members.owners(one) for ancestor in members.lineage(owner))
        return list(dict.fromkeys(one.name for one in ancestors if isinstance(one, External)))

    def subtypes(self, definition: Definition) -> list[Definition]:
        """What extends or implements a type, directly or not."""
        found, waiting = {definition: None}, [definition]
        while waiting and len(found) <= _MAX_SUBTYPES:
            for one in self._direct_subtypes(waiting.pop(0)):
                if one not in found:
                    found[one] = None
                    waiting.append(one)
        return list(found)[1:]

    def _direct_subtypes(self, definition: Definition) -> Iterator[Definition]:
        members = self._resolver.members
        values = self._resolver.inference.of_meanings((Reference(definition.bindings),)) if definition.bindings else ()
        for base in (one for one in values if isinstance(one, Class) and definition.bindings[0].kind == "class"):
            scope = base.scopes[0]
            required = members.required(base) if "interface" in scope.captures and scope.file.dialect.package else []
            word = max((one.name for one in required), key=len, default=definition.name)
            for file in filter(None, map(self._sources.file, self._definitions.candidates(definition, word))):
                if required:  # Go's types do not name their interfaces
                    owners = [one for method in file.attached.get(word, ()) for one in members.owners(method)]
                    subtypes = [one for one in owners if members.is_subtype(one, base)]
                else:
                    subtypes = [one for each in self._extending(file, base) for one in members.class_of(each)]
                for subtype in subtypes:
                    if isinstance(subtype, Class) and (binding := subtype.scopes[0].binding):
                        yield self._definitions.of_reference(Reference((binding,)))

    def _extending(self, file: File, base: Class) -> Iterator[Scope]:
        for scope in file.scopes.values():
            nodes = scope.parts("base") if scope.kind == "class" and "base" not in scope.captures else []
            values = (one for node in nodes for one in self._resolver.inference.value(file, node))
            if any(isinstance(one, Class) and one.scopes[0] in base.scopes for one in values):
                yield scope
