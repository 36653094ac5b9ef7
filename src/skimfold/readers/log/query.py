"""What a query asks of a log: lines that hold its words, the rarer words counting for more."""

import math
import re
from collections.abc import Sequence

from skimfold.core.regions import Note

NO_ANSWER = Note("no line matches the query")

_MAX_TERMS = 8
_WORD = re.compile(r"\w(?:[\w./:-]*\w)?")
# A line is an answer when it scores at least this share of the best line's score.
_ANSWER_SHARE = 0.6


def terms_of(query: str) -> list[str]:
    """The whole query and then its words, in lower case."""
    phrase = query.strip().lower()
    words = [word for word in _WORD.findall(phrase) if len(word) > 1]
    return list(dict.fromkeys([phrase, *words]))[:_MAX_TERMS] if phrase else []


def patterns_of(terms: Sequence[str]) -> list[re.Pattern[str]]:
    return [re.compile(re.escape(term), re.IGNORECASE) for term in terms]


def answers(texts: Sequence[str], terms: Sequence[str]) -> list[int]:
    """Indexes of the texts that match best, best first."""
    lowered = [text.lower() for text in texts]
    scores: dict[int, float] = {}
    for term in terms:
        holders = [index for index, text in enumerate(lowered) if term in text]
        for index in holders:
            scores[index] = scores.get(index, 0) + math.log(1 + len(texts) / len(holders))
    floor = _ANSWER_SHARE * max(scores.values(), default=0)
    return sorted((index for index in scores if scores[index] >= floor), key=lambda index: (-scores[index], index))
