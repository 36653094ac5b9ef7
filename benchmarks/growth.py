"""Time and memory of `skimfold open` at a usual size and at ten times that."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.scratch import SKIMFOLD, Table, scratch

_PLAIN_READ = "import sys\nfor _ in open(sys.argv[1], 'rb'): pass"
_BATCH = 1000


def _code(number: int) -> str:
    return (
        f"def handle_{number}(request):\n"
        + f"    request = check(request, limit={number})\n" * 18
        + "    return request\n"
    )


def _log(number: int) -> str:
    time = f"{number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}"
    return f"2026-05-06 {time} INFO [pool-{number % 12}] served order {number} in {number % 97} ms\n"


def _record(number: int) -> str:
    return json.dumps({"id": number, "state": ("open", "closed")[number % 2], "total": number % 977 / 4}) + "\n"


def _table(number: int) -> str:
    return f"{number},{('open', 'closed')[number % 2]},{number % 977 / 4}\n" if number else "id,state,total\n"


def _order(number: int) -> dict[str, object]:
    """As a shop would export it: ids, dates, amounts, addresses and text."""
    mixed = number * 0x9E3779B97F4A7C15 % 2**64
    time = f"{number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}"
    return {
        "id": number,
        "token": f"{mixed:016x}",
        "created": f"2026-05-{1 + number // 86400 % 28:02}T{time}",
        "status": ("paid", "shipped", "pending")[mixed % 3],
        "amount": mixed % 29_501 / 100,
        "email": f"u{mixed % 9973}@example.com",
        "note": ("", "gift wrap", "at the door, ring")[mixed // 7 % 3],
    }


def _export(number: int) -> str:
    cells = map(str, _order(number).values() if number else _order(number))
    return ",".join(f'"{cell}"' if "," in cell else cell for cell in cells) + "\n"


# file: (what makes its parts, the usual size in MB)
_INPUTS: dict[str, tuple[Callable[[int], str], float]] = {
    "module.py": (_code, 0.1),
    "service.log": (_log, 200),
    "orders.jsonl": (_record, 20),
    "orders.csv": (_table, 20),
    "export.jsonl": (lambda number: json.dumps(_order(number)) + "\n", 20),
    "export.csv": (_export, 20),
}


def measure() -> Table:
    return [row for name, (part, usual_mb) in _INPUTS.items() for row in _rows(name, part, usual_mb)]


def _rows(name: str, part: Callable[[int], str], usual_mb: float) -> Iterator[dict[str, str]]:
    for size_mb in (usual_mb, usual_mb * 10):
        with scratch() as box:
            _fill(box.work / name, part, int(size_mb * 1e6))
            plain = box.run(sys.executable, "-c", _PLAIN_READ, name)
            opened = box.run(*SKIMFOLD, "open", name)
            yield {
                "File": f"`{name}`, {size_mb:g} MB",
                "Reading its lines in Python": f"{plain.seconds:.2f} s",
                "`skimfold open`": f"{opened.seconds:.2f} s",
                "Peak memory": f"{opened.peak_mb:.0f} MB",
            }


def _fill(path: Path, part: Callable[[int], str], size: int) -> None:
    number, batch = 0, 1 if size < 1e7 else _BATCH
    with open(path, "wb") as file:
        while file.tell() < size:
            file.write("".join(map(part, range(number, number + batch))).encode())
            number += batch
