"""The subtypes, callers or callees of a definition, and theirs in turn."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, VALUE_KINDS, Symbol
from skimfold.references.finder import Definition, Finder, Site

Relation = Literal["subtypes", "callers", "callees"]

CERTAINTIES = ("certain", "related", "possible")  # the surest first
_CONSTRUCTORS = ("__init__", "__new__", "constructor", "__construct", "initialize")
NOT_TYPES = (*FUNCTION_KINDS, *VALUE_KINDS, "test", "block", "module", "namespace", "package", "section")
_MAX_VISITED = 3000  # subtypes outside the folder are followed too, and take no room in a reply
_BRACKETED = re.compile(r"\([^()]*\)|(?<=\w)<[^<>]*>|\[[^\[\]]*\]")


class Branch(NamedTuple):
    name: str
    path: str  # empty for a name that may mean several definitions
    lines: list[int]  # a caller's uses, and otherwise the definition's own line
    certainty: str = "certain"
    definition: Definition | None = None  # None where the tree cannot go on
    position: tuple[int, ...] = ()  # sorts it below its parent; its length is the level
    is_repeated: bool = False  # its own branches stand at another place in the tree

    @classmethod
    def of(cls, definition: Definition, certainty: str = "certain") -> "Branch":
        return cls(definition.qualified, definition.path, [definition.line], certainty, definition)


def uses_among(finder: Finder, definition: Definition, sites: list[Site]) -> list[Site]:
    """Without the places that define the name, which may lie lines into a signature, as after `template <...>`."""
    uses = [site for site in sites if site.role != "definition"]
    for path in () if definition.resolved else {site.path for site in uses}:
        for symbol in finder.outline(path).symbols:
            if symbol.name == definition.name and not re.search(
                rf"\b{re.escape(symbol.name)}\b", finder.text(path).line(symbol.line)
            ):
                own = (site for site in uses if site.path == path and symbol.line < site.line <= symbol.signature_end)
                if site := next(own, None):
                    uses.remove(site)
    return uses


class Hierarchy:
    """`branches` come level by level, so that any cut takes the deepest first. Only `folder` is listed."""

    def __init__(
        self, finder: Finder, root: Definition, relation: Relation, folder: str, depth: int | None, limit: int
    ) -> None:
        self._finder, self._folder = finder, folder
        self.branches: list[Branch] = []
        self.unparsed: set[str] = set()
        self.unsearched: set[str] = set()
        children = {"subtypes": self._subtypes, "callers": self._callers, "callees": self._callees}[relation]
        seen, waiting = {root}, deque([(root, tuple[int, ...](), 1)])
        while waiting and len(self.branches) < limit and len(seen) < _MAX_VISITED:
            parent, above, level = waiting.popleft()
            for branch in children(parent):
                is_seen, position = branch.definition in seen, above
                if relation != "subtypes" or (not is_seen and branch.path.startswith(folder)):
                    position = (*above, len(self.branches))
                    self.branches.append(branch._replace(position=position, is_repeated=is_seen and level != depth))
                if branch.definition and not is_seen:
                    seen.add(branch.definition)
                    if level != depth:
                        waiting.append((branch.definition, position, level + 1))
        self.is_complete = not waiting

    def _subtypes(self, definition: Definition) -> Iterator[Branch]:
        """For a method, the same member of the related types."""
        if definition.kind in FUNCTION_KINDS:
            overrides = self._finder.references(definition).overrides
            yield from (Branch.of(one, "related")._replace(definition=None) for one in overrides)
        elif definition.resolved:
            for subtype, is_certain in self._finder.relations.subtypes(definition):
                yield Branch.of(subtype, "certain" if is_certain else "possible")
        elif definition.kind not in NOT_TYPES:
            for site in self._uses(definition, ""):
                symbol = self._finder.outline(site.path).enclosing(site.line, site.start)
                if symbol and self._is_base(site, symbol) and (found := self._definition_of(site.path, symbol)):
                    yield Branch.of(found, "possible")

    def _is_base(self, site: Site, symbol: Symbol) -> bool:
        """Whether a name is in a type's heading, after the type's own and outside its parameters."""
        if symbol.kind in NOT_TYPES or not symbol.line <= site.line <= symbol.signature_end:
            return False
        text = self._finder.text(site.path)
        before = " ".join([*map(text.line, range(symbol.line, site.line)), text.line(site.line)[: site.start]])
        _, name, between = before.partition(symbol.name)
        while _BRACKETED.search(between):
            between = _BRACKETED.sub("", between)
        return bool(name) and not re.search(r"[(\[{=]|\w<", name + between)

    def _callers(self, definition: Definition) -> Iterator[Branch]:
        by_owner: dict[tuple[str, Symbol | None], list[Site]] = {}
        for site in self._uses(definition, self._folder):
            if site.role == "use":
                owner = self._finder.outline(site.path).enclosing(site.line, site.start)
                by_owner.setdefault((site.path, owner), []).append(site)
        branches = []
        for (path, owner), sites in by_owner.items():
            name = "top level" if not owner else owner.name if owner.kind == "test" else owner.qualified
            if owner and owner.parent and owner.name in (*_CONSTRUCTORS, owner.parent.name):
                owner = owner.parent  # it is called by its class's name
            certainty = min((site.kind for site in sites), key=CERTAINTIES.index)
            lines = sorted({site.line for site in sites})
            branches.append(Branch(name, path, lines, certainty, self._definition_of(path, owner) if owner else None))
        yield from sorted(branches, key=lambda branch: CERTAINTIES.index(branch.certainty))

    def _callees(self, definition: Definition) -> Iterator[Branch]:
        certain = self._finder.relations.callees(definition)
        yield from map(Branch.of, certain)
        for name in self._finder.relations.possible_callees(definition):
            if len(found := self._finder.definitions(name)) != 1:
                yield Branch(name, "", [], "possible")
            elif found[0] not in certain:
                yield Branch.of(found[0], "possible")

    def _uses(self, definition: Definition, folder: str) -> list[Site]:
        references = self._finder.references(definition, folder)
        self.unparsed.update(references.unparsed)
        self.unsearched.update(references.unsearched)
        return uses_among(self._finder, definition, references.sites)

    def _definition_of(self, path: str, symbol: Symbol) -> Definition | None:
        found = self._finder.definitions(symbol.qualified, path)
        return next((one for one in found if one.path == path and symbol.place in one.places), None)
