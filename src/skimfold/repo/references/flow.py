"""The little that is known of control flow: which assignments reach a use, and which type tests guard it."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from skimfold.repo.references.scopes import Binding, File, holds

_LOOP = re.compile(r"(?:for|while)_")


def reaching(bindings: Sequence[Binding], use: Node) -> Sequence[Binding]:
    """Those of a variable's assignments that may be the last one before a use."""
    file = bindings[0].file
    if len(bindings) == 1:
        return bindings
    if file.scope_at(use.start_byte).nearest("function", "module") is not bindings[0].scope:
        return bindings
    around = set(file.ancestors(use))
    before = [one for one in bindings if one.declaration.end_byte <= use.start_byte]
    certain = [one for one in before if one.kind == "parameter" or _block_of(one) in around]
    if not certain:
        return bindings
    start = max(one.node.start_byte for one in certain)
    # A loop that starts after that assignment brings its later ones round again.
    loops = [node.end_byte for node in around if node.start_byte > start and _LOOP.match(node.type)]
    return [
        one
        for one in bindings
        if one.node.start_byte >= start and (one in before or one.node.start_byte < max(loops, default=0))
    ]


def _block_of(binding: Binding) -> Node | None:
    """The code that the assignment has surely run for, from its own position on."""
    ancestors = binding.file.ancestors(binding.declaration)
    statement = next((node for node in ancestors if node.type.endswith(("_statement", "_clause"))), None)
    return binding.file.parent(statement) if statement and statement.type == "expression_statement" else statement


def narrowing(file: File, use: Node) -> Node | None:
    """The type that the nearest test around a name, such as `isinstance`, has shown it to have."""
    updates = file.updates.get(file.spelling(use), ())
    tests = [one for one in updates if (within := one.part("within")) and holds(within, use)]
    if not tests or "member" in file.roles(use):
        return None
    test = max(tests, key=lambda one: one.node.start_byte)
    scope = file.scope_at(use.start_byte)
    later = [*updates, *scope.names.get(test.name, ()), *test.scope.names.get(test.name, ())]
    start = test.captures["within"][0].start_byte
    is_changed = any(
        one.kind != "narrowed" and start <= one.node.start_byte and one.declaration.end_byte <= use.start_byte
        for one in later
    )
    return None if is_changed else test.part("type")
