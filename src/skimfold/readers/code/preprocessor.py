"""Finds the macros and conditionals that keep a C, C++ or C# grammar from following real code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skimfold.readers.code.source import Extent, blanked, without

_COMMENT = rb"/\*(?s:.*?)(?:\*/|\Z)"
_STRING = rb'"(?:[^"\\\n]|\\(?s:.))*+"'
_NOT_CODE = (
    rb"""//(?:\\\n|.)*|%b|\b[uUL8]*R"(\w*)\((?s:.*?)(?:\)\1"|\Z)|%b|'(?:[^'\\\n]|\\.){1,4}'"""
    rb"|^[ \t]*(?P<directive>\#)(?:%b|\\\n|%b|//.*|.)*+" % (_COMMENT, _STRING, _COMMENT, _STRING)
)
_CSHARP_STRING = rb'"""(?s:.*?)"""|@\$?"(?:[^"]|"")*+"|'
_INLINE_COMMENT = re.compile(rb"/\*.*?\*/")
_STRIPPED_LINE = re.compile(rb"\S(?:.*\S)?")
_CONDITIONAL = re.compile(rb"#[ \t]*(if|el|endif)")
_MAX_FRAGMENT_WORDS = 100  # a branch with more holds definitions of its own, which must not be hidden

_PIECES = {
    b"ARGUMENTS": rb"\((?:[^(){};]|\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*+\))*+\))*+\))*+\)",
    b"CAPITALS": rb"(?:_*[A-Z][A-Z0-9_]{2,}+\b|_*[A-Za-z]++_[A-Z][A-Z0-9_]{2,}+\b)",
    b"QUALIFIER": rb"(?:const|noexcept|override|final|volatile)\b",
    b"SPECIFIER": rb"(?:static|extern|inline|virtual|friend|explicit|typedef|constexpr)\b",
    b"STATEMENT": rb"(?:return|else|if|while|for|switch|case|new)\b",
}
_MACRO = rb"(?:CAPITALS(?:[ \t]*ARGUMENTS)?+|__[a-z]\w*+(?:[ \t]*(?=\(\()ARGUMENTS|(?![ \t]*\()))"


def _pattern(template: bytes) -> re.Pattern[bytes]:
    spelled = re.sub(b"|".join(_PIECES), lambda piece: _PIECES[piece[0]], template.replace(b"MACRO", _MACRO))
    return re.compile(spelled, re.MULTILINE)


