import re

import pytest

from skimfold.core import tokens

CART = '''\
import os
import re

RATE = 0.2

class Cart:
    """
    Holds items.

    More about it.
    """
    limit = 9

    @retry(times=3)
    def checkout(self, card,
                 coupon=None):
        """Charges the card."""
        def receipt():
            return "paid"
        return card.charge(self.total())

    def _lock(self):
        pass

def refund(card):
    return card.credit()
'''
MANY = "".join(f"def function_{number}(first, second=None):\n    return first + {number}\n\n" for number in range(100))


@pytest.fixture
def view(session, write):
    def view(source, file_name="cart.py", **options):
        text = session.open(str(write(file_name, source)), **options).text
        return text.partition("\n")[2] if text.startswith("[") else text

    return view


def test_signatures_come_whole_under_their_decorators(view):
    expected = """\
~ imports 1-2; constants: RATE
6-23|class Cart:
14|    @retry(times=3)
15-20|    def checkout(self, card,
|                 coupon=None):
22-23|    def _lock(self):
~ Cart fields: limit; also has: checkout (receipt)
25-26|def refund(card):
"""
    assert view(CART, detail="signatures") == expected


def test_names_are_notes_alone(view):
    assert view(CART, detail="names") == "~ class Cart 6-23: checkout (receipt) _lock\n~ functions: refund\n"


def test_docs_add_the_first_line_with_words(view):
    docs = view(CART, detail="docs")
    assert "8|    Holds items.\n" in docs and '|        """Charges the card."""\n' in docs
    assert "More about it" not in docs


def test_methods_are_named_under_their_type(view):
    assert view("func (c Cart) Add() {}\nfunc New() {}\n", "x.go", detail="names") == "~ Cart: Add\n~ functions: New\n"
    source = "impl Cart { fn add() {} }\nimpl Drop for Cart { fn drop() {} }\n"
    assert view(source, "x.rs", detail="names") == "~ impl Cart: add drop\n"


def test_nested_keys_are_named_in_parentheses(view):
    source = "jobs:\n  build:\n    runs on: linux\n  lint: {}\n"
    assert view(source, "x.yml", detail="names") == '~ jobs 1-4: build ("runs on") lint\n'


@pytest.mark.parametrize("budget", [60, 150, 300, 450, 700, 1200, 2000])
def test_signatures_give_way_before_any_name_does(view, budget):
    reply = view(MANY, detail="signatures", budget=budget)
    named = set(re.findall(r"function_\d+", reply))
    left = re.search(r"(\d+) more names? in L\d+-299; raise budget", reply)
    assert len(named) + (int(left[1]) if left else 0) == 100
    assert not (left and "|def" in reply)
    assert tokens.count(reply) <= budget


def test_private_signatures_give_way_first(view):
    reply = view(MANY.replace("function_1", "_function_1"), detail="signatures", budget=1200)
    assert "|def function_2(" in reply and "|def _" not in reply and " _function_19" in reply


def test_a_table_of_constants_does_not_crowd_out_signatures(view):
    reply = view("".join(f"CODE_{number} = 0\n" for number in range(900)) + "def last(): ...\n", budget=600)
    assert "901|def last(): ...\n" in reply and "more constants or fields" in reply


def test_a_query_gives_the_best_body_and_stops(view):
    reply = view(CART + MANY, query="charging a card", budget=900)
    assert reply.startswith("~ Cart.checkout ") and "function_" not in reply
    assert '|            return "paid"\n|        return card.charge(self.total())\n' in reply


def test_a_question_that_names_a_definition_gets_it_and_its_mentions_alone(view):
    source = MANY + "def tax():\n    pass\ndef tax_rate():\n    pass\ndef pay():\n    tax()\n"
    reply = view(source, query="who needs tax zzyzx", budget=900)
    assert "def tax():" in reply and "|    tax()" in reply and "tax_rate" not in reply
    assert "not in the file: needs, zzyzx" in reply


def test_a_detail_adds_the_outline_to_the_answer(view):
    reply = view(CART + MANY, query="charging a card", detail="signatures", budget=900)
    assert "return card.charge(self.total())" in reply and "function_99" in reply


def test_a_best_body_that_does_not_fit_is_pointed_to(view):
    reply = view("def long():\n" + "    step(1)\n" * 900, query="long", budget=300)
    assert "long, too long to show; expand L1-901" in reply


def test_a_match_in_a_long_body_comes_with_its_neighbours(view):
    reply = view("def long():\n" + "    step(1)\n" * 900 + "    if late:\n        refund()\n", query="refunds")
    assert reply.startswith("~ in long\n") and "|    if late:\n903|        refund()\n" in reply


def test_a_query_says_how_many_matches_are_not_shown(view):
    assert re.search(r"\d+ more matches at L\d+", view(MANY, query="return first", budget=900))
    unmatched = view(MANY, query="zebra", budget=900)
    assert unmatched == "~ no line matches 'zebra'\n"


def test_minified_definitions_come_as_pieces(view):
    source = "".join(f"function f{number}(a){{return a}}" for number in range(10, 40))
    assert "1:1-25|function f10(a){return a}\n1:26-50|function f11(" in view(source, "x.js", detail="signatures")


def test_a_script_without_definitions_shows_its_start(view):
    reply = view("echo step\n" * 900, "x.sh", budget=100)
    assert reply.startswith("1|echo step\n") and re.search(r"no definitions found; continue with L\d+-\n", reply)


def test_a_syntax_error_is_announced(view):
    assert "syntax error near line 23:" in view(CART.replace("pass", "return ((("), detail="names")


def test_a_property_that_only_maps_values_is_no_handler(view):
    assert "ids" not in view("export const a = {\n  ids: rows.map((row) => row.id),\n};\n", "a.js", detail="names")


@pytest.mark.parametrize("query", ["shade plugin version", "which version of maven-shade-plugin is used"])
def test_a_version_is_found_after_long_settings_and_through_its_property(view, query):
    settings = "".join(f"<shadedName{n}>shaded plugin {n}</shadedName{n}>\n" for n in range(80))
    plugins = "".join(
        f"<plugin>\n<artifactId>maven-{each}-plugin</artifactId>\n<configuration>\n{settings}</configuration>\n"
        f"<version>${{v{number}}}</version>\n</plugin>\n"
        for number, each in enumerate(["jar", "shade", "site", "source", "clean"])
    )
    properties = "".join(f"<v{number}>3.{number}.9</v{number}>\n" for number in range(5))
    pom = f"<project>\n<properties>\n{properties}</properties>\n<plugins>\n{plugins}</plugins>\n</project>\n"
    reply = view(pom, "pom.xml", query=query)
    assert "${v1}" in reply and "3.1.9" in reply and "3.2.9" not in reply and tokens.count(reply) < 400


def test_a_package_that_a_lock_file_lacks_costs_one_line(session, write):
    lock = "".join(f'[[package]]\nname = "crate{number}"\nversion = "1.{number}"\n\n' for number in range(400))
    assert (
        session.open(str(write("Cargo.lock", lock)), query="which version of serde").text
        == "~ no line matches 'serde'\n"
    )
