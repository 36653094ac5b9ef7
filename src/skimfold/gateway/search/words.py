"""Splits names and prose into the words that search goes by."""

import re

# Scripts without spaces: Japanese kana, Chinese characters and Korean syllables.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_UNSPACED_PROSE = re.compile(rf"[{_UNSPACED}\u3000-\u303f\uff00-\uffef]+")  # with its punctuation
_CAMEL_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a about an and any are as at be by can could do does for from how i in into is it its me my of on or our
        please s should so some that the their them then there these this those to want was we what when where which
        who will with would you your""",
    )
)


def spaced(name: str) -> str:
    """`getUser_id` as `get user id`."""
    return " ".join(_WORD.findall(_CAMEL_HUMP.sub(" ", name))).lower()


def without_unspaced(text: str) -> str:
    return _UNSPACED_PROSE.sub(" ", text)


def words(text: str) -> list[str]:
    """A camel-case word counts whole and in pieces, so that `GitHub` meets both `github` and `git_hub`."""
    found: list[str] = []
    for word in _WORD.findall(text):
        if not word.isascii() and _IS_UNSPACED.match(word):
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
            continue
        found.append(word.lower())
        if not word.islower() and len(pieces := _CAMEL_HUMP.split(word)) > 1:
            found += [piece.lower() for piece in pieces]
    return found


def query_words(query: str) -> list[str]:
    distinct = list(dict.fromkeys(words(query)))
    return [word for word in distinct if word not in _FILLERS] or distinct
