"""Moves symbols and files in real projects, and asks each project's compiler or tests what broke."""

import posixpath
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks import projects
from benchmarks.projects import Error, Project, Tree
from benchmarks.scratch import SKIMFOLD, CallTool, Table, scratch
from skimfold.core import tokens
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline
from skimfold.tools.verify import parse_reply

MOVES = 20
_INSTALLERS = {project.ending: project.install for project in projects.PROJECTS}
PROJECTS = tuple(
    Project(name, ending, _INSTALLERS[ending], is_held_out)
    for name, ending, is_held_out in (
        ("marshmallow==3.21.3", ".py", False),
        ("wtforms==3.1.2", ".py", True),
        ("@tanstack/table-core@8.20.5", ".ts", False),
        ("@trpc/server@10.45.2", ".ts", True),
        ("golang-github-google-go-cmp-dev", ".go", False),
        ("golang-github-gorilla-websocket-dev", ".go", True),
        ("libjoptsimple-java", ".java", False),
    )
)
_NOT_LIBRARY = re.compile(r"test|^(?:docs|examples?|benchmarks?|performance|_\w+)/|^setup\.py|__main__|-info\.java")
_ENTRY = re.compile(r"(?:^|/)(?:__init__\.py|index\.ts)$")


def draw(tree: Tree, ending: str, across_packages: bool = False, seed: int = 1) -> Iterator[dict[str, str]]:
    """In turn: a symbol to a new file, one to another file of its folder, and a file to a new folder.

    In Go a folder is a package, so a file only gets a new name. Java moves files alone.
    """
    chance, files = random.Random(seed), [path for path in tree.files if not _NOT_LIBRARY.search(path)]
    outlines = {path: read_outline(Text.of(tree.files[path]), path) for path in files}
    symbols = [
        (path, symbol.name)
        for path, outline in outlines.items()
        for symbol in (outline.definitions if outline else ())
        if not (symbol.parent or symbol.owner or symbol.name in ("init", "main"))
    ]
    symbols = chance.sample(sorted(set(symbols)), len(set(symbols)))
    whole = [path for path in files if not _ENTRY.search(path)]
    whole = chance.sample(whole, len(whole))
    for number in range(MOVES):
        if ending == ".java" or number % 3 == 2:
            folder, name = posixpath.split(path := whole[number % len(whole)])
            is_renamed = ending == ".go" and not across_packages
            yield {"handle": path, "move": posixpath.join(folder, f"moved_{name}" if is_renamed else f"moved/{name}")}
            continue
        path, symbol = symbols[number]
        folder = posixpath.dirname(path)
        beside = [other for other in whole if other != path and posixpath.dirname(other) == folder]
        fresh = posixpath.join(folder, "moved/moved.go" if across_packages else f"moved{ending}")
        is_to_new = number % 3 == 0 or across_packages or not beside
        yield {"handle": path, "anchor": symbol, "move": fresh if is_to_new else chance.choice(beside)}


def measure(chosen: Sequence[Project] = PROJECTS) -> Table:
    table: Table = []
    for project in chosen:
        with scratch() as box, box.server(*SKIMFOLD, "serve") as call:
            tree = Tree(box.work, project)
            for across_packages in (False, True) if project.ending == ".go" else (False,):
                counts = Counter[str]()
                for arguments in draw(tree, project.ending, across_packages):
                    counts += _judged(call, tree, arguments)
                    tree.restore()
                remarks = ["held out"] if project.is_held_out else []
                remarks += ["to a new package"] if across_packages else []
                table.append(
                    {
                        "Project": ", ".join([f"`{project.name}`", *remarks]),
                        "Right": counts["right"],
                        "Refused": counts["refused"],
                        "Of those, for a cycle": counts["cycle"],
                        "For a private name": counts["private"],
                        "Broken, with lines listed": counts["listed"],
                        "Broken in silence": counts["silent"],
                        "Tokens a reply": counts["tokens"] // MOVES,
                    }
                )
    return table


def _judged(call: CallTool, tree: Tree, arguments: dict[str, str]) -> Counter[str]:
    try:
        reply = call("skim_patch", arguments)
    except RuntimeError as refusal:
        print(f"{arguments}: {refusal}", file=sys.stderr)
        cause = next((cause for cause in ("cycle", "private") if cause in str(refusal)), "other")
        return Counter({cause: 1}) + Counter(refused=1, tokens=tokens.count(str(refusal)))
    outcome, errors = "right", _new_errors(tree)
    if errors:
        outcome = "listed" if _is_foretold(tree, listed_lines(call, reply), arguments["handle"]) else "silent"
        print(f"{arguments}: {outcome}: {len(errors)} errors, such as {errors[:2]}", file=sys.stderr)
    return Counter({outcome: 1, "tokens": tokens.count(reply)})


def _new_errors(tree: Tree) -> list[Error]:
    """An error that the project had from the start may have moved with its code."""
    new = Counter(map(_gist, tree.new_errors())) - Counter(map(_gist, tree.known))
    return [error for error in tree.new_errors() if _gist(error) in new]


def _is_foretold(tree: Tree, left: set[tuple[str, int]], old_path: str) -> bool:
    """Whether every error is on a listed line, or goes when `__file__` on those lines means the old place."""
    for path, number in left:
        lines = (tree.folder / path).read_bytes().split(b"\n")
        lines[number - 1] = lines[number - 1].replace(b"__file__", repr(str(tree.folder / old_path)).encode())
        (tree.folder / path).write_bytes(b"\n".join(lines))
    return all(error[:2] in left for error in _new_errors(tree))


def listed_lines(call: CallTool, reply: str) -> set[tuple[str, int]]:
    """Those that a reply leaves to the caller, by path and number."""
    if not (handle := re.search(r"(h[0-9a-f]{6,}) lists", reply)):  # a single line comes without one
        return {(part.header.rpartition(": ")[0], row.line) for part in parse_reply(reply) for row in part.rows}
    listing = call("skim_expand", {"handle": handle[1], "anchors": ["L1-"], "budget": 200_000})
    return {(path, int(line)) for path, line in re.findall(r"(?m)^(\S+?):(\d+):", listing)}


def _gist(error: Error) -> str:
    return re.sub(r"\d+", "", error.words)
