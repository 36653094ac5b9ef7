"""pytest's fixtures, which a test asks for by the name of a parameter."""

import os
import re
from collections.abc import Iterator
from functools import partial

from skimfold.references.scopes import Binding, Scope, holds
from skimfold.references.sources import Sources
from skimfold.repo.folders import folder_of, folders_above

_PASSES_MOCK = re.compile(r"(?s)@(?:\w+\.)*patch(?:\([^,]*|\.object\([^,]*,[^,]*)(?:,\s*(?!new *=)\w+ *=.*)?,?\s*\)")


def fixture_reach(binding: Binding) -> str | None:
    """For a fixture, how the paths start whose tests can ask for it."""
    if not (binding.kind == "function" and binding.opens and binding.file.region(binding.node, "fixture")):
        return None
    path, name = binding.file.path, os.path.basename(binding.file.path)
    if binding.scope.kind == "function":
        return None
    return folder_of(path) if name == "conftest.py" else path if "test" in name else ""  # the last is a plugin


def are_nested_fixtures(one: Binding, other: Binding) -> bool:
    """The inner one overrides the outer."""
    mine, theirs = fixture_reach(one), fixture_reach(other)
    return mine is not None and theirs is not None and (mine.startswith(theirs) or theirs.startswith(mine))


def asks_for_fixture(parameter: Binding) -> bool:
    """pytest fills the parameters of tests and fixtures, but for those with a default or given by `parametrize`."""
    function, file = parameter.scope.binding, parameter.file
    if parameter.kind != "parameter" or not function or "default" in parameter.declaration.type:
        return False
    around = [one for one in file.ancestors(function.declaration) if one.type == "decorated_definition"]
    decorators = [file.spelling(one) for outer in around for one in outer.named_children if one.type == "decorator"]
    if not (function.name.startswith("test") or any("fixture" in one for one in decorators)):
        return False
    marks = [file.spelling(one.declaration) for one in file.module.names.get("pytestmark", ())]
    given = re.compile(rf"""parametrize\(\s*(?:argnames *= *)?[\[(]?[\w\s,"']*\b{parameter.name}\b""")
    is_given = any(given.search(one) and "indirect" not in one for one in (*decorators, *marks))
    mocks = parameter.scope.parameters[: sum(bool(_PASSES_MOCK.fullmatch(one)) for one in decorators)]
    return not is_given and not any(holds(one["parameter"][0], parameter.node) for one in mocks)


def fixture_for(parameter: Binding, sources: Sources) -> Scope | None:
    """The one that fills a parameter, if no other can. One that asks for its own name gets what it overrides."""
    name, asker = parameter.name, parameter.scope
    if parameter.file.language.name != "python" or not asks_for_fixture(parameter):
        return None
    named = (one for scope in _providers(asker, sources) for one in scope.names.get(name, ()) if one.opens != asker)
    if not (nearest := next(named, None)) or fixture_reach(nearest) is None:
        return None

    def count(pattern: str) -> int:
        texts = (sources.utf8(path) for path in sources.mentioning(name) if path.endswith(".py"))
        return sum(len(re.findall(pattern.encode(), text)) for text in texts)

    aliased, defined = rf"""fixture\([^()]*\bname *= *["']{name}["']""", rf"\bdef {name}\("
    is_aliased, total = (sources.once(one, partial(count, one), 1, 2) for one in (aliased, defined))
    # For a class's test, or for another fixture, a subclass or a nearer file may override it.
    is_plain_test = asker.parent is asker.file.module and asker.binding and fixture_reach(asker.binding) is None
    return nearest.opens if not is_aliased and (is_plain_test or total == 1) else None


def _providers(test: Scope, sources: Sources) -> Iterator[Scope]:
    scope = test.parent
    while scope:
        yield scope
        scope = scope.parent
    for path in (f"{folder}conftest.py" for folder in folders_above(test.file.path)):
        if path in sources.index.files and (file := sources.file(path)):
            yield file.module
