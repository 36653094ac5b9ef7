"""Reads a question, which may be one identifier or a whole issue, and finds the files that it names."""

import heapq
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from skimfold.core.roles import Role
from skimfold.core.terms import terms_in
from skimfold.repo.extract import Kind
from skimfold.repo.imports import Paths

MAX_QUESTION_CHARS = 50_000
_MAX_TERMS = 300
_MAX_SHORT_CHARS = 200  # a longer line is an issue that has lost its line breaks
_TITLE_WEIGHT = 2  # the first line is the writer's own summary
_PASTED_WEIGHT = 0.4  # pasted code and output are mostly set-up, which the prose around them does not mention
_PLAIN_NAME_WEIGHT = 0.3  # an ordinary word may be a definition's name by chance

# What an issue form adds: instructions, ticked boxes, short headings after the title, and uploaded pictures.
_FORM_TEXT = re.compile(
    r"<!--(?s:.{0,2000}?)-->|\n[-*] \[[ xX]\] (?:I|My|The (?:bug|issue))\b.*"
    r"|\n(?:#{2,4} [A-Za-z ?:/-]{1,50}|\*\*[A-Za-z ?:/-]{1,50}\*\*:?)(?=\r?\n)|!\[[^\]\n]{0,200}\]\(\S{1,500}\)"
)
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_PASTED_LINE = re.compile(r"\s|>>>|\$ ")
_TWO_WORDS = re.compile(r"\b[a-z]+ [a-z]+\b")
_NAME = re.compile(r"\w+")
_QUALIFIED_NAME = re.compile(r"\b(?=(\w+)(?:\.|::|#|->)(\w+))")
_SPELLED_AS_CODE = re.compile(r"[_.\d]|.[A-Z]")
_USED_AS_CODE = re.compile(r"[`.](\w+)|\b(\w+)[(`]")
_ONE_NAME = re.compile(r"(?:(?:def|class|fn|func|function) )?`?(?:\w+(?:\.|::|#))*?((?:\w+(?:\.|::|#))?\w+)(?:\(\))?`?")
_ROLE_WORDS: dict[Role, str] = {
    "test": r"tests?|tested|test_\w+|test cases?|specs",
    "docs": r"docs?|documentation|documented|readme|changelog|guide|release notes",
    "example": r"examples?|demos?|tutorials?|benchmarks?",
    "vendored": r"vendor(?:ed)?|third.party",
    "generated": r"generated|minified|lock ?file",
    "data": r"(?:config|configuration|data|json|ya?ml|toml|translation) files?",
}
# "tests for the cart" and "where is it documented" ask for such files; "teardown is skipped if a test fails" does not.
_ASKING = r"(?:^|\b(?:the|which|what|in) )(?:{0})\b|\b(?:{0})(?:\W*$| (?:for|of|about|on|that|cover\w*)\b)"


@dataclass(frozen=True)
class Question:
    text: str
    terms: dict[str, float]  # with its weight, as are each pair and name
    title_terms: frozenset[str]
    pairs: dict[tuple[str, str], float]  # of terms that follow each other
    names: dict[str, float]  # as spelled: `total` and `Cart.total`
    only_name: str  # if the question is nothing but a name
    mentions: frozenset[Role]
    asks_for: frozenset[Role]

    @property
    def is_issue(self) -> bool:
        return "\n" in self.text or len(self.text) > _MAX_SHORT_CHARS

    @property
    def is_spelled_as_code(self) -> bool:
        """Whether `only_name` could not be an ordinary word in lower case."""
        return bool(self.only_name) and not (self.text.isalpha() and self.text.islower())

    @property
    def is_one_identifier(self) -> bool:
        """As against one ordinary word, or a file's name."""
        return "." not in self.only_name and bool(_SPELLED_AS_CODE.search(self.only_name))


def read_question(text: str) -> Question:
    text = _FORM_TEXT.sub("", text[:MAX_QUESTION_CHARS]).strip() or text[:MAX_QUESTION_CHARS]
    title, _, rest = text.partition("\n")
    prose = "\n".join([title, *filter(_is_prose, _FENCED.sub("", rest).splitlines())])
    terms, title_terms = terms_in(text), terms_in(title)
    only_name = _ONE_NAME.fullmatch(text)
    return Question(
        text,
        _weigh(terms, title_terms, terms_in(prose)),
        frozenset(title_terms),
        dict.fromkeys(itertools.pairwise(terms), 1.0)
        | dict.fromkeys(itertools.pairwise(title_terms), 1 + _TITLE_WEIGHT),
        _weigh_names(text, title, prose),
        re.sub("::|#", ".", only_name[1]) if only_name else "",
        _roles(r"\b(?:{0})\b", title),
        _roles(_ASKING, "" if rest else title),
    )


def _roles(template: str, line: str) -> frozenset[Role]:
    return frozenset(role for role, words in _ROLE_WORDS.items() if re.search(template.format(words), line.lower()))


def _is_prose(line: str) -> bool:
    return not _PASTED_LINE.match(line) and len(_TWO_WORDS.findall(line)) > 1


def _weigh(words: list[str], in_title: list[str], in_prose: list[str]) -> dict[str, float]:
    """A repeated word counts for more, but never for more than three."""
    title, prose = set(in_title), set(in_prose)
    weights = {
        word: 3 * count / (count + 2) * (1 if word in prose else _PASTED_WEIGHT) + _TITLE_WEIGHT * (word in title)
        for word, count in Counter(words).items()
    }
    return dict(heapq.nlargest(_MAX_TERMS, weights.items(), key=lambda entry: entry[1]))


