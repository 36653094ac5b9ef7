"""A pointer names exactly its value, since a patch replaces whatever it names."""

import json
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data_views import expanded, snapshot_of, view
from support.samples import body

from skimfold import SkimError
from skimfold.core import text
from skimfold.core.errors import AnchorError, UnreadableError
from skimfold.readers.data import scanner
from skimfold.readers.data.entries import step
from skimfold.readers.data.reader import locate_in_json, resolve_in_json

PRETTY = '{\n  "a/b": {\n    "~": 1\n  },\n  "list": [{\n    "é": "😀"\n  }, 2],\n  "": null\n}\n'
WORDS = st.text('ab~/"\\{}[],: \né😀', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS | st.just("long\\" * 40),
    lambda inner: st.lists(inner, max_size=10) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=25,
)


@pytest.mark.parametrize(
    ("pointer", "wanted"),
    [
        ("/a~1b", '  "a/b": {\n    "~": 1\n  },\n'),
        ("/a~1b/~0", "1"),
        ("/list/0", '{\n    "é": "😀"\n  }'),
        ("/list/0/é", '"😀"'),
        ("/list/1", "2"),
        ("/", "null"),
    ],
)
def test_a_value_takes_whole_lines_only_when_they_are_its_own(pointer, wanted):
    assert expanded(PRETTY, pointer) == wanted


def test_the_first_step_counts_lines_of_json_lines():
    source = '{"0": 1}\n\n{"a": [5, 6]}\n'
    assert (expanded(source, "/0"), expanded(source, "/1/a/1")) == ('{"0": 1}\n', "6")


def test_a_comment_beside_a_value_is_no_part_of_it():
    assert expanded('{\n "a": [\n  1, // one\n ], // list\n "b": 2\n}', "/a") == "[\n  1, // one\n ]"


@pytest.mark.parametrize(
    ("source", "pointer", "message"),
    [
        (PRETTY, "/lists", "Nearest: /list"),
        (PRETTY, "/list/2", "/list has 2 items, /list/0 to /list/1"),
        (PRETTY, "/list/01", "/list has 2 items"),
        (PRETTY, "/list/1/x", "/list/1 is a single value"),
        (PRETTY, "/a~b", "write ~ as ~0"),
        ('{"a": 1,\n"a": 2}', "/a", "twice, again on line 2"),
        ('{"a": 1,\n"b": }', "/a", "line 2 is not valid JSON"),
    ],
)
def test_a_pointer_to_nothing_certain_says_why(source, pointer, message):
    with pytest.raises(AnchorError, match=message):
        expanded(source, pointer)


@pytest.mark.parametrize(("source", "anchor"), [(PRETTY, "list"), (PRETTY, "cell 1"), ("plain words\n", "/0")])
def test_other_anchors_and_other_text_are_left_to_others(source, anchor):
    assert resolve_in_json(snapshot_of(source), anchor, False) is None


def test_a_patch_by_pointer_changes_only_that_value(session, write):
    path = write("a.json", '{"é": [1, {"n": 2}, 3]}\r\n')
    handle = session.open("a.json").text[1:].split()[0]
    assert body(session.expand(handle, ["/é/1/n"])).strip() == "2"
    session.patch(handle, anchor="/é/1/n", new_text="20")
    assert path.read_bytes() == '{"é": [1, {"n": 20}, 3]}\r\n'.encode()


LOCK = json.dumps(
    {
        "packages": {
            "node_modules/a": {"version": "1", "needs": {"b": "^2"}},
            "node_modules/@x/b": {"version": "2"},
            "tools": {"version": "3", "needs": {"b": "^1"}, "tags": ["new", "old"]},
        },
        "paths": {"*": "literal", "other": "x"},
        "twins": {"a/b": 1, "a": {"b": 2, "c/d": 3}, "e/f": {"g/h": 4}, "e/f/g": {"h": 5}},
    },
    indent=1,
)


def named(source, pointer):
    snapshot = snapshot_of(source)
    targets = resolve_in_json(snapshot, pointer, False)
    return [(symbol and symbol.qualified, json.loads(snapshot.text.read(place))) for place, symbol in targets]


@pytest.mark.parametrize(
    ("pointer", "wanted"),
    [
        ("/packages/node_modules/a/version", [(None, "1")]),
        ("/packages/node_modules/@x~1b/version", [(None, "2")]),
        ("/twins/a/b", [(None, 2)]),
        ("/twins/a/c/d", [(None, 3)]),
        ("/paths/*", [(None, "literal")]),
        ("/packages/*/needs/b", [("/packages/node_modules~1a/needs/b", "^2"), ("/packages/tools/needs/b", "^1")]),
        ("/*/*/tags/1", [("/packages/tools/tags/1", "old")]),
        ("/packages/node_modules/@x/*/version", [("/packages/node_modules~1@x~1b/version", "2")]),
    ],
)
def test_slashes_need_no_escape_and_a_star_stands_for_every_key(pointer, wanted):
    assert named(LOCK, pointer) == wanted


def test_a_star_goes_through_json_lines():
    assert named('{"a": 1}\n{"b": 2}\n{"a": 3}\n', "/*/a") == [("/0/a", 1), ("/2/a", 3)]


