"""Renames symbols in real projects, and asks each project's type checker or compiler what broke."""

import json
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.scratch import SKIMFOLD, CallTool, Scratch, Table, scratch
from skimfold.core import tokens
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline
from skimfold.tools.verify import parse_reply

RENAMES = 20
_SEED = 1
_SUFFIX = "Renamed"
# As mypy, go and tsc print them. An error's explanation may go on in indented lines.
_ERROR = re.compile(r"^(?:\./)?(\S+?\.(?:py|go|ts))[:(](\d+)[:,](?! note)(.*(?:\n[ \t].*)*)", re.MULTILINE)
_LEFT_HANDLE = re.compile(r"(h[0-9a-f]{6,}) lists them")


class Project(NamedTuple):
    name: str
    ending: str
    install: Callable[[Path, str], list[str]]  # fills a folder with the release, and gives the command that checks it


def _run(folder: Path, program: str, *arguments: str) -> str:
    if not (found := shutil.which(program)):
        raise SystemExit(f"The rename benchmark needs {program} on PATH.")
    return subprocess.run([found, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def _from_pypi(folder: Path, release: str) -> list[str]:
    _run(folder, sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", ".", release)
    return [sys.executable, "-m", "mypy", "--check-untyped-defs", "--cache-dir", "../cache", release.partition("=")[0]]


def _from_npm(folder: Path, release: str) -> list[str]:
    _run(folder.parent, "npm", "install", "--ignore-scripts", "--prefix", ".", release, "typescript@5.6.3")
    modules = folder.parent / "node_modules"
    shutil.copytree(modules / release.rpartition("@")[0] / "src", folder / "src")
    options = {"strict": True, "noImplicitAny": False, "noEmit": True, "skipLibCheck": True, "target": "esnext"}
    settings = {"compilerOptions": options | {"moduleResolution": "node", "types": []}, "include": ["src"]}
    (folder / "tsconfig.json").write_text(json.dumps(settings), encoding="utf-8")
    return ["node", str(modules / "typescript/bin/tsc"), "--pretty", "false"]


def _from_debian(folder: Path, release: str) -> list[str]:
    _run(folder.parent, "apt-get", "download", release)
    _run(folder.parent, "dpkg-deb", "--extract", str(next(folder.parent.glob("*.deb"))), "unpacked")
    module = min((folder.parent / "unpacked").rglob("go.mod"), key=lambda path: len(path.parts))
    shutil.copytree(module.parent, folder, dirs_exist_ok=True)
    return ["go", "list", "-export", "-test", "-gcflags=-e -N -l", "./..."]  # compiles the tests too, and links nothing


PROJECTS = (
    Project("click==8.1.7", ".py", _from_pypi),
    Project("mobx@6.13.5", ".ts", _from_npm),
    Project("golang-github-yuin-goldmark-dev=1.5.4-1", ".go", _from_debian),
)


class _Tree:
    def __init__(self, box: Scratch, project: Project) -> None:
        self._folder, self._command = box.work, project.install(box.work, project.name)
        paths = sorted(box.work.rglob(f"*{project.ending}"))
        self.files = {path.relative_to(box.work).as_posix(): path.read_bytes().decode() for path in paths}
        self._checked: dict[int, list[tuple[str, int, str]]] = {}
        self._known = Counter((path, line) for path, line, _ in self._errors())

    def symbols(self) -> Iterator[tuple[str, str]]:
        """In a seeded order: functions, methods and types outside tests whose name is in more than one file."""
        words = Counter(word for text in self.files.values() for word in set(re.findall(r"\w+", text)))
        found = set()
        for path, text in self.files.items():
            outline = None if "_test." in path else read_outline(Text.of(text), path)
            for symbol in outline.definitions if outline else ():
                is_special = symbol.name.startswith("__") or symbol.name in ("constructor", "init", "main")
                if (
                    words[symbol.name] > 1
                    and not is_special
                    and not (symbol.parent and symbol.parent.kind == "function")
                ):
                    found.add((path, symbol.qualified))
        yield from random.Random(_SEED).sample(sorted(found), len(found))

    def new_errors(self) -> list[tuple[str, int, str]]:
        """Then puts every file back."""
        state = hash(tuple((self._folder / path).read_bytes() for path in self.files))
        if state not in self._checked:  # both methods often make the same change
            self._checked[state] = self._errors()
        errors = self._checked[state]
        more = Counter((path, line) for path, line, _ in errors) - self._known
        for path, text in self.files.items():
            if (self._folder / path).read_bytes() != text.encode():
                (self._folder / path).write_bytes(text.encode())
        return [error for error in errors if error[:2] in more]

    def changed_lines(self) -> int:
        now = {path: (self._folder / path).read_bytes().decode() for path in self.files}
        pairs = (zip(now[path].split("\n"), text.split("\n"), strict=True) for path, text in self.files.items())
        return sum(new != old for lines in pairs for new, old in lines)

    def replace_word(self, word: str) -> str:
        """As sed would. Gives what `grep -rnw` prints for the word."""
        pattern, printed = re.compile(rf"\b{word}\b"), []
        for path, text in self.files.items():
            if pattern.search(text):
                lines = enumerate(text.split("\n"), 1)
                printed += [f"{path}:{number}:{line}\n" for number, line in lines if pattern.search(line)]
                (self._folder / path).write_bytes(pattern.sub(word + _SUFFIX, text).encode())
        return "".join(printed)

    def _errors(self) -> list[tuple[str, int, str]]:
        done = subprocess.run(self._command, cwd=self._folder, capture_output=True, text=True, check=False)
        found = _ERROR.findall(done.stdout + done.stderr)
        if done.returncode and not found:
            raise SystemExit(f"{' '.join(self._command)} failed:\n{done.stdout}{done.stderr}")
        return [(path.replace("\\", "/"), int(line), words) for path, line, words in found]


def measure(projects: tuple[Project, ...] = PROJECTS) -> Table:
    table: Table = []
    for project in projects:
        with scratch() as box:
            tree, ours, plain = _Tree(box, project), Counter[str](), Counter[str]()
            with box.server(*SKIMFOLD, "serve") as call:
                for (path, symbol), _ in zip(tree.symbols(), range(RENAMES), strict=False):
                    ours += _by_skimfold(call, tree, path, symbol)
                    printed = tree.replace_word(symbol.rpartition(".")[2])
                    plain += Counter(tokens=tokens.count(printed), lines=tree.changed_lines())
                    plain["unlisted" if tree.new_errors() else "clean"] += 1
        for method, counts in (("skimfold", ours), ("`grep -w`, replace all", plain)):
            table.append(
                {
                    "Project": f"`{project.name}`",
                    "Method": method,
                    "No new error": counts["clean"],
                    "Errors, all foretold": counts["listed"],
                    "Other errors": counts["unlisted"],
                    "Refused": counts["refused"],
                    "Lines changed": counts["lines"],
                    "Tokens read": counts["tokens"],
                }
            )
    return table


def _by_skimfold(call: CallTool, tree: _Tree, path: str, symbol: str) -> Counter[str]:
    old = symbol.rpartition(".")[2]
    try:
        reply = call("skim_patch", {"handle": path, "anchor": symbol, "old_text": old, "rename": old + _SUFFIX})
    except RuntimeError as refusal:
        print(f"{path}#{symbol}: {refusal}", file=sys.stderr)
        return Counter(refused=1, tokens=tokens.count(str(refusal)))
    parts = [part for part in parse_reply(reply) if re.search(r" uses?$", part.header)]
    left = {(part.header.rpartition(": ")[0], row.line) for part in parts for row in part.rows}
    if handle := _LEFT_HANDLE.search(reply):
        listing = call("skim_expand", {"handle": handle[1], "anchors": ["L1-"], "budget": 200_000})
        left |= {(name, int(line)) for name, line in re.findall(r"^(\S+?):(\d+):", listing, re.MULTILINE)}
    counts = Counter(tokens=tokens.count(reply), lines=tree.changed_lines())
    errors = tree.new_errors()
    # A type that no longer fits its interface fails wherever it is used as one, and the reply warns of that.
    breaks_contract = re.compile(rf"\b{old}(?:{_SUFFIX})?\b" if "the old name" in reply else "(?!)")
    missed = [error for error in errors if error[:2] not in left and not breaks_contract.search(error[2])]
    for error in missed[:3]:
        print(f"{path}#{symbol}: not foretold: {error}", file=sys.stderr)
    return counts + Counter(["unlisted" if missed else "listed" if errors else "clean"])
