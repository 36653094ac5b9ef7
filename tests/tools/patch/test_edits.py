import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import CART, notes

from skimfold import SkimError

OVERLOADS = (
    "class Till {\n  int add(int a) {\n    return a;\n  }\n  int add(int a, int b) {\n    return a + b;\n  }\n}\n"
)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("a\nb\n", {"anchor": "L1", "where": "after"}, "a\nx\nb\n"),
        ("a\nb\n", {"anchor": "L1", "where": "before"}, "x\na\nb\n"),
        ("a\nb\n", {"where": "after"}, "a\nb\nx\n"),
        ("a\nb\n", {"where": "before"}, "x\na\nb\n"),
        ("a\r\nb", {"anchor": "L1-", "where": "after"}, "a\r\nb\r\nx"),
        ("a\rb\r", {"anchor": "L2", "where": "before"}, "a\rx\rb\r"),
        ("\ufeffa\n", {"where": "before"}, "\ufeffx\na\n"),
        ("", {"where": "after"}, "x\n"),
        ("one two\nb\n", {"anchor": "L1:2-3", "where": "after"}, "one two\nx\nb\n"),
        ("a\nb c\nd\n", {"old_text": "c\n", "where": "after"}, "a\nb c\nx\nd\n"),
        ("a a\nb\na\n", {"old_text": "a", "all": True, "where": "before"}, "x\na a\nb\nx\na\n"),
        ("aaa\r\na\n", {"old_text": "aa", "all": True}, "xa\r\na\n"),
        ("a\na\na\n", {"anchor": "L2-3", "old_text": "a", "all": True}, "a\nx\nx\n"),
    ],
)
def test_insertions_and_every_occurrence(patched, before, edit, after):
    assert patched("list.txt", before, new_text="x", **edit)[1] == after


def test_text_goes_before_a_decorator_and_after_a_body(patched):
    edits = [
        {"anchor": "total", "where": "before", "new_text": "    first = 1\n"},
        {"anchor": "total", "where": "after", "new_text": "\n    last = 2"},
    ]
    text = patched("cart.py", CART, edits=edits)[1]
    assert "    first = 1\n    @functools.cache\n" in text and ")\n\n    last = 2\n" in text


LINE_EDITS = st.lists(st.sets(st.sampled_from(["before", "after", "delete", "replace"])), min_size=1, max_size=4)


@given(LINE_EDITS, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.randoms())
def test_edits_to_neighbouring_lines_agree_with_a_list_of_lines(patched, wishes, ending, ended, order):
    edits, lines = [], ["top"]
    for number, wish in enumerate(wishes, 2):
        new = "" if "delete" in wish else f"new {number}" if "replace" in wish else None
        if new is not None:
            edits.append({"anchor": f"L{number}", "new_text": new})
        edits += [{"anchor": f"L{number}", "where": side, "new_text": side} for side in wish & {"before", "after"}]
        middle = [f"old {number}"] if new is None else [new] * bool(new)
        lines += ["before"] * ("before" in wish) + middle + ["after"] * ("after" in wish)
    edits.sort(key=str)
    order.shuffle(edits)
    before = ending.join(["top", *(f"old {number}" for number in range(2, len(wishes) + 2))]) + ending * ended
    if edits:
        assert patched("list.txt", before, edits=edits)[1] == ending.join(lines) + ending * ended


def test_the_only_line_gives_way_to_an_inserted_one(patched):
    edits = [{"anchor": "L1", "new_text": ""}, {"where": "after", "new_text": "b"}]
    assert patched("list.txt", "a", edits=edits)[1] == "b"


def test_an_insertion_follows_earlier_patches_through_the_same_handle(session, opened):
    path, handle = opened("a\nb\nc", "list.txt")
    session.patch(handle, "L1", "A\nA")
    session.patch(handle, "L1", "x", where="after")
    session.patch(handle, new_text="y", where="after")
    assert path.read_text() == "A\nA\nx\nb\nc\ny"
    session.patch(handle, old_text="b\n", new_text="b ")
    with pytest.raises(SkimError, match="overlaps L3"):
        session.patch(handle, "L3", "z", where="before")


def test_mixed_endings_are_kept_across_thousands_of_like_lines(patched):
    lines = [f"row {number % 3}" + ("\r\n" if number % 7 else "\n") for number in range(20_000)]
    after = [*lines[:50], *lines[51:15_000], "changed\r\n", *lines[15_001:]]
    new_text = "".join(after).replace("\r", "")
    assert patched("rows.txt", "".join(lines), anchor="L1-", new_text=new_text)[1] == "".join(after)


