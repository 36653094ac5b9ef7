"""Decides, for each identifier that spells a name, whether it means one definition."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from skimfold.readers.code.source import Source
from skimfold.references.families import Families
from skimfold.references.fixtures import asks_for_fixture, fixture_reach
from skimfold.references.library import ANYTHING, COMMON_MEMBERS
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import LINK_KINDS, TYPE_KINDS, Binding, File, Want, space_of
from skimfold.references.values import Class, Doubt, External, Meanings, Method, Reference, Value, references_in
from skimfold.repo import extract
from skimfold.repo.folders import folder_of

Certainty = Literal["certain", "possible", "related", "mention"]
Role = Literal["definition", "import", "use"]


class Site(NamedTuple):
    """One identifier that means a definition, or may."""

    path: str
    line: int
    start: int  # slice bounds in the line, in characters
    stop: int
    kind: Certainty
    role: Role = "use"
    aliased: bool = False  # it goes by another name, which a rename leaves alone
    template: str = "{}"
    offset: int = 0  # in the parser's bytes
    spell: Callable[[str], str] = str  # how the name is written here, such as `user-card` for `UserCard`

    def renamed(self, name: str) -> str:
        """Its text under a new name. The shorthand `{a}` has to become `{a: b}`."""
        return self.template.format(self.spell(name))


def possible_site(path: str, source: Source, offset: int, word: str) -> Site:
    column = source.column_at(offset)
    return Site(path, source.line_at(offset), column, column + len(word), "possible", offset=offset)


class Search:
    """For the uses of the thing that some bindings declare."""

    def __init__(self, resolver: Resolver, families: Families, bindings: Sequence[Binding]) -> None:
        self._resolver, self._families = resolver, families
        self._bindings, self._target = set(bindings), bindings[0]
        self._in_interfaces = [one for one in bindings if "interface" in one.scope.captures]
        self._reaches = tuple(reach for reach in map(fixture_reach, bindings) if reach is not None)
        self.aliases: list[Binding] = []  # imports and exports that give it another name
        self.overrides: list[Binding] = []
        self.companions: list[Binding] = []  # declarations that share a use with it, as the sides of a union do
        self.unresolved: dict[tuple[str, int], tuple[Node, Meanings]] = {}  # the possible uses, by path and offset
        self.is_also_outside = False  # whether a library's type or module was seen to have the name
        self._related: dict[Binding, bool] = {}

    def sites(self, file: File, word: str) -> Iterator[Site]:
        occurrences = list(file.occurrences(word))
        if self.serves(file):
            named = filter(None, (file.bindings.get(node) for _, node in occurrences))
            self._bindings.update(filter(asks_for_fixture, named))
        for offset, node in occurrences:
            self._resolver.sources.check()
            site = self._judge(file, node, possible_site(file.path, file.source, offset, word))
            if site and (word == self._target.name or site.aliased):
                yield site

    def serves(self, file: File) -> bool:
        """Whether the target is a fixture that the tests of a file can ask for."""
        if not self._reaches or file.path.startswith(self._reaches):
            return bool(self._reaches)
        return self._is_hit(self._resolver.names.lookup(file.module, len(file.source.data), Want(self._target.name)))

    def resolved(self, site: Site, meanings: Meanings, node: Node | None = None) -> Site | None:
        """Judges a name that is no identifier. With a node, it names a member of some value."""
        hits = self._hits_among(meanings)
        if hits and len(hits) == len(meanings):
            return site._replace(kind="certain", aliased=any(one.is_aliased for one in hits))
        if any(self._is_related(one.bindings[0]) for one in references_in(meanings)) and not hits:
            return site._replace(kind="related")
        if node:
            self.unresolved[site.path, site.offset] = node, meanings
        is_open = node and self._target.is_member and any(isinstance(one, Doubt) for one in meanings)
        return site if hits or is_open else None

    def default_imports(self, file: File) -> None:
        """Notes those that import the target, whatever they call it."""
        for binding in file.bindings.values():
            if binding.kind in LINK_KINDS and "source" in binding.captures:
                imported = binding.part("imported")
                is_default = not imported or file.spelling(imported) == "default"
                if is_default and self._is_hit(self._resolver.names.declared(binding)):
                    self.aliases.append(binding)

    def _judge(self, file: File, node: Node, site: Site) -> Site | None:
        roles, names = file.roles(node), self._resolver.names
        binding = file.bindings.get(node)
        if node.type == "primitive_type" and file.region(node, "doubtful"):  # a macro may make a name of `char`
            return site
        if "ignore" in roles or file.region(node, "ignored") or not file.is_name(node):
            return None
        word, is_shorthand = file.spelling(node), "shorthand" in roles and not (binding and binding.kind in LINK_KINDS)
        readings = [(names.meaning(file, node), "{}", "key" in roles and not binding)]
        if is_shorthand:
            as_key, as_value = "{}: " + word, word + ": {}"
            readings = [(names.meaning(file, node), as_key if binding and binding.is_member else as_value, False)]
            readings += [(names.used(file, node), as_value, False)] if binding and binding.is_member else []
            readings += [(names.keyed(file, node) or (), as_key, "key" in roles)]
        elif binding and binding.kind not in LINK_KINDS and ("key" in roles or binding.kind == "explicit"):
            readings += [(names.keyed(file, node) or (), "{}", "key" in roles)]
        verdicts = [
            (self._verdict(file, node, meanings, is_key), meanings, text) for meanings, text, is_key in readings
        ]
        kind, meanings, template = min(verdicts, key=lambda one: ("certain", "related", "possible", None).index(one[0]))
        is_declaration = binding and binding.kind not in LINK_KINDS and meanings is readings[0][0]
        if binding and kind == "related" and is_declaration and binding.kind != "attribute" and "key" not in roles:
            self.overrides.append(binding)
            return None
        is_misparsed = file.is_misparsed(node)
        if is_misparsed and kind in (None, "possible"):
            return site
        self.is_also_outside |= "member" in roles and all(isinstance(one, External | Method) for one in meanings)
        if not kind or (is_declaration and kind == "possible" and binding and binding.kind != "attribute"):
            return None
        if kind == "certain" and (file.region(node, "doubtful") or is_misparsed):
            kind = "certain" if is_declaration else "possible"
        is_choice = file.dialect.has_impl_blocks and any(  # the compiler picks one trait's
            one.bindings[0].scope.parts("base") or "trait" in one.bindings[0].scope.captures
            for one in references_in(meanings)
        )
        if (hits := self._hits_among(meanings)) and not is_choice and not is_misparsed:
            others = [one.bindings[0] for one in references_in(meanings) if one not in hits]
            if binding and "key" in roles and template != word + ": {}":  # a literal's member, and its type's
                others += [binding, *(one.bindings[0] for one in references_in(names.keyed(file, node) or ()))]
            self.companions += [one for one in others if _is_alike(one, self._target)]
        if kind == "possible":
            self.unresolved[site.path, site.offset] = node, meanings
        self._note_alias(file, node, bool(hits))
        return site._replace(
            kind=kind, role=self._role(file, node), aliased=any(one.is_aliased for one in hits), template=template
        )

    def _role(self, file: File, node: Node) -> Role:
        binding = file.bindings.get(node)
        if binding in self._bindings and binding and binding.kind != "parameter":
            is_assignment = (
                binding is not self._target and binding.kind in ("attribute", "variable") and not binding.opens
            )
            return "use" if is_assignment and not file.dialect.is_static else "definition"
        if file.region(node, "definition"):
            return "definition"
        is_link = node in file.imported or (binding and binding.kind in LINK_KINDS and not binding.is_member)
        return "import" if is_link or file.region(node, "import") else "use"

    def _note_alias(self, file: File, node: Node, is_hit: bool) -> None:
        link = file.imported.get(node) or file.linked.get(node)
        if is_hit and link and link.node != node and link not in self.aliases:
            self.aliases.append(link)

    def _is_hit(self, meanings: Meanings) -> bool:
        return bool(self._hits_among(meanings))

    def _hits_among(self, meanings: Meanings) -> list[Reference]:
        return [one for one in references_in(meanings) if not self._bindings.isdisjoint(one.bindings)]

    def _verdict(self, file: File, node: Node, meanings: Meanings, is_key: bool) -> Certainty | None:
        references = references_in(meanings)
        if hits := self._hits_among(meanings):
            return "certain" if len(hits) == len(meanings) else "possible"
        if self._target.is_member and "member" not in file.roles(node) and file.region(node, "doubtful"):
            is_local = any(one.bindings[0].kind == "local" for one in references)  # in a macro, as is `Cart { total }`
            return None if is_local and (self._target.kind != "field" or not _is_in_braces(node)) else "possible"
        if any(self._is_related(one.bindings[0]) for one in references) or any(map(self._is_of_base, meanings)):
            return "related"
        if any(not isinstance(one, External | Method) for one in meanings if one not in references) or not meanings:
            return "possible" if self._could_be(file, node, Doubt.LOST in meanings, is_key) else None
        return "possible" if len(references) < len(meanings) and self._reaches_outside(file, node, meanings) else None

    def _is_related(self, other: Binding) -> bool:
        if other not in self._related:
            ours = dict.fromkeys([self._target, *self._in_interfaces])
            self._related[other] = any(self._families.are_related(one, other) for one in ours)
        return self._related[other]

    def _is_of_base(self, meaning: Value | Reference) -> bool:
        """Whether it is a member of a library's type that the target's type extends."""
        if not isinstance(meaning, Method) or not self._target.is_member or meaning.receiver.last_name in ANYTHING:
            return False
        if self._target.file.dialect.has_impl_blocks:  # a call there is not dispatched through a base
            return False
        ancestors, name = self._resolver.members.ancestry(self._target), meaning.receiver.last_name.lower()
        return any(isinstance(one, External) and one.last_name.lower() == name for one in ancestors)

    def _could_be(self, file: File, node: Node, is_lost: bool, is_key: bool) -> bool:
        """Whether a name that was not resolved has the right shape to mean the target."""
        target, roles = self._target, file.roles(node)
        if not any(map(self._resolver.names.want(file, node).admits, self._bindings)):
            return False
        if re.match(file.dialect.private_name, target.name) and folder_of(file.path) != folder_of(target.file.path):
            return False
        if is_key:
            return bool(self._in_interfaces)
        if "keyword" in roles or "label" in roles:
            return target.is_member and target.kind == "variable"
        if target.is_member:
            return "member" in roles or file.dialect.bare_members == "methods"
        if target.scope.kind != "module":
            return False
        if is_lost or "member" not in roles:
            return True
        # A module is seldom passed around as a value, so any method of that name is the likelier meaning.
        return not file.dialect.package and not file.dialect.has_impl_blocks and not self._is_a_method_name()

    def _is_a_method_name(self) -> bool:
        name, sources = self._target.name, self._resolver.sources

        def search() -> bool:
            files = filter(None, map(sources.file, sources.index.counts(extract.DEFINES, extract.exactly(name))))
            return any(name in scope.names for file in files for scope in file.scopes.values() if scope.kind == "class")

        return name in COMMON_MEMBERS or sources.once(("method", name), search, False, False)

    def _reaches_outside(self, file: File, node: Node, meanings: Meanings) -> bool:
        """Whether the target can be what seems to come from outside the tree."""
        target = self._target
        if "member" in file.roles(node):  # an extension method, or a trait that is implemented for a library's type
            if target.opens and target.opens.part("extends"):
                return self._could_be(file, node, False, False)
            owners = self._resolver.members.owners(target) if target.is_member else ()
            is_foreign = "trait" in target.scope.captures or not all(isinstance(one, Class) for one in owners)
            return file.dialect.has_impl_blocks and is_foreign and self._could_be(file, node, False, False)
        is_undeclared = External(target.name, is_instance=False) in meanings and node not in file.imported
        if not is_undeclared or target.scope.kind != "module" or not self._could_be(file, node, True, False):
            return False
        if file.dialect.has_exports:  # a script, unlike a module, shares its names with every other
            return not target.file.exports and not re.search(rb"(?m)^(?:import|export)\b", target.file.source.data)
        # A macro's body means what its names do where it is called.
        return file.dialect.has_globals or space_of(target) == "macro" or bool(file.region(node, "doubtful"))


def _is_in_braces(node: Node) -> bool:
    return bool(node.parent and node.parent.children[0].type == "{")


def _is_alike(one: Binding, other: Binding) -> bool:
    """Unlike an alias, or a type and a property of one name."""
    is_same_sort = space_of(one) == space_of(other) and (one.kind in TYPE_KINDS) == (other.kind in TYPE_KINDS)
    return one.name == other.name and one.kind not in LINK_KINDS and is_same_sort
