"""Finds the outline of a file in any language of the table."""

import importlib
import re

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code.findings import Findings, build_outline
from skimfold.readers.code.languages import BY_NAME, Language, language_for
from skimfold.readers.code.source import Extent, Source

_CPP_ONLY = re.compile(rb"^[ \t]*(?:namespace\b[\w :]*\s*\{|template\s*<|class\s+\w|using\s+\w.*;|public:)|\w::\w+[ <(&]", re.M)


def read_code(text: Text, file_name: str) -> Outline | None:
    """The outline, or None for text in no known language. Raises `UnreadableError` past a limit."""
    language = language_for(file_name, text.line(1, 200) if text.line_count else "")
    if language is None:
        return None
    source = Source(text, language.comment)
    if language.name == "c" and not file_name.endswith(".c") and _CPP_ONLY.search(source.data):
        language = BY_NAME["cpp"]
    if language.scanned:
        findings: Findings = importlib.import_module(f"{__package__}.scanners.{language.name}").scan(source)
    else:
        findings = _parse(source, language)
    return build_outline(findings, source, language)


def _parse(source: Source, language: Language) -> Findings:
    from skimfold.readers.code.grammar import Parser
    from skimfold.readers.code.recovery import find_despite_errors

    parser = Parser(source, language)
    modifiers: list[Extent] = []
    root = parser.parse()
    if language.name in ("c", "cpp", "csharp"):
        from skimfold.readers.code import preprocessor

        if root.has_error or preprocessor.has_macro_in_class_head(source.data):
            hidden, modifiers = preprocessor.find_obstacles(source.data)
            parser.blank(hidden)
            root = parser.parse()
    return find_despite_errors(root, parser, modifiers)
