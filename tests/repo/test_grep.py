import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.programs import missing, posix_only
from support.samples import body

import skimfold
from skimfold.core import tokens
from skimfold.core.errors import AccessError, SourceError, UsageError
from skimfold.repo import grep, walk
from skimfold.tools.verify import parse_reply


@pytest.fixture(params=["ripgrep", "fallback"])
def engine(request, monkeypatch):
    if request.param == "fallback":
        monkeypatch.setattr(walk, "find_ripgrep", lambda: None)
    elif not walk.find_ripgrep():
        missing("ripgrep")


def exact(session, reply):
    return body(session.expand(reply.handle, "L1-", budget=200_000)) if reply.handle else ""


def files_of(session, *arguments, **options):
    return sorted({line.split(":")[0] for line in exact(session, session.grep(*arguments, **options)).splitlines()})


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("grep"), reason="compares with GNU grep")
@pytest.mark.parametrize("context", [0, 1, 3])
def test_a_small_result_is_what_grep_prints(engine, session, write, context):
    write("a.txt", "one\nhit\ntwo\nthree\nfour\nfive\nhit\nhit\nsix\n")
    write("b/crlf.txt", "x\r\nhit\r\ny\r\n")
    write("b/open.txt", "no final newline: hit")
    command = ["grep", "-n", *([f"-C{context}"] if context else []), "hit", "a.txt", "b/crlf.txt", "b/open.txt"]
    (part,) = parse_reply(session.grep("hit", context=context).text)
    assert part.is_span
    assert "".join(row.text for row in part.rows).encode() == subprocess.run(command, capture_output=True).stdout


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("cart", {}),
        ("CART", {"ignore_case": True, "context": 2}),
        (r"^cart$", {}),
        (r"caf\w", {}),
        (r"[\w.]+\(", {"glob": "*.{py,js}"}),
        ("total(", {"literal": True}),
        ("^$", {}),
        (r"\<cart\>", {"glob": "!docs/"}),
        ("cart", {"path": "build"}),
        ("cart", {"path": "src"}),
    ],
)
def test_the_fallback_gives_ripgreps_results(session, write, monkeypatch, pattern, options):
    write(".gitignore", "build/\n*.log\n!keep.log\n/top.txt\nsrc/*/skip.py\n")
    write("src/.ignore", "private*\n")
    for name in ("build/x.py", "a.log", "keep.log", "top.txt", "src/top.txt", "src/a/skip.py", "src/private.py"):
        write(name, "cart\n")
    write("src/cart.py", "class Cart:\n\n    def total(self):\n        return cart.total()\n")
    write("docs/crlf.md", "cart\r\n\r\ncafé\r\n")
    write("bom.js", "\ufeffcart\nx.y(\n")
    write("wide.txt", "cart\ncafé\n".encode("utf-16"))
    write("latin.txt", "cart é\n".encode("cp1252"))
    write("binary.bin", b"cart\n\0\0cart\n")
    write("late.bin", b"cart\n" + b"x\n" * 100_000 + b"\0")
    write("empty.txt", "")
    expected = exact(session, session.grep(pattern, **options))
    monkeypatch.setattr(walk, "find_ripgrep", lambda: None)
    reply = session.grep(pattern, **options)
    assert expected
    assert exact(session, reply) == expected
    assert "without ripgrep" in reply.text


@pytest.mark.parametrize("with_git", [False, True])
def test_hidden_files_are_searched_and_ignored_ones_are_not(engine, session, write, with_git):
    write(".gitignore", "out/\nsecret.py\n")
    for name in (".flags", ".github/ci.py", "out/made.py", "secret.py", *[".git/config"] * with_git):
        write(name, "needle\n")
    assert files_of(session, "needle") == [".flags", ".github/ci.py"]
    assert files_of(session, "needle", glob="*.py") == [".github/ci.py"]
    assert files_of(session, "needle", "secret.py") == ["secret.py"]


