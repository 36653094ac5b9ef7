import json
import re

import pytest
from support.samples import CART, body, notes, numbered_lines

from skimfold import Session, SkimError
from skimfold.tools.verify import parse_reply


def headers(reply):
    return [part.header for part in parse_reply(reply.text)]


@pytest.fixture(autouse=True)
def tree(write):
    write("shop/cart.py", CART)
    write("docs/c#.md", "# Use\n\ntext\n\n## C# calls\n\nmore\n")


@pytest.mark.parametrize(("line", "name"), [(15, "Cart.total"), (12, "Cart.total"), (6, "Cart"), (3, "TAX_RATE")])
def test_a_line_gives_the_definition_around_it(session, line, name):
    assert session.expand("shop/cart.py", f"@{line}").text == session.expand("shop/cart.py", name).text


def test_a_line_gives_its_section(session):
    assert body(session.expand("docs/c#.md", "@7")) == "## C# calls\n\nmore\n"


def test_a_line_gives_its_record(session, write):
    write("rows.json", json.dumps([{"id": 1}, {"id": 2}], indent=1))
    write("rows.csv", 'id,note\n1,"a\nb"\n2,c\n')
    assert headers(session.expand(".", ["rows.json#@6", "rows.csv#@3"])) == ["rows.json L5-7", "rows.csv L2-3"]


def test_a_line_in_no_definition_comes_with_its_neighbours(session, write):
    reply = session.expand(write("list.txt", numbered_lines(100)), "@50")
    assert headers(reply) == ["list.txt L40-60"] and "no definition holds line 50" in notes(reply)
    with pytest.raises(SkimError, match="out of range"):
        session.expand("list.txt", "@101")


def test_a_folder_expands_places_in_several_files(session):
    reply = session.expand(".", ["shop/cart.py#@20", "docs/c#.md#C# calls", "shop/cart.py#L1", "docs/c#.md"])
    assert headers(reply) == ["shop/cart.py L19-20", "docs/c#.md L5-7", "shop/cart.py L1", "docs/c#.md L1-7"]
    assert headers(session.expand("shop", ["cart.py#empty", "shop/cart.py#empty"])) == ["shop/cart.py L19-20"]


def test_a_bad_anchor_or_file_does_not_cost_the_others(session, write):
    write("blob.bin", bytes(100))
    reply = session.expand(".", ["shop/cart.py#emty", "blob.bin", "shop/gone.py#L1", "shop/cart.py#L1"])
    assert headers(reply) == ["shop/cart.py L1"]
    assert all(words in notes(reply) for words in ("Nearest: empty", "binary", "gone.py"))


def test_pages_across_files_add_up(session, write):
    texts = {name: numbered_lines(300) for name in ("a b.txt", "c.txt", "d.txt")}
    anchors, pages = [write(name, text).name for name, text in texts.items()], []
    while anchors:
        reply = session.expand(".", anchors, budget=700)
        pages.append(body(reply))
        anchors = re.findall("continue with (.*)", notes(reply))
    assert len(pages) > 5 and "".join(pages) == "".join(texts.values())


def test_the_rules_hold_for_each_file(state, write, work, home):
    (home / "private.txt").write_text("private")
    state.mkdir(exist_ok=True)
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["cart.py"]}}))
    with Session(root=work) as guarded:
        for anchor, message in (("shop/cart.py#L1", "denied"), ("../home/private.txt", "outside the root")):
            with pytest.raises(SkimError, match=message):
                guarded.expand(".", anchor)


@pytest.fixture
def family(write):
    write(
        "shop/gift.py", "from shop.cart import Cart, empty\n\n\nclass Gift(Cart):\n    def wrap(self):\n        pass\n"
    )


@pytest.mark.usefixtures("family")
def test_a_bare_symbol_is_looked_up_in_the_tree(session):
    total = headers(session.expand("shop/cart.py", "total"))
    assert headers(session.expand(".", ["wrap", "Gift.total", "shop/cart.py#total"])) == ["shop/gift.py L5-6", *total]
    with pytest.raises(SkimError, match=r"Nearest: Gift\.wrap"):
        session.expand(".", "warp")
    with pytest.raises(SkimError, match="give path#anchor"):
        session.expand(".", "L1-5")


def test_a_name_with_many_definitions_is_a_list_to_choose_from(session, write):
    for number in range(9):
        write(f"job_{number}.py", "def run(): pass\n")
    with pytest.raises(SkimError, match=r"9 definitions.*job_8\.py#run"):
        session.expand(".", "run")


@pytest.mark.usefixtures("family")
@pytest.mark.parametrize("name", ["total", "Gift.total", "empty"])
def test_an_inherited_or_imported_name_comes_from_where_it_is(session, name):
    reply = session.expand(session.open("shop/gift.py").handle, name)
    assert body(reply) == body(session.expand("shop/cart.py", name.rpartition(".")[2]))
    assert "not defined in shop/gift.py, but in shop/cart.py" in notes(reply)


@pytest.mark.usefixtures("family")
def test_a_page_of_another_files_definition_goes_on_through_the_same_handle(session, write):
    write("shop/cart.py", "def empty():\n" + "    pass\n" * 100)
    (rest,) = re.findall("continue with (.*)", notes(session.expand("shop/gift.py", "empty", budget=150)))
    assert headers(session.expand("shop/gift.py", rest))[0].endswith("-101")


@pytest.mark.usefixtures("family")
def test_a_handle_does_not_show_what_its_file_gained_later(session, write):
    handle = session.open("shop/gift.py").handle
    write("shop/gift.py", "import os\ndef later(): pass\n")
    with pytest.raises(SkimError, match="No 'later'"):
        session.expand(handle, "later")
