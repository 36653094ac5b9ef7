import errno
import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.programs import posix_only
from support.samples import CART, notes, numbered_lines

from skimfold import Session, SkimError


def test_the_reply_has_the_new_handle_and_only_the_changed_lines(session, opened):
    path, handle = opened()
    reply = session.patch(handle, "empty", "def empty():\n    cart = Cart()\n    return cart")
    new = session.open(path).handle
    assert reply.text == f"[{new} cart.py: patched, 21 lines (+1)]\n20|    cart = Cart()\n|    return cart\n"


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        (b"a\r\nb\nc\r\n", {"anchor": "L1-3", "new_text": "new\na\nb\nc"}, b"new\r\na\r\nb\nc\r\n"),
        (b"a\r\nb\nc\r\n", {"anchor": "L2", "new_text": "x\r\ny\r\n"}, b"a\r\nx\ny\nc\r\n"),
        (b"a\r\nb\r\n", {"anchor": "L1", "new_text": "x\r\ny\r"}, b"x\r\ny\r\nb\r\n"),
        (b"a\rb\r", {"anchor": "L1", "new_text": "x\ny"}, b"x\ry\rb\r"),
        (b"a\r\nb", {"anchor": "L2", "new_text": "x\ny\n"}, b"a\r\nx\r\ny"),
        (b"a\r\nb", {"anchor": "L2", "new_text": ""}, b"a"),
        (b"a\nb\nc\n", {"anchor": "L2", "new_text": ""}, b"a\nc\n"),
        (b"a\nb\nc\n", {"anchor": "L2", "new_text": "\n"}, b"a\n\nc\n"),
        (b"a\r\nb\r\n", {"old_text": "a\nb", "new_text": "x\ny\nz"}, b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb\r\n", {"old_text": "\nb", "new_text": ""}, b"a\r\n"),
        (b"one two\r\nb\r\n", {"anchor": "L1:5-8", "new_text": "2\n"}, b"one 2\r\nb\r\n"),
        (b"one two three\n", {"anchor": "L1:5-7", "new_text": "2"}, b"one 2 three\n"),
        (b"", {"new_text": "first\n"}, b"first\n"),
        (b"\xef\xbb\xbfa\nb\n", {"anchor": "L1", "new_text": "é"}, b"\xef\xbb\xbf\xc3\xa9\nb\n"),
        (b"caf\xe9\nb\n", {"anchor": "L2", "new_text": "c"}, b"caf\xe9\nc\n"),
        (
            "é é é \udcff\nb\n".encode(errors="surrogateescape"),
            {"anchor": "L2", "new_text": "c"},
            "é é é ".encode() + b"\xff\nc\n",
        ),
    ],
)
def test_endings_marks_and_encodings_are_kept(session, opened, before, edit, after):
    path, handle = opened(before, "notes.txt")
    session.patch(handle, **edit)
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "edit", "message"),
    [
        (CART, {"anchor": "L19-30", "new_text": "x"}, "out of range"),
        (CART, {"anchor": "L1"}, "new_text is missing"),
        (CART, {"new_text": "x"}, "Give an anchor"),
        (CART, {"anchor": "empty", "old_text": "net", "new_text": "x"}, "not in empty"),
        (CART, {"old_text": "net", "new_text": "x"}, "L15, L16"),
        ("aaa\n", {"old_text": "aa", "new_text": "x"}, "more than once"),
        (CART + "def empty(): pass\n", {"anchor": "empty", "new_text": "x"}, "L19-20, empty L21"),
        (CART, {"edits": [{"anchor": "L1", "new_text": "x"}, {"anchor": "nothing", "new_text": ""}]}, "Edit 2"),
        (CART, {"edits": [{"anchor": "Cart", "new_text": "x"}, {"anchor": "total", "new_text": ""}]}, "overlap"),
        ("x = 1\n", {"anchor": "L1", "new_text": "x = '\udcff'"}, "cannot hold"),
        ("\ufeffé ".encode() + b"\xff\n", {"anchor": "L1", "new_text": "e \ufffd"}, "not valid text"),
        (gzip.compress(CART.encode(), mtime=0), {"anchor": "L1", "new_text": "x"}, "gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refused_patch_says_why_and_writes_nothing(session, opened, before, edit, message):
    path, handle = opened(before)
    content = path.read_bytes()
    with pytest.raises(SkimError, match=message):
        session.patch(handle, **edit)
    assert path.read_bytes() == content


def test_an_old_handle_follows_our_patches_but_not_into_their_lines(session, opened):
    path, handle = opened()
    second = session.patch(handle, "L1", "import functools\nimport os").handle
    with Session() as other:
        other.patch(second, "TAX_RATE", "")
    session.patch(handle, "L20", "    return None")
    assert path.read_text() == CART.replace("tools\n", "tools\nimport os\n").replace("\nTAX_RATE = 0.2\n", "").replace(
        "return Cart()", "return None"
    )
    with pytest.raises(SkimError, match="overlaps empty"):
        session.patch(handle, "empty", "")


def test_a_change_by_someone_else_is_never_overwritten(session, opened, write):
    path, handle = opened()
    session.patch(handle, "L1", "import os")
    write("cart.py", theirs := path.read_bytes() + b"# theirs\n")
    with pytest.raises(SkimError, match="outside skimfold"):
        session.patch(handle, "L3", "TAX_RATE = 0")
    assert path.read_bytes() == theirs


def test_a_full_disk_leaves_the_file_whole_and_no_litter(session, opened, monkeypatch, work):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path, handle = opened()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SkimError, match="No space left"):
        session.patch(handle, "L1", "import os")
    assert path.read_text() == CART and os.listdir(work) == ["cart.py"]


def test_patches_at_the_same_moment_all_land(session, opened):
    path, handle = opened(numbered_lines(16), "list.txt")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda line: session.patch(handle, f"L{line}", f"{line}\n{line}"), range(1, 17)))
    assert path.read_text() == "".join(f"{line}\n{line}\n" for line in range(1, 17))


