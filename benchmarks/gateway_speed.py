"""What the gateway costs: a search as the catalog grows, and the time that it adds to a call.

The catalogs are generated. Their tools get random vectors, since embedding 50,000 tools takes half an hour and a
search costs the same whatever the numbers are. Queries go through the real model.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.scratch import SKIMFOLD, Scratch, Table, scratch
from benchmarks.tool_search import Catalog, stocked
from skimfold.gateway.directory import Directory
from skimfold.gateway.model import DEFAULT_MODEL

_TOOLS_PER_SERVER, _QUERIES, _CALLS = 50, 60, 300
_RARE_WORDS = 1000  # numbers stand in for them
_VERBS = ["get", "list", "create", "update", "delete", "search", "move", "export", "validate", "archive"]
_NOUNS = ["issue", "file", "page", "user", "message", "invoice", "branch", "table", "event", "image", "order", "report"]
_ECHO_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "echo", "version": "1"}},
        "tools/list": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "A small result. " * 20}]},
    }.get(request["method"])
    if result:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def measure(sizes: Sequence[int] = (300, 3000, 50_000)) -> dict[str, Table]:
    """Two tables: `search` and `call`."""
    with scratch() as box:
        return {"search": [_search_row(box, size) for size in sizes], "call": _call_rows(box)}


def _search_row(box: Scratch, size: int) -> dict[str, str]:
    with stocked(box.work, _catalog(size), DEFAULT_MODEL) as directory:
        _give_random_vectors(directory)
    box.env["SKIM_HOME"] = str(box.work)
    with box.server(*SKIMFOLD, "serve", "--only", "gateway") as call:
        server = next(child for child in psutil.Process().children() if "serve" in child.cmdline())
        started = _cpu_seconds(server)
        if "keyword only" in (reply := call("skim_tools", {"query": "warm up the model"})):
            raise RuntimeError(reply)
        time.sleep(1)  # the token table loads in the background
        warm, chance = _cpu_seconds(server), random.Random(0)
        for _ in range(_QUERIES):
            call("skim_tools", {"query": f"I need to {_phrase(chance)} and then {_phrase(chance)}"})
        return {
            "Tools": f"{size:,}",
            "First search, CPU": f"{warm - started:.1f} s",
            "Warm search, CPU": f"{(_cpu_seconds(server) - warm) * 1000 / _QUERIES:.1f} ms",
            "Memory": f"{server.memory_info().rss / 2**20:.0f} MB",
        }


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def _phrase(chance: random.Random) -> str:
    part, whole = chance.sample(_NOUNS, 2)
    return f"{chance.choice(_VERBS)} the {part} of {whole} {chance.randrange(_RARE_WORDS)}"


def _catalog(size: int) -> Catalog:
    """A few common words, so that most tools match every query, and many rare ones."""
    chance, catalog = random.Random(size), Catalog()
    for number in range(size):
        fields = {noun: {"type": "string", "description": _phrase(chance)} for noun in chance.sample(_NOUNS, 3)}
        catalog.setdefault(f"server{number // _TOOLS_PER_SERVER}", []).append(
            {
                "name": f"{chance.choice(_VERBS)}_{chance.choice(_NOUNS)}_{number}",
                "description": f"{_phrase(chance)}. Use it after you {_phrase(chance)}, to {_phrase(chance)}.",
                "inputSchema": {"type": "object", "properties": fields, "required": list(fields)[:1]},
            }
        )
    return catalog


def _give_random_vectors(directory: Directory) -> None:
    import numpy as np

    from skimfold.gateway.vectors import Vectors

    if not directory.model.downloaded:
        directory.model.download(lambda *_: None)
    vectors, chance = Vectors(directory.model), np.random.default_rng(0)
    dimensions = len(vectors.embed("any text"))
    vectors.embed = lambda text: chance.standard_normal(dimensions) / dimensions**0.5
    vectors.add(vectors.missing(directory.search.visible(directory.catalog.listings())))
    vectors.close()


def _call_rows(box: Scratch) -> Table:
    upstream = [sys.executable, "-c", _ECHO_SERVER]
    config = {"mcpServers": {"echo": {"command": upstream[0], "args": upstream[1:]}}}
    Path(box.env["SKIM_HOME"]).mkdir(exist_ok=True)
    Path(box.env["SKIM_HOME"], "config.json").write_text(json.dumps(config), encoding="utf-8")
    direct = _call_ms(box, upstream, {"name": "echo"})
    relayed = _call_ms(box, [*SKIMFOLD, "serve"], {"name": "skim_call", "arguments": {"namespaced_name": "echo__echo"}})
    times = {"Direct": direct, "Through skim_call": relayed, "Added": relayed - direct}
    return [{route: f"{milliseconds:.2f} ms" for route, milliseconds in times.items()}]


def _call_ms(box: Scratch, command: list[str], params: dict[str, object]) -> float:
    """The median round trip. It writes the lines itself, so that a client library's time is not in it."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=box.work, env=box.env, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        requests, answers = process.stdin, process.stdout

        def timed(method: str, params: dict[str, object]) -> float:
            started = time.perf_counter()
            requests.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
            requests.flush()
            answer = answers.readline()
            milliseconds = (time.perf_counter() - started) * 1000
            if json.loads(answer)["result"].get("isError"):
                raise RuntimeError(answer)
            time.sleep(0.01)
            return milliseconds

        client = {"name": "benchmark", "version": "1"}
        timed("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        return statistics.median(timed("tools/call", params) for _ in range(_CALLS))