@pytest.mark.parametrize(("file", "rule"), [(".gitignore", "out/"), (".gitignore", "out/**"), ("out/.gitignore", "*")])
def test_an_ignored_folder_is_searched_when_named(engine, session, write, file, rule):
    write(file, rule)
    write("kept.txt", "hay\n")
    write("out/deep/made.py", "needle\n")
    assert "ignored files were not searched" in session.grep("needle").text
    assert files_of(session, "needle", "out") == ["out/deep/made.py"]


def test_a_folder_that_happens_to_hold_only_ignored_files_keeps_its_rules(engine, session, write):
    write(".gitignore", "out/\n")
    write("out/made.py", "needle\n")
    assert session.grep("needle").text.startswith("~ no match")


def test_git_rules_come_from_the_checkout_and_the_user_but_not_from_above(engine, session, write, work, home):
    (work.parent / ".gitignore").write_text("above.txt\n", encoding="utf-8")
    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("global.txt\n", encoding="utf-8")
    write(".git/info/exclude", "excluded.txt\n")
    write(".gitignore", "outer.txt\n")
    write("inner/.git/HEAD", "")
    for name in ("above.txt", "global.txt", "excluded.txt", "outer.txt", "inner/outer.txt"):
        write(name, "needle\n")
    assert files_of(session, "needle") == ["above.txt", "inner/outer.txt"]


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.py", ["a.py", "src/b.py", "src/deep/c.py"]),
        ("src/*.py", ["src/b.py"]),
        ("src/**/*.{py,js}", ["src/b.py", "src/d.js", "src/deep/c.py"]),
        ("*.py,!deep/", ["a.py", "src/b.py"]),
        ("!*.py", ["src/d.js"]),
        ("deep", ["src/deep/c.py"]),
    ],
)
def test_glob_chooses_files(engine, session, write, glob, expected):
    for name in ("a.py", "src/b.py", "src/deep/c.py", "src/d.js"):
        write(name, "needle\n")
    assert files_of(session, "needle", glob=glob) == expected


def test_a_pattern_or_path_that_starts_with_a_dash_is_not_an_option(engine, session, write):
    write("-v", "--version\n")
    assert exact(session, session.grep("--version", "-v")) == "-v:1:--version\n"


def test_failures_are_told_apart(engine, session, write):
    write("a.txt", "text\n")
    write("a.bin", b"\x7fELF\0\0text")
    assert session.grep("absent").text.startswith("~ no match")
    for pattern in ("(unclosed", "(?<=a)b", "", "a\nb", "x" * 9000):
        with pytest.raises(UsageError):
            session.grep(pattern)
    with pytest.raises(UsageError, match="Bad glob"):
        session.grep("text", glob="*.{py")
    with pytest.raises(SourceError, match="does not exist"):
        session.grep("text", "missing")
    with pytest.raises(SourceError, match="binary"):
        session.grep("text", "a.bin")


@posix_only
def test_a_path_that_cannot_be_read_is_announced(engine, session, write, work):
    write("a.txt", "needle\n")
    for _ in range(20):  # past the longest path that the system opens, which stops even its administrator
        os.mkdir("d" * 250)
        os.chdir("d" * 250)
    os.chdir(work)
    assert "could not be read" in session.grep("needle").text
    assert "could not be read" in session.grep("absent").text


@posix_only
def test_odd_names_and_symlink_loops_do_no_harm(engine, session, write, work):
    write("new\n[h123456 line.txt", "needle\n")
    (work / "loop").symlink_to(work)
    assert exact(session, session.grep("needle")) == "new\\n[h123456 line.txt:1:needle\n"


