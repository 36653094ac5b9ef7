import json
import re

import pytest

import skimfold
from skimfold.core import tokens
from skimfold.core.errors import AccessError, SourceError, UsageError
from skimfold.references import sources


@pytest.fixture(autouse=True)
def store(write):
    write("store/fees.py", "def fee(net):\n    return net / 10\n")
    write(
        "store/order.py", "from .fees import fee\n\nclass Order:\n    def cost(self):\n        return fee(self.net)\n"
    )
    write(
        "store/rush.py",
        "from .order import Order\n\nclass Rush(Order):\n"
        "    def bill(self, other):\n        self.due = self.cost()\n        return other.cost()\n",
    )
    write("checks/test_order.py", "from store.order import Order\n\nOrder().cost()\n")


def plain(reply):
    return re.sub(r"\[h[0-9a-f]+ ", "[", reply.text)


def test_one_reply_has_the_definition_its_callees_and_each_use_under_its_owner(session):
    assert plain(session.find("Order.cost")) == (
        "[store/order.py: function Order.cost]\n"
        "4-5|    def cost(self):\n"
        "~ calls: fee 1 in store/fees.py\n"
        "~ 2 uses, 1 possible use in 2 files\n"
        "[store/rush.py: 1 use]\n"
        "~ in Rush.bill\n"
        "5|        self.due = self.cost()\n"
        "[checks/test_order.py: 1 use]\n"
        "3|Order().cost()\n"
        "[store/rush.py: 1 possible use]\n"
        "~ in Rush.bill\n"
        "6|        return other.cost()\n"
    )


def test_a_handle_of_the_reply_can_be_patched(session, work):
    handle = re.search(r"\[(\w+) store/rush.py", session.find("cost").text)[1]
    session.patch(handle, "L6", "        return 0")
    assert (work / "store/rush.py").read_text("utf-8").endswith("return 0\n")
    assert "possible" not in session.find("cost").text


@pytest.mark.parametrize(
    "name", ["Rush.cost", "store/rush.py#cost", "Order::cost", "Order#cost", "order.Order.cost", "cost()"]
)
def test_other_ways_to_name_a_method(session, name):
    assert session.find(name).text == session.find("Order.cost").text


def test_a_file_as_path_leads_through_its_imports(session):
    assert plain(session.find("fee", "store/order.py", body=True)).startswith("[store/fees.py L1-2]\ndef fee(net):\n")


def test_an_attribute_that_no_outline_has_is_found(session):
    assert "field Rush.due" in session.find("due").text


def test_a_folder_narrows_the_uses_but_not_the_resolution(session):
    text = session.find("Order.cost", "checks").text
    assert "checks/test_order.py: 1 use]" in text and "rush.py" not in text and "only checks/ was searched" in text


def test_an_ignored_folder_is_searched_when_it_is_named(session, write):
    write(".gitignore", "out/\n")
    write("out/made.py", "def made(): ...\n")
    assert "no definition" in session.find("made").text and "function made" in session.find("made", "out").text


@pytest.mark.parametrize(
    ("path", "text", "subtypes"),
    [
        ("a.py", "class Shape: ...\nclass Round(Shape): ...\nclass Dot(Round): ...\n", "Round 2, Dot 3"),
        ("a.go", "package a\ntype Shape interface{ Area() int }\ntype Dot int\nfunc (d Dot) Area() int {}\n", "Dot 3"),
        ("a.rs", "trait Shape {}\nstruct Dot;\nimpl Shape for Dot {}\n", "Dot 2"),
        ("a.ts", "interface Shape<T> {}\nclass Dot implements Shape<1> {}\n", "Dot 2"),
        ("A.java", "interface Shape {}\nrecord Dot() implements Shape {}\n", "Dot 2"),
        ("a.cs", "interface Shape {}\nstruct Dot : Shape {}\n", "Dot 2"),
    ],
)
def test_a_type_lists_what_extends_or_implements_it(session, write, path, text, subtypes):
    write(path, text)
    assert f"~ subtypes: {subtypes} here\n" in session.find("Shape").text


def test_a_few_definitions_are_each_answered_and_many_are_listed(session, write):
    write("more/a.py", "class A:\n    def cost(self): ...\n")
    few = session.find("cost").text
    assert "function A.cost" in few and "function Order.cost" in few and few.count("other.cost()") == 1
    write("more/b.py", "class B:\n    def cost(self): ...\nclass C:\n    def cost(self): ...\n")
    many = session.find("cost").text
    assert "has 4 definitions" in many and "B.cost C.cost" in many and "other.cost()" not in many


def test_an_unknown_name_gets_the_nearest_and_does_not_spoil_the_others(session):
    text = session.find(["Ordr.cots", "fee"]).text
    assert "nearest: Order.cost" in text and "function fee" in text


@pytest.mark.parametrize("budget", [50, 120, 400, 2000])
def test_a_large_answer_keeps_to_its_budget_and_gives_true_totals(session, write, budget):
    for number in range(30):
        write(f"many/m{number}.py", "from store.fees import fee\n" + f"fee({number}, 'and a longer line')\n" * 10)
    text = session.find(["fee", "Order"], body=True, budget=budget).text
    assert tokens.count(text) <= budget and "raise budget" in text
    assert budget < 400 or "301 uses in 31 files" in text


def test_denied_files_are_counted_but_never_read_or_named(state, write):
    write("store/hidden.py", "from .fees import fee\ndef private_rate(): fee(1)\n")
    with skimfold.Session() as open_session:  # the index now holds the file
        assert "hidden.py" in open_session.find("fee").text
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["hidden.py"]}}), "utf-8")
    with skimfold.Session() as session:
        text = session.find(["fee", "private_rat"]).text
        assert "hidden" not in text and "private_rate" not in text and "1 file denied by your rules may hold" in text
        assert "'private_rat' (1 file denied by your rules not searched)" in text
        with pytest.raises(AccessError):
            session.find("store/hidden.py#private_rate")


def test_nothing_outside_the_root_is_searched(work):
    with skimfold.Session(root=work / "store") as session:
        assert "checks" not in session.find("Order.cost", "store").text
        with pytest.raises(AccessError):
            session.find("checks/test_order.py#Order", "store")


def test_files_that_were_not_searched_are_named(session, write, monkeypatch):
    write("fast.pyx", "fee(1)\n")
    assert "not parsed, may hold more uses: fast.pyx" in session.find("fee").text
    monkeypatch.setattr(sources, "MAX_SEARCHED_BYTES", 1)
    assert re.search(r"one call parses, may hold more uses: .*store/order.py", session.find("fee").text)


@pytest.mark.parametrize(
    ("names", "path", "error"),
    [
        ([], None, UsageError),
        ([" "], None, UsageError),
        (["a"], "gone", SourceError),
        (["gone.py#a"], None, SourceError),
    ],
)
def test_bad_arguments_are_refused(session, names, path, error):
    with pytest.raises(error):
        session.find(names, path)


@pytest.mark.parametrize("name", [".", "#", "a#", "(", "\ud800", "a\nb", "x" * 900, "a." * 400, "\0#a", "store#"])
def test_odd_names_get_a_note(session, name):
    assert session.find(name).text.startswith("~ no definition of")
