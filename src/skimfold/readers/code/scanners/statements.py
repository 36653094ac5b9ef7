"""SCSS, Less and Protocol Buffers: languages in which every statement ends with a semicolon or a block in braces."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from skimfold.readers.code.parse.brackets import Brackets, check_pairs, masked
from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.parse.trivia import Trivia

_OPAQUE = re.compile(
    rb"""(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))|\burl\([^()"'\n]*+\)|[#@]\{(?:[^{}\n]|\{[^{}\n]*+\})*+\}"""
    rb"""|"(?:\#\{[^{}\n]*+\}|[^"\\\n]|\\(?s:.))*+"|'(?:\#\{[^{}\n]*+\}|[^'\\\n]|\\(?s:.))*+'|\\."""
)
_PUNCTUATION = re.compile(rb"[(){}\[\];]")
_MAX_HEAD_BYTES = 400

_PROTO_TYPE = re.compile(r"(?:export |local )?(message|enum|service|oneof|extend) ([\w.]+)$")
_PROTO_METHOD = re.compile(r"rpc (\w+)")
_PROTO_FIELD = re.compile(r"(?!option\b)(?:[^=]*[ >])?(\w+) ?= ?-?\d")
_STYLE_CALLABLE = re.compile(r"@(mixin|function|keyframes) ([^\s(]+)")
_STYLE_VARIABLE = re.compile(r"((?:\$|--|@)[\w-]+) ?:")
_STYLE_IMPORT = re.compile(r"@(?:import|use|forward)\b")
_SUFFIX = re.compile(r"&[\w-]")
_ONE_CLASS = re.compile(r"\.[^\s,]+")
_STYLE_CONTROL = re.compile(r"@(?:if|else|each|for|while)\b")

# From a statement's head and whether a block follows, to its kind and name. The kind `import` needs no name.
_Classifier = Callable[[str, bool], tuple[str, str] | None]


class _Statement(NamedTuple):
    start: int
    head_stop: int
    stop: int
    has_block: bool
    is_closed: bool = True


def scan_protobuf(source: Source) -> Findings:
    return _scan(source, _in_protobuf)


def scan_styles(source: Source) -> Findings:
    findings = _scan(source, _in_styles)
    ancestors: list[Definition] = []
    for rule in sorted((found for found in findings.definitions if found.kind == "rule"), key=lambda one: one.start):
        while ancestors and ancestors[-1].stop <= rule.start:
            ancestors.pop()
        if ancestors and _SUFFIX.match(rule.name) and _ONE_CLASS.fullmatch(ancestors[-1].name):
            rule.name = rule.name.replace("&", ancestors[-1].name)[:_MAX_HEAD_BYTES]  # `&__row` is `.cart__row`
        ancestors.append(rule)
    return findings


def _in_protobuf(head: str, has_block: bool) -> tuple[str, str] | None:
    if has_block and (found := _PROTO_TYPE.match(head)):
        return found[1], found[2]
    if found := _PROTO_METHOD.match(head):
        return "function", found[1]
    if found := _PROTO_FIELD.match(head):
        return "field", found[1]
    return ("import", "") if head.startswith("import ") else None


def _in_styles(head: str, has_block: bool) -> tuple[str, str] | None:
    if not has_block:
        if found := _STYLE_VARIABLE.match(head):
            return "constant", found[1]
        return ("import", "") if _STYLE_IMPORT.match(head) else None
    if found := _STYLE_CALLABLE.match(head):
        return {"mixin": "macro", "keyframes": "animation"}.get(found[1], found[1]), found[2]
    return None if _STYLE_CONTROL.match(head) else ("rule", head)


def _scan(source: Source, classify: _Classifier) -> Findings:
    trivia, findings = Trivia(source), Findings()
    code = masked(source, _OPAQUE, trivia)
    for start, head_stop, stop, has_block, is_closed in _statements(source, code):
        head_stop = max(start + 1, trivia.skip_back(head_stop))
        match classify(source.words(start, min(head_stop, start + _MAX_HEAD_BYTES)), has_block):
            case "import", _:
                findings.imports.append((start, stop))
            case kind, name:
                definition = Definition(name, kind, start, start, stop, (start, head_stop), in_doubt=not is_closed)
                trivia.attach(definition)
                findings.definitions.append(definition)
    check_pairs(findings, Brackets(source, code))
    return findings


def _statements(source: Source, code: bytes) -> Iterator[_Statement]:
    blocks: list[tuple[int, int]] = []  # the start and the opening brace of each that is open
    after, depth = 0, 0  # where the last statement ended; parentheses and square brackets open since
    for mark in _PUNCTUATION.finditer(code):
        depth = max(0, depth + (mark[0] in b"([") - (mark[0] in b")]"))
        if depth or mark[0] in b")]":
            continue
        head = code[after : mark.start()]
        start = mark.start() - len(head.lstrip())
        if mark[0] == b"{":
            blocks.append((start, mark.start()))
        elif start < mark.start():  # the last statement of a block needs no semicolon
            stop = mark.end() if mark[0] == b";" else after + len(head.rstrip())
            yield _Statement(start, mark.start(), stop, has_block=False)
        if mark[0] == b"}" and blocks and (block := blocks.pop())[0] < block[1]:
            yield _Statement(*block, mark.end(), has_block=True)
        after = mark.end()
    end = source.skip_space_back(len(code))
    yield from (_Statement(start, brace, end, True, is_closed=False) for start, brace in blocks if start < brace)
