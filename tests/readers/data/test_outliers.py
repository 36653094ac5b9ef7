"""Values that do not fit are shown with their anchors, and ordinary variation is not."""

import json

import pytest
from support.data_views import as_lines, as_table, odd_notes, parcels, view

from skimfold.core import tokens
from skimfold.readers.data import columns, table

FORMATS = {
    "json": (lambda rows: json.dumps({"parcels": rows}, indent=2), "/parcels/321"),
    "lines": (as_lines, "L322"),
    "csv": (as_table, "L323"),
}
PLANTED = [
    ("depot", "airport", "rare"),
    ("recall", "glass inside", "rarely set"),
    ("grams", "heavy", "number"),
    ("grams", 4100.5, "far above"),
    ("grams", 90.5, "far below"),
    ("hours", -2.5, "negative"),
    ("boxes", 2.5, "rare"),
    ("sent", "2025-02-30T10:00:00", "not a valid date"),
    ("sent", "1970-01-01T00:00:00", "far below"),
    ("id", "PKG-00007", "duplicate"),
    ("id", "PGK-00321", "unusual form"),
    ("id", "PKG-321", "unusual length"),
    ("seal", "00ff00zz00ff", "unusual form"),
    ("remark", "delivery failed", "failure"),
]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("key", "value", "reason"), PLANTED)
def test_an_odd_value_is_the_only_one_named(form, key, value, reason):
    write, anchor = FORMATS[form]
    rows = parcels()
    rows[321][key] = value
    (note,) = odd_notes(view(write(rows)))
    assert note.split()[2].rstrip(":") == anchor
    assert str(value) in note and reason in note


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_variation_is_not_odd(seed):
    assert odd_notes(view(as_lines(parcels(1500, seed)))) == []


def test_null_missing_and_nan_are_told_apart():
    rows = parcels()
    rows[5]["depot"], rows[7]["grams"] = None, float("nan")
    del rows[6]["boxes"]
    reply = view(json.dumps(rows))
    assert "/5 (id PKG-00005): depot null" in reply
    assert "/6 (id PKG-00006): boxes (missing)" in reply
    assert "/7 (id PKG-00007): grams NaN" in reply


def test_nested_objects_and_arrays_are_fields_too():
    rows = [{"to": {"zone": "AB"[n % 2]}, "items": [{"count": 1 + n % 3}] * 2} for n in range(300)]
    rows[40]["to"], rows[41]["items"] = {"zone": "Q"}, [{"count": 1}, {"count": "two"}]
    reply = view(json.dumps(rows))
    assert '/40: to.zone "Q" (rare)' in reply and '/41: items[].count "two" (not a number)' in reply


def test_findings_do_not_depend_on_where_batches_end(monkeypatch):
    rows = parcels()
    rows[450] |= {"recall": "glass", "id": "PKG-00002"}
    rows[3]["grams"] = 9000.5
    whole = view(as_lines(rows))
    monkeypatch.setattr(table, "MAX_BATCH_ROWS", 100)
    assert view(as_lines(rows)) == whole and len(odd_notes(whole)) == 2


def test_a_long_table_takes_little_of_the_default_budget_and_more_on_request():
    source = as_lines(parcels(2000))
    assert tokens.count(view(source)) < 500
    assert view(source, budget=4000).count("PKG-") > 20


def test_a_tight_budget_keeps_the_oddity_and_counts_what_it_drops():
    rows = parcels()
    rows[9]["depot"] = "airport"
    reply = view(as_lines(rows), budget=100)
    assert "airport" in reply and "not shown:" in reply


def test_the_limit_on_finding_duplicates_is_announced(monkeypatch):
    monkeypatch.setattr(columns, "MAX_UNIQUE_VALUES", 100)
    reply = view(as_lines(parcels()))
    assert "duplicates were sought in the first 100 rows" in reply and "unique" not in reply


def test_fields_past_the_limit_are_announced():
    assert "fields past the first 300" in view(as_lines([{f"k{n}": n for n in range(400)}] * 10))


def test_optional_fields_and_words_in_names_are_not_odd():
    rows = parcels()
    for number in range(8):
        rows[number * 70][f"option{number}"] = True
    rows[9]["remark"] = "left by the src/error.py gate"
    assert not [note for note in odd_notes(view(as_lines(rows))) if "rarely set" in note or "failure" in note]
