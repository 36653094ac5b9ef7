"""Finds the outline of a file in any language of the table."""

import importlib
import re

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code import grammar
from skimfold.readers.code.brackets import check_spans, code_only
from skimfold.readers.code.grammar import Parser
from skimfold.readers.code.languages import BY_NAME, MAX_SHEBANG_CHARS, Language, language_for
from skimfold.readers.code.recovery import find_with_recovery
from skimfold.readers.code.scanners.prose import sniff_prose
from skimfold.readers.code.source import Definition, Findings, Source, build_outline

_LABEL = re.compile(rb"""(?:name|id)[ \t]*=[ \t]*(["'])([^"'\n]{1,120})\1""")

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


def _name_entries(definitions: list[Definition], source: Source) -> None:
    """Names each entry of a TOML array of tables, such as a lock file's `[[package]]`, by its `name` key."""
    entry: Definition | None = None
    prefix, has_own_keys = "", False
    for found in sorted(definitions, key=lambda found: found.start):
        if found.kind != "table":
            label = _LABEL.match(source.data, found.name_at)
            if entry and has_own_keys and label and not entry.owner and (name := source.words(*label.span(2))):
                entry.owner, entry.name = entry.name, name
                if source.line_at(found.name_at) == source.line_at(entry.name_at) + 1:
                    entry.signature = (entry.signature[0], label.end())
            if entry and entry.owner:
                found.kind = "field"  # so that a match is placed in the entry, and not in one of its keys
        elif entry and found.name.startswith(prefix):  # `[package.dependencies]` is part of the entry above it
            entry.stop, found.name, has_own_keys = found.stop, found.name.removeprefix(prefix), False
        else:
            entry = found if source.data.startswith(b"[[", found.signature[0]) else None
            prefix, has_own_keys = f"{found.name}.", True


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
    parser.data = grammar.before_parsing(source.data, language)
    root = parser.parse()
    preprocessor = None
    if language.name in ("c", "cpp", "csharp"):
        from skimfold.readers.code.preprocessor import Preprocessor, has_macro_in_class_head

        if root.has_error or has_macro_in_class_head(source.data):
            preprocessor = Preprocessor(source.data, language.name)
    if root.has_error or preprocessor:
        data = grammar.after_errors(preprocessor.rewritten() if preprocessor else parser.data, language)
        if data != parser.data:
            parser.data = data
            root = parser.parse()
    hints = (preprocessor.modifiers, preprocessor.depths()) if preprocessor else ()
    findings = find_with_recovery(root, parser, *hints)
    if findings.error_lines:
        code = preprocessor.code if preprocessor else code_only(source.data, language)
        check_spans(findings, root, source, language, code)
    if language.name == "toml":
        _name_entries(findings.definitions, source)
    return findings
