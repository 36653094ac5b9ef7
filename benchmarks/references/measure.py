"""Draws symbols from real projects, and scores the lines that each tool gives as their uses."""

import hashlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.references import compilers
from benchmarks.references.compilers import Candidate, Mention, run
from benchmarks.scratch import Table, scratch
from skimfold.core import tokens
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline

SYMBOLS = 60  # for each project; half have a name that is defined more than once, if there are so many
_CANDIDATES = 300
_HEADER = re.compile(r"\[h[0-9a-f]+ (.*): \d+ (possible |related )?uses?\]")


class Project(NamedTuple):
    title: str
    fetch: str  # a shell command
    folder: str
    extension: str
    compiler: Callable[[Path, Path, list[Candidate]], list[Mention]]
    program: str


class Case(NamedTuple):
    symbol: Candidate
    uses: set[str]  # as `path:line`
    neutral: set[str]


def wheel(name: str, version: str) -> Project:
    fetch = f"uv pip install --python {sys.executable} --no-deps --target tree {name}=={version}"
    return Project(f"{name} {version} (Python)", fetch, "tree", ".py", compilers.python, "node")


def npm(name: str, version: str) -> Project:
    fetch = f"tar xzf $(npm pack --silent {name}@{version}) package/src"
    return Project(f"{name} {version} (TypeScript)", fetch, "package/src", ".ts", compilers.typescript, "node")


def _deb(package: str) -> str:
    return f"apt-get download {package} && dpkg-deb -x *.deb ."


def debian_source(package: str) -> str:
    """From Debian's configured archive, with source lists of its own so that the system's stay as they are."""
    apt = "apt-get -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts=$PWD/parts -o Dir::Cache=$PWD"
    apt += " -o Dir::State::lists=$PWD/lists"
    lists = "sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources > parts/debian.sources"
    fetch = f"{apt} update && {apt} source --tar-only {package}"
    return f"mkdir -p parts lists/partial && {lists} && {fetch} && tar xf *.orig.tar.*"


PROJECTS = (
    wheel("click", "8.1.7"),
    wheel("httpx", "0.27.2"),
    npm("mobx", "6.13.5"),
    npm("@tanstack/table-core", "8.20.5"),
    Project(
        "gin (Go)", _deb("golang-github-gin-gonic-gin-dev"), "usr/share/gocode/src/*/*/gin", ".go", compilers.go, "go"
    ),
    Project("jsoup (Java)", debian_source("jsoup"), "jsoup-*/src", ".java", compilers.java, "javac"),
    Project(
        "regex-syntax (Rust)", _deb("librust-regex-syntax-dev"), "usr/share/cargo/*/*", ".rs", compilers.rust, "rustc"
    ),
    Project(
        "Json.NET (C#)",
        debian_source("newtonsoft-json"),
        "newtonsoft-*/Src/Newtonsoft.Json",
        ".cs",
        compilers.csharp,
        "dotnet",
    ),
)


def definitions(tree: Path, extension: str) -> Iterator[Candidate]:
    """All but local names, and what is not called by its name: constructors, special methods, trait methods."""
    for file in sorted(tree.rglob(f"*{extension}")):
        text, overloads = Text.of(file.read_text("utf-8", "replace")), defaultdict(list)
        for symbol in read_outline(text, file.name).symbols:
            parent = symbol.parent
            is_special = symbol.name in ("constructor", parent and parent.name) or not re.fullmatch(
                r"_?[^\W_]\w*", symbol.name
            )
            is_inner = parent and (parent.kind in ("function", "test") or " for " in text.line(parent.line))
            if not is_special and not is_inner and symbol.kind not in ("impl", "test", "module", "namespace"):
                overloads[symbol.qualified].append(symbol)
        for qualified, namesakes in overloads.items():
            symbols = [one for one in namesakes if not one.is_value] or namesakes
            lines = frozenset(
                line for one in symbols for line in range(one.place.first, max(one.line, one.signature_end) + 1)
            )
            yield Candidate(file.relative_to(tree).as_posix(), qualified, symbols[0].name, symbols[0].line, lines)


