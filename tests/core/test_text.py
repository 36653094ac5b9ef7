import pytest
from hypothesis import given
from hypothesis import strategies as st

from skimfold.core import text as text_module
from skimfold.core.decoding import Decoding
from skimfold.core.errors import AnchorError
from skimfold.core.matching import compile_pattern, find_matches
from skimfold.core.outline import format_place, parse_place
from skimfold.core.text import Place, Text

DECODINGS = [Decoding(), Decoding(bom=True), Decoding("utf-16-le", bom=True), Decoding("utf-32-be", bom=True)]


@given(st.text("ab é日😀\r\n\x0c\u2028", max_size=120), st.sampled_from(DECODINGS))
def test_lines_do_not_depend_on_where_blocks_end(monkeypatch, source, decoding):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 16)
    text = Text.of(source, decoding)
    newline = "\r" if "\r" in source and "\n" not in source else "\n"
    lines = source.removesuffix(newline).split(newline) if source else []
    assert [text.line(number) for number in range(1, text.line_count + 1)] == [
        line.removesuffix("\r") for line in lines
    ]
    assert text.read(text.everything) == text.whole() == source


def test_a_match_across_two_blocks_of_one_line_is_found_once(monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK_BYTES", 16)
    matches = find_matches(Text.of("x" * 13 + "needle" + "y" * 40), compile_pattern("needle"), keep=5)
    assert matches.kept == [(1, 13, 6)]


@pytest.mark.parametrize(
    ("anchor", "place"),
    [
        ("L2", Place(2, 2)),
        ("1-2", Place(1, 2)),
        ("L2-", Place(2, 3)),
        ("L2-99", Place(2, 3)),
        ("L1:2-3", Place(1, 1, 1, 3)),
    ],
)
def test_positional_anchors(anchor, place):
    text = Text.of("first\nsecond\nthird\n")
    assert parse_place(anchor, text) == place == parse_place(format_place(place, text), text)


@pytest.mark.parametrize("anchor", ["L0", "L4", "L3-2", "L1:9-12", "L1:0-2"])
def test_anchors_outside_the_text_are_refused(anchor):
    with pytest.raises(AnchorError, match=anchor):
        parse_place(anchor, Text.of("first\nsecond\nthird\n"))
