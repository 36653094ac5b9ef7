"""Real Python modules, and their definitions as the standard parser sees them."""

import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MODULES = 60


class Definition(NamedTuple):
    qualified: str
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

    @property
    def lines(self) -> range:
        first = min(part.lineno for part in [self.node, *self.node.decorator_list])
        return range(first, (self.node.end_lineno or first) + 1)


def modules(*, largest: bool) -> dict[str, str]:
    """The largest modules of the standard library, or the smallest that define a function."""
    paths = sorted(
        Path(sysconfig.get_path("stdlib")).glob("*.py"), key=lambda path: path.stat().st_size, reverse=largest
    )
    sources = ((path.name, path.read_text(encoding="utf-8")) for path in paths)
    return dict(
        [(name, source) for name, source in sources if "\ndef " in source][: MODULES if largest else MODULES // 3]
    )


def definitions(node: ast.AST, outer: str = "") -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        prefix = outer
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield Definition(outer + child.name, child)
            prefix += f"{child.name}."
        yield from definitions(child, prefix)


def functions(source: str) -> list[Definition]:
    return [found for found in definitions(ast.parse(source)) if not isinstance(found.node, ast.ClassDef)]
