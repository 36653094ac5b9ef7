"""The five promises, on generated input for every reader."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.samples import body

from skimfold import SkimError
from skimfold.core import tokens
from skimfold.tools.call import Workspace
from skimfold.tools.verify import parse_reply, verify_file

AWKWARD = [
    "[h123abc posing L1-2]",
    "~ continue with L1",
    "12|row",
    "",
    "  ",
    "\x0c",
    "a\u2028b",
    "日本語 😀",
    "<|endoftext|>",
]
WORDS = st.text("abc xyz_09é|~[]\t\"',;", max_size=30) | st.sampled_from(AWKWARD) | st.just("long " * 300)
NAMES = st.text("abcdef_", min_size=1, max_size=6)

PYTHON = st.lists(
    st.one_of(
        st.builds("@mark\ndef {}(a,\n      b):\n    # {}\n    return a".format, NAMES, WORDS),
        st.builds('class {}:\n    """Doc."""\n    size = 1\n    def {}(self): pass'.format, NAMES, NAMES),
        WORDS,
    ),
    max_size=30,
)
MARKDOWN = st.lists(st.builds("## {}".format, WORDS) | st.just("```") | WORDS, max_size=40)
LOG = st.lists(
    st.builds(
        "{}{} {}".format,
        st.sampled_from(["", "2026-01-02T03:04:05Z ", "\x1b[31m", "10%\r50%\r"]),
        st.sampled_from(["INFO", "error:", "FAILED", "  at f (a.js:1:2)", "diff --git a/x b/x", "@@ -1 +1 @@", "+"]),
        WORDS,
    ),
    max_size=60,
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 999) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES | WORDS, inner, max_size=4),
    max_leaves=8,
)
RECORDS = st.lists(st.fixed_dictionaries({"id": st.integers(0, 99), "name": WORDS, "extra": VALUES}), max_size=25)
SOURCES = {
    "code.py": PYTHON,
    "notes.md": MARKDOWN,
    "build.log": LOG,
    "data.json": st.builds(
        lambda rows, indent: json.dumps({"rows": rows}, indent=indent, ensure_ascii=False).split("\n"),
        RECORDS,
        st.sampled_from([None, 2]),
    ),
    "rows.jsonl": RECORDS.map(lambda rows: [json.dumps(row) for row in rows]),
    "rows.csv": st.lists(st.builds("{},{},{}".format, st.integers(0, 99), NAMES, WORDS), max_size=50).map(
        lambda rows: ["id,name,note", *rows]
    ),
}
BUDGETS = st.sampled_from([50, 80, 200, 2000])


@st.composite
def saved(draw, lines):
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    source = ending.join(draw(lines)) + draw(st.sampled_from([ending, ""]))
    return source.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))


@pytest.mark.parametrize("name", SOURCES)
@settings(max_examples=30)
@given(data=st.data(), budget=BUDGETS)
def test_replies_are_verbatim_recoverable_bounded_and_repeatable(write, name, data, budget):
    write(name, data.draw(saved(SOURCES[name])))
    assert verify_file(Workspace(), name, budget).problems == []


@given(st.binary(max_size=300))
@example(b"\x81\xa2\xd30")  # GB 18030 that ends inside a character
def test_any_bytes_are_shown_faithfully_or_refused(write, content):
    write("unknown.txt", content)
    try:
        assert verify_file(Workspace(), "unknown.txt", 60).problems == []
    except SkimError as error:
        assert "unknown.txt" in str(error)


@given(LOG.map("\n".join), BUDGETS)
def test_input_that_fits_comes_whole_under_one_header(session, write, source, budget):
    write("small.log", source := source + "\n")
    reply = session.open("small.log", budget=budget)
    if tokens.count(source) + 25 <= budget:
        assert reply.text.partition("\n")[2] == source
    elif not parse_reply(reply.text)[0].is_span:
        assert tokens.count(source) + 25 > budget >= tokens.count(reply.text)


@given(PYTHON.map("\n".join), WORDS.filter(bool), BUDGETS, st.integers(0, 4))
def test_a_search_counts_every_match_within_its_budget(session, write, source, query, budget, context):
    write("code.py", source)
    reply = session.search("code.py", query, context=context, budget=budget)
    assert tokens.count(reply.text) <= budget
    if query not in source:
        assert reply.text.startswith("~ no match")
    elif "nothing fits" not in reply.text:
        assert f": {source.count(query)} match" in parse_reply(reply.text)[0].header


@given(st.lists(WORDS, min_size=1, max_size=12), st.lists(WORDS.filter(bool), min_size=1, max_size=4), st.data())
def test_a_patch_changes_its_lines_and_no_other_byte(session, write, lines, new_lines, data):
    ending = data.draw(st.sampled_from(["\n", "\r\n"]))
    codec = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    first = data.draw(st.integers(1, len(lines)))
    last = data.draw(st.integers(first, len(lines)))
    path = write("notes.txt", "".join(line + ending for line in lines).encode(codec))
    new_text = "\n".join(new_lines) + data.draw(st.sampled_from(["", "\n"]))
    reply = session.patch(session.open(path).handle, f"L{first}-{last}", new_text)
    expected = "".join(line + ending for line in [*lines[: first - 1], *new_lines, *lines[last:]])
    assert path.read_bytes() == expected.encode(codec)
    assert body(session.expand(reply.handle, "L1-", budget=20000)) == expected
