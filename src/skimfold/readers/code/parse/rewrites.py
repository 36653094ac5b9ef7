"""Valid syntax that a grammar misreads, rewritten for the parser alone. Every rewrite keeps its length."""

import re
from collections.abc import Callable

from skimfold.readers.code.languages import Language
from skimfold.readers.code.parse.source import blanked

_Rewrite = tuple[bytes, bytes | Callable[[re.Match[bytes]], bytes]]


def _hide(found: re.Match[bytes]) -> bytes:
    """Blanks the first group."""
    return found.string[found.start() : found.start(1)] + blanked(found[1]) + found.string[found.end(1) : found.end()]


def _as_name(found: re.Match[bytes]) -> bytes:
    return b"_" * len(found[0])


# These are misread without an error, so they are always rewritten.
_BEFORE_PARSING: dict[str, list[_Rewrite]] = {
    "haskell": [(rb"\S.*", lambda code: code[0].replace(b"\t", b" "))],  # it accepts a tab only as indentation
    # It ends a class at its name if the constructor is on the next line.
    "kotlin": [
        (
            rb"\bclass \w++(?:<[^{}\n]{1,200}>)?(?:\s++(?:@[\w.]++(?:\([^()\n]*+\))?|[a-z]++(?<!constructor))){0,6}+"
            rb"\s++constructor\(",
            lambda head: head[0].replace(b"\n", b" "),
        )
    ],
    # It can take a body that starts on its own line for a separate block.
    "scala": [(rb"(\b(?:extends|with) [^\n/\"{}]{1,300})(\n[ \t]*)\{", rb"\1{\2")],
}
_JSX: list[_Rewrite] = [
    (rb"&", b"|"),  # refused in JSX text and attributes; in code, the two fit the same places
    (rb"""(?<=\s)(?:class|for|default|in)(?==[{"'])""", _as_name),  # a keyword as an attribute
]
_TYPESCRIPT: list[_Rewrite] = [
    (rb"""(?<=typeof )import\(["'][^"'\n]*["']\)|\bimport\(["'][^"'\n]*["']\)(?=\.(?!then|catch))""", _as_name),
    (rb"\bin(?=(?:stanceof)?[_$\d])", b"IN"),  # on a new line, the member `in_stock` is read as the operator
    (rb"\bexport (type) \*", _hide),
    (rb"[<,]\s*+((?:in |out )+)[A-Z]", _hide),  # variance
]
_AFTER_ERRORS: dict[str, list[_Rewrite]] = {
    "javascript": _JSX,
    "typescript": _TYPESCRIPT,
    "tsx": _JSX + _TYPESCRIPT,
    "cpp": [
        (rb"= \{\}(?=\s*+[,)])", b"= 0 "),  # as a default argument
        (rb"\(\^", b"(*"),  # a block's type, in Objective-C and Apple's C
        (rb'(@(?=")|\b_(?:Nullable|Nonnull|_nullable|_nonnull)\b)', _hide),
        (rb"(?m)^((?:extern )?template (?:class|struct) [^;{}]{1,300};)", _hide),  # an explicit instantiation
        (rb"(?m)^(TEST\w*\(\w++, )(\w++)", lambda test: test[1] + b"_" * len(test[2])),  # a case named by a keyword
    ],
    "kotlin": [
        (rb"(?m)^[ \t]*+(?:!?is |!?in |else|[A-Z])[^\n=]{0,200}?( if .{1,200}?) ->", _hide),  # a guard in `when`
        (rb'(\$\$+)"', _hide),
    ],
}


def before_parsing(data: bytes, language: Language) -> bytes:
    return _rewritten(data, _BEFORE_PARSING.get(language.name, []))


def after_errors(data: bytes, language: Language) -> bytes:
    return _rewritten(data, _AFTER_ERRORS.get(language.name, []))


def _rewritten(data: bytes, rewrites: list[_Rewrite]) -> bytes:
    for pattern, replacement in rewrites:
        data = re.sub(pattern, replacement, data)
    return data
