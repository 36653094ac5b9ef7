"""Looks up the definitions of a name in a tree, what each calls, and what extends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from skimfold.core.outline import Outline, Symbol, find_symbols, name_parts
from skimfold.core.text import Place
from skimfold.core.wording import nearest, shorten
from skimfold.references.library import COMMON_MEMBERS
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import Binding, File, Scope, Want
from skimfold.references.syntax import DIALECTS, family_of
from skimfold.references.values import Class, Doubt, External, Meanings, Reference, Value, Variable, references_in
from skimfold.repo import extract
from skimfold.repo.extract import UNNAMED_KINDS, is_parsed_early

# Code in these can use a language's names, but we have no grammar for them.
_EMBEDDING = {
    "javascript": (".astro", ".mdx"),
    "python": (".pyx", ".pxd", ".ipynb"),
    "csharp": (".razor", ".cshtml", ".xaml", ".vb", ".fs"),
    "java": (".groovy", ".jsp"),
}
_FOREIGN_ROLES = ("generated", "vendored")
_MAX_NAME_PARTS = 6
_NOT_DEFINITIONS = (*UNNAMED_KINDS, "test", "block", "route")
_MAX_UNLISTED_FILES = 200
_MAX_NEAREST = 5
_MAX_HEADING_CHARS = 120


@dataclass(frozen=True)
class Definition:
    """One thing, with all its overloads."""

    path: str
    line: int
    qualified: str
    name: str = field(compare=False)
    kind: str = field(compare=False)
    places: list[Place] = field(compare=False)
    bindings: tuple[Binding, ...] = field(compare=False, repr=False, default=())

    @property
    def resolved(self) -> bool:
        """False where the name is only matched, so that every use is a possible one."""
        return bool(self.bindings)


class Definitions:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._sources = resolver, resolver.sources

    def named(self, name: str, path: str = "") -> list[Definition]:
        """With a path, what that file defines under the name, or else imports or inherits."""
        parts = name_parts(name.strip("`").removesuffix("()"))[-_MAX_NAME_PARTS:]
        if not parts or (path and path not in self._sources.index.files):
            return []
        paths = [path] if path else self._defining(parts, is_foreign=False)
        found = [one for each in paths for one in self._defined_in(each, name, parts)]
        if not found and len(parts) > 1:
            owners = self.named(".".join(parts[:-1]), path)
            found = [one for owner in owners for one in self._member(owner, parts[-1])]
        if not found and len(parts) > 1 and not path:  # `tax.levy`, after its module or package
            found = [one for one in self.named(".".join(parts[1:])) if parts[0] in re.split("[/.]", one.path)]
        if not found and not path:
            foreign = self._defining(parts, is_foreign=True)
            found = [one for each in foreign for one in self._defined_in(each, name, parts)]
        if not found and len(parts) == 1:
            found = (self._reached_from(path, parts[0]) if path else []) or self._unlisted(parts[0], path)
        return sorted(set(found), key=lambda one: (self._sources.order(one.path), one.line))

    def _defining(self, parts: list[str], is_foreign: bool) -> list[str]:
        """The files that may define a name. Vendored and generated code counts only where nothing else does."""
        sources, name = self._sources, parts[-1]
        paths = {*sources.defining(name, ""), *sources.defining(f"#{name}", "")}
        paths = {path for path in paths if (self._sources.index.files[path].role in _FOREIGN_ROLES) == is_foreign}
        return [
            path
            for path in sorted(paths)
            if all(sources.has_word(path, one) for one in parts[-2:]) and self._may_define(path, name)
        ]

    def _may_define(self, path: str, name: str) -> bool:
        """The index has no outline of a test, and its uses will need this parse anyway."""
        if is_parsed_early(self._sources.index.files[path].role) or not (language := self._sources.language(path)):
            return bool(self._sources.language(path))
        file = self._sources.file(path) if language.name in DIALECTS and self._sources.can_search(path) else None
        return not file or any(one.name.lstrip("#") == name and one.kind != "import" for one in file.bindings.values())

    def _defined_in(self, path: str, name: str, parts: list[str]) -> list[Definition]:
        code = Outline("", [one for one in self._sources.outline(path).symbols if one.kind not in _NOT_DEFINITIONS])
        symbols = find_symbols(name, code, strict=True)
        symbols = symbols or [one for one in code.symbols if name_parts(one.qualified)[-len(parts) :] == parts]
        symbols = [one for one in symbols if one.kind != "impl"]
        found: dict[Place, Definition] = {}
        for symbol in (one for one in symbols if one.place not in found):
            definition = self._of_symbol(path, symbol, symbols)
            found |= dict.fromkeys([symbol.place, *definition.places], definition)
        return list(dict.fromkeys(found.values()))

    def _of_symbol(self, path: str, symbol: Symbol, namesakes: list[Symbol]) -> Definition:
        if file := self._sources.file(path):
            lines, names = range(symbol.line, symbol.place.last + 1), self._resolver.names
            named = [node for at, node in file.occurrences(symbol.name) if file.source.line_at(at) in lines]
            is_assigned = named and file.dialect.has_exports and named[0] not in file.bindings
            if is_assigned and "member" in file.roles(named[0]):  # `cart.total = () => ...`
                filled = next((one.bindings for one in references_in(names.used(file, named[0]))), ())
                return Definition(path, symbol.line, symbol.qualified, symbol.name, symbol.kind, [symbol.place], filled)
            bindings = [one for one in map(file.bindings.get, named) if one and not _is_misplaced(one)]
            for reference in references_in(names.declared(bindings[0]) if bindings else ()):
                return self.of_reference(reference)
        same = [one for one in namesakes if one.qualified == symbol.qualified]
        return Definition(path, same[0].line, symbol.qualified, symbol.name, symbol.kind, [one.place for one in same])

    def of_reference(self, reference: Reference) -> Definition:
        """Calls see only the overloads that fit them, so the whole is looked up again."""
        whole = references_in(self._resolver.names.declared(reference.bindings[0])) or [reference]
        ordered = sorted(
            whole[0].bindings, key=lambda one: (one.kind == "attribute", one.file.path, one.node.start_byte)
        )
        first = ordered[0]
        path, lines = first.file.path, [_line_of(one) for one in ordered if one.file is first.file]
        heads = self._sources.table(("heads", path, first.name), lambda: self._heads(path, first.name))
        symbols = list({id(one): one for line in lines for one in heads.get(line, ())}.values())
        if symbols:
            places = [one.place for one in symbols]
            return Definition(path, lines[0], symbols[0].qualified, first.name, symbols[0].kind, places, tuple(ordered))
        holder = f"{first.scope.binding.name}." if first.scope.binding else ""
        place = first.file.source.lines(first.declaration.start_byte, first.declaration.end_byte)
        kind = "field" if first.is_member else first.kind
        return Definition(path, lines[0], holder + first.name, first.name, kind, [place], tuple(ordered))

    def _heads(self, path: str, name: str) -> dict[int, list[Symbol]]:
        """The symbols of a name, by each line of their signatures."""
        found: dict[int, list[Symbol]] = {}
        for one in self._sources.outline(path).symbols:
            if one.name == name and one.kind != "impl":
                for line in range(one.line, max(one.line, one.signature_end) + 1):
                    found.setdefault(line, []).append(one)
        return found

    def _of_meanings(self, meanings: Meanings) -> list[Definition]:
        return [self.of_reference(one) for one in references_in(meanings)]

    def _member(self, owner: Definition, name: str) -> list[Definition]:
        if not owner.bindings or owner.kind == "function":
            return []
        values = self._resolver.of_meanings((Reference(owner.bindings),))
        return self._of_meanings(self._resolver.names.member(values, Want(name), owner.bindings[0].file))

    def _unlisted(self, name: str, path: str) -> list[Definition]:
        """Members and exports that no outline has, such as what is assigned to `self.name`."""
        sources = self._sources
        paths = [path] if path else sorted(sources.mentioning(name), key=self._sources.order)
        paths = [one for one in paths if sources.is_in(one, DIALECTS) and sources.has_word(one, name)]
        files = filter(None, map(sources.file, paths[:_MAX_UNLISTED_FILES]))
        named = [one for file in files for one in file.bindings.values() if one.name == name]
        kept = [one for one in named if one.kind == "export" or (one.is_member and "inline" not in one.scope.captures)]
        return [found for one in kept for found in self._of_meanings(self._resolver.names.declared(one))]

    def _reached_from(self, path: str, name: str) -> list[Definition]:
        if not (file := self._sources.file(path)):
            return []
        names, members, want = self._resolver.names, self._resolver.members, Want(name)
        meanings = names.lookup(file.module, len(file.source.data), want) + names.grouped(
            file.exports.get(name, ()), want
        )
        for scope in file.scopes.values():
            if scope.kind == "class" and (scope.binding or scope.part("owner")):
                meanings += members.inherited(Variable(scope), want)
            elif scope.kind == "module":
                meanings += names.lookup(scope, scope.node.end_byte - 1, want)
        return self._of_meanings(meanings)

    def nearest(self, name: str, path: str = "") -> list[str]:
        """Defined names that are spelled much like one that is not."""
        *owners, last = name_parts(name[:200]) or [""]
        known = (
            self._sources.index.defined_names()
            if not path
            else {one.qualified for one in self._sources.outline(path).symbols}
        )
        by_last: dict[str, list[str]] = {}
        for one in sorted(known, key=lambda one: ("." not in one, one)):
            by_last.setdefault(one.rpartition(".")[2].casefold(), []).append(one)
        near = nearest(last, by_last, 4 * _MAX_NEAREST, cutoff=0.6, parts=False)
        if owners:  # the owner may be misspelled too
            return nearest(f"{owners[-1]}.{last}", [one for key in near for one in by_last[key]], cutoff=0, parts=False)
        return [by_last[one][0] for one in near[:_MAX_NEAREST]]

    def languages(self, definition: Definition) -> frozenset[str]:
        """Those that can use a definition."""
        language = self._sources.language(definition.path)
        return family_of(language.name) if language else frozenset()

    def candidates(self, definition: Definition, word: str) -> Iterator[str]:
        """The files that hold a word and could use the definition, source first."""
        languages = self.languages(definition)
        embedding = tuple(ending for name in languages for ending in _EMBEDDING.get(name, ()))
        is_local = definition.bindings and definition.bindings[0].scope.kind in ("function", "block")
        is_local = is_local and not definition.bindings[0].is_member and definition.bindings[0].kind != "export"
        for path in [definition.path] if is_local else sorted(self._sources.mentioning(word), key=self._sources.order):
            if (path.endswith(embedding) or self._sources.is_in(path, languages)) and self._sources.has_word(
                path, word
            ):
                yield path


def _is_misplaced(binding: Binding) -> bool:
    """After a parse error a top-level name can seem to be a local one, whose uses in other files would be missed."""
    is_local = binding.scope.kind in ("function", "block")
    return is_local and any(node.is_error for node in binding.file.ancestors(binding.node))


def _line_of(binding: Binding) -> int:
    return binding.file.source.line_at(binding.node.start_byte)


class Relations:
    """What a definition calls, what extends it, and where else it is declared."""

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
        distinct = (one for one in dict.fromkeys(names) if one != definition.name and one not in COMMON_MEMBERS)
        return [one for one in distinct if self._sources.index.counts(extract.DEFINES, extract.exactly(one))]

    def _calls(self, definition: Definition) -> Iterator[tuple[File, Node, Meanings]]:
        for binding in (one for one in definition.bindings if one.kind not in ("class", "module")):
            file = binding.file
            for call in file.calls(binding.declaration):
                if name := file.name_in(file.parts(call, "function")[0]):
                    yield file, name, self._resolver.names.used(file, name)

    def other_parts(self, definition: Definition) -> list[Definition]:
        """Its declarations in other files: a partial class, or a Go function for each platform."""
        others = {
            one.file.path: _line_of(one) for one in reversed(definition.bindings) if one.file.path != definition.path
        }
        return [replace(definition, path=path, line=line) for path, line in sorted(others.items())]

    def subtypes(self, definition: Definition) -> Iterator[tuple[Definition, bool]]:
        """What extends or implements a type directly, and whether that is certain."""
        members = self._resolver.members
        values = self._resolver.of_meanings((Reference(definition.bindings),))
        for base in (one for one in values if isinstance(one, Class) and definition.bindings[0].kind == "class"):
            scope = base.scopes[0]
            required = members.required(base) if "interface" in scope.captures and scope.file.dialect.package else []
            word = max((one.name for one in required), key=len, default=definition.name)
            for file in filter(None, map(self._sources.file, self._definitions.candidates(definition, word))):
                if required and file.dialect.package == "folder":  # Go's types do not name their interfaces
                    for owner in (one for method in file.attached.get(word, ()) for one in members.owners(method)):
                        if members.is_subtype(owner, base) and (subtype := self._of_class(owner)):
                            yield subtype, True
                for each in file.scopes.values():
                    if (is_certain := self._extends(each, base, definition.name)) is not None:
                        yield from ((subtype, is_certain) for subtype in self._declared_by(each))

    def _extends(self, scope: Scope, base: Class, name: str) -> bool | None:
        """False if one of its bases only has the name, and could not be resolved. None if it does not."""
        file, verdict = scope.file, None
        is_variant = "base" in scope.captures and file.dialect.has_impl_blocks
        for node in scope.parts("base") if scope.kind == "class" and not is_variant else ():
            values = self._resolver.value(file, node)
            if any(isinstance(one, Class) and one.scopes[0] in base.scopes for one in values):
                return True
            # In Rust's first edition, a path from the crate's root looks like one from a library.
            is_unknown = any(
                isinstance(one, Doubt | External if file.dialect.has_impl_blocks else Doubt) for one in values
            )
            if is_unknown and (last := file.name_in(node)) and file.spelling(last) == name:
                verdict = False
        return verdict

    def _declared_by(self, scope: Scope) -> list[Definition]:
        """A class's type. An `impl` for `T`, `&T` or a library's type, or a class without a name, stands for itself."""
        file, owner = scope.file, scope.part("owner")
        types = list(filter(None, map(self._of_class, self._resolver.members.class_of(scope))))
        if types and (not owner or file.spelling(owner).partition("<")[0].endswith(types[0].name)):
            return types
        place = file.source.lines(scope.node.start_byte, scope.node.end_byte)
        heading = " ".join(file.spelling(scope.node).partition("{")[0].split()).rstrip(",") or "anonymous"
        return [Definition(file.path, place.first, shorten(heading, _MAX_HEADING_CHARS), "", "block", [place])]

    def _of_class(self, value: Value) -> Definition | None:
        binding = value.scopes[0].binding if isinstance(value, Class) else None
        return self._definitions.of_reference(Reference((binding,))) if binding else None
