"""When a result must come whole, and what may be stored."""

import json
import time
import types

import pytest
from support.trimming import Agent, handle_of, holds, numbered, source, text_of

import skimfold
from skimfold.core import tokens
from skimfold.trim import engine

LINES = source()
PASSES = [f"tests/test_cart.py::test_total_{n} PASSED" for n in range(40)]


def stored(state):
    return b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())


@pytest.fixture(params=[False, True], ids=["in process", "on disk"])
def reader(request, work):
    """An agent that has read the file."""
    with skimfold.Trimmer(persist=request.param) as trimmer:
        (agent := Agent(trimmer, work)).read(LINES, id="first")
        yield agent


def test_a_repeated_request_is_whole_even_a_few_calls_later(reader):
    assert not holds(reader.read(LINES), LINES)
    reader.run("ls", "prices.py")
    assert reader.read(LINES) == numbered(LINES)
    assert [holds(reader.run("pytest -v", PASSES), PASSES) for _ in range(2)] == [False, True]


def test_asking_for_the_left_out_lines_in_other_words_gives_them(reader):
    reader.read(LINES)
    assert holds(reader.read(LINES, offset=20, limit=30), LINES[19:49])
    assert holds(reader.run("sed -n 60,80p prices.py", LINES[59:80]), LINES[59:80])


def test_a_run_after_an_edit_is_no_repeated_request(reader):
    for change in (reader.move_on, lambda: reader.run("sed -i s/a/b/ cart.py", ""), reader.move_on):
        assert not holds(reader.run("pytest -v", PASSES), PASSES)
        change()


def test_every_look_at_a_file_after_a_failed_edit_is_whole(reader):
    reader.read(LINES, "copy.py")
    reader.edit(["x"], ["y"], exit_code=1)
    assert holds(reader.run("cat prices.py", LINES), LINES)
    assert reader.read(LINES) == numbered(LINES)


def test_another_conversation_has_its_own_memory(reader):
    assert holds(Agent(reader.trimmer, reader.cwd, "subagent").read(LINES), LINES)
    assert not holds(reader.read(LINES), LINES)


def test_forgetting(reader):
    reader.trimmer.forget("main")
    assert holds(reader.read(LINES), LINES)


@pytest.mark.parametrize(("seconds", "is_whole"), [(290, False), (310, True), (-310, True)])
def test_five_idle_minutes(reader, monkeypatch, seconds, is_whole):
    monkeypatch.setattr(engine, "time", types.SimpleNamespace(time=lambda: time.time() + seconds, perf_counter=float))
    assert holds(reader.read(LINES), LINES) == is_whole


def test_a_result_that_has_left_the_history_is_not_referred_to_even_through_a_later_one(reader):
    assert not holds(reader.read(LINES, id="second", visible=["first"]), LINES)
    reader.move_on()
    assert holds(reader.read(LINES, visible=["second"]), LINES)


def test_memory_reaches_back_50_000_tokens_from_where_the_text_stands(reader):
    filler = "ab " * 30_000
    assert tokens.count(filler) == pytest.approx(30_000, abs=2)
    reader.send(tool="other", output=filler)
    assert not holds(reader.read(LINES), LINES)
    reader.move_on()
    reader.send(tool="other", output=filler)
    assert holds(reader.read(LINES), LINES)


def test_memory_reaches_as_far_as_the_history_is_seen_and_an_answer_names_its_sources(reader):
    reader.send(tool="other", output="ab " * 90_000, id="filler", visible=["first"])
    event = {"conversation": "main", "cwd": reader.cwd, "tool": "read", "output": numbered(LINES)}
    for call, sources in (("second", ["first"]), ("third", ["first", "second"])):
        given = {"id": call, "visible": sources, "input": {"path": "prices.py"}}
        assert reader.trimmer.answer(event | given)["sources"] == sources
        reader.send(tool="edit", input={}, output="")  # as for skim_patch, so this is no repeated request


def test_a_result_refers_to_nothing_while_the_client_may_compact(reader):
    assert holds(reader.read(LINES, may_compact=True), LINES)


def test_a_kept_result_gets_its_lines_back_in_any_process(agent, session):
    def entry(name, tool, output, **given):
        return {"id": name, "tool": tool, "input": given, "output": output}

    whole = agent.read(LINES)
    kept = [
        entry("whole", "read", whole, path="prices.py"),
        entry("read", "read", agent.read(LINES, offset=11) + "<note>", path="prices.py"),
        entry("cat", "shell", f"Exit code 1\n{agent.run('cat copy.py', [*LINES[:9], 'x'] * 3)}\n<end>", command="cat"),
        entry("lost", "read", "[h0123abcd a.py: trimmed]\n~ L1-9 as read earlier\n10\tx\n", path="a.py"),
    ]
    assert "as read" in kept[1]["output"] and "as read" in kept[2]["output"]
    with skimfold.Trimmer() as other:
        outputs = other.answer({"conversation": "main", "restore": kept}, pytest.fail)["outputs"]
    assert outputs.pop("read").split("\n", 2)[2] == numbered(LINES[10:], 11) + "<note>"  # below its header and legend
    assert outputs.pop("cat") == f"Exit code 1\n{text_of([*LINES[:9], 'x'] * 3)}\n<end>"
    assert "L1-9 left out, and the earlier copy is gone" in outputs.pop("lost") and not outputs


