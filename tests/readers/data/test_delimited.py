"""Delimited tables as spreadsheets save them, and text that only looks like one."""

import contextlib
import csv
import io
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data_views import as_table, expanded, odd_notes, parcels, view

from skimfold.core import text
from skimfold.core.errors import AnchorError, UnreadableError
from skimfold.readers.data import entries
from skimfold.readers.data.delimited import Rows
from skimfold.readers.data.sniff import Layout

CLEAN = as_table(parcels(200))
SAVED = {
    "tabs": as_table(parcels(200), "\t"),
    "semicolons": as_table(parcels(200), ";"),
    "bars": as_table(parcels(200), "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": f'"Parcels" by depot, 2025\n\n{CLEAN}',
    "padded title": f"Parcels,,,,,,,\n,,,,,,,\n{CLEAN}",
    "separator hint": f"sep=;\n{as_table(parcels(200), ';')}",
    "empty rows": CLEAN.replace("\nPKG-00100", "\n\n,,,,,,,\nPKG-00100"),
    "no final newline": CLEAN.rstrip(),
}
NOT_TABLES = {
    "log": [f"2025-01-02 03:04:05,{n:03} INFO job {n} done" for n in range(60)],
    "tabbed log": [f"INFO\tworker\tjob {n}" for n in range(60)],
    "test run": [f"ok  \texample/pkg{n}\t0.{n}s" for n in range(60)],
    "compiler": [f"src/a.ts({n},3): error TS1: no such name" for n in range(60)],
    "history": [f"a{n:06x},Ann,Mend the {n}th thing" for n in range(60)],
    "prose": ["Well, it rained", *(f"Then, on day {n} it stopped" for n in range(60))],
    "numbered": [f"[{n}] started, waiting" for n in range(60)],
    "python values": [str({"n": n, "m": 1}) for n in range(60)],
}


def fields(reply):
    return [line for line in reply.splitlines() if line.startswith("~ ") and "row" not in line]


@pytest.mark.parametrize("name", ["", "parcels.CSV"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_is_saved(form, name):
    reply = view(SAVED[form], name)
    assert "200 rows of 8 columns" in reply and fields(reply) == fields(view(CLEAN))


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_reads_the_same_in_any_encoding(session, write, codec):
    write("a.csv", CLEAN.replace("north", "Köln").encode(codec))
    reply = session.open("a.csv").text
    assert "~ id: text of 9 chars, unique" in reply and '"Köln"' in reply


@pytest.mark.parametrize("kind", NOT_TABLES)
def test_logs_and_prose_are_not_tables(kind):
    assert view("\n".join(NOT_TABLES[kind]), "build.log") is None


@pytest.mark.parametrize(
    ("low", "usual", "high"),
    [
        ("9,5", "1.200,25", "2.100,5"),
        ("9.5", "1,200.25", "2,100.5"),
        ("($9.50)", "$9.25", "$100.00"),
        ("9 kg", "10.5 kg", "100 kg"),
        ("31/01/2025", "15/02/2025", "01/03/2025"),
        ("12/31/2024", "1/15/2025", "2/1/2025"),
    ],
)
def test_ranges_follow_the_value_and_keep_the_spelling(low, usual, high):
    rows = [{"n": 0, "value": high}, {"n": 1, "value": low}, {"n": 2, "value": usual}]
    assert f" {low} to {high}\n" in view(as_table(rows, ";"), "a.csv").replace(", unique", "")


def test_dates_that_do_not_tell_day_from_month_stay_text():
    assert "~ day: text" in view(as_table([{"n": n, "day": f"0{n}/02/2025"} for n in range(1, 9)]), "a.csv")


def test_a_row_with_a_quoted_newline_is_anchored_by_all_its_lines():
    rows = parcels(200)
    rows[10] |= {"remark": "two\nlines", "depot": "airport"}
    rows[20]["depot"] = "station"
    assert sorted(note.split()[2] for note in odd_notes(view(as_table(rows)))) == ["L12-13", "L23"]
    assert expanded(as_table(rows), "/10").endswith('"two\nlines"\n')


def test_a_row_past_the_end_gives_the_count():
    with pytest.raises(AnchorError, match="200 rows"):
        expanded(CLEAN, "/200")


def test_ragged_rows_and_messages_are_shown_first():
    source = "NOTICE: stale replica\n" + CLEAN.replace("PKG-00050,", "PKG-00050,extra,") + "ERROR: connection lost\n"
    reply = view(source, budget=200)
    assert all(wanted in reply for wanted in ("1|NOTICE", "53|PKG-00050,extra", "203|ERROR: connection lost"))


def test_the_last_row_of_output_is_shown_in_case_it_is_a_message():
    source = "name,count\n" + "".join(f"n{n},{n}\n" for n in range(300)) + "Stopped at row,300\n"
    assert "302|Stopped at row,300" in view(source)


def test_a_log_that_starts_with_a_table_is_left_to_the_log_reader():
    with pytest.raises(UnreadableError, match="line 202"):
        view(CLEAN + "  at some frame\n" * 50)


def test_an_unclosed_quote_names_its_line():
    with pytest.raises(UnreadableError, match="line 152 "):
        view(CLEAN.replace("PKG-00150", '"PKG-00150'), "a.csv")


def test_stray_quotes_between_tabs_are_plain_characters():
    assert "200 rows" in view(SAVED["tabs"].replace("PKG-00150", '"PKG" 150'), "a.tsv")


def test_a_named_table_may_lack_its_header():
    reply = view(CLEAN.partition("\n")[2], "a.csv")
    assert "200 rows" in reply and "no header found" in reply


def test_a_query_shows_the_matching_rows():
    assert "\n79|PKG-00077," in view(CLEAN, query="parcel pkg-00077")
    assert "no row holds" in view(CLEAN, query="absent")


def test_past_the_size_limit_the_view_says_where_it_stopped(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(entries, "MAX_WHOLE_BYTES", 10_000)
    monkeypatch.setattr(entries, "EXAMINED_BYTES", 5000)
    reply = view(CLEAN)
    assert "stop at line" in reply and "200 rows" not in reply and "|PKG-00199" in reply


@given(st.lists(st.text('ab ,;"\n\té', max_size=8), min_size=1, max_size=30), st.sampled_from(",;\t"))
def test_any_cell_that_a_writer_can_save_keeps_its_row(cells, separator):
    rows = [{"id": number, "size": number * 2, "cell": cell} for number, cell in enumerate(["a"] * 8 + cells)]
    source = as_table(rows, separator)
    assert f"{len(rows)} rows of 3 columns" in view(source, "a.csv")
    assert expanded(source, f"/{len(rows) - 1}", "a.csv") == as_table(rows[-1:], separator).partition("\n")[2]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*',;\t"\n\r\x00 a1.-', "2025-01-01", "1e999", "nan", "\udcff", "1,a\n" * 9])))
