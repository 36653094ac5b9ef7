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


def tree(session, *arguments, **options):
    return plain(session.find(*arguments, **options)).splitlines()


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        (
            "a.rs",
            "trait Shape {}\nimpl<T: Copy> Shape for T {}\nstruct Dot;\nimpl Shape for &Dot {}\nimpl Shape for u8 {}\n",
            ["impl<T: Copy> Shape for T :2", "Dot :3", "impl Shape for u8 :5"],
        ),
        ("A.java", "interface Shape {}\nclass A {\n  Shape s = new Shape() {};\n}\n", ["anonymous :3"]),
        (
            "a.py",
            "class Shape: ...\nclass A(Shape): ...\nclass B(load().Shape): ...\nclass C(B, A): ...\n",
            ["A :2", "  C :4", "B :3 (possible)"],
        ),
        ("a.kt", "open class Shape\nclass Dot(x: Int) : Shape()\nclass Pen(val shape: Shape)\n", ["Dot :2"]),
        ("a.cpp", "class Shape {};\nclass Dot : public Shape {};\nclass All : List<Shape> {};\n", ["Dot :2"]),
        ("a.rb", "class Shape\nend\nclass Dot < Shape\nend\n", ["Dot :3"]),
    ],
)
def test_only_subtypes(session, write, path, text, lines):
    write(path, text)
    assert tree(session, "Shape", only="subtypes")[1:] == [f"~ {line}" for line in lines]


def test_subtypes_keep_to_path_and_depth_but_are_followed_through_other_folders(session, write):
    write("checks/fake.py", "from store.rush import Rush\nclass Fake(Rush): ...\n")
    assert tree(session, "Order", only="subtypes", depth=1)[1:] == ["~ Rush store/rush.py:3"]
    assert tree(session, "Order", "checks", only="subtypes")[:2] == [
        "[store/order.py: class Order 3, 1 subtype]",
        "~ Fake checks/fake.py:2",
    ]
    assert "~ subtypes: Fake 2 in checks/fake.py" in tree(session, "Order", "checks")


@pytest.mark.parametrize("budget", [150, 300, 450, 600, 900])
def test_no_use_is_shown_while_a_subtype_is_left_out(session, write, budget):
    write("many.py", "from store.order import Order\n" + "".join(f"class Kind{n}(Order): ...\n" for n in range(60)))
    text = session.find(["fee", "Order"], budget=budget).text
    assert ("Kind59 61" in text) == (budget > 300)
    assert "Kind59 61" in text or ("left out" in text and not re.search(r"uses?\]", text))


def test_callers_and_callees_go_as_deep_as_asked_and_end_at_a_circle(session, write):
    write("loop.py", "from store.fees import fee\ndef ping():\n    fee(pong())\ndef pong():\n    ping()\n")
    assert tree(session, "fee", only="callers")[1:] == ["~ ping loop.py:3", "~ Order.cost store/order.py:5"]
    assert tree(session, "fee", only="callers", depth=9) == [
        "[store/fees.py: function fee 1, 6 callers]",
        "~ ping loop.py:3",
        "~   pong :5",
        "~     ping :3 (repeated)",
        "~ Order.cost store/order.py:5",
        "~   Rush.bill store/rush.py:5,6",
        "~   top level checks/test_order.py:3",
    ]
    assert tree(session, "bill", only="callees", depth=2)[1:] == [
        "~ Order.cost store/order.py:4",
        "~   fee store/fees.py:1",
    ]


def test_a_constructor_leads_on_to_the_callers_of_its_class(session, write):
    write("a.py", "def rate(): ...\nclass Till:\n    def __init__(self):\n        rate()\ndef opens():\n    Till()\n")
    assert tree(session, "rate", only="callers", depth=2)[1:] == ["~ Till.__init__ :4", "~   opens :6"]


def test_a_tree_that_does_not_fit_loses_its_deepest_level_first(session, write):
    pairs = "".join(f"def near{n}():\n    fee(1)\ndef far{n}():\n    near{n}()\n" for n in range(20))
    write("many.py", "from store.fees import fee\n" + pairs)
    text = session.find("fee", only="callers", depth=2, budget=250).text
    assert "near19" in text and "far19" not in text and "left out" in text


def test_depth_needs_a_tree(session):
    with pytest.raises(UsageError, match="depth needs only"):
        session.find("fee", depth=2)


def test_a_use_of_an_overridden_method_is_listed_once_where_it_is_certain(session, write):
    write("a.py", "from store.order import Order\nclass Free(Order):\n    def cost(self): ...\nFree().cost()\n")
    for names in (["cost"], ["Order.cost", "Free.cost"]):
        text = session.find(names).text
        assert text.count("Free().cost()") == text.count("self.cost()") == 1 and "related use]" not in text


def test_a_name_below_the_first_line_of_its_signature_is_no_use(session, write):
    write("a.c", "static int\nhalve(int n) { return n ? halve(n / 2) : 0; }\nstatic int\ntwice(int n) { return 2; }\n")
    assert "1 possible use in" in session.find("halve").text and "no uses" in session.find("twice").text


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


def test_a_name_with_no_definition_gets_the_lines_that_hold_it(session, write):
    write("store/paths.py", "import os\n\ndef home():\n    return os.getcwd()\n")
    reply = session.find("os.getcwd", budget=100).text
    assert "store/paths.py:4:    return os.getcwd()\n~ in home\n~ no definition of 'os.getcwd'" in reply