def test_an_edits_confirmation_keeps_its_advice_and_the_lines_that_were_not_written(agent, session):
    path, advice = "/home/kim/shop/services/prices.py", " (no need to read it back)\nHere is that part:\n"
    rows = "".join(f"{n:6}→{line}\n" for n, line in enumerate(LINES[:30], 1))
    edit = {"tool": "edit", "input": {"path": path, "old_text": "x", "new_text": "\n".join(LINES[4:26])}}
    assert agent.send(**edit, output=f"The file {path} has been updated successfully.") == "~ updated"
    reply = agent.send(**edit, output=f"The file {path} has been updated.{advice}{rows}")
    assert f"~ updated{advice}" in reply and "~ L6-26 as you wrote\n27\t" in reply and "repeat the call" not in reply
    assert holds(reply, LINES[:5] + LINES[26:30]) and LINES[9] in session.expand(handle_of(reply), "L1-").text
    assert agent.send(**edit, output=(other := f"The file {path}.bak has been updated.")) == other


def test_a_faulty_event_drops_the_memory_since_it_may_have_been_a_failed_edit(reader):
    faults = []
    assert reader.trimmer.answer({"conversation": "main", "tool": "edit", "input": {"path": 7}}, faults.append) == {}
    assert faults == ["path must be a string."] and holds(reader.read(LINES), LINES)


def test_after_a_bug_the_result_passes_whole_and_its_traceback_is_kept(reader, state, monkeypatch):
    faults, event = [], {"conversation": "main", "tool": "shell", "input": {"command": "pytest -v"}}
    with monkeypatch.context() as broken:
        broken.setattr(engine.Trimmer, "_keep", lambda *_: 1 / 0)
        assert reader.trimmer.answer(event | {"output": text_of(PASSES)}, faults.append) == {}
    assert "ZeroDivisionError" in faults[0] and b"Traceback" in stored(state)
    assert holds(reader.read(LINES), LINES)


def test_memory_holds_no_text(reader, state):
    reader.edit([], source(name="written"))
    assert b"convert(amount" not in stored(state)


def test_a_failed_edit_a_failed_read_and_reminders_pass(agent):
    agent.read(LINES)
    assert agent.send(tool="edit", input={"path": "other.py"}, output=numbered(LINES), exit_code=1) == numbered(LINES)
    agent.move_on()
    assert agent.read(LINES, exit_code=1) == numbered(LINES)
    reminder = text_of(["<system-reminder>", *PASSES[:9], "</system-reminder>"])
    assert agent.run("pytest -v", text_of(PASSES) + reminder).endswith(f"out: passes\n{PASSES[-1]}\n{reminder}")
    assert agent.read(LINES, output=f"{numbered(LINES)}\n{reminder}").endswith(f"\n90\t{LINES[-1]}\n\n{reminder}")


def test_nothing_is_left_out_when_the_store_cannot_take_it(trimmer, state):
    state.mkdir()
    (state / "store").write_text("in the way", encoding="utf-8")
    assert trimmer.trim("main", "shell", {"command": "pytest -v"}, text_of(PASSES)) == text_of(PASSES)


def test_nothing_is_trimmed_while_the_settings_cannot_be_read(trimmer, configure):
    configure({"paths": {"denny": ["x"]}})
    assert trimmer.trim("main", "shell", {"command": "pytest -v"}, text_of(PASSES)) == text_of(PASSES)
    with pytest.raises(skimfold.SkimError, match="tool must be one of"):
        trimmer.trim("main", "Bash", {}, "")


_CASES = {
    "repeats": lambda agent: [agent.run("./list", LINES) for _ in range(2)][1] != text_of(LINES),
    "numbering": lambda agent: "\n\t" in agent.read([f"\ttotal_{n}()" for n in range(90)]),
    "paths": lambda agent: "~" in agent.search([f"services/checkout/cart.py:{n}:total" for n in range(2, 40, 2)]),
    "noise": lambda agent: "left out" in agent.run("pytest -v", PASSES),
    "fold": lambda agent: len(agent.run("./serve", [f"03:04:05 INFO served {n}" for n in range(2000)])) < 9000,
}


@pytest.mark.parametrize("switch", [*_CASES, "enabled"])
def test_each_kind_has_its_switch_which_a_running_process_heeds(agent, configure, switch):
    agent.run("ls", "prices.py")
    configure({"trim": {switch: False}})
    working = [kind for kind, is_trimmed in _CASES.items() if is_trimmed(agent)]
    assert working == [kind for kind in _CASES if switch not in (kind, "enabled")]


