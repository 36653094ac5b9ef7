"""Pairs brackets without a grammar: a second opinion on where a definition ends, and on whether code is broken."""

import re

from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.findings import Findings
from skimfold.readers.code.parse.source import Source, blanked
from skimfold.readers.code.parse.trivia import Trivia

_BRACKET = re.compile(rb"[(){}\[\]]")
_OPENERS = {b")": b"(", b"]": b"[", b"}": b"{"}
_MORE_CODE = re.compile(rb"[ \t]*\S")
LITERAL = b"\x01"
_BLOCK_COMMENTS = {"lua": rb"--\[=*\[(?s:.*?)\]=*\]", "haskell": rb"\{-(?s:.*?)-\}", "powershell": rb"<#(?s:.*?)#>"}
_C_COMMENT = rb"/\*(?s:.*?)\*/|^[ \t]*#[ \t]*[a-z](?:\\\n|.)*"  # and directives
_LONG_STRINGS = (
    rb'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|\br(#+)"(?s:.*?)"\2'
    rb"|(?<![\w\])])\[=*\[\n(?s:.*?)\]=*\]|<<[-~<]?[\"']?([A-Z_]{2,})\b(?s:.*?)\n[ \t]*\3\b"
)
_LINE_STRINGS = rb'"(?:[^"\\\n]|\\(?s:.))*+"|(?<!\w)\'(?:[^\'\\\n]|\\.)*+\'(?!\w)'
# Quotes of multi-line strings. They count only if all are paired: an unclosed one would hide the rest of the file.
_SPANNING_QUOTES = {
    **dict.fromkeys(("javascript", "typescript", "tsx", "go"), b"`"),
    **dict.fromkeys(("shell", "powershell"), b'"'),
}


def code_only(data: bytes, language: Language) -> bytes:
    """The same offsets, with blanks for comments and a filler for the text of literals."""
    marks = language.comment.split()
    comments = [_BLOCK_COMMENTS.get(language.name) or (_C_COMMENT if "//" in marks or not marks else rb"(?!)")]
    comments += [re.escape(mark).encode() + (rb"(?!\[).*" if mark == "#" else rb".*") for mark in marks]

    def hide(found: re.Match[bytes]) -> bytes:
        lines = found[0].split(b"\n")
        if not found[1]:
            return b"\n".join(LITERAL * len(line) for line in lines)
        if len(lines) > 1 and _MORE_CODE.match(data, found.end()):  # a block cannot start inside a comment
            return b"@" + b"\n".join(LITERAL * len(line) for line in lines)[1:]
        return b"\n".join(b" " * len(line) for line in lines)

    pattern = rb"(?m)(%b)|%b|%b" % (b"|".join(comments), _LONG_STRINGS, _LINE_STRINGS)
    if quote := _SPANNING_QUOTES.get(language.name):
        code = re.sub(rb"%b|Q(?:[^Q\\]|\\(?s:.))*+Q".replace(b"Q", quote) % pattern, hide, data)
        if quote not in code:
            return code
    return re.sub(pattern, hide, data)


def masked(source: Source, opaque: re.Pattern[bytes], trivia: Trivia) -> bytes:
    """As `code_only`, by a scanner's own pattern. What its group `comment` matches is added to `trivia`."""

    def hide(found: re.Match[bytes]) -> bytes:
        if not found["comment"]:
            return blanked(found[0]).replace(b" ", LITERAL)
        trivia.add(found.start(), source.skip_space_back(found.end()))
        return blanked(found[0])

    return opaque.sub(hide, source.data)


class Brackets:
    def __init__(self, source: Source, code: bytes) -> None:
        """`code` is the source without its comments and literals."""
        self.source, self.code = source, code
        self.closers: dict[int, int] = {}  # the offset after each opening bracket's partner
        self.unpaired: int | None = self._pair()

    def are_paired(self, start: int, stop: int) -> bool:
        count = self.code.count
        return all(count(opener, start, stop) == count(closer, start, stop) for closer, opener in _OPENERS.items())

    def _pair(self) -> int | None:
        """Fills `closers`, and returns the offset of the likeliest culprit if some bracket has no partner."""
        unclosed: list[re.Match[bytes]] = []
        for bracket in _BRACKET.finditer(self.code):
            if bracket[0] not in _OPENERS:
                unclosed.append(bracket)
            elif unclosed and unclosed[-1][0] == _OPENERS[bracket[0]]:
                self.closers[unclosed.pop().start()] = bracket.end()
            else:
                is_extra = not unclosed or (unclosed[-1][0] == b"{" and not self.source.starts_line(bracket.start()))
                return bracket.start() if is_extra else unclosed[-1].start()
        if not unclosed:
            return None
        # After a lost brace, each one that is open takes the partner of the next outer one, which is indented less.
        source, outermost = self.source, unclosed[-1].start()
        misaligned = (
            start
            for start, stop in self.closers.items()
            if start > outermost
            and source.starts_line(stop - 1)
            and source.indent_at(stop - 1) < source.indent_at(start)
        )
        return next(misaligned, outermost)


def check_pairs(findings: Findings, brackets: Brackets) -> None:
    """For a scanner that goes by brackets: once one has no partner, no end from there on is certain."""
    if brackets.unpaired is not None:
        findings.unpaired_line = brackets.source.line_at(brackets.unpaired)
        findings.error_lines.append(findings.unpaired_line)
        for definition in findings.definitions:
            is_paired = definition.stop <= brackets.unpaired and brackets.are_paired(definition.start, definition.stop)
            definition.in_doubt |= not is_paired
