"""Finds the outline of a file in any language of the table."""

import importlib
import re

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code.languages import BY_NAME, MAX_SHEBANG_CHARS, Language, language_for
from skimfold.readers.code.parse import grammar, rewrites
from skimfold.readers.code.parse.brackets import code_only
from skimfold.readers.code.parse.doubt import check_spans
from skimfold.readers.code.parse.findings import Findings, build_outline
from skimfold.readers.code.parse.grammar import Parser
from skimfold.readers.code.parse.recovery import find_with_recovery
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.parse.toml import name_entries
from skimfold.readers.code.prose import sniff_prose

_CPP_ONLY = re.compile(
    rb"^[ \t]*(?:namespace\b[\w :]*\s*\{|template\s*<|class\s+\w.*[{;:]|class \w+$"
    rb"|using\s+\w.*;|public:|\w[\w <>*&]*\w::\w)",
    re.MULTILINE,
)
_OBJC_ONLY = re.compile(
    rb"^[ \t]*(?:@(?:interface|implementation|protocol|class) \w+\s*[\s:(<;,]|#import [<\"])", re.MULTILINE
)
_C_LINE = re.compile(rb"^(?:#[ \t]*(?:include|define|if)|@import |/[/*])", re.MULTILINE)
_PLAIN_TEXT = re.compile(r"(?:\.txt|\b(?:readme|changes|changelog|history|news))$", re.IGNORECASE)
_TEST_REPORT = re.compile(rb"<(?:testsuites?|TestRun|test-run|testng-results|assemblies)[\s>]")
_FLOW = re.compile(rb"@flow\b|^import type ", re.MULTILINE)
_HEAD_BYTES = 4000


def read_code(text: Text, file_name: str) -> Outline | None:
    """The outline, or None for text in no known language. Raises `UnreadableError` past a limit."""
    language = language_for(file_name, text.line(1, MAX_SHEBANG_CHARS) if text.line_count else "")
    if language is None and _PLAIN_TEXT.search(file_name):
        language = BY_NAME.get(sniff_prose(text) or "")
    if language is None:
        return None
    if not text.line_count:
        return Outline(language.name, [])
    grammar.check_size(text)
    source = Source(text, language.comment)
    language = by_content(language, file_name, source.data)
    return language and build_outline(_find(source, language), source, language)


def by_content(language: Language, file_name: str, data: bytes) -> Language | None:
    """Some extensions are shared: `.h` by C, C++ and Objective-C, `.m` by that and MATLAB, `.js` by Flow."""
    is_header = language.name == "c" and not file_name.endswith(".c")
    if is_header and _OBJC_ONLY.search(data):
        return BY_NAME["objc"]
    if is_header and _CPP_ONLY.search(data):
        return BY_NAME["cpp"]
    if language.name == "objc" and not (_OBJC_ONLY.search(data) or _C_LINE.search(data)):
        return None
    if language.name == "xml" and _TEST_REPORT.search(data, 0, _HEAD_BYTES):
        return None  # read as a log, which shows the failures
    if language.name == "javascript" and _FLOW.search(data, 0, _HEAD_BYTES):  # nearly TypeScript
        return BY_NAME["tsx"]._replace(name=language.name)
    return language


def _find(source: Source, language: Language) -> Findings:
    if not language.scanner:
        return _parse(source, language)
    module, _, function = language.scanner.partition(".")
    scan = getattr(importlib.import_module(f"{__package__}.scanners.{module}"), function or "scan")
    findings: Findings = scan(source)
    for name in dict.fromkeys(name for name, _ in findings.embedded):
        extents = [extent for other, extent in findings.embedded if other == name]
        findings.extend(_find(source.only(extents), BY_NAME[name]))
    return findings


def _parse(source: Source, language: Language) -> Findings:
    if language.name == "python":
        grammar.check_indentation(source.data)
    parser = Parser(source, language)
    parser.data = rewrites.before_parsing(source.data, language)
    root = parser.parse()
    preprocessor = None
    if language.name in ("c", "cpp", "csharp"):
        from skimfold.readers.code.parse.preprocessor import Preprocessor, has_macro_in_class_head

        if root.has_error or has_macro_in_class_head(source.data):
            preprocessor = Preprocessor(source.data, language.name)
    if root.has_error or preprocessor:
        data = rewrites.after_errors(preprocessor.rewritten() if preprocessor else parser.data, language)
        if data != parser.data:
            parser.data = data
            root = parser.parse()
    hints = (preprocessor.modifiers, preprocessor.depths()) if preprocessor else ()
    findings = find_with_recovery(root, parser, *hints)
    if findings.error_lines:
        code = preprocessor.code if preprocessor else code_only(source.data, language)
        check_spans(findings, root, source, language, code)
    if language.name == "toml":
        name_entries(findings.definitions, source)
    return findings
