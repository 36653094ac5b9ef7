"""SCSS, Less, Protocol Buffers and GraphQL: languages that braces divide."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from skimfold.readers.code.brackets import Brackets, check_pairs, masked
from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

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


_GRAPHQL_OPAQUE = re.compile(rb'(?P<comment>\#.*)|"""(?:\\"""|(?s:.))*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?')
_TOKEN = re.compile(rb"[@$]?\w++|\x01++(?:\n++\x01++)*+|[^\s,]")
_KINDS = {
    **{
        word.encode(): word for word in ("type", "interface", "union", "enum", "input", "scalar", "schema", "directive")
    },
    **dict.fromkeys((b"query", b"mutation", b"subscription"), "operation"),
    b"fragment": "fragment",
}
_WITH_FIELDS = ("type", "interface", "input", "enum", "schema")
_BEFORE_A_TYPE = (b"=", b"|", b"&", b"on", b"implements", b"extend")


def scan_graphql(source: Source) -> Findings:
    return _GraphQLScanner(source).findings()


class _GraphQLScanner:
    def __init__(self, source: Source) -> None:
        self._source, self._trivia = source, Trivia(source)
        self._code = masked(source, _GRAPHQL_OPAQUE, self._trivia)
        self._brackets = Brackets(source, self._code)
        self._found = Findings()

    def findings(self) -> Findings:
        for tokens in self._split(0, len(self._code), in_type=False):
            words = [self._code[start:stop] for start, stop in tokens]
            at = words[0] == b"extend" and len(words) > 1
            if not (kind := _KINDS.get(words[at])):
                continue
            is_named = len(words) > at + 1 and kind != "schema" and words[at + 1][:1] not in b"({"
            body = tokens[-1] if words[-1].startswith(b"{") else None
            head_stop = self._source.skip_space_back(body[0]) if body else tokens[at + is_named][1]
            self._define(tokens[at + is_named], kind, tokens, head_stop)
            for field in self._split(body[0] + 1, body[1] - 1, in_type=True) if body and kind in _WITH_FIELDS else ():
                has_arguments = len(field) > 1 and self._code.startswith(b"(", field[1][0])
                self._define(field[0], "function" if has_arguments else "field", field, field[0][1])
        check_pairs(self._found, self._brackets)
        return self._found

    def _define(self, name: Extent, kind: str, tokens: list[Extent], head_stop: int) -> None:
        start = tokens[0][0]
        words = self._source.words(*name).removeprefix("@")
        definition = Definition(words or "@", kind, name[0], start, tokens[-1][1], (start, head_stop))
        self._trivia.attach(definition)
        self._found.definitions.append(definition)

    def _split(self, start: int, stop: int, in_type: bool) -> Iterator[list[Extent]]:
        """The tokens of each definition or field. Nothing separates them, so each ends where the next one starts."""
        group: list[Extent] = []
        for before, token in pairwise([(0, 0), *self._tokens(start, stop)]):
            previous, word = self._code[before[0] : before[1]], self._code[token[0] : token[1]]
            if word.startswith(b"\x01") and previous != b"=":  # a description
                self._trivia.add(*token)
                continue
            if group and _starts_anew(previous, word, in_type):
                yield group
                group = []
            group.append(token)
        if group:
            yield group

    def _tokens(self, offset: int, stop: int) -> Iterator[Extent]:
        """Brackets and all that they hold count as one token."""
        while token := _TOKEN.search(self._code, offset, stop):
            offset = self._brackets.closers.get(token.start(), token.end())
            yield token.start(), offset


def _starts_anew(previous: bytes, word: bytes, in_type: bool) -> bool:
    if in_type:
        return (word[:1].isalpha() or word.startswith(b"_")) and previous not in (b":", b"=")
    return previous.startswith(b"{") or ((word in _KINDS or word == b"extend") and previous not in _BEFORE_A_TYPE)
