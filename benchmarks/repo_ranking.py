"""How often skim_repo's reply has the files and functions that a fix changed, against plain BM25."""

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
from typing import Any, NamedTuple

from benchmarks.scratch import SKIMFOLD, Table, percent, scratch
from skimfold.core import tokens
from skimfold.core.outline import find_symbols
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline
from skimfold.tools.verify import ShownPart, parse_reply

_TOPS = (1, 5, 10)
_K1, _B = 1.2, 0.75
_ALL = "all"


class _Result(NamedTuple):
    depth: float
    has_functions: bool = False
    named: bool = False  # one of the changed functions
    whole: bool = False
    tokens: int = 0


def measure(folder: Path, cache: Path | None = None) -> Table:
    """`folder` holds issues.jsonl: each issue's `query`, `gold` paths, changed `functions` as `path::Class.name`,
    and the `release` before its fix: a PyPI requirement, or a folder beside the file."""
    cache = cache or Path(tempfile.gettempdir()) / "skimfold-benchmark-releases"
    issues = [json.loads(line) for line in (folder / "issues.jsonl").read_bytes().splitlines() if line.strip()]
    issues.sort(key=lambda issue: issue["release"])
    results: dict[tuple[str, str], list[_Result]] = {}
    for release, group in itertools.groupby(issues, key=lambda issue: issue["release"]):
        tree, own = folder / release if (folder / release).is_dir() else _unpacked(release, cache), list(group)
        baseline = _PlainBM25(tree, {Path(path).suffix for issue in own for path in issue["gold"]})
        with scratch() as box:
            box.work = tree
            with box.server(*SKIMFOLD, "serve") as call:
                for issue in own:
                    found = {
                        "plain BM25": _Result(_depth(baseline.rank(issue["query"]), issue["gold"])),
                        "skimfold": _judge(call("skim_repo", {"query": issue["query"]}), tree, issue),
                    }
                    for project, method in itertools.product((_ALL, release.partition("==")[0]), found):
                        results.setdefault((project, method), []).append(found[method])
    return [{"Project": project, "Ranking": method} | _figures(found) for (project, method), found in results.items()]


def _judge(reply: str, tree: Path, issue: dict[str, Any]) -> _Result:
    parts = {part.header.rpartition(": ")[0]: part for part in parse_reply(reply)}
    named, whole = [], []
    for path, name in (label.split("::") for label in issue.get("functions", ())):
        text, part = Text.of((tree / path).read_bytes()), parts.get(path, ShownPart("", ""))
        rows, outline = {row.line for row in part.rows}, read_outline(text, path)
        for symbol in find_symbols(name, outline) if outline else ():
            start = max(symbol.line, symbol.doc.last + 1 if symbol.doc else 0)
            code = {symbol.line, *(line for line in range(start, symbol.place.last + 1) if text.line(line).strip())}
            named.append(symbol.line in rows or symbol.name in re.findall(r"\w+", " ".join(part.notes)))
            whole.append(code <= rows)
    return _Result(_depth(list(parts), issue["gold"]), bool(named), any(named), any(whole), tokens.count(reply))


def _figures(found: list[_Result]) -> dict[str, Any]:
    labelled = [result for result in found if result.has_functions]
    return {
        "Issues": len(found),
        **{f"Top {top}": percent(sum(result.depth <= top for result in found), len(found)) for top in _TOPS},
        "Named": percent(sum(result.named for result in labelled), len(labelled)) if labelled else "",
        "Whole": percent(sum(result.whole for result in labelled), len(labelled)) if labelled else "",
        "Tokens": sum(result.tokens for result in found) // len(found) or "",
    }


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
    """Lower-case words of each file and its path. It sees only the languages of the fixes, which is in its favour."""

    def __init__(self, tree: Path, suffixes: set[str]) -> None:
        files = sorted(path for suffix in suffixes for path in tree.rglob(f"*{suffix}") if path.is_file())
        paths = [path.relative_to(tree).as_posix() for path in files]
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
