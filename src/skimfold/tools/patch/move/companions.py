"""Chooses the definitions that go along with those that were asked for."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.core.outline import Symbol
from skimfold.core.wording import listed
from skimfold.tools.patch.draft import with_comments
from skimfold.tools.patch.move.loading import late_place
from skimfold.tools.patch.move.modules import in_all, is_program, is_taken_from
from skimfold.tools.patch.move.rewriting import WORD, Module, Tree
from skimfold.tools.patch.move.symbols import CycleError, SymbolMove

_MAX_UNASKED = 6  # definitions that go along for a cycle's sake
_MAX_LISTED = 40


class Part(NamedTuple):
    module: Module  # as it was
    symbol: Symbol

    def holds(self, module: Module, node: Node) -> bool:
        return module is self.module and self.symbol.place.first <= node.start_point.row + 1 <= self.symbol.place.last


def parts_of(modules: Iterable[Module]) -> dict[str, list[Part]]:
    """The top-level definitions by name. Go's methods are under their type's."""
    parts: dict[str, list[Part]] = {}
    for module in modules:
        for one in module.tree.sources.outline(module.path).symbols:
            if not (one.parent or one.in_doubt) and one.place.whole_lines and (module.family == "go" or not one.owner):
                symbol = with_comments(module.file.text, module.path, one)
                parts.setdefault(one.owner or one.name, []).append(Part(module, symbol))
    return parts


def names_of(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(part.symbol.name for part in parts if not part.symbol.owner))


def companions(
    chosen: list[Part],
    others: dict[str, list[Part]],
    uses: Callable[[str], list[tuple[Module, Node]]],
    take_shared: bool = False,
) -> list[Part]:
    """Those of the others that the chosen need, directly or not, and that no code which stays uses."""
    uses, spared = functools.cache(uses), set(names_of(chosen))
    while True:
        found, taken = list(chosen), set[str]()
        for part in found:  # the list grows
            part.module.tree.sources.check()
            for word in sorted(others.keys() & WORD.findall(part.module.file.text.read(part.symbol.place))):
                if word not in spared | taken and any(part.holds(*use) for use in uses(word)):
                    taken.add(word)
                    found += others[word]
        shared = {word for word in taken for use in uses(word) if not any(part.holds(*use) for part in found)}
        if take_shared or not shared:
            return found[len(chosen) :]
        spared |= shared


def move_symbols(tree: Tree, target: str, symbols: list[Symbol]) -> list[str]:
    """With the private helpers that only they use, and what else they need to load. Gives the notes for the reply."""
    old, names = tree.before.module(tree.origin), tree.module(target).before.file.module.names
    parts = {name: found for name, found in parts_of([old]).items() if name not in names}  # not its logger, say
    is_python, is_script = old.family == "python", is_program(old)

    def is_offered(name: str) -> bool:
        return bool(in_all(old, name) or is_taken_from(old, name) if is_python else old.exported_as(name))

    def uses(name: str) -> list[tuple[Module, Node]]:
        return [(old, node) for node in old.uses(name)]

    def early_uses(name: str) -> list[tuple[Module, Node]]:
        """Those that cannot wait for an import inside a function."""
        return [use for use in uses(name) if is_script or not (is_python and late_place(*use))]

    def attempt(more: list[Part], why: str) -> list[str]:
        tree.undo()
        notes = SymbolMove(tree, target, [*symbols, *(part.symbol for part in more)]).make()
        return [f"{listed(names_of(more), _MAX_LISTED)} moved too, {why}", *notes] if more else notes

    asked = [Part(old, symbol) for symbol in symbols]
    private = {name: found for name, found in parts.items() if name[0] == "_" != name[-1] or not is_python}
    helpers = companions(asked, private, lambda name: [] if is_offered(name) else uses(name))
    helpers = [] if any(part.symbol.decorators for part in helpers) else helpers  # one may register itself
    plain = {name: found for name, found in parts.items() if not _is_worked_out(found[0], parts)}
    forced = companions(asked + helpers, plain, early_uses, take_shared=True)
    if is_script:
        return attempt(helpers + forced, f"as an import would run {old.path}")
    with contextlib.suppress(PatchError):
        if helpers:
            return attempt(helpers, "as nothing else needs that")
    try:
        return attempt([], "")
    except CycleError as cycle:
        more, advice = names_of(forced), "Choose another file."
        with contextlib.suppress(PatchError):
            notes = attempt(helpers + forced, "to avoid an import cycle")
            if len(more) <= _MAX_UNASKED and not any(map(is_offered, more)):
                return notes
            advice = f"It works if you move {listed(more, _MAX_LISTED)} too, as edits of one call."
        raise PatchError(f"{cycle} {advice}") from None


def _is_worked_out(part: Part, parts: dict[str, list[Part]]) -> bool:
    """Whether a value comes from another, which the old file may change first."""
    code = part.module.file.text.read(part.symbol.place)
    others = (parts[word][0] for word in parts.keys() & WORD.findall(code) if word != part.symbol.name)
    return part.symbol.is_value and "(" in code and any(one.symbol.is_value for one in others)
