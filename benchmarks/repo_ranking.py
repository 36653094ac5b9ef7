"""How often the files that a fix changed are among the first of skim_repo's reply, against plain BM25."""

import itertools
import json
import math
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from benchmarks.scratch import SKIMFOLD, Table, percent, scratch
from skimfold.core.replies import parse_reply

_TOPS = (1, 5, 10)
_K1, _B = 1.2, 0.75
_ALL = "all"


def measure(folder: Path, cache: Path | None = None) -> Table:
    """`folder` holds issues.jsonl: each issue's `query`, `gold` paths, and the PyPI `release` before its fix."""
    cache = cache or Path(tempfile.gettempdir()) / "skimfold-benchmark-releases"
    issues = [json.loads(line) for line in (folder / "issues.jsonl").read_bytes().splitlines() if line.strip()]
    issues.sort(key=lambda issue: issue["release"])
    depths: dict[tuple[str, str], list[float]] = {}
    for release, group in itertools.groupby(issues, key=lambda issue: issue["release"]):
        tree = _unpacked(release, cache)
        baseline = _PlainBM25(tree)
        with scratch() as box:
            box.work = tree
            with box.server(*SKIMFOLD, "serve") as call:
                for issue in group:
                    shown = parse_reply(call("skim_repo", {"query": issue["query"]}))
                    orders = {
                        "plain BM25": baseline.rank(issue["query"]),
                        "skimfold": [part.header.rpartition(": ")[0] for part in shown],
                    }
                    for project, method in itertools.product((_ALL, release.partition("==")[0]), orders):
                        depths.setdefault((project, method), []).append(_depth(orders[method], issue["gold"]))
    return [
        {"Project": project, "Ranking": method, "Issues": len(found)}
        | {f"Top {top}": percent(sum(depth <= top for depth in found), len(found)) for top in _TOPS}
        for (project, method), found in depths.items()
    ]


def _depth(order: list[str], gold: list[str]) -> float:
    """How far down one reads before every file of the fix has appeared."""
    return max(order.index(path) + 1 if path in order else math.inf for path in gold)


def _unpacked(release: str, cache: Path) -> Path:
    folder = cache / release
    if not (folder / "tree").exists():
        download = ["download", "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", str(folder), release]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder / "partial")
        (folder / "partial").rename(folder / "tree")
    return folder / "tree"


class _PlainBM25:
    """Lower-case words of each Python file and its path. Leaving all other files out is in its favour."""

    def __init__(self, tree: Path) -> None:
        paths = [path.relative_to(tree).as_posix() for path in sorted(tree.rglob("*.py"))]
        self._words = {path: _words(f"{path} {(tree / path).read_text('utf-8', 'replace')}") for path in paths}
        self._holders = Counter(word for words in self._words.values() for word in words)
        self._usual = sum(words.total() for words in self._words.values()) / len(paths)

    def rank(self, query: str) -> list[str]:
        files = len(self._words)
        rarity = {word: math.log((files + 1) / (self._holders[word] + 0.5)) for word in _words(query)}

        def score(path: str) -> float:
            words = self._words[path]
            damping = _K1 * (1 - _B + _B * words.total() / self._usual)
            return sum(weight * words[word] / (words[word] + damping) for word, weight in rarity.items())

        return sorted(self._words, key=score, reverse=True)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))
