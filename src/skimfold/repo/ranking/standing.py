"""How much a file counts for a question, before any word of it is matched."""

from typing import get_args

from skimfold.repo.index.extract import Kind
from skimfold.repo.ranking.question import Question
from skimfold.repo.roles import Role

_SIDE = 0.3  # tests and docs repeat a question's words, but the answer is usually in the source
_WITHOUT_DEFINITIONS = 0.7  # templates, styles, and languages that have no reader
_ASKED_FOR = 1.5
_IN_AN_ISSUES_TITLE = 0.45  # "Test runner crashes" is still about the source


def standings(question: Question) -> dict[tuple[Role, Kind], float]:
    asked = _ASKED_FOR if question.is_one_line else _IN_AN_ISSUES_TITLE

    def standing(role: Role, kind: Kind) -> float:
        role = "generated" if kind == Kind.GENERATED else role
        if role != "source":
            return asked if role in question.asks_for else _SIDE
        return _WITHOUT_DEFINITIONS if kind == Kind.TEXT else 1

    return {(role, kind): standing(role, kind) for role in get_args(Role) for kind in Kind}