def test_old_text_picks_among_overloads(patched):
    assert "a - b" in patched("Till.java", OVERLOADS, anchor="add", old_text="+ b", new_text="- b")[1]
    with pytest.raises(SkimError, match="L3, L6"):
        patched("Till.java", OVERLOADS, anchor="add", old_text="return a", new_text="return 0")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            {"old_text": "    if ok {\n        run()", "new_text": "x"},
            r"tabs and spaces\) from L3: '\\tif ok {\\n\\t\\trun",
        ),
        ({"anchor": "L1", "old_text": "run()", "new_text": "x"}, "The file has it at L4"),
        ({"old_text": "walk()", "new_text": "x"}, "copy the text exactly"),
        ({"anchor": "L1", "all": True, "new_text": "x"}, "all needs old_text"),
        ({"anchor": "L1", "where": "after", "new_text": ""}, "nothing to insert"),
        ({"anchor": "L1", "where": "inside", "new_text": "x"}, "before, after"),
        ({"anchor": "@1", "new_text": "x"}, "no definition"),
        ({"all": True, "edits": [{"old_text": "ok", "new_text": "x"}]}, "edits or all"),
        ({"edits": [{"anchor": "L1", "new_text": "x"}] * 201}, "at most 200"),
        ({"edits": [{"anchor": "f", "new_text": "x"}, {"anchor": "L3", "where": "after", "new_text": "x"}]}, "overlap"),
    ],
)
def test_a_refusal_says_what_to_change(patched, edit, message):
    with pytest.raises(SkimError, match=message):
        patched("run.go", "package a\nfunc f() {\n\tif ok {\n\t\trun()\n\t}\n}\n", **edit)


def test_a_line_names_the_definition_around_it(patched):
    assert patched("cart.py", CART, anchor="@20", new_text="empty = Cart")[1].endswith("\n\nempty = Cart\n")


def test_a_definition_whose_end_is_a_guess_is_changed_only_by_old_text(patched):
    source = "function f() {\n  if (a) {\n    go(1;\n}\n\nfunction g() {}\n"
    for edit in ({}, {"where": "after"}, {"old_text": "go", "all": True}):
        with pytest.raises(SkimError, match="may not end where"):
            patched("a.js", source, anchor="f", new_text="x", **edit)
    assert "go(1);" in patched("a.js", source, anchor="f", old_text="1;", new_text="1);")[1]


def test_a_path_serves_when_old_text_proves_what_was_read(session, write):
    path = write("cart.py", CART)
    with pytest.raises(SkimError, match="give old_text"):
        session.patch(path, "L1", "x")
    session.patch(path, old_text="0.2", new_text="0.3")
    assert path.read_text() == CART.replace("0.2", "0.3")


def test_a_missing_file_is_not_created_and_nobody_is_sent_to_open_it(session, opened, work):
    path, handle = opened()
    path.unlink()
    for source in (handle, "new.py"):
        with pytest.raises(SkimError, match="only a move creates files"):
            session.patch(source, "L1", "x")
    assert not list(work.iterdir())


def notebook(source, **layout):
    cell = {"cell_type": "code", "source": source, "metadata": {}}
    return json.dumps({"cells": [cell, cell], "metadata": {}, "nbformat": 4}, **layout)


@pytest.mark.parametrize("layout", [{"indent": 1}, {"indent": 1, "sort_keys": True}, {}])
@pytest.mark.parametrize("old", [["old\n", "lines"], "old", []])
@pytest.mark.parametrize(
    ("new_text", "source"),
    [
        ('a = 1\nprint("é\\t", a)', 'a = 1\nprint("é\\t", a)'),
        ("", ""),
        ("[1]", "[1]"),
        ('"source": ["a\\n", "b"],', "a\nb"),
    ],
)
def test_a_cell_takes_plain_source_or_json(patched, layout, old, new_text, source):
    cells = json.loads(patched("a.ipynb", notebook(old, **layout), anchor="cell 1", new_text=new_text)[1])["cells"]
    assert ["".join(cell["source"]) for cell in cells] == ["".join(old), source]


def test_a_cell_is_laid_out_as_jupyter_does_it(patched):
    text = patched("a.ipynb", notebook(["a\n", "b"], indent=1), anchor="cell 0", new_text="a\nc")[1]
    assert text == notebook(["a\n", "b"], indent=1).replace('"b"', '"c"', 1)


def test_a_notebook_is_never_left_invalid(patched):
    with pytest.raises(SkimError, match="no longer be valid JSON"):
        patched("a.ipynb", notebook(["old"], indent=1), anchor="cell 1", old_text="old", new_text='print("a")')


def test_a_guessed_encoding_takes_only_the_letters_that_the_file_has(session, opened):
    source = "Привет, как дела?\nВсё хорошо, спасибо.\n"
    path, handle = opened(source.encode("cp1251"), "notes.txt")
    with pytest.raises(SkimError, match=r"guess, so 'Я'.*encoding"):
        session.patch(handle, "L2", "Я дела")
    session.patch(handle, "L2", "дела")
    session.patch(session.open(path, encoding="cp1251").handle, "L1", "Я")
    assert path.read_bytes() == "Я\nдела\n".encode("cp1251")


