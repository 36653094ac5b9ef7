"""Views of JSON that is more, or other, than one table."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.data_views import as_lines, parcels, view
from support.log_views import name

from skimfold.core import text, tokens
from skimfold.core.errors import UnreadableError
from skimfold.core.text import Text
from skimfold.readers.data import entries, json_view, scanner


def log(count=900):
    return [{"at": number, "level": "info", "msg": f"served page {number}"} for number in range(count)]


def test_the_envelope_is_shown_wherever_it_stands():
    cursor = "c" * 300
    reply = view(json.dumps({"total": 9000, "rows": parcels(), "paging": {"next": cursor}}))
    assert "total 9000" in reply and cursor in reply and "/rows: 600 rows" in reply


def test_each_array_is_a_table_of_its_own():
    reply = view(json.dumps({"parcels": parcels(200), "events": log(400)}))
    assert reply.index("/parcels: 200 rows") < reply.index("depot:") < reply.index("/events: 400 rows")


def test_a_short_table_lists_its_rows():
    reply = view(json.dumps([{"name": f"tool-{n}", "manual": "words " * 99} for n in range(30)], indent=2))
    assert all(f'"tool-{n}"' in reply for n in range(30))


def test_an_object_keyed_by_name_is_a_table_and_a_query_finds_the_key():
    packages = {f"lib/p{n}": {"version": f"1.{n}", "needs": {f"p{n + 1}": "^1"}} for n in range(400)}
    source = json.dumps({"packages": packages}, indent=1)
    assert "400 rows under the keys lib/p0, lib/p1" in view(source) and "needs.*:" in view(source)
    assert "~ /packages/lib~1p77:" in view(source, query="p77", budget=100)


def test_a_query_opens_the_branch_that_matches():
    settings = {f"area{n}": {f"part{n}_{m}": {"about": "words " * 30, "port": 1} for m in range(9)} for n in range(12)}
    settings["area11"]["part11_8"]["port"] = 8443
    assert "8443" not in view(json.dumps(settings), budget=500)
    assert "~ /area11/part11_8:" in (reply := view(json.dumps(settings), query="8443")) and '"port": 8443' in reply
    assert "no record holds" in view(json.dumps(settings), query="absent")


def test_a_package_that_is_not_locked_gets_a_short_answer():
    packages = {f"lib{n}": {"version": f"1.{n}", f"peer{n % 90}": {"range": f"^{n}"}} for n in range(400)}
    reply = view(json.dumps({"packages": packages}, indent=1), "lock.json", query="typescript version")
    assert "no record holds 'typescript'" in reply and tokens.count(reply) <= 400


def test_a_failure_deep_in_a_report_comes_first():
    suites = [{"cases": [{"title": f"t{n}", "status": "passed"} for n in range(80)]} for _ in range(6)]
    suites[5]["cases"][70] |= {"status": "failed", "message": "expected 3, got 4"}
    reply = view(json.dumps({"suites": suites}, indent=2), budget=300)
    assert "/suites/5/cases/70" in reply and "expected 3, got 4" in reply


@pytest.mark.parametrize("level", ["error", "ERROR", 50])
def test_a_log_shows_its_one_different_error_among_many_alike(level):
    records = [record | {"level": 30 if level == 50 else "info"} for record in log()]
    for number in range(0, 900, 5):
        records[number] |= {"level": level, "msg": f"retry {number} timed out"}
    records[451] |= {"level": level, "msg": "disk is full"}
    reply = view(as_lines(records), budget=300)
    assert f"452|{json.dumps(records[451])}" in reply and "first of 180 alike" in reply


def test_a_log_whose_messages_have_an_unknown_name_still_shows_each_error():
    records = [{"level": "INFO", "fields": {"say": "fine"}} for _ in range(300)]
    for number in range(100):
        records[number] = {"level": "ERROR", "fields": {"say": "no route" if number == 60 else "too slow"}}
    assert "61|" in view(as_lines(records))


def test_a_log_without_levels_shows_lines_that_speak_of_failure():
    records = [{"line": f"KeyError: {n}" if n % 9 == 4 else f"served page {n}"} for n in range(900)]
    assert "KeyError: 4" in view(as_lines(records))


def test_messages_around_the_data_are_shown_first():
    reply = view(f"warning: token expires soon\n{json.dumps(parcels())}curl: (18) closed\nexit 18\n", budget=120)
    assert "1|warning: token expires soon" in reply and "|curl: (18) closed\n3|exit 18" in reply


def test_values_one_after_another_are_rows():
    reply = view("".join(json.dumps(row, indent=2) + "\n" for row in parcels(200)) + "null\n")
    assert "201 JSON values" in reply and "odd L2001: null" in reply


def test_arrays_of_arrays_have_a_field_for_each_position():
    reply = view(json.dumps([[n, "on", 0.5] for n in range(200)]))
    assert "[0]: number 0 to 199, unique" in reply and '[1]: text "on"' in reply


def test_comments_and_trailing_commas_are_allowed():
    reply = view('// settings\n{"a": "http://x", /* old */ "b": [1, 2,],\n}', "a.json")
    assert 'a "http://x", b [1,2]' in reply and "comments folded" in reply


def test_a_long_string_shows_its_ends_and_its_failure():
    lines = ["first words", *["all is well"] * 2000, "error: no space", *["all is well"] * 2000, "last words"]
    reply = view(json.dumps({"code": 1, "output": "\n".join(lines)}, indent=1), budget=600)
    assert all(words in reply for words in ("first words", "error: no space", "last words"))


def test_a_huge_string_is_measured_and_what_follows_it_is_read():
    reply = view(json.dumps({"blob": 'ab\\"' * 400_000, "after": 7}))
    assert "(2400002 chars, not examined), after 7" in reply


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (as_lines(log(50)) + '{"at": 50, "lev\n' + as_lines(log(50)), "line 51 "),
        (as_lines(log(50)) + "Segmentation fault\n" + as_lines(log(50)), "line 51 is not JSON: Segmentation fault"),
        (json.dumps(log(50), indent=1)[:-2], "line 251 ends before"),
        ('{"a": 1\n"b": 2}', "line 2 is not valid JSON: expected a comma"),
        ("[" * 200_000 + "]" * 200_000, "nested more than 100 deep"),
    ],
    ids=["cut record", "crash in the middle", "cut document", "no comma", "too deep"],
)
def test_malformed_json_names_its_line(source, reason):
    with pytest.raises(UnreadableError, match=reason):
        view(source, "a.json")


def test_small_blocks_and_windows_give_the_same_view(monkeypatch):
    source = json.dumps({"rows": parcels(200), "note": "née 😀"}, ensure_ascii=False)
    whole = view(source)
    monkeypatch.setattr(text, "BLOCK_BYTES", 997)
    monkeypatch.setattr(scanner, "MAX_VALUE_CHARS", 500)
    assert view(source) == whole


def test_past_the_size_limit_the_view_says_where_it_stopped(monkeypatch):
    monkeypatch.setattr(entries, "MAX_WHOLE_BYTES", 50_000)
    monkeypatch.setattr(entries, "EXAMINED_BYTES", 10_000)
    reply = view(as_lines(parcels()) + "Killed\n")
    assert "stop at line 5" in reply and "of 601" in reply and "|Killed" in reply
    assert "stop at character 10" in view(json.dumps(parcels()))


def test_a_very_long_json_log_is_left_to_the_log_reader(monkeypatch):
    monkeypatch.setattr(json_view, "_MAX_LOG_BYTES", 50_000)
    assert "JSON values" in view(as_lines(parcels()))
    with pytest.raises(UnreadableError, match="JSON log"):
        view(as_lines(log(2000)))


def test_a_caller_can_give_up():
    def give_up():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        view(as_lines(log()), check=give_up)


def lock_file():
    packages = {f"modules/{name(n)}": {"version": f"1.{n}", "needs": {name(n + 1): "^1"}} for n in range(300)}
    packages["modules/zipper"] = {"version": "4.7.1"}
    packages["modules/zipper-utils"] = {"version": "0.1"}
    packages["modules/big"] = {"version": "2", "needs": {name(n): "^1" for n in range(40)} | {"zipper": "^4"}}
    return {"packages": packages}


@pytest.mark.parametrize("indent", [None, 2])
def test_a_question_gets_the_named_record_and_its_mentions_in_their_places(indent):
    reply = view(json.dumps(lock_file(), indent=indent), "lock.json", query="which version of zipper, and who uses it")
    assert "~ /packages/modules~1zipper:" in reply and "4.7.1" in reply
    assert "~ /packages/modules~1big/needs:" in reply and '"zipper": "^4"' in reply
    assert "2 records match; 1 weaker not shown" in reply and len(reply) < 900


def test_the_record_that_a_query_names_beats_one_that_happens_to_hold_more_of_its_words():
    lock = lock_file()
    lock["packages"]["modules/agent"] = {"version": "9", "needs": {"zipper": "^4", "locked": "1", "pinned": "1"}}
    reply = view(
        json.dumps(lock, indent=1), "lock.json", query="which version of zipper is locked or pinned", budget=90
    )
    assert "4.7.1" in reply


@pytest.mark.parametrize("package", ["undici", "requests", "parser", "js-yaml", "left_pad"])
def test_every_record_that_a_query_names_comes_whatever_its_ending(package):
    lock = lock_file()
    lock["packages"] |= {
        f"modules/{package}": {"version": "8.12"},
        "modules/user": {"needs": {package: "1", "lock": "2"}},
    }
    reply = view(json.dumps(lock, indent=1), "lock.json", query=f"which versions of {package} and zipper are locked")
    assert '"8.12"' in reply and '"4.7.1"' in reply


def test_the_words_of_a_query_may_lie_in_different_fields_of_a_long_row():
    rows = [{"id": n, "by": name(n % 5), "body": "text " * 600, "state": ("open", "shut")[n % 2]} for n in range(10)]
    reply = view(json.dumps(rows, indent=1), "a.json", query=f"shut by {name(2)}")
    assert "1 record matches" in reply and "~ /7 (id 7):" in reply and "text text" not in reply


def test_escaped_text_matches_as_it_reads():
    rows = [{"id": n, "city": "Zürich" if n == 40 else "Bern"} for n in range(300)]
    assert '"id": 40' in view(json.dumps(rows, indent=1), "a.json", query="zürich")


def test_a_match_deep_in_a_huge_string_is_shown():
    source = json.dumps({"log": "fine " * 200_000 + "needle here " + "fine " * 50, "n": 1})
    assert "needle here" in view(source, "a.json", query="needle")


def test_an_answer_about_output_does_not_hide_its_failures_or_messages():
    rows = [{"test": name(n), "status": "failed" if n == 70 else "passed"} for n in range(200)]
    reply = view(json.dumps(rows, indent=1) + "\nwarning: report cut short\n", query=name(3))
    assert name(3) in reply and "1 record with an error or a failed status, from /70" in reply and "cut short" in reply


def test_a_word_that_nothing_holds_is_named():
    reply = view(json.dumps(lock_file(), indent=1), "lock.json", query="gpl version")
    assert "no record holds 'gpl'" in reply


@given(st.text('ab"\\/*( .é1', min_size=1, max_size=6), st.sampled_from([None, 1]), st.sampled_from([60, 2000]))
def test_any_query_gets_a_view(query, indent, budget):
    rows = [{"a/b": ['é"\\ (a', 1.10], "long": "ab " * 200 * (n == 3) + "b.a"} if n < 4 else {} for n in range(12)]
    assert view(json.dumps({"rows": rows}, indent=indent), "a.json", budget=budget, query=query)


def test_a_query_past_the_size_limit_says_where_it_stopped(monkeypatch):
    monkeypatch.setattr("skimfold.readers.data.entries.MAX_WHOLE_BYTES", 10_000)
    monkeypatch.setattr("skimfold.readers.data.entries.EXAMINED_BYTES", 5000)
    monkeypatch.setattr("skimfold.readers.data.scanner.MAX_VALUE_CHARS", 1000)
    reply = view(json.dumps({"rows": [{"n": name(n)} for n in range(900)]}, indent=1), "a.json", query=name(5))
    assert "/rows/5" in reply and "stop at line" in reply


@pytest.mark.parametrize("query", ["zod", "which version of zod", "is left-pad in the lock file"])
def test_a_package_that_a_lock_file_lacks_costs_one_line(query):
    packages = {f"lib/file{n}": {"version": f"1.{n}", "integrity": f"sha512-a{n}zodb=="} for n in range(400)}
    _, line = view(json.dumps({"lockfile": 3, "packages": packages}, indent=1), "lock.json", query=query).splitlines()
    assert line.startswith(("~ no record holds 'zod'", "~ no record holds 'left-pad'"))


def test_nested_arrays_are_totalled_and_the_largest_is_named():
    tools = {name(n): [{"about": name(k)} for k in range(60 if n == 41 else 3)] for n in range(70)}
    rows = view(json.dumps([{"name": key, "tools": value} for key, value in tools.items()]))
    assert f"267 in all; most in /41 (name {name(41)})" in rows and "~ largest row: /41 " in rows
    assert f"top level: 267 items in all, most in {name(41)} (60)" in view(json.dumps(tools))
    assert tokens.count(rows) < 500
    assert "66 tools in all, most in 1 (60)" in view(json.dumps([{"tools": tools[name(n)]} for n in (0, 41, 2)]))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n", "\n\n"])
def test_lines_read_in_bulk_give_the_same_view(monkeypatch, ending):
    rows = [{"id": n, "city": "Zürich", "rate": "3.10", "kg": n % 9} for n in range(12_000)]
    rows[7000]["kg"], rows[11_999]["city"] = 5000, "Bern"
    source = "".join(json.dumps(row, ensure_ascii=False).replace('"3.10"', "3.10") + ending for row in rows)
    reply = view(source)
    assert "12000 JSON values" in reply and "(id 7000): kg 5000" in reply and "Bern" in reply and "3.10" in reply
    monkeypatch.setattr(scanner.Scanner, "objects_by_line", lambda _: None)
    assert view(source) == reply


@pytest.mark.parametrize(
    "value",
    [
        *("NaN", "-Infinity", "1e999", "-0", "-0.0", "1E+10", "0.30000000000000004", str(2**64), str(-(10**400))),
        *('"\\ud800"', '"\\udc00\\ud800"', '"\\ud83d\\ude00\\u0000"', '"\x7f\u2028"', '{"k": 1, "j": 2, "k": [3.10]}'),
        *("01", "1.", "+1", "[1,]", '"\t"', '"\\x"', "1}{", "9" * 5000, "[" * 5000 + "]" * 5000),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_value_is_the_same_in_bulk_as_alone(value):
    lines = scanner.Scanner(scanner.Source(Text.of(f'{{"a": {value}}}\n'.encode() * 3))).objects_by_line()
    try:
        wanted = [json.loads(f'{{"a": {value}}}', parse_float=scanner.parse_float)] * 3
    except (ValueError, RecursionError):
        wanted = None
    assert repr(lines and lines[0]) == repr(wanted)


def test_a_broken_line_among_many_is_named():
    lines = as_lines({"id": n} for n in range(9000)).replace("7000}", "7000 x}")
    with pytest.raises(UnreadableError, match="line 7001"):
        view(lines, "a.jsonl")


def test_a_few_like_items_get_one_example_and_keep_what_is_odd():
    pages = [{"page": number, "rows": [{"id": name(n), "size": 5 + n % 3} for n in range(60)]} for number in range(6)]
    pages[4]["rows"][17]["size"] = "huge"
    reply = view(json.dumps(pages, indent=1))
    assert "/0/rows: 60 rows" in reply and "/1/rows" not in reply and "odd /4/rows/17" in reply
    assert "/1/rows: 60 rows" in view(json.dumps(pages, indent=1), budget=3000)
