"""Finds the outline of a file in any language of the table."""

import importlib
import re

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code.languages import BY_NAME, MAX_SHEBANG_CHARS, Language, language_for
from skimfold.readers.code.parse import grammar
from skimfold.readers.code.parse.findings import Findings, build_outline
from skimfold.readers.code.parse.grammar import Parser
from skimfold.readers.code.parse.recovery import find_with_recovery
from skimfold.readers.code.parse.source import Source

_CPP_ONLY = re.compile(
    rb"^[ \t]*(?:namespace\b[\w :]*\s*\{|template\s*<|class\s+\w.*[{;:]|class \w+$"
    rb"|using\s+\w.*;|public:|\w[\w <>*&]*\w::\w)",
    re.MULTILINE,
)
_FLOW = re.compile(rb"@flow\b|^import type ", re.MULTILINE)
_FLOW_HEAD_BYTES = 4000
_BRACE_BELOW_PARENTS = re.compile(rb"(\b(?:extends|with) [^\n/\"{}]{1,300})(\n[ \t]*)\{")
_AFTER_INDENT = re.compile(rb"\S.*")


def read_code(text: Text, file_name: str) -> Outline | None:
    """The outline, or None for text in no known language. Raises `UnreadableError` past a limit."""
    language = language_for(file_name, text.line(1, MAX_SHEBANG_CHARS) if text.line_count else "")
    if language is None:
        return None
    if not text.line_count:
        return Outline(language.name, [])
    grammar.check_size(text)
    source = Source(text, language.comment)
    language = _by_content(language, file_name, source.data)
    if language.scanned:
        findings: Findings = importlib.import_module(f"{__package__}.scanners.{language.name}").scan(source)
    else:
        findings = _parse(source, language)
    return build_outline(findings, source, language)


def _by_content(language: Language, file_name: str, data: bytes) -> Language:
    """Two extensions are shared: `.h` by C and C++, and `.js` by JavaScript and Flow, which is nearly TypeScript."""
    if language.name == "c" and not file_name.endswith(".c") and _CPP_ONLY.search(data):
        return BY_NAME["cpp"]
    if language.name == "javascript" and _FLOW.search(data, 0, _FLOW_HEAD_BYTES):
        return BY_NAME["tsx"]._replace(name=language.name)
    return language


def _respaced(data: bytes, language: Language) -> bytes:
    """Rewrites valid whitespace that a grammar misreads, keeping every name at its offset."""
    if language.name == "haskell":  # it accepts a tab only as indentation
        return _AFTER_INDENT.sub(lambda code: code[0].replace(b"\t", b" "), data)
    if language.name == "scala":  # it can take a body that starts on its own line for a separate block
        return _BRACE_BELOW_PARENTS.sub(rb"\1{\2", data)
    return data


def _parse(source: Source, language: Language) -> Findings:
    if language.name == "python":
        grammar.check_indentation(source.data)
    parser = Parser(source, language)
    parser.data = _respaced(source.data, language)
    root = parser.parse()
    if language.name in ("c", "cpp", "csharp"):
        from skimfold.readers.code.parse.preprocessor import Preprocessor, has_macro_in_class_head

        if root.has_error or has_macro_in_class_head(source.data):
            preprocessor = Preprocessor(source.data, has_macros=language.name != "csharp")
            parser.blank(preprocessor.hidden)
            return find_with_recovery(parser.parse(), parser, preprocessor.modifiers, preprocessor.depths())
    return find_with_recovery(root, parser)
