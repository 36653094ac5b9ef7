"""After a parse with errors, checks each definition's end against the brackets, and mends it or marks it as doubtful.

Grammars fail on valid code too, so an error in the tree proves nothing. It only says where to look.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter

from tree_sitter import Node

from skimfold.core.outline import VALUE_KINDS
from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.brackets import Brackets
from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source

_OPENER = re.compile(rb"[{(\[]")
_MORE_BODY = re.compile(rb"\s*+(?:[{:(]|catch\b)")
_NEXT_CODE = re.compile(rb"[ \t;,]*+\n\s*+(?=[^)}\]])(?!(?:public|private|protected|case|default|signals)\b)")
_BODY_KINDS = ("function", "test", "route")
_TEXT_KINDS = ("macro", *VALUE_KINDS)  # a C macro's text need not pair
_LEAF_KINDS = (*_BODY_KINDS, *_TEXT_KINDS)  # an error inside one of these costs the outline nothing
_ENDED_BY_KEYWORD = ("ruby", "lua", "elixir", "shell")  # so brackets cannot confirm an end


def check_spans(findings: Findings, root: Node, source: Source, language: Language, code: bytes) -> None:
    """`root` is the tree with errors, and `code` the source without comments and literals."""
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