def test_any_text_is_read_declined_or_refused(pieces):
    with contextlib.suppress(UnreadableError):
        reply = view("id,name\n" + "".join(pieces), "a.csv")
        assert reply is None or "-separated" in reply


CELLS = st.sampled_from(
    ["a", "b c", "", " a", '"a,b"', '""', '"a""b"', '""""', 'a"b', '"a"b', '"two\nlines"', '"', "\0", "\1"]
)


@settings(max_examples=400)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=3), min_size=1, max_size=5), st.sampled_from([8, 1 << 20]))
def test_the_quick_splitter_agrees_with_the_csv_module_at_any_block_size(lines, block_bytes):
    source = "".join(",".join(cells) + "\n" for cells in lines)
    with mock.patch.object(text, "BLOCK_BYTES", block_bytes):
        rows = Rows(text.Text.of(source), Layout(",", True, ["x", "y"], None, 1, frozenset()))
    parser = csv.reader(io.StringIO(source), strict=True, skipinitialspace=True)
    try:
        wanted = [
            (cells[:2], parser.line_num) for cells in parser if any(cells[:2]) and cells[1:] and not any(cells[2:])
        ]
    except csv.Error:
        with pytest.raises(UnreadableError, match="bad quoting"):
            list(rows.batches())
    else:
        found = [
            (list(batch.row(at).values()), batch.span(at)[1])
            for batch in rows.batches()
            for at in range(len(batch.keys))
        ]
        assert found == wanted


