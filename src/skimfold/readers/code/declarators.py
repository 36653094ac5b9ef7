"""Finds the name inside a C or C++ declarator, which nests too freely for a query."""

from typing import NamedTuple

from tree_sitter import Node

from skimfold.readers.code.source import Extent

_TRANSPARENT = ("parenthesized_declarator", "attributed_declarator", "init_declarator")


class Declared(NamedTuple):
    name: Extent
    owner: Extent | None  # the scope in `Cart::total`
    is_function: bool  # and not a pointer to one


def declared_by(node: Node) -> Declared:
    is_function, parameters = False, None
    while node.type.endswith("_declarator") and node.named_child_count:
        if node.type not in _TRANSPARENT:
            is_function = node.type == "function_declarator"
            parameters = node.child_by_field_name("parameters")
        inner = node.named_children[0 if node.type == "attributed_declarator" else -1]
        node = node.child_by_field_name("declarator") or inner
    if is_function and parameters and _is_test_macro(node, parameters):
        suite, case = parameters.named_children
        return Declared(case.byte_range, suite.byte_range, True)
    start, scope = node.start_byte, None
    while name := node.child_by_field_name("name"):  # qualified names and template specialisations
        scope, node = node.child_by_field_name("scope") or scope, name
    owner = (start, scope.end_byte) if scope else None
    if node.type == "operator_cast" and (cast := node.child_by_field_name("type")):
        return Declared((node.start_byte, cast.end_byte), owner, True)
    return Declared(node.byte_range, owner, is_function)


def _is_test_macro(name: Node, parameters: Node) -> bool:
    """`TEST_F(Suite, Case) { ... }` parses as a function, and is better known by its arguments."""
    return (name.text or b"").startswith((b"TEST", b"TYPED_TEST")) and parameters.named_child_count == 2
