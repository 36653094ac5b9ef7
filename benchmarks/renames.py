"""Renames symbols in real projects, and asks each project's compiler or tests what broke."""

import contextlib
import random
import re
import sys
from collections import Counter
from collections.abc import Sequence

from benchmarks.moves import listed_lines
from benchmarks.projects import PROJECTS, Project, Tree
from benchmarks.scratch import SKIMFOLD, CallTool, Table, scratch
from skimfold.core import tokens
from skimfold.core.text import Text
from skimfold.readers.dispatch import read_outline

RENAMES = 20
_SUFFIX = "Renamed"


def symbols(tree: Tree, seed: int = 1) -> list[tuple[str, str]]:
    """Functions, methods and types outside tests whose name is in more than one file. Each name comes once."""
    words = Counter(word for text in tree.files.values() for word in set(re.findall(r"\w+", text)))
    found = set()
    for path, text in tree.files.items():
        outline = None if re.search(r"_test\.|tests_*/", path) else read_outline(Text.of(text), path)
        for symbol in outline.definitions if outline else ():
            around = symbol.parent
            is_special = symbol.name.startswith("__") or symbol.name in ("constructor", "init", "main")
            is_inner = around and (around.kind == "function" or around.name in (symbol.name, "tests"))
            if words[symbol.name] > 1 and not is_special and not is_inner and symbol.kind not in ("impl", "module"):
                found.add((path, symbol.qualified))
    by_name: dict[str, tuple[str, str]] = {}
    for path, qualified in random.Random(seed).sample(sorted(found), len(found)):
        by_name.setdefault(qualified.rpartition(".")[2], (path, qualified))
    return list(by_name.values())


def measure(projects: Sequence[Project] = PROJECTS) -> Table:
    table: Table = []
    for project in projects:
        with scratch() as box, box.server(*SKIMFOLD, "serve") as call:
            tree, counts = Tree(box.work, project), Counter[str]()
            for path, symbol in symbols(tree)[:RENAMES]:
                counts += by_skimfold(call, tree, path, symbol)
                tree.restore()
        table.append(
            {
                "Project": f"`{project.name}`" + (", held out" if project.is_held_out else ""),
                "Right": counts["right"],
                "Refused": counts["refused"],
                "Of those, a replace-all passes": counts["needless"],
                "Broken, as listed": counts["listed"],
                "Broken in silence": counts["silent"],
                "Tokens a reply": counts["tokens"] // RENAMES,
            }
        )
    return table


def by_skimfold(call: CallTool, tree: Tree, path: str, symbol: str) -> Counter[str]:
    old = symbol.rpartition(".")[2]
    try:
        reply = call("skim_patch", {"handle": path, "anchor": symbol, "old_text": old, "rename": old + _SUFFIX})
    except RuntimeError as refusal:
        print(f"{path}#{symbol}: {refusal}", file=sys.stderr)
        for name, text in tree.files.items():
            (tree.folder / name).write_bytes(re.sub(rf"\b{old}\b", old + _SUFFIX, text).encode())
        return Counter(refused=1, needless=int(not tree.new_errors()), tokens=tokens.count(str(refusal)))
    outcome = "right"
    if errors := tree.new_errors():
        outcome = "listed" if _is_foretold(call, tree, reply, old) else "silent"
        print(f"{path}#{symbol}: {outcome}: {len(errors)} errors, such as {errors[:2]}", file=sys.stderr)
    return Counter({outcome: 1, "tokens": tokens.count(reply)})


def _is_foretold(call: CallTool, tree: Tree, reply: str, old: str) -> bool:
    """Whether every error is on a line that the reply lists, or goes when some of those lines get the new name."""
    left = listed_lines(call, reply)
    if all(error[:2] in left for error in tree.new_errors()):
        return True
    patched = {path: (tree.folder / path).read_bytes() for path, _ in left}
    for pattern in (rf"\b{old}\b", rf"(?<=\.){old}\b"):  # the second spares strings and prose
        chosen = set(left)
        while chosen:
            for path, line in chosen:
                with contextlib.suppress(UnicodeError):
                    lines = (tree.folder / path).read_bytes().decode().split("\n")
                    lines[line - 1] = re.sub(pattern, old + _SUFFIX, lines[line - 1])
                    (tree.folder / path).write_bytes("\n".join(lines).encode())
            if not (failing := {error[:2] for error in tree.new_errors()}):
                return True
            chosen = chosen - failing if chosen & failing else set()  # those meant another type's member
            for path, data in patched.items():
                (tree.folder / path).write_bytes(data)
    return False
