"""Reads and writes the import statements of Python, JavaScript, TypeScript, Go and Java, one name at a time."""

import functools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import tree_sitter
from tree_sitter import Node

from skimfold.references.scopes import package_name
from skimfold.references.syntax import Tokens

_QUERIES = {
    "python": "[(import_statement) (import_from_statement) (future_import_statement)] @found",
    "go": "(import_spec) @found",
    "java": "(import_declaration) @found",
}
_SCRIPT_QUERY = """[(import_statement) (export_statement) (call_expression arguments: (_ . (string)))] @found
    (program (expression_statement (assignment_expression) @found))"""
_TAKES_MODULE = re.compile(r"import|require(?:\.resolve)?|(?:jest|vi)\.\w*(?:[mM]ock\w*|Actual)")


class Import(NamedTuple):
    """One name of a statement. In a script's own list of exports, `source` is empty."""

    source: str
    imported: str  # "" for the module itself, and "*" for all that it has
    local: str  # what it is called here, or is exported as
    text: str  # as the statement has it, such as `a as b`
    verb: Literal["import", "export", "require", "exports", "call"] = "import"  # "exports" is CommonJS's
    is_type: bool = False  # only a type checker follows it
    is_listed: bool = False  # it can share its statement with others of the kind
    nodes: "Nodes | None" = None  # None for one that is not written yet

    @property
    def at(self) -> "Nodes":
        assert self.nodes
        return self.nodes

    @property
    def is_binding(self) -> bool:
        return self.verb in ("import", "require")

    @property
    def is_type_only(self) -> bool:
        return self.is_type or self.text.startswith("type ")

    @property
    def key(self) -> tuple[object, ...]:
        return self[:-1]


class Nodes(NamedTuple):
    statement: Node
    item: Node
    source: Node  # without its quotes

    @property
    def block(self) -> Node:
        return self.statement.parent or self.statement

    @property
    def is_wrapped(self) -> bool:
        return self.statement.start_point.row < self.statement.end_point.row


def named(source: str, name: str, is_type: bool = False) -> Import:
    return Import(source, name, name, name, "import", is_type, is_listed=True)


@functools.cache
def _query(grammar: tree_sitter.Language, language: str) -> tree_sitter.Query:
    return tree_sitter.Query(grammar, _QUERIES.get(language, _SCRIPT_QUERY))


def read_imports(file: Tokens) -> list[Import]:
    language = file.language.name
    found = tree_sitter.QueryCursor(_query(file.grammar, language)).captures(file.root).get("found", [])
    read = {"python": _python, "go": _go, "java": _java}.get(language, _script)
    return [one for node in sorted(found, key=lambda node: node.start_byte) for one in read(file, node)]


