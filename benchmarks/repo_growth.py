"""What the repository index costs: its first build on a real tree, and its growth with the number of files."""

import os
import shutil
import statistics
import sysconfig
import time
from collections.abc import Sequence
from pathlib import Path

import psutil
import tree_sitter
import tree_sitter_python

from benchmarks.scratch import SKIMFOLD, Scratch, Table, scratch

_FILES_PER_FOLDER = 100
_ROUNDS = 5
_SETTLE_SECONDS = 2.5  # files younger than about two seconds are read again on every call


def measure(sizes: Sequence[int] = (20_000, 200_000)) -> tuple[Table, Table]:
    """The first build, and then a row for each size."""
    return [first_build()], [growth(size) for size in sizes]


def first_build(tree: Path | None = None) -> dict[str, object]:
    """One `skimfold repo` from nothing, against a bare parse of the same Python files on one core."""
    with scratch() as box:
        others = shutil.ignore_patterns("site-packages", "__pycache__")
        shutil.copytree(tree or sysconfig.get_path("stdlib"), box.work, ignore=others, dirs_exist_ok=True)
        sources = [path.read_bytes() for path in box.work.rglob("*.py")]
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
        started = time.process_time()
        for source in sources:
            parser.parse(source)
        parse_seconds = time.process_time() - started
        cpu_before = _children_cpu_seconds()
        build = box.run(*SKIMFOLD, "repo", ".", "parse the headers of a request")
        return {
            "Tree": tree.name if tree else "Python's standard library",
            "Python files": len(sources),
            "Lines": sum(source.count(b"\n") for source in sources),
            "Parsing once (s)": round(parse_seconds, 1),
            "First query (s)": round(build.seconds, 1),
            "Its CPU time (s)": round(_children_cpu_seconds() - cpu_before, 1),
            "Times parsing": round(build.seconds / parse_seconds, 2),
            "Index (MB)": _index_mb(box),
        }


def growth(files: int) -> dict[str, object]:
    """CPU seconds of whole commands, start-up and child processes included. Memory is the main process's."""
    with scratch() as box:
        peaks_mb = []

        def command(*query: str) -> float:
            before = _children_cpu_seconds()
            peaks_mb.append(box.run(*SKIMFOLD, "repo", ".", *query).peak_mb)
            return _children_cpu_seconds() - before

        _write_tree(box.work, files)
        time.sleep(_SETTLE_SECONDS)
        first = command("run a step")
        with box.server(*SKIMFOLD, "serve") as call:
            server = max(psutil.Process().children(), key=psutil.Process.create_time)

            def served(query: str) -> float:
                before = sum(server.cpu_times()[:4])
                call("skim_repo", {"query": query})
                return sum(server.cpu_times()[:4]) - before

            served("run step_8_8")
            # Taken in turns, so that a busy moment slows the yardstick as well.
            queries = (f"run step_7_{number}" for number in range(_ROUNDS))
            rounds = [(_walk_seconds(box.work), command(query), served(query)) for query in queries]
        walk, later, in_server = map(statistics.median, zip(*rounds, strict=True))
        common, mapped = command("run a step"), command()
        (box.work / "group7" / "unit7.py").write_text("def step_7_7(): pass\n", encoding="utf-8")
        return {
            "Files": files,
            "Listing": f"{walk:.2f} s",
            "First query": f"{first:.1f} s",
            "Later query": f"{later:.2f} s, {later / walk:.2f}×",
            "In a running server": f"{in_server:.2f} s, {in_server / walk:.2f}×",
            "After an edit": f"{command('run step_7_7'):.2f} s",
            "Only common words": f"{common:.2f} s",
            "Map": f"{mapped:.2f} s",
            "Peak memory": f"{max(peaks_mb):.0f} MB",
            "Index": f"{_index_mb(box)} MB",
        }


def _write_tree(root: Path, files: int) -> None:
    """Small, distinct modules that each import a shared one and a neighbour."""
    (root / "shared.py").write_text("def run(value):\n    return value\n", encoding="utf-8")
    for number in range(files - 1):
        group, member = divmod(number, _FILES_PER_FOLDER)
        path = root / f"group{group}" / f"unit{member}.py"
        path.parent.mkdir(exist_ok=True)
        imports = f"import shared\nfrom . import unit{member // 2}\n"
        path.write_text(
            f"{imports}\ndef step_{group}_{member}(value):\n    return shared.run(value)\n", encoding="utf-8"
        )


def _walk_seconds(root: Path) -> float:
    started = time.process_time()
    for folder, _, names in os.walk(root):
        for name in names:
            os.stat(os.path.join(folder, name))
    return time.process_time() - started


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _index_mb(box: Scratch) -> int:
    return round(sum(path.stat().st_size for path in Path(box.env["SKIM_HOME"]).rglob("repo-*")) / 2**20)
