"""Reads a question, which may be one identifier or a whole issue with its code and tracebacks."""

import heapq
import itertools
import re
from collections import Counter
from dataclasses import dataclass

from skimfold.core.roles import Role
from skimfold.core.terms import terms_in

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