def cases(project: Project, tree: Path, tools: Path, count: int = SYMBOLS) -> list[Case]:
    """Symbols with at least two uses, in an order that is arbitrary but fixed."""
    defined = sorted(
        definitions(tree, project.extension), key=lambda one: hashlib.sha256(str(one[:2]).encode()).digest()
    )
    namesakes, candidates = Counter(one.name for one in defined), defined[: _CANDIDATES * count // SYMBOLS]
    by_name = defaultdict(list)
    mentions = project.compiler(tree, tools, candidates)
    for mention in mentions:
        by_name[mention.name].append(mention)
    compiled, found = {mention.path for mention in mentions}, {True: [], False: []}
    for symbol in candidates:
        own = {f"{symbol.path}:{line}" for line in symbol.lines}
        meant = (
            one for one in by_name[symbol.name] if one.defined_in == symbol.path and one.defined_at in symbol.lines
        )
        uses = {f"{one.path}:{one.line}" for one in meant} - own
        neutral = {f"{one.path}:{one.line}" for one in by_name[symbol.name] if not one.defined_in} | own
        if len(uses - neutral) >= 2:
            skipped = {line for line in grep(tree, project, symbol)[0] if line.rpartition(":")[0] not in compiled}
            found[namesakes[symbol.name] > 1].append(Case(symbol, uses - neutral, neutral | skipped))
    return (found[True][: count // 2] + found[False])[:count]


def grep(tree: Path, project: Project, symbol: Candidate) -> tuple[set[str], str]:
    said = run("grep", "-rnwF", f"--include=*{project.extension}", symbol.name, cwd=tree)
    return set(re.findall(r"(?m)^([^:\n]+:\d+):", said)), said


def listed(reply: str) -> dict[str, set[str]]:
    """The lines of a reply by their kind: "", "possible " or "related "."""
    found, header, line = defaultdict(set), None, 0
    for row in reply.split("\n"):
        if row.startswith("["):
            header = _HEADER.fullmatch(row)
        elif header and (number := re.match(r"(\d*)(?:[:-][\d-]+)?\|", row)):
            line = int(number[1] or line + 1)
            found[header[2] or ""].add(f"{header[1]}:{line}")
    return found


def _score(project: Project, tree: Path, drawn: list[Case]) -> dict[str, str]:
    shares, sizes, seconds = defaultdict(list), Counter(), []
    with scratch() as room, room.server(sys.executable, "-m", "skimfold", "serve") as call:
        shutil.copytree(tree, room.work, dirs_exist_ok=True)
        call("skim_repo", {})
        for symbol, uses, neutral in drawn:
            started = time.perf_counter()
            reply = call("skim_find", {"names": [f"{symbol.path}#{symbol.qualified}"], "budget": 100_000})
            seconds.append(time.perf_counter() - started)
            kinds, (matched, printed) = listed(reply), grep(tree, project, symbol)
            sizes.update(find=tokens.count(reply), grep=tokens.count(printed))
            # The compilers were not asked about related uses, so only a true use among them counts.
            everything = kinds[""] | kinds["possible "] | (kinds["related "] & uses)
            for tool, lines in (("Uses", kinds[""]), ("With possible uses", everything), ("`grep -w`", matched)):
                right, judged = len(lines & uses), len(lines - neutral)
                shares[tool].append((right / judged if judged else 1, right / len(uses)))
    figures = {
        tool: " / ".join(f"{statistics.mean(one):.1%}" for one in zip(*pairs, strict=True))
        for tool, pairs in shares.items()
    }
    cost = {
        "Tokens, of grep's": f"{sizes['find'] / sizes['grep']:.0%}",
        "Median time": f"{statistics.median(seconds) * 1000:.0f} ms",
    }
    return {"Project": project.title, **figures, **cost}


def measure(projects: Sequence[Project] = PROJECTS) -> Table:
    return each_project(projects, lambda project, tree, tools: _score(project, tree, cases(project, tree, tools)))


def each_project(projects: Sequence[Project], score: Callable[[Project, Path, Path], dict[str, str]]) -> Table:
    """`score` gets a project's tree, and the folder that has the checkers."""
    table = []
    with tempfile.TemporaryDirectory() as scratch_folder:
        tools = Path(scratch_folder).resolve()
        run("npm", "install", "--silent", "--prefix", tools, "typescript@5", "pyright@1", cwd=tools)
        for project in projects:
            if not shutil.which(project.program):
                print(f"{project.title}: skipped, as it needs {project.program} on PATH")
                continue
            folder = Path(tempfile.mkdtemp(dir=tools))
            subprocess.run(project.fetch, shell=True, cwd=folder, check=True, capture_output=True)
            tree = next(folder.glob(project.folder))
            table.append(score(project, tree, tools))
    return table
