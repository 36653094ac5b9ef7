"""What `skimfold trim` saves on recorded agent runs, how long an event takes, and whether its memory grows."""

import contextlib
import json
import lzma
import os
import random
import re
import statistics
import subprocess
import sysconfig
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from benchmarks.scratch import SKIMFOLD, Scratch, Table, percent, scratch
from skimfold.core.tokens import count
from skimfold.trim.replay import CALL_TOKENS, PARTS, Bill, Forget, Prompt, Request, Result, Said, Step, Totals, replay

Json = dict[str, Any]

_NEWEST_MODELS = re.compile(r"opus-(?:5|4-[78])|sonnet-5|fable")
_COLD_SECONDS = 3600
_EVENTS, _EVENTS_IN_A_ROW = 10_000, 2500


class Client:
    """Times each event from writing it to reading its answer."""

    def __init__(self, process: psutil.Popen) -> None:
        self.process, self.milliseconds = process, list[float]()
        self._cpu_seconds = 0.0

    def send(self, event: Json) -> str | None:
        line, started = f"{json.dumps(event)}\n".encode(), time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        if "tool" in event:
            self.milliseconds.append((time.perf_counter() - started) * 1000)
        return json.loads(answer).get("text")

    def take_waits(self) -> Json:
        times, self.milliseconds = self.milliseconds, []
        median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        earlier, self._cpu_seconds = self._cpu_seconds, sum(self.process.cpu_times()[:2])
        cpu = (self._cpu_seconds - earlier) * 1000 / len(times)
        return {"Median": f"{median:.1f} ms", "99th percentile": f"{slow:.0f} ms", "Mean CPU time": f"{cpu:.1f} ms"}


@contextlib.contextmanager
def started(box: Scratch) -> Iterator[Client]:
    pipe = subprocess.PIPE
    with psutil.Popen([*SKIMFOLD, "trim"], cwd=box.work, env=box.env, stdin=pipe, stdout=pipe) as process:
        yield Client(process)


