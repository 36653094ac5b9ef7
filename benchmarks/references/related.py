"""How many of a member's uses through a base, subclass or interface a reply lists."""

import ast
import hashlib
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.references.compilers import HERE, Candidate, Mention, run
from benchmarks.references.measure import Project, definitions, each_project, listed, npm, wheel
from benchmarks.scratch import SKIMFOLD, Table, scratch

_MEMBERS = 100  # of each project
_BUDGETS = (4000, 100_000)
PROJECTS = (
    wheel("click", "8.1.7"),
    wheel("jinja2", "3.1.4"),
    npm("mobx", "6.13.5"),
    npm("@tanstack/table-core", "8.20.5"),
    npm("zod", "3.25.76"),
    wheel("pyparsing", "3.1.4"),
    wheel("docutils", "0.21.2"),
    npm("prosemirror-transform", "1.10.2"),
)


def related_uses(project: Project, tree: Path, tools: Path) -> dict[str, set[str]]:
    """By `path#Type.member`: the lines that use the member's family, and that the checker takes for another's."""
    defined = [one for one in definitions(tree, project.extension) if "." in one.qualified]
    namesakes = Counter(one.name for one in defined)
    shared = (one for one in defined if namesakes[one.name] > 1)
    members = sorted(shared, key=lambda one: hashlib.sha256(str(one[:2]).encode()).digest())[:_MEMBERS]
    mentions, found = project.compiler(tree, tools, members), {}
    wider = _by_bases(tree, defined, members, mentions) if project.extension == ".py" else _by_tsc(tree, tools, members)
    for member, lines in zip(members, wider, strict=True):
        own = (one for one in mentions if one.defined_in == member.path and one.defined_at in member.lines)
        found[f"{member.path}#{member.qualified}"] = lines - {f"{one.path}:{one.line}" for one in own}
    return {name: lines for name, lines in found.items() if lines}


def _by_tsc(tree: Path, tools: Path, members: list[Candidate]) -> Iterator[set[str]]:
    asked = "".join(f"{one.path}\t{one.line}\t{one.name}\n" for one in members)
    said = run("node", HERE / "related.mjs", tools / "node_modules/typescript", cwd=tree, given=asked)
    return (set(filter(None, line.split("\t"))) for line in said.splitlines())


def _by_bases(
    tree: Path, defined: list[Candidate], members: list[Candidate], mentions: list[Mention]
) -> Iterator[set[str]]:
    """pyright's references stop at the member itself, so the classes above and below it go by their names."""
    nodes = (node for file in tree.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes())))
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    unique = Counter(one.name for one in classes)
    bases = {
        one.name: [ast.unparse(base).partition("[")[0].rpartition(".")[2] for base in one.bases] for one in classes
    }

    def above(name: str) -> set[str]:
        return {one for base in bases[name] if unique[base] == 1 and base != name for one in (base, *above(base))}

    def are_kin(*pair: Candidate) -> bool:
        one, other = (each.qualified.split(".")[-2] for each in pair)
        return unique[one] == unique[other] == 1 and (one in above(other) or other in above(one))

    for member in members:
        kin = [one for one in defined if one.name == member.name and are_kin(one, member)]
        heads = {(one.path, line) for one in (member, *kin) for line in one.lines}
        uses = (one for one in mentions if one.name == member.name and (one.defined_in, one.defined_at) in heads)
        yield {f"{one.path}:{one.line}" for one in uses if (one.path, one.line) not in heads}


def _score(project: Project, tree: Path, tools: Path) -> dict[str, str]:
    truth = related_uses(project, tree, tools)
    total = sum(map(len, truth.values()))
    row = {"Project": project.title, "Members": str(len(truth)), "Related uses": str(total)}
    with scratch() as room, room.server(*SKIMFOLD, "serve") as call:
        shutil.copytree(tree, room.work, dirs_exist_ok=True)
        for budget in _BUDGETS:
            shown = 0
            for name, lines in truth.items():
                missed = lines.difference(*listed(call("skim_find", {"names": [name], "budget": budget})).values())
                shown += len(lines) - len(missed)
                if missed and budget == _BUDGETS[-1]:
                    print(f"{name}: {len(missed)} missed, such as {sorted(missed)[:3]}", file=sys.stderr)
            row[f"Listed in {budget:,} tokens"] = f"{shown / total:.1%}" if total else "none to find"
    return row


def measure(projects: Sequence[Project] = PROJECTS) -> Table:
    return each_project(projects, _score)
