"""Reads what import statements name. It depends on one file's content alone, so the index can keep it."""

import re
from collections.abc import Callable

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.repo.globs import expand_braces

_MAX_STATEMENT_CHARS = 20_000
_MAX_NAMES = 1000
_QUOTED = re.compile(r"""["'`]([^"'`\s]+)["'`]""")
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?://|# ).*|/\*[\s\S]*?\*/")
_ALIAS = re.compile(r"\s+(?:as|=>)\s+\w+")
_PYTHON_FROM = re.compile(r"from\s*([\w.]+)\s*import\b(.*)", re.DOTALL)
_QUALIFIED_KEYWORDS = re.compile(r"^.*?\b(?:import|use)\s+(?:static\s+|qualified\s+|function\s+)?", re.DOTALL)


def imported_by(text: Text, outline: Outline) -> list[str]:
    """Each name starts with a word that says how to resolve it, such as `python a.b` or `file ./a.h`."""
    read = _READERS.get(outline.language, _file)
    statements = (_COMMENT.sub("", text.read(place, _MAX_STATEMENT_CHARS)).strip() for place in outline.imports)
    names = (name for statement in statements for name in read(statement) if name.isprintable())
    return list(dict.fromkeys(names))[:_MAX_NAMES]


def _python(statement: str) -> list[str]:
    statement = _ALIAS.sub("", statement)
    if source := _PYTHON_FROM.match(statement):  # what it takes may be a module, or a name in one
        return [f"python {source[1]} {name}" for name in re.findall(r"\w+|\*", source[2])]
    return [f"python {module} *" for module in re.findall(r"[\w.]+", statement.removeprefix("import"))]


def _script(statement: str) -> list[str]:
    return [f"script {name}" for name in _QUOTED.findall(statement)[:1]]


def _go(statement: str) -> list[str]:
    return [f"go {name}" for name in _QUOTED.findall(statement)]


def _rust(statement: str) -> list[str]:
    if declared := re.search(r"\b(mod|extern\s+crate)\s+(\w+)", statement):
        return [f"rust {'self::' * (declared[1] == 'mod')}{declared[2]}"]
    return [f"rust {name}" for name in _listed(statement)]


def _qualified(statement: str) -> list[str]:
    dotted = statement.replace("\\", ".")  # PHP's separator; its `require` names a file instead
    return _file(statement) or [f"qualified {name.strip('.')}" for name in _listed(dotted)]


def _listed(statement: str) -> list[str]:
    """The names of `use a::{b, c::d};`."""
    names = _QUALIFIED_KEYWORDS.sub("", _ALIAS.sub("", statement)).partition(";")[0].partition("(")[0]
    return [name for name in expand_braces("".join(names.split())) if name]


def _file(statement: str) -> list[str]:
    if system := re.search(r"include\s*<([^>\s]+)>", statement):
        return [f"header {system[1]}"]
    return [f"file {name}" for name in _QUOTED.findall(statement)[:1]]


_READERS: dict[str, Callable[[str], list[str]]] = {
    "python": _python,
    **dict.fromkeys(("javascript", "typescript", "tsx"), _script),
    "go": _go,
    "rust": _rust,
    **dict.fromkeys(("java", "kotlin", "scala", "php", "haskell"), _qualified),
}
