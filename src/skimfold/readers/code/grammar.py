"""Loads a language's tree-sitter grammar and query once, and parses with it."""

import functools
import importlib
import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

import tree_sitter

from skimfold.core.errors import UnreadableError
from skimfold.core.text import Text
from skimfold.readers.code.languages import Language
from skimfold.readers.code.source import Extent, Source, blanked, without

_QUERIES = Path(__file__).parent / "queries"
_CHUNK_BYTES = 1024  # small, because a query copies a whole chunk for each node whose text it tests
MAX_BYTES = 4 << 20  # a tree takes about 60 times the size of its text
MAX_MINIFIED_BYTES = 1 << 20
_MINIFIED_LINE_BYTES = 500  # on average
# Python's grammar keeps its open indents in a fixed buffer, and kills the process when that overflows.
_MAX_INDENT_LEVELS = 250
_DEEP_INDENT = re.compile(rb"\n(?:[ \t\f]|\\\n){6,}+")
# Several times what real code takes. Malformed input can take a parser quadratic time.
_BASE_SECONDS, _SECONDS_PER_MEGABYTE = 3, 8


def check_size(text: Text) -> None:
    if text.size > MAX_BYTES:
        raise UnreadableError(f"code over {MAX_BYTES >> 20} MB is not outlined")
    if text.size > max(MAX_MINIFIED_BYTES, text.line_count * _MINIFIED_LINE_BYTES):
        raise UnreadableError(f"minified code over {MAX_MINIFIED_BYTES >> 20} MB is not outlined")


def check_indentation(data: bytes) -> None:
    if len(set(_DEEP_INDENT.findall(data))) > _MAX_INDENT_LEVELS:
        raise UnreadableError(f"Python with over {_MAX_INDENT_LEVELS} levels of indentation is not outlined")


class Deadline:
    """Counts this thread's processor time, so that a busy machine does not change the answer."""

    def __init__(self, size_bytes: int) -> None:
        self._seconds = _BASE_SECONDS + _SECONDS_PER_MEGABYTE * size_bytes / (1 << 20)
        self._end = time.thread_time() + self._seconds
        self._earliest = time.monotonic() + self._seconds  # this clock is far cheaper to read

    def has_passed(self, *_progress: object) -> bool:
        return time.monotonic() > self._earliest and time.thread_time() > self._end

    def check(self) -> Literal[False]:
        if self.has_passed():
            raise UnreadableError(f"parsing was stopped after {self._seconds:.0f} s")
        return False


@functools.cache
def _load(language: Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    module, _, function = (language.grammar or language.name).partition(".")
    try:
        package = importlib.import_module(f"tree_sitter_{module}")
    except ImportError as error:
        raise UnreadableError(f"the {language.name} grammar did not load ({error}); reinstall skimfold") from error
    grammar = tree_sitter.Language(getattr(package, function or "language")())
    names = (language.queries or language.name).split()
    patterns = "\n".join((_QUERIES / f"{name}.scm").read_text(encoding="utf-8") for name in names)
    return grammar, tree_sitter.Query(grammar, patterns)


class Parser:
    """Parses one source, whole or in parts. It holds state, so threads do not share one."""

    def __init__(self, source: Source, language: Language) -> None:
        self.source, self.language = source, language
        self.grammar, self._query = _load(language)
        self.deadline = Deadline(len(source.data))
        self.data = source.data  # what the grammar sees: the source, with anything that would mislead it blanked

    def parse(self, extents: Sequence[Extent] = ()) -> tree_sitter.Node:
        """The tree of some extents as if nothing stood between them, or of everything. No offset moves."""
        ranges = [tree_sitter.Range(self._point(start), self._point(stop), start, stop) for start, stop in extents]
        parser, data = tree_sitter.Parser(self.grammar, included_ranges=ranges), self.data
        try:  # only a parse through a callback can be stopped, and then it raises ValueError
            return parser.parse(
                lambda offset, _: data[offset : offset + _CHUNK_BYTES], progress_callback=self.deadline.has_passed
            ).root_node
        finally:
            self.deadline.check()

    def parse_unchecked(self) -> tree_sitter.Node:
        """For text that is known to parse in time. It cannot be stopped, but other threads run meanwhile."""
        return tree_sitter.Parser(self.grammar).parse(self.data).root_node

    def matches(self, root: tree_sitter.Node) -> list[tuple[int, dict[str, list[tree_sitter.Node]]]]:
        """Each match of the language's query: the number of its pattern, and its captures."""
        found = tree_sitter.QueryCursor(self._query).matches(root, progress_callback=self.deadline.has_passed)
        self.deadline.check()
        return found

    def blank(self, extents: Iterable[Extent]) -> None:
        self.data = without(self.data, extents)

    def _point(self, offset: int) -> tuple[int, int]:
        row = bisect_right(self.source.starts, offset) - 1
        return row, offset - self.source.starts[row]


_Rewrite = tuple[bytes, bytes | Callable[[re.Match[bytes]], bytes]]


def _hide(found: re.Match[bytes]) -> bytes:
    """Blanks the first group."""
    return found.string[found.start() : found.start(1)] + blanked(found[1]) + found.string[found.end(1) : found.end()]


def _as_name(found: re.Match[bytes]) -> bytes:
    return b"_" * len(found[0])


# Valid syntax that a grammar misreads is rewritten for the parser alone, and every rewrite keeps its length.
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
    # After each comment it looks ahead over all that follow, which takes quadratic time, so a long run becomes one.
    "python": [
        (
            rb"\n([ \t]*+)#.*+(?:(?:\n[ \t]*+(?=\n))*+\n\1#.*+){40,}+",
            lambda run: b"\n" + run[0][1:].replace(b"\n", b" "),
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
    # Without semicolons, a generic call signature is read as the type arguments of the line before.
    "typescript": [*_TYPESCRIPT, (rb"(?<=[\w>\]])((?:\n *+//.*+)*+\n *) (?=<[A-Z].*>\()", rb"\1;")],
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
