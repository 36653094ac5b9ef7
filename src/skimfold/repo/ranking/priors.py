"""How much a file counts for a question, before any word of it is matched."""

from collections.abc import Mapping
from typing import get_args

from skimfold.core.roles import Role
from skimfold.repo.index.extract import Kind
from skimfold.repo.ranking.question import Question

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
