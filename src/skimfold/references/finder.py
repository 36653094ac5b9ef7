"""The way in to a search of a tree: the uses of a definition, and the places where a new name for it is taken."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code.source import Source
from skimfold.references.definitions import Definition, Definitions, Relations
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import Binding, File, Scope, Want, holds
from skimfold.references.sources import Sources
from skimfold.references.syntax import word_pattern
from skimfold.references.uses import Search, Site, possible_site
from skimfold.references.values import Class, Meanings, Reference, references_in
from skimfold.repo.folders import folder_of
from skimfold.repo.index import Index

__all__ = ["Definition", "Finder", "References", "Site"]


class References(NamedTuple):
    sites: list[Site]  # source before tests, then by path and position
    overrides: list[Definition]  # the same member in bases, subclasses and interfaces
    unparsed: list[str]  # files that hold the name, and could not be parsed
    unsearched: list[str]  # those past the limit of one call


class Finder:
    """For one call. Paths are relative to the index's folder."""

    def __init__(self, index: Index, check: Callable[[], None]) -> None:
        self.sources = Sources(index, check)
        self.resolver = Resolver(self.sources)
        self._definitions = Definitions(self.resolver)
        self.relations = Relations(self.resolver, self._definitions)

    def text(self, path: str) -> Text:
        """The text that positions refer to."""
        return self.sources.text(path)

    def outline(self, path: str) -> Outline:
        return self.sources.outline(path)

    def order(self, path: str) -> tuple[int, str]:
        return self.sources.order(path)

    def languages(self, definition: Definition) -> frozenset[str]:
        return self._definitions.languages(definition)

    def definitions(self, name: str, path: str = "") -> list[Definition]:
        return self._definitions.named(name, path)

    def nearest(self, name: str, path: str = "") -> list[str]:
        return self._definitions.nearest(name, path)

    def conflict(self, definition: Definition, references: References, name: str) -> str | None:
        """The first place that stands in the way of a new name."""
        conflicts = _Conflicts(self.resolver, self._definitions).of(
            definition, references.sites, references.overrides, name
        )
        taken = next(conflicts, None) if definition.bindings else None
        return taken and f"{taken[0].path}:{taken[0].source.line_at(taken[1])}"

    def references(self, definition: Definition, folder: str = "") -> References:
        """In the files whose paths start with `folder`."""
        search = Search(self.resolver, definition.bindings) if definition.bindings else None
        sites: list[Site] = []
        unparsed: list[str] = []
        unsearched: list[str] = []
        is_member = any(one.is_member for one in definition.bindings[:1])
        for path in self._definitions.candidates(definition, definition.name):
            if not path.startswith(folder) and path != definition.path:  # its own file may give it an alias
                continue
            if is_member and path != definition.path and not self.sources.may_name_member(path, definition.name):
                continue
            if not self.sources.can_search(path):
                unsearched.append(path)
                continue
            parsed = self.sources.tokens(path)
            if search and isinstance(parsed, File):
                sites += search.sites(parsed, definition.name)
            elif parsed or ((language := self.sources.language(path)) and language.scanner):
                sites += self._matched(definition, path)
            else:
                unparsed.append(path)
        overrides: list[Definition] = []
        if search:
            sites += self._aliased(definition, search)
            overrides = [self._definitions.of_reference(Reference((one,))) for one in search.overrides]
        distinct = {(site.path, site.offset): site for site in reversed(sites) if site.path.startswith(folder)}.values()
        ordered = sorted(distinct, key=lambda site: (self.sources.order(site.path), site.offset))
        return References(ordered, list(dict.fromkeys(overrides)), unparsed, unsearched)

    def _matched(self, definition: Definition, path: str) -> Iterator[Site]:
        """Every identifier of the right spelling, apart from those that define something."""
        parsed, outline = self.sources.tokens(path), self.sources.outline(path)
        defining = {one.line for one in outline.symbols if one.name == definition.name}
        if parsed:
            source, offsets = parsed.source, [offset for offset, _ in parsed.occurrences(definition.name)]
        else:  # without a grammar, comments and strings cannot be told from code
            source = Source(self.sources.text(path), "")
            offsets = [found.start() for found in word_pattern(definition.name).finditer(source.data)]
        for offset in offsets:
            site = possible_site(path, source, offset, definition.name)
            if site.line in defining:
                defining.remove(site.line)
            else:
                yield site

    def _aliased(self, definition: Definition, search: Search) -> Iterator[Site]:
        """The uses under other names. Each alias that is found may lead to more."""
        searched: set[tuple[str, str]] = set()
        for alias in search.aliases:
            if alias.kind == "export" and alias.name in ("default", "exports"):
                for file in filter(None, map(self.sources.file, self._importers(definition, alias.file.path))):
                    search.default_imports(file)
                continue
            is_private = alias.kind == "import" and (alias.file.dialect.has_exports or alias.file.dialect.package)
            for path in [alias.file.path] if is_private else self._definitions.candidates(definition, alias.name):
                if (path, alias.name) not in searched and (parsed := self.sources.file(path)):
                    searched.add((path, alias.name))
                    yield from search.sites(parsed, alias.name)

    def _importers(self, definition: Definition, path: str) -> Iterable[str]:
        """The files that may import a script: those that spell its name, or for an index, its folder's."""
        stem = path.rpartition("/")[2].partition(".")[0]
        if stem != "index" or not folder_of(path):
            return self._definitions.candidates(definition, stem or "index")
        near = [one for one in self.sources.index.files if one.startswith(folder_of(path))]
        named = self._definitions.candidates(definition, folder_of(path)[:-1].rpartition("/")[2])
        return [*named, *(one for one in near if self.sources.is_in(one, self._definitions.languages(definition)))]


class _Conflicts:
    """Where a new name is taken already, or would change what some identifier means."""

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
            yield from _places(self._resolver.names.member(tuple(owners), Want(name), target.file))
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
