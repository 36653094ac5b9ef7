"""Loads a language's tree-sitter grammar and query, once each."""

import functools
import importlib
from pathlib import Path

import tree_sitter

from skimfold.readers.code.languages import Language
from skimfold.readers.errors import UnreadableError

_QUERIES = Path(__file__).with_name("queries")


@functools.cache
def _load(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    module, _, function = (language.grammar or language.name).partition(".")
    try:
        package = importlib.import_module(f"tree_sitter_{module}")
    except ImportError as error:
        raise UnreadableError(f"the {language.name} grammar did not load ({error}); reinstall skimfold") from error
    grammar = tree_sitter.Language(getattr(package, function or "language")())
    names = (language.queries or language.name).split()
    patterns = "\n".join((_QUERIES / f"{name}.scm").read_text(encoding="utf-8") for name in names)
    return grammar, tree_sitter.Query(grammar, patterns)


def parse(data: bytes, language: Language) -> tree_sitter.Node:
    # Parsers and cursors hold state, so threads share neither.
    return tree_sitter.Parser(_load(language)[0]).parse(data).root_node


def matches(root: tree_sitter.Node, language: Language) -> list[tuple[int, dict[str, list[tree_sitter.Node]]]]:
    """Each match of the language's query: the number of its pattern, and its captures."""
    return tree_sitter.QueryCursor(_load(language)[1]).matches(root)
