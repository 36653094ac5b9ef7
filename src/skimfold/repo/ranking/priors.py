"""How much a file counts for a question, before any word of it is matched."""

from typing import get_args

from skimfold.core.roles import Role
from skimfold.repo.index.extract import Kind
from skimfold.repo.ranking.question import Question

_NOT_SOURCE = 0.3  # tests and docs repeat a question's words, but the answer is usually in the source
_WITHOUT_DEFINITIONS = 0.7  # templates, styles, and languages that have no reader
_ASKED_FOR = 2  # "tests for the cart" wants tests above the source
_MENTIONED = 0.45  # an issue called "Test runner crashes" is still about the source


def priors_for(question: Question) -> dict[tuple[Role, Kind], float]:
    def prior(role: Role, kind: Kind) -> float:
        role = "generated" if kind == Kind.GENERATED else role
        if role in question.asks_for:
            return _ASKED_FOR
        if role != "source":
            return _MENTIONED if role in question.mentions else _NOT_SOURCE
        return _WITHOUT_DEFINITIONS if kind == Kind.TEXT else 1

    return {(role, kind): prior(role, kind) for role in get_args(Role) for kind in Kind}
