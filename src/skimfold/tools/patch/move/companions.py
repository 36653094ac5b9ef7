"""Chooses the definitions that go along with those that were asked for."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tree_sitter import Node

from skimfold.core.outline import Symbol
from skimfold.tools.patch.draft import with_comments
from skimfold.tools.patch.move.rewriting import WORD, Module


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
