"""Dockerfiles and Makefiles, by their logical lines."""

import re
from collections.abc import Iterator

from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

_BACKTICK_ESCAPE = re.compile(rb"(?:#.*\n){0,3}?#[ \t]*escape[ \t]*=[ \t]*`", re.IGNORECASE)
# After a line that goes on, comments and blank lines do not end the instruction.
_INSTRUCTION = rb"#.*|(?=\S)(?:%b[ \t]*+\n(?:[ \t]*+(?:#.*)?\n)*+|.)++"
_HERE_DOCUMENT = re.compile(rb"""(?<=\s)\d?<<-?["']?([A-Za-z_]\w*)""")
_PARSER_DIRECTIVE = re.compile(rb"#[ \t]*(?:syntax|escape|check)[ \t]*=", re.IGNORECASE)
_ASSIGNMENT = re.compile(rb"""\s(\w++)=(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s\\])*+""")
_SHELL_OPTIONS = re.compile(r"^set -[\w -]+(?:;|&&) ")
_NAMING_WORDS = {"RUN": 2, "COPY": 1, "ADD": 1}  # how many arguments tell one such instruction from another


def scan_dockerfile(source: Source) -> Findings:
    trivia, definitions = Trivia(source), []
    stage: Definition | None = None
    for start, stop in _instructions(source, trivia):
        keyword, *words = source.words(start, stop).split() or [""]
        arguments = [word for word in words if word not in "\\`" and not word.startswith(("--", "<<"))]
        kind, name = _classify(keyword.upper(), arguments)
        assignments = list(_ASSIGNMENT.finditer(source.data, start, stop)) if kind == "constant" else []
        if len(assignments) > 1:  # each has its own span, so that a patch of one leaves the others
            for found in assignments:
                definitions.append(
                    Definition(found[1].decode(), kind, found.start(1), found.start(1), found.end(), found.span(1))
                )
        elif name:
            definitions.append(Definition(name, kind, start, start, stop, (start, start + 1)))
            trivia.attach(definitions[-1])
            stage = definitions[-1] if kind == "stage" else stage
        if stage:
            stage.stop = stop
    return Findings(definitions)


def _classify(keyword: str, arguments: list[str]) -> tuple[str, str]:
    """An instruction's kind and name."""
    if keyword == "FROM":
        return "stage", arguments[-1] if len(arguments) > 1 else " ".join([keyword, *arguments]).partition("@")[0]
    if keyword in ("ARG", "ENV"):
        return "constant", "".join(arguments[:1]).partition("=")[0]
    words = _SHELL_OPTIONS.sub("", " ".join(arguments)).split()[: _NAMING_WORDS.get(keyword, 0)]
    return "instruction", " ".join([keyword, *words]).rstrip(";& ") if keyword.isalpha() else ""


def _instructions(source: Source, trivia: Trivia) -> Iterator[Extent]:
    data, offset = source.data, 0
    pattern = re.compile(_INSTRUCTION % (b"`" if _BACKTICK_ESCAPE.match(data) else rb"\\"))
    while found := pattern.search(data, offset):
        offset = found.end()
        if found[0].startswith(b"#"):
            if not _PARSER_DIRECTIVE.match(found[0]):
                trivia.add(found.start(), source.skip_space_back(offset))
            continue
        for mark in _HERE_DOCUMENT.findall(found[0]):
            end = re.compile(rb"\n\t*+%b$" % mark, re.MULTILINE).search(data, offset)
            offset = end.end() if end else len(data)
        yield found.start(), source.skip_space_back(offset)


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


def scan_make(source: Source) -> Findings:
    scanner = _MakeScanner(source)
    for line in _LOGICAL_LINE.finditer(source.data):
        if line[0].strip():
            scanner.feed(source.skip_space(line.start()), source.skip_space_back(line.end()), line[0].startswith(b"\t"))
    return scanner.found


class _MakeScanner:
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
