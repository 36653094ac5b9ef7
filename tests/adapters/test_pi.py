import os
import re
import time
from pathlib import Path

import pytest
from support.hook_events import BODY_LINE, LARGE_SOURCE, pi, write_matches
from support.samples import CART, body

from skimfold.store.expiry import DAY_SECONDS
from skimfold.tools.verify import parse_reply

CLASSES = "".join(
    f"class Shape{n}:\n"
    + "".join(f"    def side_{m}(self, with_a_long_name, and_\u00e9):\n        pass\n" for m in range(9))
    for n in range(30)
)


def read(path, action, **arguments):
    return pi("read", {"path": path, "action": action, **arguments})


def link_in(reply):
    return Path(re.search(r"read (\S.*\.(?:txt|log))", reply)[1])


def linked(reply):
    return link_in(reply).read_bytes().decode()


@pytest.fixture
def matches(write):
    line = "    needle(1, 'a long enough argument, so that the r\u00e9sult passes the limit')"
    return "\n".join(f"{name}:{row}: {line}" for name, row in write_matches(write, line))


def test_a_large_read_is_nudged_once_and_a_range_never(write):
    write("steps.py", LARGE_SOURCE)
    assert pi("read", {"path": "steps.py", "offset": 1}) is None
    assert "def step_79(x):" in pi("read", {"path": "steps.py"})["text"]
    assert pi("read", {"path": "steps.py"}) is None


def test_the_variables_of_pi_skim_come_before_our_own(write, monkeypatch):
    write("cart.py", CART)
    monkeypatch.setenv("SKIM_NUDGE", "0")
    monkeypatch.setenv("PI_SKIM_NUDGE_BYTES", "100")
    assert pi("read", {"path": "cart.py"}) is None
    monkeypatch.setenv("PI_SKIM_NUDGE", "1")
    assert pi("read", {"path": "cart.py"})
    monkeypatch.delenv("SKIM_NUDGE")
    monkeypatch.setenv("PI_SKIM_NUDGE", "0")
    assert pi("read", {"path": "cart.py"}, session="two") is None


def test_an_outline_that_fits_has_signatures_and_no_link(write, state):
    write("cart.py", CART)
    outline = read("cart.py", "outline")["text"]
    assert "def total(self):" in outline and "net =" not in outline and not list(state.rglob("*.txt"))


def test_an_outline_that_does_not_fit_keeps_every_name_and_range(write):
    write("shapes.py", CLASSES)
    outline = read("shapes.py", "outline")["text"]
    assert len(re.findall(r"side_\d \d+-\d+", outline)) == 270 and "~ Shape1 20-38: side_0 21-22, side_1" in outline
    assert linked(outline).count("def side_") == 270


def test_classes_are_named_before_their_members(write):
    write("shapes.py", CLASSES)
    outline = read("shapes.py", "outline", maxBytes=1200)["text"]
    named = len(re.findall(r"\w+ \d+-\d+", outline))
    assert "Shape29 552-570" in outline and f"{300 - named} more names" in outline and len(outline.encode()) > 1150


@pytest.mark.parametrize("max_bytes", [500, 1000, 3000, 8000])
@pytest.mark.parametrize(
    ("action", "arguments", "in_the_link"),
    [
        ("outline", {}, "Shape29"),
        ("symbol", {"symbol": "long"}, "\u4e16\u754c 899"),
        ("symbol", {"symbol": "wide"}, "end'"),
        ("focus", {"pattern": "pass|\u4e16", "maxMatches": 900}, "\u4e16\u754c 899"),
    ],
)
def test_a_cut_reply_is_within_max_bytes_and_links_all_of_it(write, action, arguments, in_the_link, max_bytes):
    long = "def long():\n" + "".join(f"    say('\u4e16\u754c {n}')\n" for n in range(900))
    write("shapes.py", f"{CLASSES}{long}def wide(): return '{'word ' * 4000}end'\n")
    reply = read("shapes.py", action, maxBytes=max_bytes, **arguments)["text"]
    assert len(reply.encode()) <= max_bytes and parse_reply(reply)[0].handle and in_the_link in linked(reply)


