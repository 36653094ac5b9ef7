"""`skimfold replay` on the transcripts that the clients really write, with skimfold not installed."""

import json

import pytest
from agents import ClaudeCode, Pi
from project import PRICES, write

PASSES = "for n in range(60):\n    print(f'tests/test_cart.py::test_total_{n} PASSED')\nraise SystemExit(1)\n"


@pytest.mark.parametrize(
    ("kind", "folder"), [(ClaudeCode, ".claude/projects"), (Pi, ".pi/agent/sessions")], ids=["ClaudeCode", "Pi"]
)
def test_a_real_transcript_shows_what_trimming_would_have_saved(start, kind, folder):
    agent = start(kind)
    path = agent.work / "prices.py"
    write(path, PRICES)
    write(agent.work / "run_tests.py", PASSES)
    with agent.conversation(*agent.approving_commands) as model:
        model.use(agent.read_tool, str(path))
        write(path, PRICES.replace("rate=30)", "rate=99)"))
        model.use(agent.read_tool, str(path))
        assert "test_total_59" in model.use(agent.shell_tool, "python3 run_tests.py", "a command").text

    figures = json.loads(agent.skimfold("replay", str(agent.home / folder), "--json"))
    assert (figures["calls"], figures["unreadable_lines"], figures["faults"], figures["forced_calls"]) == (3, 0, 0, 0)
    assert [figures["kinds"][kind]["results"] for kind in ("repeats", "noise")] == [1, 1]
    assert figures["share_of_tool_output"] > 0.4 and not agent.state.exists()
