"""Many processes on one store, killed at random while they open, index, and patch one file or several.

A long run: python tests/support/stress.py --seconds 300 --seed 2
"""

import argparse
import contextlib
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import skimfold

FILES = 3
TTL_SECONDS = 1.5
EXPECTED_REFUSALS = re.compile("has expired|Unknown handle|overlaps")
PADDING = "".join(f"# padding line {number}, so that a write takes a while\n" for number in range(400))


def line_for(slot, value):
    return f"def slot_{slot}(): return {value}  # {zlib.crc32(f'{slot} {value}'.encode())}\n"


def slot_values(text, slots):
    """The value in each slot, or None if the text is not a whole version of a file."""
    values = [int(value) for value in re.findall(r"return (\d+)", text)]
    whole = "".join(line_for(slot, value) for slot, value in enumerate(values)) + PADDING
    return values if len(values) == slots and text == whole else None


def work(folder, slot, slots, seed):
    """Calls tools until killed, and logs each call once it has been answered."""
    rng, session, handles = random.Random(seed), skimfold.Session(folder / "tree"), []

    def step():
        file, action = f"shared_{rng.randrange(FILES)}.py", rng.random()
        if action < 0.1:
            return {"event": "repo", "found": "shared_" in session.repo(query="slot").text}
        if action < 0.25:
            return patch_all()
        if action < 0.6 and handles:
            file, handle = rng.choice(handles[-40:])
        else:
            handles.append((file, session.open(file, detail="names").handle))
            return {"event": "open"}
        if action < 0.4:
            text = session.expand(handle, "L1-", budget=20000).text.partition("\n")[2].partition("~ ")[0]
            return {"event": "expand", "handle": handle, "values": slot_values(text, slots)}
        value = time.time_ns() // 1000
        session.patch(handle, f"L{slot + 1}", line_for(slot, value))
        return {"event": "patch", "files": [file], "slot": slot, "value": value}

    def patch_all():
        """Names the files in any order, as locks taken in that order would deadlock."""
        files, value = [f"shared_{number}.py" for number in rng.sample(range(FILES), FILES)], time.time_ns() // 1000
        lines = [(folder / "tree" / file).read_text().split("\n")[slot] + "\n" for file in files]
        edits = [
            {"handle": file, "old_text": line, "new_text": line_for(slot, value)}
            for file, line in zip(files, lines, strict=True)
        ]
        session.patch(files[0], edits=edits)
        return {"event": "patch across", "files": files, "slot": slot, "value": value}

    with open(folder / f"log-{seed}.jsonl", "ab", buffering=0) as log:
        while True:
            try:
                event = step()
            except skimfold.SkimError as error:
                event = {"event": "refused", "message": str(error)}
            log.write(json.dumps(event).encode() + b"\n")


def stress(folder, seconds, seed, slots=8):
    """Gives counts of what happened, and a list of broken promises."""
    (folder / "tree").mkdir()
    for number in range(FILES):
        (folder / "tree" / f"shared_{number}.py").write_bytes(
            ("".join(line_for(slot, 0) for slot in range(slots)) + PADDING).encode()
        )
    rng, started = random.Random(seed), []

    def start(slot):
        started.append(number := seed * 100_000 + len(started))
        env = {
            "SKIM_HOME": str(folder / "state"),
            "SKIM_TTL_DAYS": str(TTL_SECONDS / 86400),
            "SKIM_SESSION_LABEL": str(number),
        }
        command = [sys.executable, __file__, "--worker", json.dumps([str(folder), slot, slots, number])]
        return subprocess.Popen(command, env=os.environ | env), folder / f"log-{number}.jsonl"

    workers, problems = [start(slot) for slot in range(slots)], []
    deadline = time.monotonic() + seconds
    try:
        # A slow machine gets longer, so that some kills always land in the middle of real work.
        while time.monotonic() < deadline or len(started) < slots + 8:
            time.sleep(rng.uniform(0.05, 0.5))
            process, log = workers[slot := rng.randrange(slots)]
            if process.poll() is not None:
                problems.append(f"a worker died with {process.returncode}")
            elif not log.exists() or log.stat().st_size < 500:
                continue
            process.kill()
            process.wait()
            workers[slot] = start(slot)
    finally:
        for process, _ in workers:
            process.kill()
            process.wait()
    logs = {number: read_log(folder / f"log-{number}.jsonl") for number in started}
    events = [event for log in logs.values() for event in log]
    problems += [*check_replies(events), *check_files(folder, events, slots), *check_ledger(folder, logs)]
    expired = sum("has expired" in event.get("message", "") for event in events)
    return Counter(event["event"] for event in events) + Counter(kills=len(started), expired=expired), problems


def read_log(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def check_replies(events):
    versions = defaultdict(set)
    for event in events:
        if event["event"] == "refused" and not EXPECTED_REFUSALS.search(event["message"]):
            yield event["message"]
        elif event["event"] == "repo" and not event["found"]:
            yield "the index lost the files"
        elif event["event"] == "expand":
            versions[event["handle"]].add(json.dumps(event["values"]))
    yield from (f"{handle} expanded to {seen}" for handle, seen in versions.items() if len(seen) > 1 or "null" in seen)


def check_files(folder, events, slots):
    files = {path.name: slot_values(path.read_bytes().decode(), slots) for path in (folder / "tree").glob("*.py")}
    yield from (f"{name} is torn" for name, values in files.items() if not values)
    for event in events:
        for name in event.get("files", ()):
            if (values := files[name]) and values[event["slot"]] < event["value"]:
                yield f"a patch to {name} was lost"


def check_ledger(folder, logs):
    with contextlib.closing(sqlite3.connect(folder / "state" / "ledger.db")) as ledger:
        recorded = dict(ledger.execute("SELECT label, count(*) FROM calls GROUP BY label"))
    for number, log in logs.items():
        if recorded.get(str(number), 0) - len(log) not in (0, 1):  # a kill may fall between the ledger and the log
            yield f"{len(log)} calls were answered, and the ledger has {recorded.get(str(number), 0)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--worker", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        work(Path(options.worker[0]), *options.worker[1:])
    with tempfile.TemporaryDirectory() as name:
        counts, broken = stress(Path(name), options.seconds, options.seed)
    print(dict(counts), *broken, sep="\n")
    sys.exit(bool(broken))
