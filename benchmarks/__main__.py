"""Runs the benchmarks, and rewrites their tables in docs/benchmarks.md."""

import argparse
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks import (
    answers,
    everyday,
    failures,
    gateway_speed,
    growth,
    moves,
    peers,
    reading,
    renames,
    repo_growth,
    repo_ranking,
    tool_search,
    trimming,
    waits,
)
from benchmarks.references import measure as references
from benchmarks.references import related
from benchmarks.scratch import Table
from skimfold import __version__

PAGE = Path(__file__).resolve().parent.parent / "docs" / "benchmarks.md"


def markdown(*tables: Table) -> str:
    def lines(table: Table) -> str:
        rows = [list(table[0]), ["---"] * len(table[0]), *(map(str, row.values()) for row in table)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    return "\n\n".join(map(lines, tables))


def compare_reading() -> str:
    with tempfile.TemporaryDirectory() as folder:
        installed = peers.install(Path(folder))
        large, small = (markdown(reading.measure(installed, largest=largest)) for largest in (True, False))
    versions = ", ".join(f"{name} {number}" for name, number in installed.versions.items())
    return f"The largest modules:\n\n{large}\n\nThe smallest:\n\n{small}\n\nCompared with {versions}."


def compare_tool_search(data: Path) -> str:
    return markdown(
        [row for catalog in sorted(data.glob("*/catalog.json")) for row in tool_search.measure(catalog.parent)]
    )


SECTIONS: dict[str, Callable[[], str]] = {
    "reading": compare_reading,
    "answers": lambda: markdown(answers.measure()),
    "everyday": lambda: markdown(*everyday.measure()),
    "references": lambda: markdown(references.measure()),
    "related": lambda: markdown(related.measure()),
    "renames": lambda: markdown(renames.measure()),
    "moves": lambda: markdown(moves.measure()),
    "waits": lambda: markdown(waits.measure()),
    "trimming-growth": lambda: markdown(trimming.measure_growth(), trimming.measure_diff()),
    "file-growth": lambda: markdown(growth.measure()),
    "repository-growth": lambda: markdown(*repo_growth.measure()),
    "gateway-growth": lambda: markdown(*gateway_speed.measure().values()),
}
SECTIONS_WITH_DATA: dict[str, Callable[[Path], str]] = {
    "bill": lambda data: markdown(*trimming.measure_bill(data)),
    "trimming": lambda data: markdown(*trimming.measure_recorded(data)),
    "failures": lambda data: markdown(failures.measure(data)),
    "ranking": lambda data: markdown(repo_ranking.measure(data)),
    "tool-search": compare_tool_search,
}


def setting() -> str:
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {psutil.virtual_memory().total >> 30} GB"
    )
    versions = f"skimfold {__version__}, Python {platform.python_version()}"
    return f"Measured on {time.strftime('%Y-%m-%d')}: {versions}; {machine}."


def rewrite(section: str, content: str) -> None:
    block = re.compile(rf"(<!-- {section} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, found = block.subn(lambda marks: f"{marks[1]}{content}\n\n{setting()}\n{marks[2]}", PAGE.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{PAGE} has no block for {section}.")
    PAGE.write_text(page, encoding="utf-8", newline="\n")


def main() -> None:
    names = [*SECTIONS, *SECTIONS_WITH_DATA]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--data", type=Path, help="the data sets' folder; without it their tables are left alone")
    options = parser.parse_args()
    for name in options.only:
        if name in SECTIONS_WITH_DATA and not options.data:
            print(f"{name}: skipped, as it needs --data")
            continue
        content = SECTIONS[name]() if name in SECTIONS else SECTIONS_WITH_DATA[name](options.data.resolve())
        print(f"{name}\n{content}\n", flush=True)
        rewrite(name, content)


if __name__ == "__main__":
    main()