# In each of these, the first group is what to hide.
_ATTRIBUTE = _pattern(rb"\b((?:__attribute__|__declspec)\s*ARGUMENTS)")
_IN_CLASS_HEAD = _pattern(rb"\b(?:class|struct|union)\s+((?:MACRO\s+)+)(?!final\b)[A-Za-z_][\w:]*+\s*(?:final\s*)?[{:]")
_AFTER_NAMESPACE = _pattern(rb"\bnamespace\s+[\w:]+\s+(MACRO)\s*\{")
_ALONE = _pattern(
    rb"(?:\A|[;{}:>][ \t]*\n)\s*+((?:(?=\w*_)MACRO[ \t]*\n\s*+)++)(?![{,:=.<|&+*?)-]|[\w:~]+\s*\(|noexcept)"
)
_AFTER_PARAMETERS = _pattern(
    rb"(?:\b(?!STATEMENT)\w++|[=\]>])\s*+ARGUMENTS\s++(?:QUALIFIER\s*)*+((?:MACRO\s*+)++)(?=[;{=]|:[^:]|QUALIFIER)"
)
_AFTER_VARIABLE = _pattern(
    rb"\b(?!STATEMENT|SPECIFIER|const|struct|unsigned)\w++[ \t*&>]++(?:const )?[a-z_]\w*+(?:\[[^\]\n]*\])?\s++"
    rb"([A-Z]+_[A-Z_]+ARGUMENTS)\s*[;=]"
)
_BEFORE_TYPE = _pattern(
    rb"^[ \t]*+(?:(?:SPECIFIER|\[\[\w+\]\])[ \t]++)*+((?:MACRO[ \t]++)+)"
    rb"(?=[A-Za-z_][\w:]*+(?:<[^;(){}]*>)?[\s*&]++(?:\(\*|[A-Za-z_~]))"
)
_BEFORE_PARAMETER = _pattern(rb"[(,]\s*+(CAPITALS\s+)(?!const\b)\w++[\s*&]++\w")
_CALLING_CONVENTION = _pattern(
    rb"\b(?!STATEMENT|SPECIFIER|const\b)\w++[ \t*&]++((?:CAPITALS|__[a-z]+)\s++)(?=[A-Za-z_][\w:]*+[ \t]*\()"
)
_IN_POINTER = _pattern(rb"\(\s*+(CAPITALS)\s*+(?:\*\s*)?\w+\s*\)\s*\(")
_BY_ITS_NAME = _pattern(
    rb"\b((?=[A-Z_]*?_(?:[A-Z]*API|ABI|EXPORT|INLINE|CONSTEXPR|RESTRICT|UNUSED))CAPITALS)[ \t]+[A-Za-z_~]"
)
# Macros that stand for `try`, `catch` or a loop's head. Without them, what is left is a plain block.
_BEFORE_BLOCK = _pattern(
    rb"(?:[;{})]|\belse|:(?=\s))\s*+((?=\w*?(?:(?:\b|_)(?:TRY|CATCH|EXCEPT|FINALLY)(?:\b|_)|(?i:for_?each|forever)))"
    rb"\w++(?:\s*+ARGUMENTS)?+)\s*+(?=\{)"
)
_QT_SIGNALS = _pattern(rb"^[ \t]*+((?:signals|Q_SIGNALS)[ \t]*:)")
_QT_SLOTS = _pattern(rb"\b(?:public|protected|private)[ \t]++(slots|Q_SLOTS)[ \t]*:")
_QT_STATEMENT = _pattern(rb"\b(emit|Q_EMIT)[ \t]+\w")
_QT_MEMBER = _pattern(rb"^[ \t]*+(Q_[A-Z_]++ARGUMENTS|Q_OBJECT|Q_GADGET)[ \t]*+$")
_MACRO_PATTERNS = (
    _QT_SIGNALS,
    _QT_SLOTS,
    _QT_STATEMENT,
    _QT_MEMBER,
    _BEFORE_BLOCK,
    _ATTRIBUTE,
    _BY_ITS_NAME,
    _IN_CLASS_HEAD,
    _AFTER_NAMESPACE,
    _ALONE,
    _AFTER_PARAMETERS,
    _AFTER_VARIABLE,
    _BEFORE_TYPE,
    _BEFORE_TYPE,  # again, because macros and keywords can alternate
    _BEFORE_PARAMETER,
    _CALLING_CONVENTION,
    _IN_POINTER,
)
# Catch2 and doctest: `TEST_CASE("title", "[tags]") {`. In the code, a string is a zero followed by blanks.
_TITLED_TEST = _pattern(
    rb"\b(?:\w*TEST_CASE\w*|\w*SCENARIO\w*|TEST_SUITE"
    rb"|(?:CATCH_|DOCTEST_)?(?:(?:DYNAMIC_)?SECTION|SUBCASE|(?:AND_)?(?:GIVEN|WHEN|THEN)))"
    rb"\s*+(?=\((?:ARGUMENTS|(?!0)\w++|[^0(){};])*+(0))ARGUMENTS(?=\s*+\{)"
)
_TITLE = re.compile(_STRING)
_STATEMENT_MACRO = re.compile(rb"\(|BEGIN|END|OBJECT|PUSH|POP|DECL|\n.*\n", re.DOTALL)


@dataclass
class _Branches:
    start: int  # of the first branch
    second: int | None = None


def has_macro_in_class_head(data: bytes) -> bool:
    """`class EXPORT Cart {}` parses without an error, but as a function."""
    return bool(_IN_CLASS_HEAD.search(data))


