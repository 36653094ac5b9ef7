"""Finds the macros and conditionals that keep a C or C++ grammar from following real code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skimfold.readers.code.source import Extent

_NOT_CODE = re.compile(
    rb"""//(?:\\\n|.)*|/\*(?s:.*?)(?:\*/|\Z)|R"(\w*)\((?s:.*?)(?:\)\1"|\Z)|"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\.){1,4}'"""
    rb"|^[ \t]*\#(?:/\*(?s:.*?)(?:\*/|\Z)|\\\n|\"(?:[^\"\\\n]|\\.)*+\"|//.*|.)*+",
    re.MULTILINE,
)
_CONDITIONAL = re.compile(rb"[ \t]*#[ \t]*(if|el|endif)")
_ARGUMENTS = rb"\((?:[^(){};]|\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*+\))*+\))*+\))*+\)"
_CAPITALS = rb"_*[A-Z][A-Z0-9_]{2,}+\b"
_MACRO = rb"(?:%b|__[a-z]\w*+)(?:[ \t]*%b)?+" % (_CAPITALS, _ARGUMENTS)
_KEYWORD = rb"(?:const|noexcept|override|final|volatile)\b"

# In each pattern, the first group is what to hide.
_IN_CLASS_HEAD = re.compile(rb"\b(?:class|struct|union)\s+((?:%b\s+)+)(?!final\b)[A-Za-z_][\w:]*+\s*(?:final\s*)?[{:]" % _MACRO)
_AFTER_NAMESPACE = re.compile(rb"\bnamespace\s+[\w:]+\s+(%b)\s*\{" % _MACRO)
_AFTER_PARAMETERS = re.compile(rb"[\w=\]>]\s*%b\s*(?:%b\s*)*+((?:%b\s*)++)(?=[;{=]|:[^:]|%b)" % (_ARGUMENTS, _KEYWORD, _MACRO, _KEYWORD))
_AFTER_VARIABLE = re.compile(rb"\b(?!(?:return|else|const|struct|unsigned|extern|static)\b)\w++[ \t*&>]+(?:const )?[a-z_]\w*+(?:\[[^\]]*\])?\s+((?:[A-Z]+_[A-Z_]+|__attribute__ ?)%b)\s*[;=]" % _ARGUMENTS)
_ALONE = re.compile(rb"(?:\A|[;{}:>][ \t]*\n)\s*+((?:%b[ \t]*\n\s*)++)(?![{,:=.<|&+*?)-]|[\w:~]+\s*\(|noexcept)" % _MACRO, re.MULTILINE)
_BEFORE_TYPE = re.compile(
    rb"^[ \t]*(?:(?:static|extern|inline|virtual|friend|explicit|typedef)\s+)*+((?:%b[ \t]+)+)"
    rb"(?=[A-Za-z_][\w:]*+(?:<[^;(){}]*>)?[\s*&]++(?:\(\*|[A-Za-z_~]))" % _MACRO,
    re.MULTILINE,
)
_BEFORE_PARAMETER = re.compile(rb"[(,]\s*(%b\s+)(?!const\b)\w++[\s*&]++\w" % _CAPITALS)
_CALLING_CONVENTION = re.compile(
    rb"\b(?!(?:return|else|const|static|extern|inline|new|virtual|case)\b)\w++[ \t*&]+((?:%b|__[a-z]+)\s+)(?=[A-Za-z_][\w:]*+[ \t]*\()" % _CAPITALS
)
_IN_POINTER = re.compile(rb"\(\s*(%b)\s*(?:\*\s*|\b)\w+\s*\)\s*\(" % _CAPITALS)
# `_BEFORE_TYPE` comes twice because macros and keywords can alternate.
_MACRO_PATTERNS = (_IN_CLASS_HEAD, _AFTER_NAMESPACE, _ALONE, _AFTER_PARAMETERS, _AFTER_VARIABLE, _BEFORE_TYPE, _BEFORE_TYPE, _BEFORE_PARAMETER, _CALLING_CONVENTION, _IN_POINTER)
_MAX_FRAGMENT_WORDS = 40
_STANDS_APART = re.compile(rb"\(|BEGIN|END|OBJECT|PUSH|POP|DECL")


@dataclass
class _Branches:
    start: int  # of the first branch
    second: int | None = None


def _code_only(data: bytes) -> bytes:
    """The same offsets, with blanks for comments, directives and the text of literals."""

    def hide(found: re.Match[bytes]) -> bytes:
        blanks = re.sub(rb"[^\n]", b" ", found[0]) if b"\n" in found[0] else b" " * len(found[0])
        return b"0" + blanks[1:] if found[0][:1] in b"R\"'" else blanks

    return _NOT_CODE.sub(hide, data)


def has_macro_in_class_head(data: bytes) -> bool:
    """`class EXPORT Cart {}` parses without an error, but as a function."""
    return bool(_IN_CLASS_HEAD.search(data))


def find_obstacles(data: bytes, has_macros: bool) -> tuple[list[Extent], list[Extent]]:
    """What to hide from the grammar, and the part of it that modifies the definition after it."""
    code = bytearray(_code_only(data))
    hidden = list(_conditionals(data, code))
    modifiers: list[Extent] = []
    for start, stop in hidden:
        code[start:stop] = b" " * (stop - start - 1) + b"\n"
    for pattern in _MACRO_PATTERNS if has_macros else ():
        for found in list(pattern.finditer(bytes(code))):
            start, words = found.start(1), found[1].rstrip()
            if pattern is _ALONE and b"_" not in words:
                continue
            stop = start + len(words)
            hidden.append((start, stop))
            code[start:stop] = b" " * len(words)
            if pattern is _BEFORE_TYPE or (pattern is _ALONE and found[1].count(b"\n") == 1 and not _STANDS_APART.search(words)):
                modifiers.append((start, stop))
    return hidden, modifiers


def _conditionals(data: bytes, code: bytearray) -> Iterator[Extent]:
    """Every conditional directive, and the later branches of those whose branches cannot all stand together."""
    unclosed: list[_Branches] = []
    for found in _NOT_CODE.finditer(data):
        if not (directive := _CONDITIONAL.match(found[0])):
            continue
        yield found.span()
        if directive[1] == b"if":
            unclosed.append(_Branches(found.end()))
        elif unclosed and directive[1] == b"el":
            unclosed[-1].second = unclosed[-1].second or found.start()
        elif unclosed and (branches := unclosed.pop()).second and not _is_whole(code[branches.start : branches.second]):
            yield branches.second, found.end()


def _is_whole(branch: bytearray) -> bool:
    is_balanced = branch.count(b"{") == branch.count(b"}") and branch.count(b"(") == branch.count(b")")
    return is_balanced and (branch.rstrip()[-1:] in b";}," or len(branch.split()) > _MAX_FRAGMENT_WORDS)
