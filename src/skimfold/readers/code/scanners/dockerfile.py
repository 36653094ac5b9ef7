"""Dockerfiles: build stages, and the instructions in each."""

import re
from collections.abc import Iterator

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Extent, Source
from skimfold.readers.code.parse.trivia import Trivia

_BACKTICK_ESCAPE = re.compile(rb"(?:#.*\n){0,3}?#[ \t]*escape[ \t]*=[ \t]*`", re.IGNORECASE)
# After a line that goes on, comments and blank lines do not end the instruction.
_INSTRUCTION = rb"#.*|(?=\S)(?:%b[ \t]*+\n(?:[ \t]*+(?:#.*)?\n)*+|.)++"
_HERE_DOCUMENT = re.compile(rb"""(?<=\s)\d?<<-?["']?([A-Za-z_]\w*)""")
_PARSER_DIRECTIVE = re.compile(rb"#[ \t]*(?:syntax|escape|check)[ \t]*=", re.IGNORECASE)
_ASSIGNMENT = re.compile(rb"""\s(\w++)=(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^\s\\])*+""")
_SHELL_OPTIONS = re.compile(r"^set -[\w -]+(?:;|&&) ")
_NAMING_WORDS = {"RUN": 2, "COPY": 1, "ADD": 1}  # how many arguments tell one such instruction from another


def scan(source: Source) -> Findings:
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
