"""How many of the lines that explain a failure each way of shortening a log shows, at equal budgets."""

import json
import lzma
import re
import statistics
from collections.abc import Callable, Iterable
from itertools import chain, zip_longest
from pathlib import Path

from benchmarks.scratch import SKIMFOLD, Table, percent, scratch
from skimfold.core.text import on_screen, without_timestamp
from skimfold.core.tokens import count
from skimfold.tools.verify import parse_reply

# file: (name, budget)
SETS = {
    "ci-logs.jsonl.xz": ("Travis CI", 2000),
    "actions-logs.jsonl.xz": ("GitHub Actions", 2000),
    "tool-output.jsonl.xz": ("Tool output", 1000),
}
_GREP = re.compile(r"error|fail|fatal|exception|panic", re.IGNORECASE)
_GREP_CONTEXT = 2


def measure(data: Path) -> Table:
    rows = []
    with scratch() as box, box.server(*SKIMFOLD, "serve") as call:

        def skimfold(text: str, budget: int) -> list[str]:
            (box.work / "build.log").write_bytes(text.encode())
            reply = call("skim_open", {"path": "build.log", "budget": budget})
            return [_clean(row.text.removesuffix("\n")) for part in parse_reply(reply) for row in part.rows]

        routes = {"`tail`": _tail, "`head` and `tail`": _head_and_tail, "`grep -C2`": _grep, "skimfold": skimfold}
        for file, (name, budget) in SETS.items():
            with lzma.open(data / file, "rt", encoding="utf-8") as lines:
                cases = [json.loads(line) for line in lines]
            row = {"Set": f"{name}, {len(cases)} logs", "Budget": str(budget)}
            rows.append(row | {route: _score(cases, budget, show) for route, show in routes.items()})
    return rows


def _score(cases: list[dict], budget: int, show: Callable[[str, int], list[str]]) -> str:
    shares = []
    for case in cases:
        lines = case["text"].split("\n")
        wanted = [_clean(lines[number - 1]) for number in case["gold_lines"]]
        if wanted := [line for line in wanted if len(re.findall(r"\w", line)) >= 3]:
            shown = " ".join(show(case["text"], budget))
            shares.append(statistics.mean(line in shown for line in wanted))
    return f"{percent(sum(shares), len(shares))} / {percent(shares.count(1), len(shares))}"


def _clean(line: str) -> str:
    return " ".join(without_timestamp(on_screen(line)).split())


def _fill(lines: Iterable[str], budget: int) -> list[str]:
    """As many lines as fit. They are cleaned for free, which only helps the tools compared."""
    taken = []
    for line in map(_clean, lines):
        if (budget := budget - count(line + "\n")) < 0:
            break
        taken.append(line)
    return taken


def _tail(text: str, budget: int) -> list[str]:
    return _fill(reversed(text.split("\n")), budget)


def _head_and_tail(text: str, budget: int) -> list[str]:
    lines = text.split("\n")
    middle = len(lines) // 2
    return _fill(chain.from_iterable(zip_longest(reversed(lines[middle:]), lines[:middle], fillvalue="")), budget)


def _grep(text: str, budget: int) -> list[str]:
    """The last matches, which serve better than the first."""
    lines = text.split("\n")
    hits = [number for number, line in enumerate(lines) if _GREP.search(line)]
    near = {number + step for number in hits for step in range(-_GREP_CONTEXT, _GREP_CONTEXT + 1)}
    return _fill((lines[number] for number in sorted(near, reverse=True) if 0 <= number < len(lines)), budget)
