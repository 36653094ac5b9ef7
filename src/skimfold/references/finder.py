"""The way in to a search of a tree: finds the uses of a definition, and hands other questions on."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code.source import Source
from skimfold.references.definitions import Definition, Definitions, Relations
from skimfold.references.families import Families
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import File
from skimfold.references.sources import Sources
from skimfold.references.spellings import Spellings
from skimfold.references.syntax import word_pattern
from skimfold.references.uses import Search, Site, possible_site
from skimfold.references.values import Reference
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
        self.families = Families(self.resolver)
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

    def references(self, definition: Definition, folder: str = "") -> References:
        """In the files whose paths start with `folder`."""
        return self.search(definition, folder)[0]

    def search(self, definition: Definition, folder: str = "") -> tuple[References, Search | None]:
        """Also gives the search, which knows what it was unsure of. A name that is only matched has none."""
        search = Search(self.resolver, self.families, definition.bindings) if definition.bindings else None
        spellings = search and Spellings(self.resolver, self._definitions, definition, search)
        sites: list[Site] = []
        unparsed: list[str] = []
        unsearched: list[str] = []
        is_member = any(one.is_member for one in definition.bindings[:1])
        paths = [
            path
            for path in self._definitions.candidates(definition, definition.name)
            if path == definition.path  # its own file may give it an alias
            or (path.startswith(folder) and (not is_member or self.sources.may_name_member(path, definition.name)))
        ]
        with self.sources.parsing_ahead(paths):
            for path in paths:
                if not self.sources.can_search(path):
                    unsearched.append(path)
                    continue
                parsed = self.sources.tokens(path)
                if search and spellings and isinstance(parsed, File):
                    sites += [*search.sites(parsed, definition.name), *spellings.in_file(parsed)]
                elif parsed or ((language := self.sources.language(path)) and language.scanner):
                    sites += self._matched(definition, path)
                else:
                    unparsed.append(path)
        overrides: list[Definition] = []
        if search and spellings:
            sites += [*self._aliased(definition, search), *spellings.elsewhere()]
            overrides = [self._definitions.of_reference(Reference((one,))) for one in search.overrides]
        distinct = {(site.path, site.offset): site for site in reversed(sites) if site.path.startswith(folder)}.values()
        ordered = sorted(distinct, key=lambda site: (self.sources.order(site.path), site.offset))
        return References(ordered, list(dict.fromkeys(overrides)), unparsed, unsearched), search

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
                    for start, stop in parsed.markup:
                        for found in word_pattern(alias.name).finditer(parsed.source.data, start, stop):
                            yield possible_site(path, parsed.source, found.start(), alias.name)._replace(aliased=True)

    def _importers(self, definition: Definition, path: str) -> Iterable[str]:
        """The files that may import a script: those that spell its name, or for an index, its folder's."""
        stem = path.rpartition("/")[2].partition(".")[0]
        if stem != "index" or not folder_of(path):
            return self._definitions.candidates(definition, stem or "index")
        near = [one for one in self.sources.index.files if one.startswith(folder_of(path))]
        named = self._definitions.candidates(definition, folder_of(path)[:-1].rpartition("/")[2])
        return [*named, *(one for one in near if self.sources.is_in(one, self._definitions.languages(definition)))]
