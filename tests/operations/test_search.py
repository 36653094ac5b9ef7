import pytest
from support.samples import CART, notes, numbered_lines

from skimfold import SkimError


def test_a_match_stands_under_its_enclosing_symbols(session, write):
    reply = session.search(write("cart.py", CART), "net *", context=0)
    assert reply.text.split("\n")[1:-1] == [
        "6-16|class Cart:",
        "13-16|    def total(self):",
        "16|        return net * (1 + TAX_RATE)",
    ]


def test_the_total_is_true_and_the_rest_can_be_reached(session, write):
    reply = session.search(write("list.txt", numbered_lines(500)), "7 of", max_matches=2, context=0)
    assert "50 matches on 50 of 500 lines" in reply.text and notes(reply).startswith("48 more, at L27 L37")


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
    assert "1 match on" in session.search(path, "^a", regex=True).text
    assert "1:2499767-2500006|" in session.search(path, "needle").text