class Preprocessor:
    def __init__(self, data: bytes, language: str) -> None:
        has_macros = language in ("c", "cpp")
        self._data = data
        self._code = bytearray(data)  # with blanks for comments, directives, literals and all that is hidden
        self.hidden: list[Extent] = []  # what the grammar should not see
        self.modifiers: list[Extent] = []  # hidden macros that belong to the definition after them
        self._hide_conditionals(list(self._directives(language)))
        self._tests = list(_TITLED_TEST.finditer(bytes(self._code))) if has_macros else []
        for test in self._tests:
            self._code[test.start() : test.end()] = _as_condition(test, b"0")
        for pattern in _MACRO_PATTERNS if has_macros else ():
            self._hide_macros(pattern)

    @property
    def code(self) -> bytes:
        return bytes(self._code)

    def rewritten(self) -> bytes:
        """What the grammar should see. A titled test becomes `if ("title")`, which the query names."""
        data = bytearray(without(self._data, self.hidden))
        for test in self._tests:
            title = _TITLE.match(self._data, test.start(1), test.end())
            data[test.start() : test.end()] = _as_condition(test, title[0] if title else b"0")
        return bytes(data)

    def depths(self) -> list[int | None] | None:
        """How deep in brackets each line starts, or None for a line without code. None if they do not balance."""
        depths: list[int | None] = []
        depth = 0
        for line in map(bytearray.lstrip, self._code.split(b"\n")):
            depths.append(depth - line.startswith((b"}", b")")) if line else None)
            depth += line.count(b"{") + line.count(b"(") - line.count(b"}") - line.count(b")")
        return None if depth else depths

    def _blank(self, start: int, stop: int) -> None:
        self._code[start:stop] = blanked(bytes(self._code[start:stop]))

    def _hide(self, start: int, stop: int) -> None:
        self.hidden.append((start, stop))
        self._blank(start, stop)

    def _directives(self, language: str) -> Iterator[Extent]:
        """Yields each directive, and blanks all comments, literals and directives as it goes."""
        not_code = _CSHARP_STRING + _NOT_CODE if language == "csharp" else _NOT_CODE
        for found in re.finditer(not_code, self._data, re.MULTILINE):
            self._blank(*found.span())
            if found["directive"]:
                yield found.start("directive"), found.end()
            elif not found[0].startswith(b"/"):
                self._code[found.start()] = ord("0")

    def _hide_conditionals(self, directives: list[Extent]) -> None:
        """Hides every conditional directive, and the `#else` branches where the first branch is only a fragment."""
        unclosed: list[_Branches] = []
        for start, stop in directives:
            if not (directive := _CONDITIONAL.match(self._data, start)):
                # The grammars end a macro at a comment.
                self.hidden += (comment.span() for comment in _INLINE_COMMENT.finditer(self._data, start, stop))
                continue
            self._hide(start, stop)
            if directive[1] == b"if":
                unclosed.append(_Branches(stop))
            elif unclosed and directive[1] == b"el":
                unclosed[-1].second = unclosed[-1].second or start
            elif unclosed and (last := unclosed.pop()).second and not _can_stand(self._code[last.start : last.second]):
                self._hide(last.second, stop)

    def _hide_macros(self, pattern: re.Pattern[bytes]) -> None:
        for found in pattern.finditer(bytes(self._code)):
            for words in _STRIPPED_LINE.finditer(found.string, *found.span(1)):  # directives may lie between
                self._hide(*words.span())
            extent = found.start(1), found.start(1) + len(found[1].rstrip())
            if pattern in (_ATTRIBUTE, _BY_ITS_NAME, _BEFORE_TYPE) or (
                pattern is _ALONE and not _STATEMENT_MACRO.search(found[1])
            ):
                self.modifiers.append(extent)


def _as_condition(test: re.Match[bytes], title: bytes) -> bytes:
    before, after = test.string[test.start() + 3 : test.start(1)], test.string[test.start(1) + len(title) : test.end()]
    return b"if(" + blanked(before) + title + blanked(after[:-1]) + b")"


def _can_stand(branch: bytearray) -> bool:
    is_balanced = branch.count(b"{") == branch.count(b"}") and branch.count(b"(") == branch.count(b")")
    is_ended = branch.rstrip()[-1:] in b";}," or branch.rstrip().endswith(b"@end")
    return len(branch.split()) > _MAX_FRAGMENT_WORDS or (is_balanced and is_ended)
