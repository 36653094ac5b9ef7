import gzip
import os
import re

import pytest
from support.programs import posix_only
from support.samples import CART, body, notes, numbered_lines

from skimfold import SkimError
from skimfold.core import tokens
from skimfold.readers import dispatch


def test_a_small_file_comes_whole_under_a_relative_path(session, write):
    reply = session.open(write("shop/cart.py", CART))
    assert reply.text == f"[{reply.handle} shop/cart.py L1-20]\n{CART}"


def test_an_empty_file_is_a_view_with_no_rows(session, write):
    reply = session.open(write("empty.py", ""), detail="names")
    assert reply.text == f"[{reply.handle} empty.py: empty]\n" == session.expand(reply.handle, "L1-").text


def test_a_handle_is_its_path_and_its_content(session, write):
    first = session.open(write("a.py", CART)).handle
    assert first == session.open("./a.py").handle != session.open(write("b.py", CART)).handle
    assert first != session.open(write("a.py", CART + "\n")).handle


def test_a_symbol_expands_from_a_path_with_its_decorator(session, write):
    shown = body(session.expand(write("cart.py", CART), "Cart::total"))
    assert shown == "".join(CART.splitlines(keepends=True)[11:16])


def test_an_unknown_name_gets_the_nearest_and_does_not_cost_the_other_anchors(session, write):
    write("cart.py", CART)
    with pytest.raises(SkimError, match=r"Nearest: Cart\.total"):
        session.expand("cart.py", "totl")
    reply = session.expand("cart.py", ["totl", "empty"])
    assert body(reply) == "def empty():\n    return Cart()\n" and "Cart.total" in notes(reply)


def test_the_ranges_of_a_continue_note_work_as_one_anchor(session, write):
    write("list.txt", numbered_lines(900))
    first = session.expand("list.txt", ["L1-400", "L800-900"], budget=300)
    rest = session.expand(first.handle, notes(first).removeprefix("continue with "), budget=9000)
    lines = numbered_lines(900).splitlines(keepends=True)
    assert body(first) + body(rest) == "".join(lines[:400] + lines[799:])


def test_numbered_expansion(session, write):
    reply = session.expand(write("cart.py", CART), "empty", numbered=True)
    assert reply.text.endswith("\n19|def empty():\n20|    return Cart()\n")


def test_an_old_handle_gives_the_old_text_and_says_so(session, write):
    handle = session.open(path := write("cart.py", CART)).handle
    assert notes(session.expand(handle, "L3")) == ""
    write("cart.py", CART.replace("0.2", "0.3"))
    reply = session.expand(handle, "L3")
    assert body(reply) == "TAX_RATE = 0.2\n" and notes(reply).startswith("stale")
    path.unlink()
    assert "gone" in notes(session.search(handle, "TAX"))


def test_a_line_of_five_megabytes_is_shown_searched_and_expanded_in_pieces(session, write):
    line = "".join(f"item{number}=value;" for number in range(300_000))
    view = session.open(write("bundle.txt", line))
    assert tokens.count(view.text) <= 2000
    start, stop = re.search(
        r"^1:(\d+)-(\d+)\|.*item234567=", session.search(view.handle, "item234567=").text, re.M
    ).groups()
    assert body(session.expand(view.handle, f"L1:{start}-{stop}")) == line[int(start) - 1 : int(stop)]
    page = session.expand(view.handle, "L1")
    assert notes(page) == f"continue with L1:{len(body(page)) + 1}-{len(line)}" and line.startswith(body(page))


def test_a_guessed_encoding_is_announced(session, write):
    reply = session.open(write("prices.txt", "Die Größe ändert sich für 5 €\n".encode("cp1252")))
    assert body(reply) == "Die Größe ändert sich für 5 €\n" and "is a guess" in notes(reply)


def test_a_gzip_file_is_read_unpacked_and_a_cut_one_says_so(session, write):
    packed = gzip.compress(numbered_lines(5000).encode())
    assert body(session.expand(write("old.log.gz", packed), "L4000")) == "record 4000 of the long list\n"
    assert "cut short" in notes(session.open(write("cut.log.gz", packed[:5000])))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("logo.png", b"\x89PNG\r\n" + bytes(99), "binary"),
        ("a.tar.gz", gzip.compress(bytes(999)), "binary"),
        ("no.py", None, "not exist"),
    ],
    ids=["image", "packed", "missing"],
)
def test_what_is_not_text_is_refused_with_the_cause(session, write, name, content, cause):
    if content:
        write(name, content)
    with pytest.raises(SkimError, match=f"{name} .*{cause}"):
        session.open(name)


@posix_only
def test_pipes_and_devices_are_refused_without_waiting(session):
    os.mkfifo("pipe")
    with pytest.raises(SkimError, match="named pipe"):
        session.open("pipe")
    with pytest.raises(SkimError, match="device"):
        session.open("/dev/zero")


@posix_only
def test_a_file_name_cannot_pose_as_a_row(session, write):
    assert session.open(write("a\n1|b.txt", "text\n")).text.count("\n") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"budget": 5}, "at least 50"), ({"budget": "lots"}, "whole number"), ({"detail": "all"}, "auto, names")],
)
def test_bad_arguments_say_what_is_expected(session, write, arguments, message):
    with pytest.raises(SkimError, match=message):
        session.open(write("cart.py", CART), **arguments)


def test_a_fault_in_a_reader_costs_the_view_but_not_the_text(session, write, monkeypatch, state):
    monkeypatch.setattr(dispatch, "fold", lambda *_: 1 / 0)
    reply = session.open(write("list.txt", numbered_lines(5000)))
    assert "record 5000" in reply.text and "reader failed" in notes(reply)
    (report,) = state.rglob("faults/*.txt")
    assert str(report) in notes(reply) and "ZeroDivisionError" in report.read_text(encoding="utf-8")


def test_a_long_path_in_another_script_leaves_room_for_the_text(session, write):
    reply = session.expand(write(f"{'𠀀' * 40}/cart.py", CART), "empty", budget=100)
    assert body(reply) == "def empty():\n    return Cart()\n"


def test_one_anchor_that_reads_as_json_is_still_a_name(session, write):
    assert body(session.expand(write("news.md", "# 1.5\nnew\n# 1.4\nold\n"), "1.5")) == "# 1.5\nnew\n"


def test_a_name_that_reads_as_a_line_expands_to_both(session, write):
    path = write("norms.py", "import a\nimport b\ndef l2(): pass\n")
    assert body(session.expand(path, "l2")) == "import b\ndef l2(): pass\n"


def test_a_dotted_path_into_json_is_answered_with_its_pointer(session, write):
    with pytest.raises(SkimError, match=r"Try /rows/0/id\."):
        session.expand(write("a.json", '{"rows": [{"id": 1}]}'), "rows[0].id")


def test_a_path_that_no_file_can_have_is_refused(session):
    with pytest.raises(SkimError, match="is not a path"):
        session.open("a\ud800")
