"""Tells a project's own source from its tests, docs, examples, and vendored or generated code."""

import re
from typing import Literal

Role = Literal["source", "test", "docs", "example", "vendored", "generated", "data"]

_FOLDERS: dict[Role, str] = {
    "vendored": r"_?vendor(?:ed)?|third[-_]?party|3rdparty|node_modules|bower_components|site-packages|extern|\.?venv",
    "generated": r"dist|generated|__generated__|__snapshots__|__pycache__",
    "test": r"tests|__tests__|__mocks__|specs?|testdata|test[-_]?(?:suite|data|cases)|fixtures|e2e|\w+[-_.]tests?",
    "docs": r"docs?|documentation|changelogs?(?:\.d)?|changes|\.changeset|news|release[-_]?notes|\.github",
    "example": r"examples?|samples?|demos?|tutorials?|galler(?:y|ies)|bench(?:es|marks?)?|\w+_bench(?:marks)?",
}
_NAMES: dict[Role, str] = {
    "generated": r".*(?:[.-]min\.(?:js|css)|\.map|\.lock|-lock\.\w+|\.snap|_pb2(?:_grpc)?\.pyi?|\.pb\.\w+"
    r"|[._]generated\.\w+|\.g\.\w+|\.designer\.cs)|go\.sum",
    "test": r"test_.*|tests?\.\w+|conftest\.py|.*[._-](?:tests?|spec|unittest)\.\w+|(?-i:\w+[a-z]Tests?\.\w+)",
    "docs": r".*\.(?:md|mdx|markdown|rst|adoc|rdoc|tex|\d)|(?!cmakelists|requirements).*\.txt"
    r"|(?:readme|changelog|changes|history|news|licen[sc]e|copying|authors|notice)(?:[-_]\w+)?",
    "data": r".*\.(?:json[lc5]?|csv|tsv|xml|svg|pot?|ipynb|log|dat|ya?ml|toml|ini|cfg|properties)"
    r"|pkg-info|metadata|record",
}
_IN_FOLDER = {role: re.compile(rf"(?:^|/)(?:{names})/", re.IGNORECASE) for role, names in _FOLDERS.items()}
_NAMED = {role: re.compile(names, re.IGNORECASE) for role, names in _NAMES.items()}
# Deeper down, a folder of this name is as often a library's own tools for testing.
_TEST_FOLDER = re.compile(r"^(?:test|testing|t)/|(?:^|/)src/\w*[tT]est/|/test/.*(?<!\.py)$")


def role_of(path: str) -> Role:
    """By its path alone, relative to the folder that was asked about."""
    folder, slash, name = path.rpartition("/")
    for role, pattern in _IN_FOLDER.items():
        if pattern.search(folder + slash):
            return role
    if _TEST_FOLDER.search(path):
        return "test"
    return next((role for role, pattern in _NAMED.items() if pattern.fullmatch(name)), "source")