def test_a_read_only_file_is_refused(session, opened):
    path, handle = opened()
    path.chmod(0o444)
    with pytest.raises(SkimError, match="read-only"):
        session.patch(handle, "L1", "import os")


@posix_only
def test_symlinks_and_modes_survive_and_hard_links_are_mentioned(session, write, work):
    (target := write("real.py", CART)).chmod(0o751)
    (work / "link.py").symlink_to("real.py")
    os.link(target, "twin.py")
    reply = session.patch(session.open("link.py").handle, "L1", "import os")
    assert (work / "link.py").is_symlink() and target.stat().st_mode & 0o777 == 0o751
    assert target.read_text().startswith("import os\n") and "hard links" in notes(reply)


def test_a_dropped_decorator_and_doc_comment_are_named(session, opened):
    reply = session.patch(opened()[1], "total", "    total = 0")
    assert "removed or changed the decorator of Cart.total: @functools.cache" in notes(
        reply
    ) and "The price with tax" in notes(reply)


def test_a_deletion_says_where(session, opened):
    assert "4 lines deleted after line 16" in notes(session.patch(opened()[1], "empty", ""))


@pytest.mark.parametrize(
    ("name", "before", "anchor", "new_text", "line"),
    [
        ("cart.py", CART, "L20", "    return (((", 20),
        ("cart.py", CART, "L16", "          return net", 16),
        ("package.json", '{\n"a": 1,\n"b": 2\n}\n', "L3", '"b": 2,', 4),
        ("config.toml", "a = 1\nb = 2\n", "L2", "b = = 2", 2),
    ],
    ids=["brackets", "indentation", "json", "toml"],
)
def test_a_new_syntax_error_is_reported_with_its_line(session, opened, name, before, anchor, new_text, line):
    reported = notes(session.patch(opened(before, name)[1], anchor, new_text))
    # Python 3.13 points at a trailing comma in JSON, and earlier versions at what follows it.
    assert f"syntax error at line {line}" in reported or f"line {line - 1}: Illegal trailing comma" in reported