def _runs(data: Path) -> Iterator[Json]:
    with lzma.open(data / "recorded-runs.jsonl.xz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _groups(run: Json) -> list[str]:
    return ["All", *(["The newest models"] if _NEWEST_MODELS.search(run["model"]) else []), f"`{run['source']}`"]


def measure_bill(data: Path) -> list[Table]:
    """The recordings through the code of `skimfold replay`."""
    groups: defaultdict[str, Bill] = defaultdict(Bill, {"All": Bill(), "The newest models": Bill()})
    lengths: defaultdict[int, Bill] = defaultdict(Bill)
    with scratch() as box, mock.patch.dict(os.environ, box.env, clear=True):
        for run in _runs(data):
            replay(((run["id"], step) for step in _steps(run)), totals := Totals(), run["scale"])
            [(length, bill)] = [(length, bill) for length, bill in totals.by_length.items() if bill.conversations]
            bill.paid = run["bill"]  # the steps have no counts of output
            lengths[length] += bill
            for name in _groups(run):
                groups[name] += bill

    def shares(bill: Bill) -> Json:
        parts = {part.capitalize(): f"{bill.share(part):.1%}" for part in PARTS if part != "deferral"}
        return {"Runs": bill.conversations, **parts, "Net": f"**{bill.share():.1%}**"}

    rows = [{"Share of the bill saved": name} | shares(bill) for name, bill in groups.items()]
    rows += [{"Share of the bill saved": f"Largest context from {n:,}"} | shares(lengths[n]) for n in sorted(lengths)]
    return [rows, _compaction_wait(data)]


def _compaction_wait(data: Path) -> Table:
    history, size = [], 0
    for step in (step for run in _runs(data) for step in run["steps"] if step["event"]):
        history.append(step["event"] | {"role": "call", "id": str(len(history))})
        if (size := size + step["tokens"] + count(str(step["event"]["input"]))) >= 1_000_000:
            break
    event = json.dumps({"conversation": "main", "history": history}).encode()
    with scratch() as box:
        started = time.perf_counter()
        done = subprocess.run([*SKIMFOLD, "trim"], input=event, env=box.env, capture_output=True, check=True)
        seconds, answer = time.perf_counter() - started, json.loads(done.stdout)
    sizes = f"{answer['tokens_before']:,} to {answer['tokens_after']:,} tokens"
    return [{"One compaction": f"{len(history):,} calls, {sizes}", "In a new process": f"{seconds:.1f} s"}]


def _steps(run: Json) -> Iterator[Step]:
    """Of prompts and replies, the recordings keep only the size and the rare names."""

    def words(size: int, names: Sequence[str] = ()) -> str:
        return " ".join([*names, *["so"] * (size - count(" ".join(names)))])

    by_turn = defaultdict(list)
    for step in run["steps"]:
        by_turn[step["turn"]].append(step)
    earlier, clock = 0, 0.0
    for number, turn in enumerate(run["turns"]):
        if turn["fresh"]:
            yield Forget()
        yield from (Prompt(words(*step["prompt"])) for step in by_turn[number] if step["prompt"][0])
        cached = min(earlier, turn["context"]) if turn["hit"] else 0
        yield Request(cached, turn["context"] - cached, 0)
        yield Said("", turn["thinking"])
        earlier, clock = turn["context"], clock + (0 if turn["hit"] else _COLD_SECONDS)
        for step in by_turn[number]:
            event = step["event"] or {"tool": "other", "input": {}, "output": words(step["tokens"])}
            if event["tool"] == "edit":  # as in Claude Code's adapter, which leaves a confirmation alone
                event = event | {"output": ""}
            yield Said(words(*step["says"]))
            yield Result([event | {"cwd": run["cwd"]}], clock)


def measure_recorded(data: Path) -> list[Table]:
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter, {"All": Counter(), "The newest models": Counter()})
    with scratch() as box:
        with started(box) as client:
            for run in _runs(data):
                sums = _score(run, _replies(client, run))
                for name in _groups(run):
                    groups[name].update(sums)
            waits = client.take_waits()
        kinds = json.loads(box.run(*SKIMFOLD, "meter", "--json").output)["trimming"]
    savings = [
        {
            "Runs": name,
            "Calls": f"{sums['calls']:,}",
            "Tool output saved, net": percent(sums["net"], sums["tokens"]),
            "Cached bill saved": percent(sums["bill_saved"], sums["bill"]),
            "Used lines still visible": f"{sums['uses'] - sums['lost']:,} of {sums['uses']:,}",
            "Forced calls": sums["forced"],
        }
        for name, sums in groups.items()
    ]
    by_kind = [
        {
            "Kind": kind["kind"],
            "Results": f"{kind['results']:,}",
            "Of all tool output": percent(kind["tokens_saved"], groups["All"]["tokens"]),
        }
        for kind in kinds
        if kind["tokens_saved"] > 0
    ]
    return [savings, by_kind, [{"Time of an event": "The recorded runs"} | waits]]


def _replies(client: Client, run: Json) -> list[str | None]:
    replies, visible, place = [], [], {"conversation": run["id"], "cwd": run["cwd"]}
    for number, step in enumerate(run["steps"]):
        if step["forget"]:
            client.send(place | {"forget": True})
            visible = []
        replies.append(step["event"] and client.send(place | step["event"] | {"id": str(number), "visible": visible}))
        visible.append(str(number))
    return replies


