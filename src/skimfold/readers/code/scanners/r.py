"""R, by its tokens: assigned functions, classes and their methods, and top-level values."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from skimfold.readers.code.source import Definition, Findings, Source, Trivia

_TOKEN = rb"""(?P<comment>\#.*)
    |(?P<name>[rR](?P<quote>["'])(?P<dashes>-*)[(\[{](?s:.*?)(?:[)\]}](?P=dashes)(?P=quote)|\Z)
        |"(?:[^"\\STOP]|\\(?s:.))*+"?|'(?:[^'\\STOP]|\\(?s:.))*+'?|`[^`\n]*`|[\w.\x80-\xff]+(?:[$@][\w.\x80-\xff]+)*)
    |<<?-|%[^%\n]*%|[=!<>]=|\S"""
_CLOSERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_OPERATOR_ENDS = b"+-*/^=<>&|~%!$@:?"
_CONTROL_WORDS = (b"function", b"\\", b"if", b"for", b"while")  # an expression must follow their parentheses
_CLASS_MAKERS = (b"R6Class", b"setRefClass", b"setClass", b"ggproto", b"new_class")
_REGISTERING = {b"setClass": "class", b"setRefClass": "class", b"setGeneric": "function", b"setMethod": "function"}
_REGISTERING |= {b"setReplaceMethod": "function", b"test_that": "test", b"describe": "test"}
_IMPORTING = (b"library", b"require", b"requireNamespace", b"source")


class _Token(NamedTuple):
    text: bytes
    start: int
    stop: int
    is_name: bool = False
    starts_line: bool = False


_NO_TOKEN = _Token(b"", 0, 0)


def scan(source: Source) -> Findings:
    findings = _Scanner(source, is_broken=False).findings()
    if findings.error_lines:
        findings = _Scanner(source, is_broken=True).findings()
        errors = sorted(findings.error_lines)
        findings.unpaired_line = min(errors, default=None)
        for found in findings.definitions:
            first, last, _, _ = source.lines(found.start, found.stop)
            found.in_doubt = bisect_left(errors, first) < bisect_right(errors, last)
    return findings


class _Scanner:
    """In a broken file, a string ends with its line, and an assignment at the margin closes what is still open."""

    def __init__(self, source: Source, is_broken: bool) -> None:
        self._source, self._trivia = source, Trivia(source)
        self._found = Findings()
        self._tokens: list[_Token] = []
        for found in re.finditer(_TOKEN.replace(b"STOP", rb"\n" if is_broken else b""), source.data, re.VERBOSE):
            if found["comment"]:
                self._trivia.add(found.start(), source.skip_space_back(found.end()))
            else:
                is_first = not self._tokens or b"\n" in source.data[self._tokens[-1].stop : found.start()]
                stop = source.skip_space_back(found.end())  # an unclosed string runs into blank space
                self._tokens.append(_Token(found[0], found.start(), stop, bool(found["name"]), is_first))
        self._closing: dict[int, int] = {}  # for each opening bracket, the last token that it holds
        self._around: list[bytes] = []  # for each token, the bracket that it stands in
        self._ends: dict[tuple[int, bool], int] = {}  # a chain of assignments would walk to its end once for each
        self._pair_brackets(is_broken)

    def _at(self, index: int) -> _Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else _NO_TOKEN

    def _pair_brackets(self, trust_margin: bool) -> None:
        unclosed: list[int] = []
        for index, token in enumerate(self._tokens):
            if trust_margin and self._at(index + 1).text == b"<-" and not self._source.column_at(token.start):
                self._abandon(unclosed, index - 1)
            self._around.append(self._tokens[unclosed[-1]].text if unclosed else b"")
            if token.text in (b"(", b"[", b"{"):
                unclosed.append(index)
            elif _CLOSERS.get(token.text) == self._around[-1]:
                self._closing[unclosed.pop()] = index
            elif token.text in _CLOSERS:
                self._found.error_lines.append(self._source.line_at(token.start))
        self._abandon(unclosed, len(self._tokens) - 1)

    def _abandon(self, unclosed: list[int], last: int) -> None:
        if unclosed:
            self._found.error_lines.append(self._source.line_at(self._tokens[unclosed[-1]].start))
        while unclosed:
            self._closing[unclosed.pop()] = last

    def findings(self) -> Findings:
        for index, token in enumerate(self._tokens):
            following = self._at(index + 1).text
            if token.is_name and following in (b"<-", b"<<-", b"="):
                self._assignment(index)
            elif following == b"(" and token.text in _IMPORTING:
                self._found.imports.append((token.start, self._at(self._closing[index + 1]).stop))
            elif following == b"(" and token.text in _REGISTERING and token.starts_line:
                name = index + (4 if self._at(index + 3).text == b"=" else 2)
                self._add(name, _REGISTERING[token.text], index, self._closing[index + 1], name)
        return self._found

    def _assignment(self, index: int) -> None:
        value = index + (4 if self._at(index + 3).text == b"<-" else 2)  # a <- b <- function...
        maker = value + 3 if self._at(value + 1).text == b":" else value  # R6::R6Class
        if self._at(value).text in (b"function", b"\\") and value + 1 in self._closing:
            kind, head = "function", self._closing[value + 1]
        elif self._at(maker).text in _CLASS_MAKERS:
            kind, head = "class", index
        elif not self._around[index] and self._at(index).starts_line:
            kind, head = "constant", index
        else:
            return
        first = index - 2 if self._at(index - 1).text == b"<-" else index
        self._add(index, kind, first, self._expression_end(value), head)

    def _expression_end(self, index: int) -> int:
        """The last token of the expression that starts at a token."""
        in_call = index < len(self._around) and self._around[index] in (b"(", b"[")
        walked = []
        while (index, in_call) not in self._ends:
            walked.append((index, in_call))
            token = self._at(index)
            is_head = token.text == b"(" and self._at(index - 1).text in _CONTROL_WORDS
            unfinished = is_head or token.text in (b"else", b"repeat") or token.text[-1:] in _OPERATOR_ENDS
            last = self._closing.get(index, index)
            following = self._at(last + 1)
            goes_on = not following.starts_line or unfinished or in_call or following.text == b"else"
            if goes_on and following.text not in (b"", b",", b";", *_CLOSERS):
                index = last + 1
            else:
                self._ends[index, in_call] = min(last, len(self._tokens) - 1)
        end = self._ends[index, in_call]
        self._ends.update(dict.fromkeys(walked, end))
        return end

    def _add(self, name: int, kind: str, first: int, last: int, head: int) -> None:
        token, start = self._at(name), self._at(first).start
        if token.is_name and (words := self._source.words(token.start, token.stop).strip("\"'`")):
            owner, _, words = words.rpartition("$") if token.text[:1] not in b"\"'`" else ("", "", words)
            definition = Definition(
                words, kind, token.start, start, self._at(last).stop, (start, self._at(head).stop), owner
            )
            self._trivia.attach(definition)
            self._found.definitions.append(definition)