def test_an_old_syntax_error_is_not_blamed_on_the_patch(session, opened):
    _, handle = opened(CART + "def broken(:\n    pass\n")
    assert notes(session.patch(handle, "L1", "import functools\nimport os")) == ""


def test_the_switch_turns_patching_off(session, opened, monkeypatch):
    monkeypatch.setenv("SKIM_PATCH_DISABLED", "1")
    with pytest.raises(SkimError, match="SKIM_PATCH_DISABLED"):
        session.patch(opened()[1], "L1", "")


@pytest.mark.parametrize(
    ("name", "content", "anchor", "message"),
    [
        ("a.py", "import a\nimport b\ndef l2(x):\n    pass\n", "l2", "may mean L2-2, or l2 L3-4"),
        ("a.py", "import a\nclass L1:\n    pass\n", "L1", "may mean L1-1, or L1 L2-3"),
        ("a.py", "class A:\n    def f(self):\n        def g(): pass\n", "A.g", "Nearest: A.f.g"),
        ("a.py", "LOW, HIGH = 1, 2\n", "HIGH", "also defines LOW"),
        ("a.md", "# C\ntext\n", "C#", "No 'C#'"),
        ("a.md", "# C#\ntext\n", "C++", "No 'C"),
        ("a.md", "# 1.2.0\ntext\n", "2.0", "No '2.0'"),
        ("a.md", "# v1.1.0\ntext\n", "v11.0", "No 'v11.0'"),
        ("a.md", "# Usage\ntext\n## Usage\nmore\n", "Usage", "2 definitions"),
        ("a.css", "#menu { top: 0 }\n", ".menu", "No '.menu'"),
        ("a.yaml", "jobs:\n  web:\n    image: a\n", "jobs.image", "Nearest: jobs.web.image"),
    ],
)
def test_an_anchor_that_may_mean_something_else_is_refused(session, opened, name, content, anchor, message):
    path, handle = opened(content, name)
    with pytest.raises(SkimError, match=message):
        session.patch(handle, anchor, "new")
    assert path.read_bytes() == content.encode()


@pytest.mark.parametrize("anchor", ["## First steps", "first-steps", "2024 > First steps", "2024.First steps"])
def test_a_heading_is_patched_by_any_spelling_that_leaves_no_doubt(session, opened, anchor):
    path, handle = opened("# 2024\n## First steps\nold\n", "a.md")
    assert not notes(session.patch(handle, anchor, "## Next\nnew"))
    assert path.read_bytes() == b"# 2024\n## Next\nnew\n"


def test_a_number_past_the_last_line_can_name_a_heading(session, opened):
    path, handle = opened("# 2024\nold\n# 2023\n", "a.md")
    session.patch(handle, "2024", "")
    assert path.read_bytes() == b"# 2023\n"


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.ndjson"])
def test_a_broken_row_of_json_lines_is_reported(session, opened, name):
    _, handle = opened('{"a": 1}\n\n{"a": 2}\n', name)
    assert "syntax error at line 3" in notes(session.patch(handle, "/1/a", "{"))


@pytest.mark.parametrize(
    ("codec", "words"), [("cp1251", "Привет мир как дела"), ("shift_jis", "こんにちは世界、今日は元気ですか")]
)
def test_the_new_handle_keeps_a_guessed_encoding_when_the_evidence_for_it_goes(session, opened, codec, words):
    path, handle = opened(f"# {words}\nx = '{words[:2]}'\ny = 1\n".encode(codec))
    handle = session.patch(handle, "L1", "").handle
    session.patch(handle, "L2", f"y = '{words[1]}'")
    assert path.read_bytes().decode(codec) == f"x = '{words[:2]}'\ny = '{words[1]}'\n"