@posix_only
def test_a_broken_ripgrep_gives_way_to_the_fallback(session, write, home, monkeypatch):
    (home / "rg").write_text("#!/bin/sh\necho 'unknown flag' >&2\nexit 2\n", encoding="utf-8")
    (home / "rg").chmod(0o755)
    monkeypatch.setattr(walk, "find_ripgrep", lambda: str(home / "rg"))
    write("a.txt", "needle\n")
    assert session.grep("needle").text.endswith(
        "a.txt:1:needle\n~ searched without ripgrep (unknown flag), which is slower\n"
    )


@pytest.fixture
def shop(write):
    for number in range(30):
        calls = "".join(f"def use_{index}(cart):\n    return checkout(cart, {index})\n" for index in range(8))
        write(f"app/user{number}.py", f"from shop import checkout\n{calls}")
    write("zoo/shop.py", "def other(checkout):\n    pass\nclass Cart:\n    def checkout(self):\n        pass\n")


def test_a_large_result_is_an_index_with_the_definition_first(session, shop):
    reply = session.grep("checkout")
    (part,) = parse_reply(reply.text)
    lines = exact(session, reply).splitlines()
    assert tokens.count(reply.text) <= 2000
    assert "272 matching lines in 31 files" in part.header and len(lines) == 272
    assert part.notes[0] == "zoo/shop.py (2) L271-272, defines Cart.checkout 4-5"
    assert part.rows[0].text == "zoo/shop.py:4:    def checkout(self):"
    assert all(f"user{number}.py (9)" in reply.text for number in range(30))
    assert "in use_0 2-3" in reply.text
    assert all(row.text == lines[row.line - 1] for row in part.rows)


def test_max_per_file_limits_the_samples(session, shop):
    rows = parse_reply(session.grep("checkout", max_per_file=1, budget=3000).text)[0].rows
    assert len(rows) == len({row.text.split(":")[0] for row in rows}) == 31


@pytest.mark.parametrize("budget", [50, 120, 400, 1500])
def test_files_are_grouped_by_folder_and_the_counts_add_up(session, write, budget):
    for number in range(400):
        write(f"part{number % 8}/sub{number % 3}/file_{number}.txt", "needle\n" * (1 + number % 2))
    reply = session.grep("needle", budget=budget)
    assert tokens.count(reply.text) <= budget
    assert "600 matching lines in 400 files" in reply.text
    if budget > 50:
        assert "grouped by folder" in reply.text
        assert sum(map(int, re.findall(r"\((\d+)\)", reply.text))) == 600


def test_a_long_line_shows_the_piece_around_the_match(engine, session, write):
    write("bundle.js", "é = 1; " * 9000 + "needle()" + "; x" * 9000 + "\n")
    (row,) = parse_reply(session.grep("needle").text)[-1].rows
    assert row.columns and "needle()" in row.text


def test_exact_mode_pages_the_result(session, shop):
    reply = session.grep("checkout", mode="exact", budget=300)
    (part,) = parse_reply(reply.text)
    assert part.is_span and part.notes == [f"continue with L{len(part.rows) + 1}-272"]


def test_a_result_past_the_cap_is_refused(engine, session, write, monkeypatch):
    monkeypatch.setattr(grep, "MAX_RESULT_BYTES", 1000)
    write("a.txt", "needle\n" * 1000)
    with pytest.raises(SourceError, match="Narrow"):
        session.grep("needle")


def test_denied_files_and_the_root_hold(engine, write, work, state):
    state.mkdir()
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["*.pem", "vault/"]}}), encoding="utf-8")
    for name in ("a.txt", "key.pem", "vault/b.txt"):
        write(name, "needle\n")
    with skimfold.Session(root=work) as session:
        assert exact(session, session.grep("needle")) == "a.txt:1:needle\n"
        for path in ("key.pem", "vault", ".."):
            with pytest.raises(AccessError):
                session.grep("needle", path)


def test_a_state_folder_inside_the_tree_is_not_searched(write, work, monkeypatch):
    monkeypatch.setenv("SKIM_HOME", str(work / "state"))
    write("a.txt", "needle\n")
    with skimfold.Session() as session:
        assert session.grep("needle").text == session.grep("needle").text


