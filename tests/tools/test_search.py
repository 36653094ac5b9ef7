import pytest
from support.samples import CART, notes, numbered_lines

from skimfold import SkimError
from skimfold.tools.verify import parse_reply


def test_a_match_stands_under_its_owner(session, write):
    reply = session.search(write("cart.py", CART), "net *", context=0)
    assert reply.text.split("\n")[1:-1] == [
        "~ in Cart.total",
        "16|        return net * (1 + TAX_RATE)",
    ]


def test_the_total_is_true_and_the_rest_can_be_reached(session, write):
    reply = session.search(write("list.txt", numbered_lines(500)), "7 of", max_matches=2, context=0)
    assert ": 50 matches]" in reply.text and notes(reply).startswith("48 more, at L27 L37")


def test_context_gives_way_before_matches_do(session, write):
    reply = session.search(write("list.txt", numbered_lines(500)), "00 of", context=50, budget=300)
    assert all(f"record {number} of" in reply.text for number in range(100, 501, 100)) and "context cut" in notes(reply)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_regular_expression_sees_line_ends_in_any_file(session, write, ending):
    write("cart.py", CART.replace("\n", ending))
    assert "1 match" in session.search("cart.py", r"^\s+RETURN cart\(\)$", regex=True, ignore_case=True).text


def test_no_match_is_one_note_with_a_hint_for_a_likely_pattern(session, write):
    reply = session.search(write("cart.py", CART), "total|empty")
    assert reply.handle is None and reply.text.count("\n") == 1 and "set regex" in reply.text


def test_a_bad_pattern_is_an_error_and_a_backtracking_one_is_harmless(session, write):
    write("list.txt", "a" * 5000 + "!\n")
    with pytest.raises(SkimError, match="Bad regular expression"):
        session.search("list.txt", "(open", regex=True)
    assert "no match" in session.search("list.txt", "^(a+)+$", regex=True).text


def test_words_copied_from_a_view_are_found_across_colour_codes(session):
    handle = session.fold("ok\n\x1b[31mFAILED\x1b[0m test_\x1b[1mtax\x1b[0m\n").handle
    assert "2|FAILED test_tax\n" in session.search(handle, "FAILED test_tax", context=0).text


def test_a_match_that_a_progress_bar_overwrote_is_still_shown(session):
    handle = session.fold("start\n10% retrying\r100% done\n").handle
    assert "|10% retrying\n" in session.search(handle, "retrying", context=0).text


def test_a_pattern_across_lines_is_told_why_it_finds_nothing(session, write):
    assert "within one line" in session.search(write("cart.py", CART), r"cache\n +def", regex=True).text


def test_a_line_searched_in_pieces_starts_only_once(session, write):
    path = write("long.txt", "a" * 2_500_000 + "needle\n")
    assert ": 1 match]" in session.search(path, "^a", regex=True).text
    assert "1:2499767-2500006|" in session.search(path, "needle").text


def test_the_matching_line_is_marked_and_context_stays_under_its_own_owner(session, write):
    write("a.py", "def one():\n    a = 1\n    return hit\n\ndef two():\n    return hit\n\n\nhit = 3\n")
    assert session.search("a.py", "hit").text.split("\n")[1:-1] == [
        "~ match L3 in one",
        *["1|def one():", "|    a = 1", "3|    return hit"],
        "~ match L6 in two",
        *["4|", "|def two():", "6|    return hit"],
        "~ match L9 at top level",
        *["7|", "|", "9|hit = 3"],
    ]


def test_a_match_in_prose_names_the_headings_above_it_as_an_anchor(session, write):
    write("news.md", "# 2.0\n\n## Fixes\n\n- a leak\n\n# 1.0\n\n## Fixes\n\n- a crash\n")
    assert notes(session.search("news.md", "crash", context=0)) == "in 1.0 > Fixes 9-11"
    assert "a crash" in session.expand("news.md", "1.0 > Fixes").text


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [(r"\bÄrger\b", [1]), (r"\b(Ärger|café)\b", [1, 4]), (r"caf\w$", [4]), (r"\bДом\b", [6]), (r"^\w+ger$", [2])],
)
def test_words_in_a_pattern_take_in_every_script(session, write, pattern, lines):
    write("a.txt", "viel Ärger hier\nVerÄrger\nÄrgernis\ncafé\ncafés\nДом\nДомой\n")
    (part,) = parse_reply(session.search("a.txt", pattern, regex=True, context=0).text)
    assert [row.line for row in part.rows] == lines


@pytest.mark.parametrize(("pattern", "total"), [(r"\bber\b", 1), (r"\b\w+\b", 3), (r"\b(?:foo|foobar)\b", 1)])
def test_an_ascii_pattern_sees_no_word_boundary_inside_a_word_with_accents(session, write, pattern, total):
    write("a.txt", "über ber foobar\n")
    assert f": {total} match" in session.search("a.txt", pattern, regex=True).text


def test_a_match_in_data_has_its_pointer_or_its_header(session, write):
    write("lock.json", '{\n "a": {\n  "needs": {\n   "b": 1\n  }\n }\n}\n')
    assert notes(session.search("lock.json", '"b"', context=0)) == "in /a/needs 3-5"
    write("rows.csv", "id,state\n" + "".join(f"{n},{'late' if n == 7 else 'paid'}\n" for n in range(50)))
    assert session.search("rows.csv", "late", context=0).text.split("\n")[1:-1] == ["1|id,state", "9|7,late"]
