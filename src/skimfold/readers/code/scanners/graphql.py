"""GraphQL schemas and documents: types with their fields, operations and fragments."""

import re
from collections.abc import Iterator
from itertools import pairwise

from skimfold.readers.code.parse.brackets import Brackets, check_pairs, masked
from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Extent, Source
from skimfold.readers.code.parse.trivia import Trivia

_OPAQUE = re.compile(rb'(?P<comment>\#.*)|"""(?:\\"""|(?s:.))*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?')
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


def scan(source: Source) -> Findings:
    return _Scanner(source).findings()


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source, self._trivia = source, Trivia(source)
        self._code = masked(source, _OPAQUE, self._trivia)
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