def _weigh_names(text: str, title: str, prose: str) -> dict[str, float]:
    as_code = set(itertools.chain.from_iterable(_USED_AS_CODE.findall(text)))
    return {
        name: weight * (1 if name in as_code or _SPELLED_AS_CODE.search(name) else _PLAIN_NAME_WEIGHT)
        for name, weight in _weigh(_names(text), _names(title), _names(prose)).items()
    }


def _names(text: str) -> list[str]:
    return [*_NAME.findall(text), *map(".".join, _QUALIFIED_NAME.findall(text))]


_PATH_OR_MODULE = re.compile(r"[\w./\\@-]+")
_AFTER_A_FRAME = re.compile(r'", line \d| in \S+\(|:\d+(?::| in |\)| \+0x|\s*$)', re.MULTILINE)
_INNERMOST_LAST = re.compile(r"most recent call last|\.py\b")  # other languages print the innermost frame first
_MODULE_ENDINGS = (".py", ".java", ".kt", ".scala", ".cs", ".rs")
_MAX_PATH_PARTS = 12
_MAX_WORD_CHARS = 400
# A traceback passes through many files, a module may be named only to import from it, and a name without a folder
# (`setup.py`) may be a file of the writer's own.
_FRAME_WEIGHT = _MODULE_WEIGHT = _BARE_NAME_WEIGHT = 0.35


def mentioned_files(text: str, paths: Paths) -> dict[str, float]:
    """Weights up to 1, which is for a path that is written out and fits one file."""
    weights: dict[str, float] = {}
    frames: list[tuple[str, ...]] = []

    def add(files: list[str] | tuple[str, ...], weight: float) -> None:
        for path in files:
            weights[path] = max(weights.get(path, 0), weight / len(files))

    for found in _PATH_OR_MODULE.finditer(text):
        word = found[0].replace("\\", "/").rstrip(".")[-_MAX_WORD_CHARS:]
        if "." not in word and "/" not in word:
            continue
        if not (files := _by_path(word, paths)):
            add(_by_module(word, paths), _MODULE_WEIGHT)
        elif _AFTER_A_FRAME.match(text, found.end()):
            frames.append(tuple(files))
        else:
            add(files, 1 if "/" in word else _BARE_NAME_WEIGHT)
    for depth, frame in enumerate(dict.fromkeys(frames[::-1] if _INNERMOST_LAST.search(text) else frames), 1):
        add(frame, _FRAME_WEIGHT / depth)
    return weights


def files_at(query: str, paths: Paths) -> list[str]:
    """The files that a query means if it is nothing but a path, or a dotted module's whole name."""
    word = query.replace("\\", "/")
    if len(word) > _MAX_WORD_CHARS or not ("." in word or "/" in word):
        return []
    if (exact := posixpath.normpath(word)) in paths:
        return [exact]
    if len(word.split()) > 1:
        return []
    modules = (paths.ending_in(word.replace(".", "/") + ending) for ending in _MODULE_ENDINGS)
    return _by_path(word, paths) or next(filter(None, modules), [])


def _by_path(word: str, paths: Paths) -> list[str]:
    """The path may start on the writer's machine, or in a URL, so its longest known ending counts."""
    parts = posixpath.normpath(word).split("/")[-_MAX_PATH_PARTS:]
    for start in range(max(1, len(parts) - 1)):  # a name alone, from another folder, is another project's file
        if files := paths.ending_in("/".join(parts[start:])):
            return files
    return []


def _by_module(word: str, paths: Paths) -> list[str]:
    parts = word.split(".")[:_MAX_PATH_PARTS]
    stems = ("/".join(parts[:count]) for count in range(len(parts), 1, -1))
    return next(filter(None, (paths.ending_in(stem + ending) for stem in stems for ending in _MODULE_ENDINGS)), [])


_NOT_SOURCE = 0.3  # tests and docs repeat a question's words, but the answer is usually in the source
_WITHOUT_DEFINITIONS = 0.7  # templates, styles, and languages that have no reader
_ASKED_FOR = 2  # "tests for the cart" wants tests above the source
_MENTIONED = 0.45  # an issue called "Test runner crashes" is still about the source
# A bundle has most functions of several smaller files. Those must differ from each other, or the versions of one
# module for several platforms would make their largest a bundle.
_MIN_BUNDLE_FUNCTIONS, _MIN_PARTS, _MIN_PART_FUNCTIONS = 30, 3, 3
_COPIED_SHARE = 0.8  # of a part's functions; a bundler drops unused ones
_MAX_PART_SHARE = 2 / 3  # of all that is copied


def priors_for(question: Question) -> dict[tuple[Role, Kind], float]:
    def prior(role: Role, kind: Kind) -> float:
        role = "generated" if kind == Kind.GENERATED else role
        if role in question.asks_for:
            return _ASKED_FOR
        if role != "source":
            return _MENTIONED if role in question.mentions else _NOT_SOURCE
        return _WITHOUT_DEFINITIONS if kind == Kind.TEXT else 1

    return {(role, kind): prior(role, kind) for role in get_args(Role) for kind in Kind}


def find_bundles(functions: Mapping[str, set[str]]) -> set[str]:
    """The amalgamations and bundles among some files, whatever they are called, given each file's functions."""

    def is_bundle(own: set[str]) -> bool:
        smaller = (other for other in functions.values() if _MIN_PART_FUNCTIONS <= len(other) <= len(own) / 2)
        parts = [other for other in smaller if len(other & own) >= _COPIED_SHARE * len(other)]
        copied = len(set[str]().union(*parts))
        return (
            len(parts) >= _MIN_PARTS
            and copied >= _MIN_BUNDLE_FUNCTIONS
            and max(map(len, parts)) <= _MAX_PART_SHARE * copied
        )

    return {path for path, own in functions.items() if is_bundle(own)}