def test_exempt_commands_and_the_variable(agent, configure, monkeypatch):
    configure({"trim.exempt": ["pytest *--durations*"]})
    assert holds(agent.run("cd api && pytest -v --durations=5 | tail -50", PASSES), PASSES)
    assert not holds(agent.run("pytest -v", PASSES), PASSES)
    monkeypatch.setenv("SKIM_TRIM_DISABLED", "1")
    with skimfold.Trimmer() as trimmer:
        assert holds(Agent(trimmer, agent.cwd).run("pytest -v", PASSES), PASSES)


_DIFF = [
    "diff --git a/vault/a.py b/vault/a.py",
    "index 1..2",
    "--- a/vault/a.py",
    "+++ b/vault/a.py",
    "@@ -0,0 +1,90 @@",
]
_LOOKS = {
    "read": lambda agent: agent.read(LINES, "vault/a.py"),
    "roundabout": lambda agent: agent.read(LINES, "src/../vault/a.py"),
    "cat": lambda agent: agent.run("cd vault && cat a.py", LINES),
    "git show": lambda agent: agent.run("git show HEAD:vault/a.py", LINES),
    "diff": lambda agent: agent.run("git diff", _DIFF + [f"+{line}" for line in LINES]),
    "search": lambda agent: agent.search([f"vault/a.py:{n}:{line}" for n, line in enumerate(LINES * 4, 1)]),
    "secrets": lambda agent: agent.run("cat .env", LINES),
    "marked": lambda agent: agent.read(LINES, private=True),
}


@pytest.mark.parametrize("look", _LOOKS)
def test_denied_text_never_reaches_the_store(agent, configure, state, look):
    configure({"paths.deny": ["vault/"]}, "profiles/tester.json")
    assert all(holds(_LOOKS[look](agent), LINES) for _ in range(2))
    assert b"convert(amount" not in stored(state)


@pytest.mark.parametrize("path", [".env", "my vault/key", "C:\\shop\\id_rsa"])
def test_a_search_is_private_for_one_match_anywhere_in_its_saved_output(agent, configure, state, write, path):
    configure({"paths.deny": ["my vault/"]})
    found = [*(f"src/a.py:{n}:{line}" for n, line in enumerate(LINES * 4, 1)), f"{path}:1:hunter2"]
    agent.run("grep -rn . .", found[:20], saved_output=str(write("saved.txt", text_of(found))))
    assert "hunter2" in agent.search(found) and b"hunter2" not in stored(state)


@pytest.mark.parametrize("command", ["cat .env*", "cat */key", "cd ~/.ssh && cat config"])
def test_a_file_is_private_however_the_command_spells_it(agent, configure, state, write, command):
    configure({"paths.deny": ["vault/"]})
    for name in (".env.local", "vault/key"):
        write(name, "")
    assert all(holds(agent.run(command, LINES), LINES) for _ in range(2))
    assert b"convert(amount" not in stored(state)


def test_what_the_agent_writes_to_a_file_of_secrets_is_not_remembered(agent):
    agent.edit([], LINES, ".env")
    agent.run(f"tee .env <<EOF\n{text_of(LINES)}EOF", "")
    assert holds(agent.read(LINES), LINES)


def test_a_clients_own_rules_are_asked(work, state):
    with skimfold.Trimmer(covered=lambda folder, paths: work / "prices.py" in paths) as trimmer:
        assert all(holds(Agent(trimmer, work).read(LINES), LINES) for _ in range(2))
    assert b"convert(amount" not in stored(state)


def test_a_reads_handle_obeys_the_rules_of_whoever_expands_it(agent, configure):
    handle = handle_of([agent.read(LINES) for _ in range(2)][1])
    configure({"paths.deny": ["prices.py"]})
    with skimfold.Session() as session, pytest.raises(skimfold.SkimError, match="denied"):
        session.expand(handle, "L1")


def test_the_meter_counts_exactly_by_kind_and_charges_a_repeated_request(agent, figures):
    code = [f"\ttotal_{n} = add({n})" for n in range(90)]
    outputs = [numbered(code), numbered(code + LINES), text_of(PASSES)]
    replies = [agent.read(code), agent.read(code + LINES), agent.run("TOKEN=hunter2 pytest -v", PASSES)]
    replies.append(agent.run("TOKEN=hunter2 pytest -v", PASSES))
    found = figures()
    assert [found["tokens_in"], found["tokens_out"]] == [sum(map(tokens.count, each)) for each in (outputs, replies)]
    saved = {kind["kind"]: kind["tokens_saved"] for kind in found["trimming"]}
    assert sum(saved.values()) == found["tokens_saved"] and saved.keys() == {
        "repeats",
        "numbering",
        "noise",
        "repeated",
    }
    assert saved["repeated"] == -tokens.count(text_of(PASSES))
    assert found["sessions"][0]["client"] == "tester" and "hunter2" not in json.dumps(found)


def test_the_meter_counts_results_that_were_left_alone(agent, figures):
    assert agent.run("./report", LINES) == agent.send(tool="other", output=text_of(LINES))
    assert figures()["tokens_in"] == figures()["tokens_out"] == 2 * tokens.count(text_of(LINES))
