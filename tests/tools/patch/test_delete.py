import pytest


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("m.py", "import os\n\n\ndef f():\n    return os\n\n\ndef g():\n    pass\n", "def g():\n    pass\n"),
        (
            "m.py",
            "import a\r\nfrom b import c, d\r\n\r\nf = c, d\r\ng = d\r\n",
            "import a\r\nfrom b import d\r\n\r\ng = d\r\n",
        ),
        (
            "m.py",
            "import a  # noqa: F401\nimport b\n__all__ = ['b']\nf = a, b\n",
            "import a  # noqa: F401\nimport b\n__all__ = ['b']\n",
        ),
        (
            "m.ts",
            'import "a";\nimport { b, c } from "b";\nexport { c };\nconst f = b + c;\n',
            'import "a";\nimport { c } from "b";\nexport { c };\n',
        ),
        ("m.go", 'package p\n\nimport (\n\t"fmt"\n\t"os"\n)\n\nvar f = fmt.Sprint(os.Args)\n', "package p\n"),
        (
            "M.java",
            "import a.B;\nimport a.C;\n\n/** {@link C} */\nclass M {\n  B f(C c) {}\n}\n",
            "import a.C;\n\n/** {@link C} */\nclass M {\n}\n",
        ),
    ],
)
def test_a_deletion_drops_the_imports_that_only_it_used(patched, path, before, after):
    assert patched(path, before, anchor="f", new_text="")[1] == after


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("m.py", "try:\n    import a\nexcept ImportError:\n    exit()\nf = a\n"),
        ("m.py", "import a\ng = []  # type: list[a.B]\nf = a\n"),
        ("m.tsx", "/** @jsx h */\nimport { h } from 'a'\nexport const g = <b/>\nconst f = h\n"),
        ("m.ts", "import { a } from 'a'\nconst g = 1\nconst f = a\n"),
        (
            "m.vue",
            "<template><a-b/></template>\n<script setup>\nimport AB from 'a'\nimport 'b'\nconst f = AB\n</script>\n",
        ),
    ],
)
def test_an_import_that_matters_without_a_use_stays(patched, path, text):
    now = patched(path, text, anchor="f", new_text="")[1]
    assert now.count("import") == text.count("import") and "f =" not in now


@pytest.mark.parametrize(
    ("other", "after"),
    [
        ({"old_text": "g = 1", "new_text": "g = a"}, "import a, b\ng = a\nh = b\n"),
        ({"old_text": ", b", "new_text": ", b, c"}, "import a, b, c\ng = 1\nh = b\n"),
        ({"anchor": "h", "new_text": ""}, "g = 1\n"),
    ],
)
def test_a_deletion_minds_the_calls_other_edits(patched, other, after):
    edits = [{"anchor": "f", "new_text": ""}, other]
    assert patched("m.py", "import a, b\nf = a\ng = 1\nh = b\n", edits=edits)[1] == after


def test_an_older_handle_drops_what_is_unused_now(session, opened):
    path, handle = opened("import a\n\nf = a\ng = a\nh = 1\n", "m.py")
    assert "dropped" not in session.patch(handle, "f", "").text
    assert "dropped imports that nothing else used: a" in session.patch(handle, "g", "").text
    assert path.read_text() == "h = 1\n"


def test_deleting_a_go_method_lists_its_uses_through_an_interface(patched):
    text = "package p\n\ntype I interface{ Go() }\n\ntype T int\n\nfunc (T) Go() {}\n\nfunc F(i I) { i.Go() }\n"
    assert "|func F(i I) { i.Go() }" in patched("a.go", text, anchor="T.Go", new_text="")[0].text
