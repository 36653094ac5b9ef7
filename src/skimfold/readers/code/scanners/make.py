"""Makefiles, by their logical lines: rules, `define` blocks and variables."""

import re

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.parse.trivia import Trivia

_LOGICAL_LINE = re.compile(rb"(?:\\\n|.)++")
_REFERENCE = rb"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|\$\{[^{}]*+\}"
_WORD = rb"(?:%b|[^\s:=#?+!\\]|[?+!](?!=)|\\\S)++" % _REFERENCE
_MODIFIERS = rb"(?:(?:export|override|private)\s+)*"
_VARIABLE = re.compile(rb"%b(%b)\s*(?::{1,3}|[?+!])?=" % (_MODIFIERS, _WORD))
_DEFINE = re.compile(rb"%bdefine\s+(%b)" % (_MODIFIERS, _WORD))
_END_OF_DEFINE = re.compile(rb"endef\b")
_RULE = re.compile(rb"((?:%b(?:\s|\\\n)*+)++)::?(?!\s*%b%b\s*[:?+!]*=)" % (_WORD, _MODIFIERS, _WORD))
_INCLUDE = re.compile(rb"[-s]?include\s")
_CONDITIONAL = re.compile(rb"(?:(?P<opens>if(?:n?eq|n?def)?)|else|(?P<closes>endif))(?![\w.-])")
_SPECIAL_TARGET = re.compile(rb"\.[A-Z_]+")


def scan(source: Source) -> Findings:
    scanner = _Scanner(source)
    for line in _LOGICAL_LINE.finditer(source.data):
        if line[0].strip():
            scanner.feed(source.skip_space(line.start()), source.skip_space_back(line.end()), line[0].startswith(b"\t"))
    return scanner.found


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source, self._trivia = source, Trivia(source)
        self._rule: list[Definition] = []  # one for each target of the rule whose recipe may go on
        self._conditionals: list[bool] = []  # those opened since it began, and whether each holds some of its recipe
        self._defines: list[Definition] = []
        self.found = Findings()

    def feed(self, start: int, stop: int, has_tab: bool) -> None:
        data = self._source.data
        if has_tab and self._rule:
            self._conditionals = [True] * len(self._conditionals)
            self._extend_rule(stop)
        elif define := _DEFINE.match(data, start, stop):
            self._defines.append(self._add(define.span(1), "macro", start, stop))
            self._rule = []
        elif self._defines:
            self._defines[-1].stop = stop
            if _END_OF_DEFINE.match(data, start):
                self._defines.pop()
        elif data.startswith(b"#", start):
            self._trivia.add(start, stop)
        elif conditional := _CONDITIONAL.match(data, start):
            if conditional["opens"]:
                self._conditionals.append(False)
            elif conditional["closes"] and self._conditionals and self._conditionals.pop():
                self._extend_rule(stop)
        else:
            self._rule, self._conditionals = [], []
            self._statement(start, stop)

    def _statement(self, start: int, stop: int) -> None:
        data = self._source.data
        if variable := _VARIABLE.match(data, start, stop):
            self._add(variable.span(1), "constant", start, stop)
        elif _INCLUDE.match(data, start):
            self.found.imports.append((start, stop))
        elif rule := _RULE.match(data, start, stop):
            if _SPECIAL_TARGET.fullmatch(rule[1].strip()):  # a comment above `.PHONY: all` is about `all`
                return
            targets = re.compile(_WORD).finditer(data, *rule.span(1))
            self._rule = [self._add(target.span(), "target", start, stop) for target in targets]

    def _extend_rule(self, stop: int) -> None:
        for target in self._rule:
            target.stop = stop

    def _add(self, name: tuple[int, int], kind: str, start: int, stop: int) -> Definition:
        definition = Definition(self._source.words(*name), kind, name[0], start, stop, (start, name[1]))
        self._trivia.attach(definition)
        self.found.definitions.append(definition)
        return definition
