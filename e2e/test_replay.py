"""`skimfold replay` on the transcripts that the real clients write, before skimfold is installed."""

import json

import pytest
from agents import ClaudeCode, Pi
from project import PRICES, write

from skimfold.core import tokens


def work(agent, model):
    """A short task with something for each kind of trimming. Gives the tokens of its results."""
    path = write(agent.work / "prices.py", PRICES)
    shown = [
        model.use(agent.read_tool, str(path)),
        model.use(agent.edit_tool, str(path), "rate=30)", "rate=99)"),
        model.use(agent.read_tool, str(path)),
        model.use(agent.shell_tool, "pytest short"),
        model.use(agent.shell_tool, "grep -rn 'needle([1-4]' lib/part_1.py lib/part_2.py lib/part_3.py"),
    ]
    return sum(tokens.count(result.text) for result in shown)


def replayed(agent):
    folder = agent.home / (".claude/projects" if isinstance(agent, ClaudeCode) else ".pi/agent/sessions")
    return json.loads(agent.skimfold("replay", "--json", str(folder)))


@pytest.mark.parametrize("kind", [ClaudeCode, Pi])
def test_replay_stores_nothing_and_foretells_what_trimming_then_saves(start, kind):
    agent = start(kind)
    with agent.conversation(*agent.approving_commands) as model:
        before = work(agent, model)
    figures = replayed(agent)
    assert (figures["calls"], figures["forced_calls"], figures["faults"], figures["unreadable_lines"]) == (5, 0, 0, 0)
    assert all(figures["kinds"][kind]["tokens_saved"] > 0 for kind in ("repeats", "noise", "paths"))
    assert not agent.state.exists()

    agent.install()
    with agent.conversation(*agent.approving_commands) as model:
        after = work(agent, model)
    assert before - after == pytest.approx(figures["net_tokens_saved"], rel=0.05)


@pytest.mark.parametrize("kind", [ClaudeCode, Pi])
def test_replay_counts_no_repeat_across_a_compaction(start, kind):
    agent = start(kind)
    path = str(write(agent.work / "prices.py", PRICES))
    with agent.conversation(*agent.approving_commands) as model:
        model.use(agent.read_tool, path)
        model.send(agent.shell_tool[0], {"command": "seq 200"}, context_tokens=990_000)
        model.use(agent.shell_tool, "true")
        assert "rate=31" not in json.dumps(model.request), "nothing was compacted"
        model.use(agent.read_tool, path)
    figures = replayed(agent)
    assert figures["calls"] == 4 and figures["kinds"]["repeats"]["tokens_saved"] == 0


def test_replay_gives_a_subagent_its_own_memory(claude):
    path = str(write(claude.work / "prices.py", PRICES))
    with claude.conversation() as model:
        model.use(claude.read_tool, path)
        model.send("Agent", {"description": "look", "prompt": "look", "run_in_background": False})
        for _ in range(2):
            model.use(claude.read_tool, path)
        model.say_done()
    figures = replayed(claude)
    assert figures["conversations"] == 2 and figures["kinds"]["repeats"]["results"] == 1
