"""Pairs brackets without a grammar: a second opinion on where a definition ends, and on whether code is broken."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter

from tree_sitter import Node

from skimfold.core.outline import VALUE_KINDS
from skimfold.readers.code.languages import Language
from skimfold.readers.code.source import Definition, Findings, Source, Trivia, blanked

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

_OPENER = re.compile(rb"[{(\[]")
_MORE_BODY = re.compile(rb"\s*+(?:[{:(]|catch\b)")
_NEXT_CODE = re.compile(rb"[ \t;,]*+\n\s*+(?=[^)}\]])(?!(?:public|private|protected|case|default|signals)\b)")
_BODY_KINDS = ("function", "test", "route")
_TEXT_KINDS = ("macro", *VALUE_KINDS)  # a C macro's text need not pair
_LEAF_KINDS = (*_BODY_KINDS, *_TEXT_KINDS)  # an error inside one of these costs the outline nothing
_ENDED_BY_KEYWORD = ("ruby", "lua", "elixir", "shell")  # so brackets cannot confirm an end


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


def check_spans(findings: Findings, root: Node, source: Source, language: Language, code: bytes) -> None:
    """Checks each definition's end against the brackets, and mends it or marks it as doubtful.

    `root` is the tree with errors, and `code` the source without comments and literals. Grammars fail on valid code
    too, so an error in the tree proves nothing. It only says where to look.
    """
    brackets = Brackets(source, code)
    # A shell's `case` patterns end in a lone parenthesis.
    is_shell = language.name == "shell"
    if brackets.unpaired is not None and not is_shell and _has_unpaired_token(root):
        findings.unpaired_line = source.line_at(brackets.unpaired)
    is_c = language.name in ("c", "cpp")
    if is_c and brackets.unpaired is None:
        _mend_bodies(findings, brackets)
    errors = sorted(set(findings.error_lines))
    unread = set(errors)
    for definition in findings.definitions:
        first, last, _, _ = source.lines(definition.start, definition.stop)
        inside = errors[bisect_left(errors, first) : bisect_right(errors, last)]
        # A lost bracket, or in C an unknown macro, can surface far from the definition that it spoiled.
        is_suspect = (is_c or findings.unpaired_line) and definition.kind not in _TEXT_KINDS
        if inside or is_suspect:
            is_paired = is_shell or brackets.are_paired(definition.start, definition.stop)
            is_askew = bool(findings.unpaired_line) and _ends_askew(definition, source)
            definition.in_doubt = not is_paired or is_askew or _goes_on(definition, source, code)
        if not definition.in_doubt and definition.kind in _LEAF_KINDS and language.name not in _ENDED_BY_KEYWORD:
            unread.difference_update(inside)
    doubted = {source.line_at(found.name_at) for found in findings.definitions if found.in_doubt}
    findings.unread_lines = sorted(unread or doubted)


def _has_unpaired_token(root: Node) -> bool:
    """Whether the grammar's own tokens, which know regular expressions and JSX text, fail to pair as well."""
    counts: Counter[str] = Counter()
    pending = [root]
    while pending:  # a subtree without errors pairs, so it is not entered
        for child in pending.pop().children:
            if child.child_count and child.has_error:
                pending.append(child)
            elif not child.child_count and not child.is_missing and (child.is_error or not child.is_named):
                counts.update((child.text or b"").decode("latin-1"))
    return any(counts[opener] != counts[closer] for opener, closer in ("()", "[]", "{}"))


def _mend_bodies(findings: Findings, brackets: Brackets) -> None:
    """Extends each definition that stops inside one of its own brackets, and drops what was made of the rest."""
    kept: list[Definition] = []
    body_stop = 0
    for definition in sorted(findings.definitions, key=lambda found: (found.start, -found.stop)):
        if definition.start < body_stop and definition.kind == "function":
            continue
        kept.append(definition)
        if definition.kind not in _TEXT_KINDS and not brackets.are_paired(definition.start, definition.stop):
            offset = definition.start
            while opener := _OPENER.search(brackets.code, offset, definition.stop):
                offset = brackets.closers[opener.start()]
            if offset > definition.stop and brackets.code[offset - 1] == ord("}"):
                definition.stop = offset
                body_stop = offset if definition.kind in _BODY_KINDS else body_stop
    findings.definitions = kept


def _goes_on(definition: Definition, source: Source, code: bytes) -> bool:
    """Whether what follows a definition looks like more of it: a body, or a line that is indented further."""
    if code[definition.stop - 1] in b";}":
        return False
    if _MORE_BODY.match(code, definition.stop):
        return True
    following = _NEXT_CODE.match(code, definition.stop)
    return bool(following and source.indent_at(following.end()) > source.indent_at(definition.signature[0]))


def _ends_askew(definition: Definition, source: Source) -> bool:
    """Whether its closing bracket is indented less than its head, and so belongs to something around it."""
    return source.indent_at(definition.stop - 1) < source.indent_at(definition.signature[0])