@pytest.mark.parametrize(
    ("pointer", "message"),
    [
        ("/twins/e/f/g/h", "may mean /twins/e~1f/g~1h or /twins/e~1f~1g/h"),
        ("/packages/*/verison", "Nearest: /packages/node_modules~1a/version"),
        ("/packages/node_modules/aa", "Nearest: /packages/node_modules~1a"),
    ],
)
def test_an_unclear_pointer_is_refused_with_the_candidates(pointer, message):
    with pytest.raises(AnchorError, match=message):
        named(LOCK, pointer)


@pytest.mark.parametrize(
    ("held", "pointer"),
    [
        ('"^1"', "/packages/tools/needs"),
        ('"tools"', "/packages/tools"),
        ('"old"', "/packages/tools/tags/1"),
        ('"literal"', "/paths"),
    ],
)
def test_the_record_around_a_position_is_the_same_in_any_layout(held, pointer):
    line = next(number for number, line in enumerate(LOCK.splitlines(), 1) if held in line)
    minified = json.dumps(json.loads(LOCK))
    for source, position in [(LOCK, (line, 0)), (minified, (1, minified.index(held)))]:
        assert locate_in_json(snapshot_of(source), [position])[0].qualified == pointer


def test_lines_around_the_json_and_malformed_json_have_no_record():
    found = locate_in_json(snapshot_of('warning\n{"a": 1}\n{"a": {"b": 2}}\nbye\n'), [(1, 0), (3, 0), (3, 8), (4, 0)])
    assert [symbol and symbol.qualified for symbol in found] == [None, "/1", "/1/a", None]
    assert locate_in_json(snapshot_of('{"a": {"b": }}'), [(1, 8)]) is None


def test_an_expanded_star_names_each_value(session, write):
    write("lock.json", LOCK)
    reply = session.expand("lock.json", ["/packages/*/needs/b"]).text
    assert '~ /packages/node_modules~1a/needs/b\n6:10-13|"^2"\n~ /packages/tools/needs/b\n' in reply
    both = session.expand("lock.json", ["/packages/*/needs/b", "/paths/other"]).text
    assert all(wanted in both for wanted in ("/packages/tools/needs/b", '"^1"', '"x"'))


@pytest.mark.parametrize("field", ["id", "about"])
def test_the_pages_of_a_star_give_every_value_once(session, write, field):
    rows = [{"id": f"id-{n}.", "about": [f"id-{n}.", "word " * (900 if n == 7 else 3)]} for n in range(90)]
    write("rows.json", json.dumps(rows, indent=1))
    anchors, seen = [f"/*/{field}"], ""
    while anchors:
        seen += (page := session.expand("rows.json", anchors, budget=400).text)
        anchors = re.findall(r'~ continue with "(.*)"', page)
    assert re.findall(r"id-(\d+)", seen) == [str(n) for n in range(90) if n != 7 or field == "id"]
    assert field == "id" or "/7/about is too large" in seen


def test_a_star_that_names_several_values_is_no_patch_target(session, write):
    path = write("lock.json", LOCK)
    with pytest.raises(SkimError, match="/packages/tools/version"):
        session.patch(session.open("lock.json").handle, anchor="/packages/*/version", new_text='"9"')
    assert path.read_text(encoding="utf-8") == LOCK


def pointers(value, passed=""):
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield passed + step(key), key, member
            yield from pointers(member, passed + step(key))


@given(VALUES, st.sampled_from([None, 0, 2]), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from([16, 1 << 20]))
def test_every_pointer_reads_back_its_value_at_any_block_size(value, indent, ending, block_bytes):
    document = {"top": value}
    source = json.dumps(document, indent=indent, ensure_ascii=False).replace("\n", ending)
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes), mock.patch.object(scanner, "MAX_VALUE_CHARS", 100):
        assert view(source, "a.json")
        for pointer, key, member in pointers(document):
            found = expanded(source, pointer).strip().removesuffix(",")
            assert json.loads(found.removeprefix(f"{json.dumps(key, ensure_ascii=False)}: ")) == member
            if isinstance(member, dict | list):
                [(place, _)] = resolve_in_json(snapshot := snapshot_of(source), pointer, False)
                assert locate_in_json(snapshot, [(place.first, place.start)])[0].qualified == pointer


@settings(max_examples=200)
@given(VALUES, st.data())
def test_damaged_json_is_read_only_if_the_standard_parser_reads_it(value, data):
    source = json.dumps({"top": value, "end": 0}, indent=data.draw(st.sampled_from([None, 1])))
    at = data.draw(st.integers(2, len(source) - 1))
    source = source[:at] + data.draw(st.text('"\\{[:x0\n', max_size=2)) + source[at + data.draw(st.integers(0, 3)) :]
    try:
        reply = view(source, "a.json")
    except UnreadableError as error:
        assert str(error).startswith("line ")
        with pytest.raises(json.JSONDecodeError):
            json.loads(source)
    else:
        assert reply is None or "is not JSON" in reply or "comments folded" in reply or json.loads(source)