def test_a_small_result_is_followed_by_its_owners(session, write):
    write("a/cart.py", "import tax\nclass Cart:\n    def total(self):\n        return tax.rate\n")
    write("b/cart.py", "def levy():\n    return tax\n")
    write("news.md", "# 1.0\nNew tax.\n")
    (part,) = parse_reply(session.grep("tax").text)
    assert part.is_span
    assert part.notes == ["in Cart.total:4, levy (b/cart.py:2), 1.0 (news.md:2)"]


def test_an_owner_is_named_only_where_the_line_does_not_tell_it(session, write):
    write("a.py", "class A:\n    def pay(self): ...\n")
    write("b.py", "class B:\n    def pay(self): ...\nclass C:\n    def pay(self): ...\n")
    write("c.cpp", "namespace shop {\nvoid one() {\n  pay();\n  pay();\n}\nvoid two() {\n  pay();\n}\n}\n")
    assert parse_reply(session.grep("pay").text)[0].notes == ["in B.pay (b.py:2), C.pay (b.py:4), one:3, two:7"]


@pytest.mark.parametrize(
    ("pattern", "note"),
    [
        ("first", "in outer"),
        ("first|inside", "in outer, outer.inner"),
        (r"step\(", "in outer:2 outer.inner:4 outer:5 Cart.pay:8"),
        ("last|final", "in Cart.pay"),
        ("paid|last|other", "in Cart.pay:8, top level:11"),
    ],
)
def test_each_match_can_be_given_its_owner_without_a_guess(session, write, pattern, note):
    outer = "def outer():\n    step(first)\n    def inner():\n        step(inside)\n    step(again)\n"
    cart = "class Cart:\n    def pay(self):\n        step(paid)\n        return last\n"
    write("a.py", f"{outer}{cart}if final:\n    other()\n")
    assert parse_reply(session.grep(pattern).text)[0].notes == [note]


def test_an_owner_goes_without_the_class_that_its_file_is_named_for(session, write):
    write("Cart.java", "class Cart {\n  void pay() {\n    levy();\n  }\n}\n")
    assert parse_reply(session.grep("levy").text)[0].notes == ["in pay"]
    assert "levy();" in session.expand("Cart.java", "pay").text


def test_a_grouped_definition_has_its_range_in_place_of_a_note(session, write):
    write("a/rather/long/way/down/the/tree/a.py", "".join(f"def pay_{n}():\n    pass\n" for n in range(30)))
    text = session.grep("def pay", budget=400).text
    assert "59-60|def pay_29():" in text and "~" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_result_that_fits_without_its_paths_shows_every_match_with_handles_to_patch(engine, session, write, encoding):
    names = [f"a/rather/long/way/down/the/tree/part_{number}.py" for number in range(3)]
    for name in names:
        write(name, ("def go():\r\n" + "".join(f"    é = needle({n})\r\n" for n in range(20))).encode(encoding))
    reply = session.grep("needle", budget=800)
    first, *files = parse_reply(reply.text)
    assert first.header == "grep: 60 matching lines in 3 files" and len(exact(session, reply).splitlines()) == 60
    assert [part.header for part in files] == [f"{name}: 20 matches" for name in names]
    assert all([row.line for row in part.rows] == [*range(2, 22)] and "in go" in part.notes for part in files)
    assert "needle(70)" in session.patch(files[1].handle, old_text="needle(7)", new_text="needle(70)").text


def test_context_gives_way_before_any_match_does(session, write):
    write("a/long/way/down/list.txt", "".join(f"filler {n} of the list\n" * 5 + "needle\n" for n in range(30)))
    reply = session.grep("needle", context=2, budget=300).text
    assert reply.count("|needle\n") == 30 and "context cut to 0" in reply


