"""Works out all that a rename has to change, and what it has to leave for someone to decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from skimfold.readers.code.source import Source
from skimfold.references.definitions import Definition
from skimfold.references.finder import Finder, References
from skimfold.references.flows import by_commas
from skimfold.references.library import is_library_member, members_of, python_types_with, rust_members
from skimfold.references.scopes import Binding, File, Scope, Want, takes
from skimfold.references.spellings import is_distinctive, mentions
from skimfold.references.syntax import COMPONENTS
from skimfold.references.uses import Search, Site
from skimfold.references.values import (
    UNKNOWN,
    Class,
    Doubt,
    External,
    Meanings,
    Method,
    Reference,
    Value,
    Variable,
    references_in,
)

_MAX_ARGUMENTS = 6  # of a standard method
_STAND_IN = re.compile(r"(?i)conftest|dummy|fake|mock|spy|stub")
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
    if not definition.resolved and definition.path.endswith(".rs"):  # a macro's body implements a trait's method
        others = (one for one in finder.definitions(definition.name) if one.resolved)
        if len(traits := [one for one in others if "trait" in one.bindings[0].scope.captures]) == 1:
            definition = traits[0]
    if not definition.resolved:
        return _by_name(finder, definition)
    finder.resolver.follow_flows()
    family = list(definition.bindings)
    while True:  # a use that may mean either of two declarations brings in the other's family
        family, types = finder.families.whole(definition, family)
        references, search = finder.search(whole := replace(definition, bindings=tuple(family)))
        claims = _Claims(finder, whole, search) if search else None
        if not (joining := [one for one in (claims.companions() if claims else ()) if one not in family]):
            break
        family += joining
    sites = [site for site in references.sites if not site.aliased]
    possible = [site for site in sites if site.kind == "possible"]
    presumed = claims.settled(possible) if claims else []
    changed = [*(site for site in sites if site.kind == "certain"), *presumed]
    done = set(changed)
    left = [site for site in sites if site not in done]
    left += [Site(other.path, other.line, 0, 0, "related") for other in references.overrides]
    return Renaming(whole, types, references, changed, presumed, [*left, *_mentions(finder, definition, references)])


class _Claims:
    """Asks, for a use that was not resolved, whether anything but the family could own the name."""

    def __init__(self, finder: Finder, definition: Definition, search: Search) -> None:
        self._resolver, self._search = finder.resolver, search
        self._definition, self._families = definition, finder.families
        self._types: dict[Binding, list[Class]] = {}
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
        kin = (one for use in unknown for one in self._kin(*use))
        return [*self._search.companions, *heirs, *kin, *filter(_is_method, self._rivals if is_shared else ())]

    def _kin(self, file: File, node: Node) -> list[Binding]:
        """The other methods that an untyped call may reach, if each is a sibling class's or a test's stand-in."""
        if file.dialect.is_static or self._is_also_outside or not all(map(_is_method, self._family)):
            return []
        meanings = self._resolver.names.used(file, node)
        rivals = [one for one in self._rivals if meanings == UNKNOWN and self._could_be(one, file, node)]
        ours = {one for member in self._family for one in self._classes(member)}
        roles = self._resolver.sources.index.files

        def is_kin(rival: Binding) -> bool:
            is_stand_in = roles[rival.file.path].role == "test" != roles[file.path].role
            is_stand_in &= bool(
                _STAND_IN.search(f"{rival.file.path} {rival.scope.binding and rival.scope.binding.name}")
            )
            return _is_method(rival) and (is_stand_in or not ours.isdisjoint(self._classes(rival)))

        return rivals if all(map(is_kin, rivals)) and not self._fits_only_ours(file, node, rivals) else []

    def _classes(self, member: Binding) -> list[Scope]:
        """A member's class, and that one's ancestors in the tree."""
        lineage = self._resolver.members.ancestry(member)
        return [scope for one in lineage if isinstance(one, Class) for scope in one.scopes]

    def _heirs(self, file: File, node: Node) -> list[Binding]:
        """For `self.name` in a base of ours that leaves it to its subclasses, what those declare."""
        holder = file.scope_at(node.start_byte).nearest("class")
        if not holder or self._resolver.names.receivers_of(file, node) != (Variable(holder),):
            return []

        def inherits(member: Binding) -> bool:
            return member.is_member and holder in self._classes(member)

        return list(filter(inherits, (*self._family, *self._rivals))) if any(map(inherits, self._family)) else []

    def settled(self, sites: list[Site]) -> list[Site]:
        known = ((site, self._search.unresolved.get((site.path, site.offset))) for site in sites)
        files = self._resolver.sources.file
        return [site for site, use in known if use and (file := files(site.path)) and self._is_ours(file, *use)]

    def _is_ours(self, file: File, node: Node, meanings: Meanings) -> bool:
        references = references_in(meanings)
        if any(self._family.isdisjoint(one.bindings) for one in references):
            return False
        if references and any(isinstance(one, External | Method) for one in meanings):
            return False
        has_one_type = file.dialect.is_static and not file.region(node, "doubtful")
        if references and (has_one_type or len(references) == len(meanings)):
            return True
        is_outside = not references and any(one is not Doubt.UNKNOWN for one in meanings)
        rivals = [one for one in self._rivals if self._could_be(one, file, node)]
        if file.dialect.has_impl_blocks:
            is_settled = not rivals or all(map(self._is_implemented_for, meanings))
            return is_settled and self._is_not_rusts(file, node, is_outside)
        if is_outside or file.roles(node).keys() & {"key", "keyword"}:
            return False
        is_alone = not rivals and not self._is_also_outside and not self._may_be_inherited(file, node)
        return is_alone or bool(self._heirs(file, node)) or self._fits_only_ours(file, node, rivals)

    def _may_be_inherited(self, file: File, node: Node) -> bool:
        """Whether the value's class lacks the member, and has a base from a library that may have it."""
        receivers = self._resolver.names.receivers_of(file, node)
        classes = (one for one in receivers if isinstance(one, Class | Variable))
        bases = [one for value in classes for one in self._resolver.members.lineage(value) if isinstance(one, External)]
        return any((known := members_of(one)) is None or self._name in known for one in bases)

    def _is_not_rusts(self, file: File, node: Node, is_outside: bool) -> bool:
        """Whether the standard library lacks it. On a library's type, it can only be ours through a trait."""
        kind = self._resolver.names.want(file, node).kind
        if kind == "macro":
            return f"{self._name}!" not in rust_members()
        if "member" not in file.roles(node):  # what is not in scope here may be where a macro puts it
            is_moved = file.region(node, "template") or any(one.is_member for one in self._family)
            return not file.region(node, "attribute") and bool(is_moved or not file.region(node, "doubtful"))
        is_trait = any("trait" in one.scope.captures for one in self._family)
        counts = {count for count in range(_MAX_ARGUMENTS) if f"{self._name}/{count}" in rust_members()}
        if not is_trait and (is_outside or (self._search.is_also_outside and not counts)):  # another crate's
            return False
        if (given := self._rust_arguments(file, node)) is not None:
            return given not in counts
        return not is_outside and not counts and not is_library_member(self._name)

    def _rust_arguments(self, file: File, node: Node) -> int | None:
        """How many a method is called with, if that can be told."""
        if "member" not in file.roles(node) or self._resolver.names.want(file, node).kind != "method":
            return None
        if call := file.applied(node):
            return len(file.items(call, "arguments"))
        tokens = node.next_sibling
        return len(by_commas(tokens)) if tokens and not re.search(r"\$\(|[|<]", file.spelling(tokens)) else None

    def _is_implemented_for(self, meaning: Value | Reference) -> bool:
        """Whether it is a method of a library's type that has the family's trait."""
        owners = (one for member in self._family for one in self._resolver.members.owners(member))
        names = {one.last_name for one in owners if isinstance(one, External)}
        return isinstance(meaning, Method) and meaning.receiver.last_name in names

    def _fits_only_ours(self, file: File, node: Node, rivals: list[Binding]) -> bool:
        """Whether only our types have all the members that a function uses on one variable."""
        roles, function = file.roles(node), file.scope_at(node.start_byte).nearest("function")
        if file.dialect.is_static or not function or not (receiver := roles.get("member", {}).get("object")):
            return False
        body, name = file.spelling(function.node), re.escape(file.spelling(receiver[0]))
        is_tested = re.search(rf"\b(?:isinstance|hasattr|type(?:of)?)\W{name}\b|\b{name} instanceof", body)
        may_vary = is_tested or len(re.findall(rf"(?<![\w.]){name}(?: = |, .* = | in .*:)", body)) > 1
        used = set(re.findall(rf"(?<![\w.]){name}\.(\w+)\b(?! = )", body))
        if may_vary or len(used) < 2 or python_types_with(used):
            return False
        if self._is_also_outside and all(map(is_library_member, used)):
            return False

        def has_all(owner: Class) -> bool:
            return all(references_in(self._resolver.members.inherited(owner, Want(one))) for one in used)

        def may_have_all(rival: Binding) -> bool:
            types = self._types_with(rival)
            return not types or any(has_all(one) or self._resolver.members.is_open(one.scopes[0]) for one in types)

        return any(map(has_all, self._types_with(self._definition.bindings[0]))) and not any(map(may_have_all, rivals))

    def _types_with(self, member: Binding) -> list[Class]:
        if member not in self._types:
            self._types[member] = self._families.whole(self._definition, [member])[1]
        return self._types[member]

    def _could_be(self, rival: Binding, file: File, node: Node) -> bool:
        if not self._resolver.names.want(file, node).admits(rival):
            return False
        if rival.is_member and "member" not in file.roles(node) and file.dialect.bare_members != "methods":
            return any(one.is_member for one in self._family)
        if not rival.is_member and "member" in file.roles(node):  # a module is seldom passed around as a value
            return not any(one.is_member for one in self._family)
        call, function = file.applied(node), rival.opens
        if function and file.dialect.has_impl_blocks and (given := self._rust_arguments(file, node)) is not None:
            return takes(function, given)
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
