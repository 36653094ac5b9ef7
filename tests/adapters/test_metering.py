"""From each adapter's process to what `skimfold meter` says, held against what the model was really shown."""

import json
import re

import pytest
from support.hook_events import PRICES
from support.programs import skimfold

from skimfold.core import tokens

PASSES = "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(80))
RUN = PASSES + "FAILED tests/test_a.py::test_total - assert 41 == 42\n1 failed, 80 passed in 0.1s"
REPORTS = ["\n".join(f"{k * 7919 % 1009} units of item {k}x{n}" for k in range(100)) for n in range(4)]
# For each client: its shell, and how it words a command's output and exit code.
SHELLS = {
    "claude-code": ("Bash", lambda text, code: {"output": f"Exit code {code}\n{text}" if code else text}),
    "pi": ("bash", lambda text, code: {"output": f"{text}\n\nCommand exited with code {code}" if code else text}),
    "opencode": ("bash", lambda text, code: {"output": text, "details": {"exit": code}, "failed": False}),
    "copilot": (
        "bash",
        lambda text, code: {"output": f"{text}\n<shellId: 0 completed with exit code {code}>", "failed": False},
    ),
}


def shell(client, command, text, code=0):
    name, wording = SHELLS[client]
    return {"name": name, "arguments": {"command": command}, "failed": bool(code), **wording(text, code)}


def answers(client, work, requests):
    place = {"kind": "result", "conversation": "one", "cwd": str(work)}
    lines = [json.dumps(place | {"id": f"call {n}"} | request).encode() for n, request in enumerate(requests)]
    if client == "copilot":  # it starts a process for each call
        return [json.loads(skimfold("hook", client, stdin=line).stdout or "{}") for line in lines]
    return list(map(json.loads, skimfold("hook", client, "--stream", stdin=b"\n".join(lines)).stdout.splitlines()))


def meter():
    return json.loads(skimfold("meter", "--json").stdout)


@pytest.mark.parametrize("client", SHELLS)
def test_the_share_saved_is_of_all_that_the_model_was_shown(client, work):
    results = [shell(client, f"./report {n}", text) for n, text in enumerate(REPORTS)]
    results += [{"name": "fetch_page", "output": PRICES}, shell(client, "pytest -v", RUN, 3)]
    shown = [
        answer.get("text", result["output"])
        for answer, result in zip(answers(client, work, results), results, strict=True)
    ]
    before, after = sum(tokens.count(result["output"]) for result in results), sum(map(tokens.count, shown))
    figures = meter()
    assert shown[:-1] == [result["output"] for result in results[:-1]] and figures["calls"] == len(results)
    assert figures["tokens_saved"] == pytest.approx(before - after, abs=3) and before - after > 500
    assert figures["tokens_in"] == pytest.approx(before, rel=0.3 if figures["estimated"] else 0.02)
    assert [call["exit_code"] for call in figures["recent"][:3:2]] == [3, 0]
    assert [session["client"] for session in figures["sessions"]] == [client]


@pytest.mark.parametrize("client", SHELLS)
def test_asking_again_and_expanding_both_count_as_needing_more(client, work):
    first, again = answers(client, work, [shell(client, "pytest -v", RUN, 1)] * 2)
    assert "text" not in again
    assert "test_40 PASSED" in skimfold("expand", re.search(r"\bh[0-9a-f]{6,}", first["text"])[0], "L1-").stdout
    figures = meter()
    assert (figures["views"], figures["expanded"], figures["repeated"]) == (1, 1, 1) and figures["tokens_saved"] < 0


@pytest.mark.parametrize("client", ["claude-code", "pi"])
def test_a_compaction_is_charged_with_its_history_and_with_what_is_fetched_again(client, work):
    history = [
        {"role": "call", "id": f"call {n}", **shell(client, f"./report {n}", f"{n}\n{REPORTS[0]}")} for n in range(60)
    ]
    (answer,) = answers(client, work, [{"kind": "history", "history": history}])
    handle, lines = re.search(r"(h[0-9a-f]{6,}) (L\S+)", answer["outputs"]["call 0"]).groups()
    assert REPORTS[0] in skimfold("expand", handle, lines).stdout
    kept = [answer["outputs"].get(entry["id"], entry["output"]) for entry in history]
    freed = sum(tokens.count(entry["output"]) for entry in history) - sum(map(tokens.count, kept))
    compaction = meter()["compaction"]
    assert (compaction["count"], compaction["refetches"]) == (1, 1)
    assert compaction["tokens_freed"] == pytest.approx(freed, rel=0.02)
    assert compaction["tokens_recached"] >= sum(map(tokens.count, kept)) and compaction["tokens_refetched"] > 400