def test_a_symbol_is_exact(write):
    write("cart.py", CART.replace("\n", "\r\n"))
    assert body(read("cart.py", "symbol", symbol="Cart::__init__")["text"]) == (
        "    def __init__(self):\r\n        self.items = []\r\n"
    )


def test_a_symbol_may_be_inherited_or_named_by_a_line(write):
    write("base.py", "class Basket:\n    def total(self):\n        return 1\n")
    write("cart.py", "from base import Basket\nclass Cart(Basket):\n    def pay(self):\n        return 2\n")
    assert "base.py L2-3]\n    def total(self):" in read("cart.py", "symbol", symbol="Cart.total")["text"]
    assert "cart.py L3-4]" in read("cart.py", "symbol", symbol="@4")["text"]


def test_focus_honours_its_options(write):
    write("steps.py", LARGE_SOURCE)
    assert "no match" in read("steps.py", "focus", pattern="STEP_7(x", literal=True)["text"]
    one = read("steps.py", "focus", pattern="STEP_7(x", literal=True, ignoreCase=True, context=0)["text"]
    assert "def step_7(x):" in one and BODY_LINE not in one and " read " not in one
    three = read("steps.py", "focus", pattern=r"step_\d+", maxMatches=3, context=1)["text"]
    assert three.count("def step_") == 3 and BODY_LINE in three and linked(three).count("def step_") == 80


@pytest.mark.parametrize(
    ("path", "action", "arguments", "words"),
    [
        ("notes.txt", "outline", {}, "language is not supported"),
        ("notes.txt", "symbol", {"symbol": "f"}, "language is not supported"),
        ("cart.py", "symbol", {}, "needs symbol"),
        ("cart.py", "symbol", {"symbol": "totl"}, "Cart.total"),
        ("cart.py", "focus", {}, "needs pattern"),
        ("cart.py", "focus", {"pattern": "("}, "Bad regular expression"),
        ("image.png", "focus", {"pattern": "x"}, "binary"),
        ("secret.py", "outline", {}, "paths.deny"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(write, state, path, action, arguments, words):
    for name, content in {"notes.txt": "a\n", "cart.py": CART, "secret.py": CART, "image.png": b"\x89PNG\0"}.items():
        write(name, content)
    state.mkdir()
    (state / "config.json").write_text('{"paths": {"deny": ["secret.py"]}}', encoding="utf-8")
    assert words in read(path, action, **arguments)["error"]


def test_a_missing_file_is_left_to_pi():
    assert read("gone.py", "outline") is None


@pytest.mark.parametrize("max_bytes", [500, 2000, 8000, 100_000])
def test_a_grep_becomes_a_bounded_index_that_links_the_exact_result(matches, max_bytes):
    index = pi("grep", {"pattern": "needle", "path": "lib", "maxBytes": max_bytes}, output=matches)["text"]
    assert "270 matching lines in 30 files" in index and len(index.encode()) <= max_bytes
    assert linked(index) == matches


def test_max_per_file_limits_the_samples(matches):
    index = pi("grep", {"pattern": "needle", "path": "lib", "maxPerFile": 1}, output=matches)["text"]
    assert index.count("needle(") == 30


def test_linked_files_last_as_long_as_asked(matches, monkeypatch):
    def save(ending):
        return link_in(pi("grep", {"pattern": "needle", "path": "lib"}, output=matches + ending)["text"])

    def age(path, days):
        os.utime(path, (date := path.stat().st_mtime - days * DAY_SECONDS, date))

    age(old := save("a"), 8)
    age(recent := save("b"), 6)
    assert save("c") and recent.exists() and not old.exists()
    monkeypatch.setenv("PI_SKIM_ARTIFACT_TTL_MS", str(DAY_SECONDS * 1000))
    assert save("d") and not recent.exists()
    monkeypatch.setenv("PI_SKIM_ARTIFACT_TTL_MS", str(30 * DAY_SECONDS * 1000))
    age(lasting := save("e"), 29)
    assert save("f") and lasting.stat().st_mtime > time.time() - 7 * DAY_SECONDS