def test_source_with_a_nul_is_searched_and_a_binary_file_is_not(engine, session, write):
    write("key.ts", 'const glue = "\0";\nconst needle = 1;\n')
    write("late.log", "needle\n" + "filler\n" * 30_000 + "\0\n")
    write("a.o", b"\x7fELF\0\0needle\n")
    assert exact(session, session.grep("needle")) == "key.ts:2:const needle = 1;\nlate.log:1:needle\n"


def test_a_nul_in_a_large_file_hides_no_match(engine, session, write):
    write("large.log", "filler\n" * 700_000 + "\0\nneedle\n")
    assert exact(session, session.grep("needle")) == "large.log:700002:needle\n"


@pytest.mark.parametrize("path", [".", "wide.txt"])
@pytest.mark.parametrize("codec", ["utf-32-le", "utf-32-be"])
def test_utf_32_is_searched(engine, session, work, codec, path):
    (work / "wide.txt").write_bytes("\ufeffhay\nneedle é\n".encode(codec))
    for pattern in ("needle", "é"):
        assert exact(session, session.grep(pattern, path)) == "wide.txt:2:needle é\n"


def test_a_file_that_git_tracks_is_searched_though_it_is_ignored(engine, session, write):
    write(".gitignore", "lib/\n")
    write("lib/kept.py", "needle\n")
    write("lib/made.py", "needle\n")
    for arguments in (["init", "-q"], ["add", "-f", "lib/kept.py"]):
        subprocess.run(["git", *arguments], check=True)
    assert files_of(session, "needle") == files_of(session, "needle", glob="*.py") == ["lib/kept.py"]
    assert files_of(session, "needle", glob="*.js,.gitignore") == []


def test_brackets_in_a_glob_may_be_a_name_and_an_empty_selection_is_no_miss(engine, session, write):
    write("app/[id]/page.tsx", "needle\n")
    assert files_of(session, "needle", glob="app/[id]/*.tsx") == ["app/[id]/page.tsx"]
    assert "selects no file" in session.grep("needle", glob="*.jsx").text
    assert session.grep("absent", glob="*.tsx").text.startswith("~ no match")


def test_a_file_of_secrets_is_only_named_until_it_is_the_path(engine, session, write, state):
    write(".env", "TOKEN=hunter2\n")
    assert ".env" in (alone := session.grep("TOKEN").text) and "hunter2" not in alone and "no other match" in alone
    write("app.py", "TOKEN\n")
    reply = session.grep("TOKEN")
    assert ".env" in reply.text and exact(session, reply) == "app.py:1:TOKEN\n"
    assert not any(b"hunter2" in file.read_bytes() for file in state.rglob("*") if file.is_file())
    assert "hunter2" in session.grep("TOKEN", ".env").text


@pytest.mark.parametrize(
    ("encoding", "text", "word"),
    [
        ("cp1252", "Le garçon a commandé une crème brûlée à côté du théâtre.", "crème"),
        ("cp1251", "Сегодня мы отправили заказчику новый отчёт о продажах за прошлый месяц.", "заказчику"),
        ("shift_jis", "今日は新しい報告書をお客様に送りました。明日また連絡します。", "報告書"),
    ],
)
def test_letters_beyond_ascii_are_found_in_any_encoding(engine, session, write, encoding, text, word):
    write("old.txt", f"title\n{text}\n{text}\n".encode(encoding))
    write("stray.txt", f"{text}\n".encode() + b"\xff\n")
    expected = f"old.txt:1:title\nold.txt:2:{text}\nold.txt:3:{text}\n"
    assert exact(session, session.grep(f"{word}|title", "old.txt")) == expected
    reply = session.grep(f"{word}|title")
    assert exact(session, reply) == f"{expected}stray.txt:1:{text}\n"
    session.patch(reply.handle, "old.txt:2", "X", old_text=word)
    assert text.replace(word, "X") in session.open("old.txt").text
