"""Tables for the data reader's tests, and its views without a store in between."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from types import SimpleNamespace

from skimfold.core.regions import Request
from skimfold.core.render import Renderer
from skimfold.core.text import Text
from skimfold.readers.data.reader import fold_as_json, fold_as_table, resolve_in_json, resolve_in_table


def snapshot_of(source, name=""):
    text = Text.of(source)
    return SimpleNamespace(text=text, handle="h000000", title=name or "output", file_name=name)


def view(source, name="", budget=2000, **options):
    """The view of a text, or None if the data readers decline it."""
    snapshot, request = snapshot_of(source, name), Request(budget, **options)
    folding = fold_as_json(snapshot, request) or fold_as_table(snapshot, request)
    return folding and Renderer(min(budget, folding.budget or budget)).view(snapshot, folding).text


def odd_notes(reply):
    return [line for line in reply.splitlines() if line.startswith("~ odd ")]


def expanded(source, anchor, name=""):
    snapshot = snapshot_of(source, name)
    [(place, _)] = resolve_in_json(snapshot, anchor, False) or resolve_in_table(snapshot, anchor, False)
    return snapshot.text.read(place)


def parcels(count=600, seed=1):
    """Rows with ordinary variation of many sorts, and nothing odd."""
    rng = random.Random(seed)
    return [
        {
            "id": f"PKG-{number:05}",
            "seal": f"{rng.getrandbits(48):012x}",
            "sent": (datetime(2025, 1, 1) + timedelta(minutes=91 * number)).isoformat(),
            "depot": rng.choices(["north", "south", "harbour"], [5, 3, 2])[0],
            "grams": round(rng.gauss(900, 60), 1),
            "hours": round(rng.lognormvariate(3, 0.5), 2),
            "boxes": rng.choices([1, 2, 3, 4], [8, 4, 2, 1])[0],
            "remark": " ".join(
                rng.choices(["left", "by", "the", "gate", "signed", "for", "porch"], k=rng.randint(3, 8))
            ),
        }
        for number in range(count)
    ]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_table(rows, separator=","):
    out = io.StringIO()
    names = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(out, names, delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()