def test_a_named_encoding_refuses_what_it_cannot_hold(session, write):
    with pytest.raises(SkimError, match="cp1252, which cannot hold '日'"):
        session.patch(session.open(write("a.txt", "a\n"), encoding="cp1252").handle, "L1", "日")


def test_a_wide_file_that_is_cut_off_is_read_but_not_patched(session, opened):
    with pytest.raises(SkimError, match="not valid utf-16"):
        session.patch(opened("a\nb\n".encode("utf-16")[:-1], "a.txt")[1], "L1", "x")


def test_two_handles_never_mix_encodings_in_one_file(session, opened):
    path, plain = opened("a\nb\n", "notes.txt")
    named = session.open(path, encoding="cp1251").handle
    with pytest.raises(SkimError, match="differ in their encoding"):
        session.patch(
            plain, edits=[{"anchor": "L1", "new_text": "я"}, {"handle": named, "anchor": "L2", "new_text": "я"}]
        )
    session.patch(named, "L1", "Привет")
    with pytest.raises(SkimError, match="no longer in utf-8"):
        session.patch(plain, "L2", "мир")


def test_a_path_or_a_folder_is_enough_to_insert_or_rename(session, write):
    path = write("lib/a.py", "def one():\n    pass\n")
    session.patch(".", "one", "\n\ndef two():\n    one()", where="after")
    write("b.py", "def two():\n    pass\n")
    with pytest.raises(SkimError, match=r"Give one of: b\.py#two, lib/a\.py#two"):
        session.patch(".", "two", rename="three")
    reply = session.patch(".", "lib/a.py#one", rename="first")
    assert path.read_text() == "def first():\n    pass\n\n\ndef two():\n    first()\n"
    assert notes(reply) == "renamed one to first: 2 lines changed in 1 file"
    with pytest.raises(SkimError, match="give old_text"):
        session.patch(".", "first", "")


THREE = "import os\n\n\ndef a():\n    pass\n\n\ndef b():\n    pass\n\n\ndef c():\n    pass\n"
MEMBERS = "class K {\n  a() {}\n\n  b() {}\n\n  c() {}\n}\n"


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("name", "before", "deleted", "after"),
    [
        ("a.py", THREE, "b", THREE.replace("def b():\n    pass\n\n\n", "")),
        ("a.py", THREE, "bc", "import os\n\n\ndef a():\n    pass\n"),
        ("a.py", THREE.rstrip().replace("\n", "\r\n"), "ac", "import os\r\n\r\n\r\ndef b():\r\n    pass"),
        ("a.py", THREE.removeprefix("import os\n\n\n"), "ab", "def c():\n    pass\n"),
        ("a.js", MEMBERS, "ac", "class K {\n  b() {}\n}\n"),
    ],
)
def test_deleted_symbols_leave_one_gap(session, opened, name, before, deleted, after, at_once):
    path, handle = opened(before, name)
    edits = [{"anchor": anchor, "new_text": ""} for anchor in deleted]
    for some in [edits] if at_once else [[edit] for edit in edits]:
        session.patch(handle, edits=some)
    assert path.read_bytes().decode() == after


def test_a_deletion_lists_the_uses_that_it_breaks_where_they_are_now(session, opened, write):
    handle = opened("def fee():\n    return fee()\n\n\ndef total():\n    return fee()\n", "tax.py")[1]
    write("main.py", "import tax\n\ntax.fee()\nother.total()\n")
    reply = session.patch(handle, "fee", "")
    assert "left 2 lines" in notes(reply) and "3|tax.fee()" in reply.text and "2|    return fee()" in reply.text


TABLES = '[server]\nport = 80\n\n[log]\nlevel = 1\n\n[server.tls]\ncert = "a"\n'


def test_a_toml_table_expands_with_its_subtables_which_a_patch_keeps_unless_it_has_them(session, opened):
    path, handle = opened(TABLES, "app.toml")
    shown = session.expand(handle, "server").text
    assert "b = 1" in session.expand(opened("[tool.a]\n[tool.b]\nb = 1\n", "b.toml")[1], "tool").text
    assert "cert" in shown and "level" not in shown
    handle = session.patch(handle, "server", "[server]\nport = 81").handle
    handle = session.patch(handle, "server", old_text='"a"', new_text='"b"').handle
    assert path.read_text() == TABLES.replace("80", "81").replace('"a"', '"b"')
    session.patch(handle, "server", '[server]\n[server.tls]\ncert = "c"')
    assert path.read_text() == '[server]\n[server.tls]\ncert = "c"\n\n[log]\nlevel = 1\n'
