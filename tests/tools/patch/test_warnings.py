import sys

import pytest
from support.samples import notes

from skimfold.core.errors import PatchError

TILL = "class Till:\n    def open(self):\n        return 1\n\n    def close(self):\n        return 2\n"
WALK = "int sum(list *l) {\n  each_of(i, l) {\n    go(i);\n  }\n  return 0;\n}\n\nint next(void) {\n  return 1;\n}\n"


@pytest.mark.parametrize(
    ("name", "before", "old", "new"),
    [
        ("sum.c", WALK, "return 0;\n}", "return 0;"),
        ("a.js", "function f() {\n  go(1);\n}\n", "1)", "1"),
        ("a.js", "function e() {\n  go(1;\n}\n\nfunction f() {\n  go(2);\n}\n", "2)", "2"),
        ("a.py", "def broken(:\n    pass\n\n" + TILL, "return 2", "return 2 2"),
        ("a.py", TILL + "\ndef broken(:\n    pass\n", "return 2", "return 2\n          pass"),
        ("a.xml", "<a>\n<b>1</b>\n</a>\n", "</b>", ""),
        ("tsconfig.json", '{\n"a": 1\n}\n', "1", "1 1"),
    ],
)
def test_a_new_error_is_reported_even_beside_an_old_one(patched, name, before, old, new):
    assert "syntax error at line" in notes(patched(name, before, old_text=old, new_text=new)[0])


@pytest.mark.parametrize(
    ("name", "before", "old", "new"),
    [
        ("sum.c", WALK, "go(i);", "if (i) {\n      go(i);\n    }"),
        ("a.tsx", 'const a = <a href="/find">go</a>;\n', "/find", "/find?a=1&b=2"),
        ("a.js", "function f(s) {\n  return s;\n}\n", "return s", "return s.split(/[(]/)"),
        ("a.sh", "f() {\n  go\n}\n", "go", "case $1 in a) go ;; esac"),
        ("a.py", "def broken(:\n    pass\n\n" + TILL, "return 2", "return 2\n\n\nLAST = 3"),
        ("a.py", "def f(a:\n    pass\n", "a:", "a):"),
        ("a.py", "import a\nx = 1\n", "x = 1", "def first[T = int](x: T): return t'{x}'"),
        ("a.py", "try:\n    go()\nexcept A:\n    pass\n", "A:", "A, B:"),
        ("tsconfig.json", '{\n"a": 1\n}\n', "1", "1, // why"),
    ],
)
def test_valid_code_is_never_called_broken(patched, name, before, old, new):
    assert "syntax error" not in notes(patched(name, before, old_text=old, new_text=new)[0])


@pytest.mark.parametrize(
    ("name", "before", "old", "new"),
    [
        ("a.js", "function f() {\n  return 1;\n}\n", "1", "1 +* "),
        ("a.rb", "def f\n  if a\n    1\n  end\nend\n", "  end\n", ""),
        ("a.rb", "def f\n  a = = 1\n  if a\n    1\n  end\nend\n", "  end\n", ""),
        ("sum.c", WALK, "return 0;", "return 0"),
        pytest.param(
            "a.py", "x = 1\n", "1", "t'{y}'", marks=pytest.mark.skipif(sys.version_info >= (3, 14), reason="valid")
        ),
    ],
)
def test_what_only_a_grammar_rejects_is_said_to_be_unchecked(patched, name, before, old, new):
    assert "could not be checked" in notes(patched(name, before, old_text=old, new_text=new)[0])


@pytest.mark.parametrize(
    ("name", "before", "anchor", "new_text", "warning"),
    [
        ("a.py", TILL, "L5-6", "def close(self):\n    return 5", "Till.close is now close, at the top level"),
        ("a.py", TILL, "L4", "def helper():\n    pass", "Till.close is now helper.close"),
        (
            "a.yaml",
            "jobs:\n  web:\n    image: a\n  db:\n    image: b\n",
            "L4-5",
            "db:\n  image: c",
            "jobs.db is now db",
        ),
        ("a.py", TILL, "L1", "class Drawer:", ""),
        ("a.py", TILL, "Till.close", "    def shut(self):\n        return 5", ""),
        ("a.py", TILL, "Till.close", "", "3 lines deleted after line 3"),
    ],
)
def test_a_definition_that_leaves_its_parent_is_named(patched, name, before, anchor, new_text, warning):
    reported = notes(patched(name, before, anchor=anchor, new_text=new_text)[0])
    assert warning in reported and bool(reported) == bool(warning)


@pytest.mark.parametrize(
    ("name", "before", "anchor", "new_text"),
    [
        ("a.py", TILL, "Till.open", "def open(self):\n    return 5"),
        ("a.py", TILL, "Till.close", "        def shut(self):\n            return 5"),
        ("a.yaml", "jobs:\n  web:\n    image: a\n", "jobs.web", "web:\n  image: c"),
    ],
)
def test_by_name_an_indent_that_changes_the_nesting_is_refused(session, opened, name, before, anchor, new_text):
    path, handle = opened(before, name)
    with pytest.raises(PatchError, match="would change the nesting"):
        session.patch(handle, anchor, new_text)
    assert path.read_text() == before


def test_many_warnings_are_counted(patched):
    source = "".join(f"@cache\ndef f{number}(): pass\n" for number in range(12))
    assert "and 4 more warnings" in notes(patched("a.py", source, anchor="L1-", new_text="pass")[0])


def test_a_long_line_shows_the_piece_that_changed_and_a_long_change_says_where_the_rest_is(patched):
    assert "a" * 50 + "NEW" in patched("a.txt", "a" * 5000 + "old" + "b" * 5000, old_text="old", new_text="NEW")[0].text
    lines = "".join(f"line {number}\n" for number in range(3000))
    assert notes(patched("a.txt", lines, old_text="line", new_text="row", all=True)[0]).endswith("-3000")


def test_a_patch_that_changes_nothing_says_so(patched):
    assert "unchanged" in patched("a.txt", "a\n", anchor="L1", new_text="a")[0].text