def _score(run: Json, replies: list[str | None]) -> Counter[str]:
    """A use is a line of one result, a later call, and the words of that line which the call holds."""
    steps = run["steps"]
    shown = [reply or (step["event"] or {}).get("output", "") for reply, step in zip(replies, steps, strict=True)]
    lost = {
        (result, line)
        for result, line, call, words in run["uses"]
        if replies[result] and all(words not in text for text in shown[:call])
    }
    forced = {result for result, _ in lost}
    sums = Counter(calls=len(steps), tokens=sum(step["tokens"] for step in steps), bill=run["bill"])
    sums.update(uses=len({tuple(use[:2]) for use in run["uses"]}), lost=len(lost), forced=len(forced))
    for index, (step, reply) in enumerate(zip(steps, replies, strict=True)):
        if index in forced:  # the trimmed text was of no use, and the whole came after it
            wasted = count(reply) + CALL_TOKENS
            sums.update(net=-wasted, bill_saved=-wasted * step["price"] - step["turn_price"])
        elif reply:
            saved = step["tokens"] - count(reply)
            sums.update(net=saved, bill_saved=saved * step["price"])
    return sums


def measure_growth() -> Table:
    rows = []
    with scratch() as box, started(box) as client:
        for number, event in enumerate(_made_up_events(), 1):
            client.send(event | {"conversation": f"agent {number % 3}", "cwd": str(box.work)})
            if not number % _EVENTS_IN_A_ROW:
                memory = f"{client.process.memory_info().rss / 2**20:.0f} MB"
                rows.append({"Events": f"to {number:,}"} | client.take_waits() | {"Memory": memory})
    return rows


def measure_diff() -> Table:
    rows = []
    with scratch() as box, started(box) as client:
        for files in (1000, 2000, 4000):
            place = {"conversation": str(files), "cwd": str(box.work)}
            paths = [f"src/part_{n}/index.py" for n in range(files)]
            for path in paths[::4]:
                client.send(place | {"tool": "edit", "input": {"path": path, "old_text": "a", "new_text": "b"}})
            client.take_waits()
            lines = [f"diff --git a/{p} b/{p}\n--- a/{p}\n+++ b/{p}\n@@ -1 +1 @@\n-a\n+b" for p in paths]
            for _ in range(2):
                client.send(place | _ran("git diff", lines))
            cpu = client.take_waits()["Mean CPU time"]
            rows.append({"Files in a diff": f"{files:,}", "After edits": f"{files // 4:,}", "CPU time": cpu})
    return rows


def _made_up_events() -> Iterator[Json]:
    """About the recorded runs' mix of calls and sizes, on modules of the standard library."""
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    modules = [(path.name, path.read_text("utf-8").split("\n")) for path in paths if path.stat().st_size > 10_000]
    chance = random.Random(0)
    for number in range(_EVENTS):
        name, lines = modules[(number // 50 + chance.randrange(4)) % len(modules)]  # it stays with a few for a while
        count = min(600, int(chance.lognormvariate(4, 1)) + 1)
        first = chance.randrange(max(1, len(lines) - count))
        part = list(enumerate(lines[first : first + count], first + 1))
        match chance.choices(["read", "edit", "search", "test", "short", "log"], [26, 21, 15, 10, 27.5, 0.5])[0]:
            case "read":
                given, output = {"path": name, "offset": first + 1, "limit": count}, [f"{n}\t{t}" for n, t in part]
                yield {"tool": "read", "input": given, "output": "\n".join(output)}
            case "edit":
                old = "\n".join(text for _, text in part[:8])
                lines[first] += "  # changed"
                given = {"path": name, "old_text": old, "new_text": "\n".join(lines[first : first + 8])}
                yield {"tool": "edit", "input": given, "output": "The file has been updated."}
            case "search":
                yield _ran(f"grep -rn word{number} lib", [f"lib/{name}:{n}:{text}" for n, text in part[::8]])
            case "test":
                yield _ran("pytest -v | tail -99", [f"tests/test_{name}::test_{n} PASSED" for n, _ in part[::4]])
            case "short":
                yield _ran(f"git status --short && git log --oneline -{number}", [text for _, text in part[:5]])
            case "log":
                yield _ran("./serve", [f"03:04:05 INFO request {number}-{n} took {n % 17} ms" for n in range(600)])


def _ran(command: str, lines: list[str]) -> Json:
    return {"tool": "shell", "input": {"command": command}, "output": "\n".join(lines), "exit_code": 0}
