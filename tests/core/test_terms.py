import json

import pytest

from skimfold.core.terms import best_lines, query_terms, spaced, terms_in


def test_identifiers_and_prose_meet_in_the_same_terms():
    assert terms_in("parseHTTPHeaders") == terms_in("parse_http_headers")
    assert set(terms_in("Parsing the HTTP header")) < set(terms_in("parseHTTPHeaders"))
    assert set(terms_in("订单")) < set(terms_in("# 取消订单。Größe"))
    assert spaced("getUser_id") == "get user id"


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("where is the refund?", ["refund"]),
        ("Retries while caching", ["retr", "cach"]),
        ("a parcel PKG-00077 of a@b.org at -3.10", ["parcel", "pkg-00077", "a@b.org", "-3.10"]),
        ("not in", ["not", "in"]),
        ("=>", ["=>"]),
        (" ", []),
    ],
)
def test_a_query_keeps_its_telling_words_and_literals(query, terms):
    assert query_terms(query) == terms


def test_one_rare_word_outweighs_two_common_ones():
    assert best_lines({"order": range(50), "paid": range(50), "refund": [77]}, 100) == [77]


ROWS = [f"order {n} refund issued" if n == 1717 else f"the order {n} is where it was paid" for n in range(3000)]
FILES = {
    "rows.json": json.dumps([{"note": row} for row in ROWS], indent=1),
    "rows.csv": "id,note\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS)),
    "rows.log": "\n".join(ROWS),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("query", ["where is the refund", "refunded orders"])
def test_every_reader_finds_the_row_that_a_question_means(session, write, name, query):
    write(name, FILES[name])
    reply = session.open(name, query=query, budget=300).text
    assert "refund issued" in reply
    assert name.endswith(".log") or "is where it was" not in reply
