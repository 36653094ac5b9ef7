"""The size of a file's first view, what it names, and what reaching one function costs, beside other tools."""

import ast
import json
import re
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.corpus import Definition
from benchmarks.peers import Peers
from benchmarks.scratch import SKIMFOLD, CallTool, Scratch, Table, percent, scratch
from skimfold.core.tokens import count

_REPOMIX_OPTIONS = ("--compress", "--stdout", "--style", "plain", "--no-file-summary", "--no-directory-structure")


class Route(NamedTuple):
    name: str
    view: Callable[[str], str]
    reach: Callable[[str, str, Definition], str]  # (file name, its view, the function) -> the second reply


def measure(peers: Peers, *, largest: bool) -> Table:
    sources = corpus.modules(largest=largest)
    with scratch() as box, box.server(*SKIMFOLD, "serve") as skimfold, box.server(peers.skim_mcp) as skim_mcp:
        for name, source in {**sources, "warm_up.py": "def start():\n    pass\n" * 500}.items():
            (box.work / name).write_bytes(source.encode())
        routes = _routes(box, peers, skimfold, skim_mcp, sources)
        return [_row(route, sources) for route in routes]


def _routes(box: Scratch, peers: Peers, skimfold: CallTool, skim_mcp: CallTool, sources: dict[str, str]) -> list[Route]:
    def ranged_read(name: str, _: str, wanted: Definition) -> str:
        return "\n".join(sources[name].split("\n")[wanted.lines[0] - 1 : wanted.lines[-1]])

    def ast_grep(view: str) -> Callable[[str], str]:
        return lambda name: box.run(peers.ast_grep, "outline", "--view", view, name).output

    def skim_mcp_expand(_: str, view: str, wanted: Definition) -> str:
        anchors = [f"L{wanted.lines[0]}-{wanted.lines[-1]}"]
        return skim_mcp("skim_expand", {"handle": json.loads(view)["handle"], "anchors": anchors})

    def skimfold_open(detail: str) -> Callable[[str], str]:
        return lambda name: skimfold("skim_open", {"path": name, "detail": detail})

    def skimfold_expand(name: str, _: str, wanted: Definition) -> str:
        return skimfold("skim_expand", {"handle": name, "anchors": [wanted.qualified], "budget": 20_000})

    return [
        Route("Full read", lambda name: (box.work / name).read_text(encoding="utf-8"), ranged_read),
        Route("`ast-grep outline`", ast_grep("digest"), ranged_read),
        Route("`ast-grep outline --view expanded`", ast_grep("expanded"), ranged_read),
        Route(
            "`repomix --compress`",
            lambda name: box.run(peers.repomix, *_REPOMIX_OPTIONS, "--include", name).output,
            ranged_read,
        ),
        Route("skim-mcp", lambda name: skim_mcp("skim_open", {"path": name}), skim_mcp_expand),
        Route("skimfold, default", skimfold_open("auto"), skimfold_expand),
        Route("skimfold, `signatures`", skimfold_open("signatures"), skimfold_expand),
        Route("skimfold, `names`", skimfold_open("names"), skimfold_expand),
    ]


def _row(route: Route, sources: dict[str, str]) -> dict[str, str]:
    route.view("warm_up.py")
    view_tokens = file_tokens = named = defined = 0
    seconds, reach_shares = [], []
    for name, source in sources.items():
        started = time.perf_counter()
        view = route.view(name)
        seconds.append(time.perf_counter() - started)
        view_tokens, file_tokens = view_tokens + count(view), file_tokens + count(source)
        words = set(re.findall(r"\w+", view.replace("\\n", " ")))  # one peer answers in JSON
        found = list(corpus.definitions(ast.parse(source)))
        named, defined = named + sum(each.node.name in words for each in found), defined + len(found)
        largest = max(corpus.functions(source), key=lambda function: len(function.lines))
        second = "" if source in view else route.reach(name, view, largest)
        reach_shares.append((count(view) + count(second)) / count(source))
    return {
        "Tool": route.name,
        "View, of the file's tokens": percent(view_tokens, file_tokens),
        "Definitions named": percent(named, defined),
        "View and one function": percent(statistics.median(reach_shares), 1),
        "Time of a view": f"{1000 * statistics.median(seconds):.0f} ms",
    }