def field_note(source, name, field):
    return next(line for line in view(source, name).splitlines() if line.startswith(f"~ {field}:"))


def test_long_ids_are_neither_merged_nor_rounded():
    ids = [1234567890123456700 + number for number in range(900)]
    for name, source in [
        ("a.csv", as_table([{"id": n, "n": 1} for n in ids])),
        ("a.json", json.dumps([{"id": str(n)} for n in ids])),
    ]:
        assert field_note(source, name, "id").endswith(f" {ids[0]} to {ids[-1]}, unique")
        assert "~ odd" not in view(source, name)


@pytest.mark.parametrize(
    "spellings", [("3.9", "3.10", "3.1", "3.11"), ("7", "07", "007", "7.0"), ("1e3", "1000", "1,000", "9")]
)
def test_values_are_counted_by_spelling(spellings):
    note = field_note(as_table([{"n": n, "value": spellings[n % 4]} for n in range(600)]), "a.csv", "value")
    assert all(f" {spelling} ×150" in note.replace('"', "") for spelling in spellings)


def test_json_numbers_keep_their_spelling():
    source = "".join(f'{{"v": {spelling}}}\n' for spelling in ("3.1", "3.10", "3", "0.12345678901234567891") * 50)
    assert field_note(source, "", "v") == "~ v: number 3.1 ×50, 3.10 ×50, 3 ×50, 0.12345678901234567891 ×50"


def test_versions_have_no_range_or_median():
    source = as_table([{"n": n, "python": f"3.{n % 14}"} for n in range(700)])
    assert field_note(source, "a.csv", "python").startswith('~ python: text "3.0" ×50')


def test_a_query_gives_the_header_and_its_rows_and_counts_the_weaker():
    rows = [{"id": n, "who": ("ann", "bo", "cy")[n % 3], "note": "the usual"} for n in range(3000)]
    rows[600]["note"] = rows[601]["note"] = "x" * 900 + " refund issued"
    reply = view(as_table(rows), "a.csv", query="where are the refunds")
    assert "1|id,who,note" in reply and "2 rows match" in reply and reply.count("refund issued") == 2
    assert "|600,ann," in reply and len(reply) < 900
    assert "1000 rows match, the first 10 shown" in view(as_table(rows), "a.csv", query="ann")
    assert "most rows match" in (summary := view(as_table(rows), "a.csv", query="usual")) and "~ who:" in summary


@pytest.mark.parametrize(
    ("separator", "spell", "summary"),
    [
        (";", lambda n: f"{n:,}".replace(",", "."), "500 to 2.500, median 1500"),
        (";", lambda n: f"{n:,}", "500 to 2,500, median 1500"),
        (";", lambda n: f"{n // 1000 + 1},{n % 1000:03}", "1,500 to 3,500, median 2.5"),
        ("\t", lambda n: f"{n // 1000 + 1}.{n % 1000:03}", "1.500 to 3.500, median 2.5"),
        (
            "\t",
            lambda n: f"{n + 1000:,}".replace(",", ".") + (",00" if n % 3 else ""),
            "1.500,00 to 3.500,00, median 2500",
        ),
    ],
)
def test_thousands_are_told_from_three_decimals(separator, spell, summary):
    rows = "".join(f"p{n}{separator}{spell(n)}\n" for n in [*range(500, 2501)] * 2)
    assert f"amount: number {summary}" in view(f"id{separator}amount\n{rows}", "a.csv")