def is_for_type_checker(file: Tokens, node: Node | None) -> bool:
    """Whether a node is Python's `if TYPE_CHECKING:`."""
    condition = node.child_by_field_name("condition") if node and node.type == "if_statement" else None
    return bool(condition and re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", file.spelling(condition)))


def _python(file: Tokens, node: Node) -> Iterator[Import]:
    module = node.children[1] if node.type != "import_statement" else None
    is_type = bool(node.parent and is_for_type_checker(file, node.parent.parent))
    for item in node.children_by_field_name("name") or node.named_children[-1:]:
        name, alias = item.child_by_field_name("name") or item, item.child_by_field_name("alias")
        word, text = file.spelling(name), file.spelling(item)
        local = file.spelling(alias) if alias else word.partition(".")[0]
        source, imported = (file.spelling(module), word) if module else (word, "")
        nodes = Nodes(node, item, module or name)
        yield Import(source, imported, local, text, "import", is_type, imported not in ("", "*"), nodes)


def _go(file: Tokens, node: Node) -> Iterator[Import]:
    name, path = node.child_by_field_name("name"), node.child_by_field_name("path")
    if path and path.named_children and node.parent:
        source, statement = file.spelling(path)[1:-1], node if node.parent.type == "import_spec_list" else node.parent
        local = file.spelling(name) if name else package_name(source)
        yield Import(source, "", local, file.spelling(node), nodes=Nodes(statement, node, path.named_children[0]))


def _java(file: Tokens, node: Node) -> Iterator[Import]:
    text = file.spelling(node).removeprefix("import").removesuffix(";").strip()
    source = text.split()[-1]
    yield Import(source, "", source.rpartition(".")[2], text, nodes=Nodes(node, node, node))


def _script(file: Tokens, node: Node) -> Iterator[Import]:
    if node.type == "call_expression":
        yield from _script_call(file, node)
        return
    if node.type == "assignment_expression":
        yield from _commonjs_exports(file, node)
        return
    parts = [*node.children, *(part for child in node.children if "clause" in child.type for part in child.children)]
    path = next((part for part in parts if part.type == "string"), None)
    is_export, is_type = node.type == "export_statement", any(child.type == "type" for child in node.children)
    if (value := node.child_by_field_name("value")) and value.type != "identifier":
        return
    inner = path.named_children[0] if path and path.named_children else node
    items = [item for part in parts for item in (part.children if part.type == "named_imports" else [part])]
    items = [item for item in items if re.fullmatch(r"\w+_specifier|namespace_\w+|identifier|\*", item.type)]
    for item in items or ([path] if path else []):
        name, text = item.child_by_field_name("name"), file.spelling(item)
        if name:
            imported, local = file.spelling(name), file.spelling(item.child_by_field_name("alias") or name)
        elif item.type == "identifier":
            imported, local = (text, "default") if is_export else ("default", text)
        else:
            imported, local = ("*", "*") if text == "*" else ("", "" if item == path else text.split()[-1])
        source, nodes = file.spelling(inner) if path else "", Nodes(node, item, inner)
        yield Import(source, imported, local, text, "export" if is_export else "import", is_type, bool(name), nodes)


def _script_call(file: Tokens, node: Node) -> Iterator[Import]:
    """`const ... = require(...)` is a statement of imports. Other calls only name a module."""
    function, path = file.spelling(node.children[0]), node.children[-1].named_children[:1]
    if not (_TAKES_MODULE.fullmatch(function) and path and path[0].named_children and (holder := node.parent)):
        return
    inner, member = path[0].named_children[0], ""
    source = file.spelling(inner)
    if holder.type == "member_expression" and holder.parent:
        member, holder = file.spelling(holder.children[-1]), holder.parent
    if function == "require" and holder.type == "variable_declarator" and (statement := holder.parent):
        pattern = holder.children[0]
        if pattern.type == "identifier":
            local = file.spelling(pattern)
            yield Import(source, member, local, local, "require", nodes=Nodes(statement, holder, inner))
            return
        items = [one for one in pattern.named_children if not one.is_extra]
        words = [re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", file.spelling(item)) for item in items]
        if items and all(words) and not member and statement.child_count <= 3:
            for item, word in zip(items, filter(None, words), strict=True):
                nodes = Nodes(statement, item, inner)
                yield Import(source, word[1], word[2] or word[1], word[0], "require", False, True, nodes)
            return
    yield Import(source, "", "", function, "call", nodes=Nodes(node, node, inner))


def _commonjs_exports(file: Tokens, node: Node) -> Iterator[Import]:
    left, right = file.spelling(node.children[0]), node.children[-1]
    statement = node.parent or node
    if left == "module.exports" and right.type == "object":
        for item in right.named_children:
            if word := re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", file.spelling(item)):
                nodes = Nodes(statement, item, item)
                yield Import("", word[2] or word[1], word[1], word[0], "exports", False, True, nodes)
    elif (key := re.fullmatch(r"(?:module\.)?exports\.([\w$]+)", left)) and right.type == "identifier":
        yield Import(
            "", file.spelling(right), key[1], file.spelling(node), "exports", nodes=Nodes(statement, node, node)
        )


def written(one: Import, language: str, example: str) -> str:
    """A statement for one name. In a script, quotes, braces and the semicolon are as in the example."""
    if language == "python":
        return f"from {one.source} import {one.text}" if one.imported else f"import {one.text}"
    if language in ("go", "java"):
        return f"import {one.text};" if language == "java" else f"import {one.text}"
    quote = "'" if "'" in example else '"'
    names = one.text if not one.is_listed else f"{{{one.text}}}" if re.search(r"{\w", example) else f"{{ {one.text} }}"
    path, verb = quote + one.source + quote, f"{one.verb} type" if one.is_type else one.verb
    if one.verb == "require":
        member = f".{one.imported}" if one.imported and not one.is_listed else ""
        statement = f"const {names} = require({path}){member}"
    elif one.nodes and one.at.item.parent and one.at.item.parent.type == "import_require_clause":
        statement = f"{verb} {names} = require({path})"
    elif one.verb == "exports":
        statement = f"module.exports = {names}" if one.is_listed else names
    elif one.source:
        parts = one.at.statement.children if one.nodes else []
        attributes = [(part.text or b"").decode() for part in parts if part.type == "import_attribute"]
        statement = " ".join([verb, names, "from", path, *attributes])
    else:
        statement = f"{verb} {names}" if one.is_listed else f"export default {names}"
    return statement + ";" if example.endswith(";") else statement
