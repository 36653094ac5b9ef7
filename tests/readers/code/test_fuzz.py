"""Each language's example, cut up and spliced with stray syntax, still gives places that lie in the text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.outlines import example

from skimfold.core.text import Text
from skimfold.readers.code.languages import LANGUAGES
from skimfold.readers.code.reader import read_code

STRAY = [
    *"(){}[]<>\"'`:;=,#@&\\é\r\t\x0c\x1c\u2028",
    "\n",
    "\n",
    "\n  ",
    " ",
    "a",
    "- ",
    "# ",
    "/*",
    "*/",
    " <- ",
    "AB_C ",
]
STRAY += ["<?php ", "def f", "class C", "function", "end", "#if A\n", "#else\n", "define ", '"""', "<!--", "===\n"]


def damaged(source):
    tokens = re.findall(r"\w+|\W", source)
    splices = st.tuples(st.integers(0, len(tokens)), st.integers(0, 12), st.sampled_from(["", *STRAY]))

    def apply(edits):
        result = list(tokens)
        for at, length, stray in edits:
            result[at : at + length] = [stray]
        return "".join(result)

    shuffled = st.lists(st.sampled_from(STRAY) | st.sampled_from(source.splitlines(keepends=True)), max_size=20)
    return st.lists(splices, min_size=1, max_size=6).map(apply) | shuffled.map("".join)


@pytest.mark.parametrize("language", [language.name for language in LANGUAGES])
@settings(max_examples=25)
@given(data=st.data())
def test_any_text_gives_places_within_bounds(language, data):
    file_name, source, _, _ = example(language)
    text = Text.of(data.draw(damaged(source)))
    if not (outline := read_code(text, file_name)):
        assert language == "objc"  # which is told from MATLAB by its content
        return
    for symbol in outline.symbols:
        first, last, start, stop = symbol.place
        assert 1 <= first <= symbol.line <= symbol.signature_end <= last <= text.line_count
        assert start < text.width(first) and (stop is None or stop <= text.width(last))
        assert symbol.name and "\n" not in symbol.name and text.read(symbol.place)
    lines = [*outline.error_lines, *outline.unread_lines, outline.unpaired_line or 1]
    assert all(1 <= line <= max(1, text.line_count) for line in lines)
