import fnmatch
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skimfold.core.errors import UsageError
from skimfold.repo.globs import Rules, Selection


def joined(*pieces, max_size=8):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=max_size).map("".join)


@settings(max_examples=150)
@given(joined("*", "*", "?", "a", "b", "(", "[ab]", "[!a]", "[]*]", "[[&]"), st.lists(joined(*"aab(]*[&"), max_size=8))
def test_a_glob_for_a_name_matches_as_the_standard_library_does(glob, names):
    rules = Rules([glob])
    for name in names:
        assert bool(rules.verdict(name)) == bool(rules.verdict(f"x/{name}")) == fnmatch.fnmatchcase(name, glob)


@pytest.mark.parametrize("stars", ["*" * 40, "*a" * 40, "*[a-c]?" * 20])
def test_many_stars_do_not_stall_a_name_that_nearly_matches(stars):
    rules = Rules([f"{stars}.log"])
    assert rules.verdict("a" * 200 + ".log") and not rules.verdict("a" * 200 + ".py")


def test_named_classes_match_as_in_git():
    rules = Rules(["core.[[:digit:]]*", "[![:upper:]_]*.o"])
    assert [name for name in ("core.12", "core.d]", "a.o", "A.o", "_.o") if rules.verdict(name)] == ["core.12", "a.o"]


def test_a_web_frameworks_folder_is_selected_without_a_warning():
    with warnings.catch_warnings(action="error"):
        assert Selection("app/[[...slug]]/*.tsx").takes("app/[[...slug]]/page.tsx")


@given(joined(*"*?[]{},/\\a^~#$ \0\udc80", "**", "${", "[:digit:]", "[b-a]", max_size=12))
def test_any_glob_is_refused_or_leaves_room_for_another(glob):
    try:
        Selection(glob)
    except UsageError as error:
        assert "Bad glob" in str(error)
    else:
        assert Selection(f"*.py,{glob}").takes("a/a.py") or "}" in glob
