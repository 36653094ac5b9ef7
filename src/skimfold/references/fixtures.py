"""pytest's fixtures, which a test asks for by the name of a parameter."""

import os
import re
from collections.abc import Iterator

from skimfold.references.scopes import Binding, Scope
from skimfold.references.sources import Sources
from skimfold.repo.folders import folder_of, folders_above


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
    given = re.compile(rf"""parametrize\(\s*[\[(]?[\w\s,"']*\b{parameter.name}\b""")
    is_given = any(given.search(one) and "indirect" not in one for one in decorators)
    return not is_given and (function.name.startswith("test") or any("fixture" in one for one in decorators))


def fixture_for(parameter: Binding, sources: Sources) -> Scope | None:
    """The nearest one that fills a parameter. A fixture that asks for its own name gets the one that it overrides."""
    if parameter.file.language.name != "python" or not asks_for_fixture(parameter):
        return None
    named = (one for scope in _providers(parameter.scope, sources) for one in scope.names.get(parameter.name, ()))
    return next((one.opens for one in named if fixture_reach(one) is not None and one.opens != parameter.scope), None)


def _providers(test: Scope, sources: Sources) -> Iterator[Scope]:
    scope = test.parent
    while scope:
        yield scope
        scope = scope.parent
    for path in (f"{folder}conftest.py" for folder in folders_above(test.file.path)):
        if path in sources.index.files and (file := sources.file(path)):
            yield file.module
