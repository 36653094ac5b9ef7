"""Works out all that a rename has to change, and what it has to leave for someone to decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from skimfold.readers.code.source import Source
from skimfold.references.definitions import Definition
from skimfold.references.finder import Finder, References
from skimfold.references.library import is_library_member
from skimfold.references.scopes import Binding, File, takes
from skimfold.references.spellings import is_distinctive, mentions
from skimfold.references.syntax import COMPONENTS
from skimfold.references.uses import Search, Site
from skimfold.references.values import Class, Doubt, External, Meanings, Method, Variable, references_in

_NOT_PROSE_ROLES = ("generated", "vendored")


@dataclass
class Renaming:
    definition: Definition  # with the bindings of its whole family
    types: list[Class]  # those that have the member
    references: References
    changed: list[Site]
    presumed: list[Site]  # those of `changed` that were not resolved, but can mean nothing else
    left: list[Site]


def renaming(finder: Finder, definition: Definition) -> Renaming:
    if not definition.resolved:
        return _by_name(finder, definition)
    finder.resolver.follow_flows()
    family = list(definition.bindings)
    while True:  # a use that may mean either of two declarations brings in the other's family
        family, types = finder.families.whole(definition, family)
        references, search = finder.search(whole := replace(definition, bindings=tuple(family)))
        owners = _Owners(finder, whole, search) if search else None
        if not (joining := [one for one in (owners.companions() if owners else ()) if one not in family]):
            break
        family += joining
    sites = [site for site in references.sites if not site.aliased]
    possible = [site for site in sites if site.kind == "possible"]
    presumed = owners.settled(possible) if owners else []
    changed = [*(site for site in sites if site.kind == "certain"), *presumed]
    done = set(changed)
    left = [site for site in sites if site not in done]
    left += [Site(other.path, other.line, 0, 0, "related") for other in references.overrides]
    return Renaming(whole, types, references, changed, presumed, [*left, *_mentions(finder, definition, references)])


class _Owners:
    """Asks, for a use that was not resolved, whether anything but the family could own the name."""

    def __init__(self, finder: Finder, definition: Definition, search: Search) -> None:
        self._resolver, self._search = finder.resolver, search
        self._name, self._family = definition.name, set(definition.bindings)
        self._rivals = [one for one in finder.families.namesakes(definition) if one not in self._family]
        is_python = definition.bindings[0].file.dialect.imports == "python"
        self._is_also_outside = search.is_also_outside or is_library_member(self._name, is_python)

    def companions(self) -> list[Binding]:
        """What shares a use with the family. `hasattr` on an unknown value asks for every method of the name."""
        files, uses = self._resolver.sources.file, self._search.unresolved.items()
        unknown = [
            (file, node) for (path, _), (node, means) in uses if Doubt.UNKNOWN in means and (file := files(path))
        ]
        is_probed = not self._is_also_outside and any(file.region(node, "probe") for file, node in unknown)
        is_shared = is_probed and any(map(_is_method, self._family))
        heirs = (one for use in unknown for one in self._heirs(*use))
        return [*self._search.companions, *heirs, *filter(_is_method, self._rivals if is_shared else ())]

    def _heirs(self, file: File, node: Node) -> list[Binding]:
        """For `self.name` in a base of ours that leaves it to its subclasses, what those declare."""
        members, holder = self._resolver.members, file.scope_at(node.start_byte).nearest("class")
        captures = file.roles(node).get("member")
        if not (holder and captures) or self._resolver.names.receivers(file, node, captures) != (Variable(holder),):
            return []

        def inherits(member: Binding) -> bool:
            ancestors = (one for owner in members.owners(member) for one in members.lineage(owner))
            return member.is_member and any(isinstance(one, Class) and holder in one.scopes for one in ancestors)

        return list(filter(inherits, (*self._family, *self._rivals))) if any(map(inherits, self._family)) else []

    def settled(self, sites: list[Site]) -> list[Site]:
        known = ((site, self._search.unresolved.get((site.path, site.offset))) for site in sites)
        files = self._resolver.sources.file
        return [site for site, use in known if use and (file := files(site.path)) and self._is_ours(file, *use)]

    def _is_ours(self, file: File, node: Node, meanings: Meanings) -> bool:
        references, roles = references_in(meanings), file.roles(node)
        if any(self._family.isdisjoint(one.bindings) for one in references):
            return False
        is_outside = any(one is not Doubt.UNKNOWN and one not in references for one in meanings)
        if file.dialect.has_impl_blocks and meanings == (External(self._name, is_instance=False),):
            return not any(self._could_be(one, file, node) for one in self._rivals)  # a macro, or in one's body
        if references:  # ours wherever its type is known, unless that is a library's type with the same member
            return not any(isinstance(one, External | Method) for one in meanings)
        if not is_outside and self._heirs(file, node):
            return True
        if roles.keys() & {"key", "keyword"} or self._is_also_outside:
            return False
        if is_outside:
            return False
        return not any(self._could_be(one, file, node) for one in self._rivals)

    def _could_be(self, rival: Binding, file: File, node: Node) -> bool:
        if not self._resolver.names.want(file, node).admits(rival):
            return False
        if rival.is_member and "member" not in file.roles(node) and file.dialect.bare_members != "methods":
            return any(one.is_member for one in self._family)
        if not rival.is_member and "member" in file.roles(node):  # a module is seldom passed around as a value
            return not any(one.is_member for one in self._family)
        call, function = file.applied(node), rival.opens
        if call and function and rival.kind == "function" and file.dialect.imports == "python":
            arguments = file.items(call, "arguments")
            least = sum("splat" not in one.type for one in arguments)
            most = least if least == len(arguments) else max(least, len(function.parameters))
            return any(takes(function, count) for count in range(least, most + 1))
        return True


def _is_method(binding: Binding) -> bool:
    return binding.is_member and binding.kind == "function"


def _by_name(finder: Finder, definition: Definition) -> Renaming:
    """Where names are only matched, a distinctive one that only one thing has can mean nothing else."""
    references, languages, name = finder.references(definition), finder.languages(definition), definition.name
    others = [one for one in finder.definitions(name) if one != definition and finder.languages(one) & languages]
    is_unique = all(one.qualified == definition.qualified for one in others)  # a prototype is the same thing
    is_unique = is_unique and is_distinctive(name) and not is_library_member(name)
    presumed = [site for site in references.sites if is_unique and finder.sources.tokens(site.path)]
    heads = [site for one in (definition, *(others if is_unique else ())) for site in _heads(finder, one)]
    changed = {site[:3]: site for site in (*presumed, *heads)}
    left = [site for site in references.sites if site[:3] not in changed]
    left += [Site(one.path, one.line, 0, 0, "possible") for one in others if not is_unique]
    left += [site for site in _mentions(finder, definition, references) if site[:3] not in changed]
    return Renaming(definition, [], references, list(changed.values()), presumed, left)


def _heads(finder: Finder, definition: Definition) -> Iterator[Site]:
    """The name in each head of a definition."""
    text, word = finder.text(definition.path), re.compile(rf"(?<!\w){re.escape(definition.name)}(?!\w)")
    for symbol in finder.outline(definition.path).symbols:
        if symbol.qualified == definition.qualified:
            lines = range(symbol.line, max(symbol.line, symbol.signature_end) + 1)
            named = [(line, found) for line in lines for found in word.finditer(text.line(line))]
            # In `struct node *node(void)`, only the bracket tells which word is the name.
            called = [(line, found) for line, found in named if found.string[found.end() :].lstrip().startswith("(")]
            yield from (Site(definition.path, line, *found.span(), "certain") for line, found in (called or named)[:1])


def _mentions(finder: Finder, definition: Definition, references: References) -> Iterator[Site]:
    seen = {site[:3] for site in references.sites}
    sources, name, languages = finder.sources, definition.name, finder.languages(definition)
    for path in sorted(sources.mentioning(name), key=sources.order):
        role, is_kin = sources.index.files[path].role, sources.is_in(path, languages)
        # In another language's code, a plain word is that program's own.
        is_code = role not in ("docs", "data") and sources.language(path) and not sources.is_in(path, COMPONENTS)
        is_stranger = is_code and not is_kin and not is_distinctive(name)
        if role not in _NOT_PROSE_ROLES and not is_stranger and sources.has_word(path, name):
            code = sources.tokens(path) if is_kin and sources.can_search(path) else None
            found = mentions(path, code.source if code else Source(sources.text(path), ""), name, code)
            yield from (site for site in found if site[:3] not in seen)
