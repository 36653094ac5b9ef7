"""What reaches the model in each client that trims."""

import contextlib
import json
import re
import shlex
import signal
import threading
import time

import psutil
import pytest
from agents import ClaudeCode, Copilot, OpenCode, OpenCode2, Pi, eventually
from model import Messages
from project import FAILURE, PRICES, handle_in, is_whole, write

PI_DENYING = """
export default function (pi) {
    pi.on("tool_call", ({ input }) => input.command?.startsWith("pytest") && { block: true, reason: "Denied." });
}
"""
PI_PRUNING = """
export default function (pi) {
    const prune = (m) => (m.toolCallId === "call_1" ? { ...m, content: [{ type: "text", text: "pruned" }] } : m);
    pi.on("context", ({ messages }) => ({ messages: messages.map(prune) }));
}
"""
OPENCODE_PRUNING = """
const server = async () => ({
    "experimental.chat.messages.transform": async (_, { messages }) => {
        for (const part of messages.flatMap(({ parts }) => parts))
            if (part.callID === "call_1") part.state.output = "pruned";
    },
});
const setup = (ctx) => void ctx.session?.hook?.("context", ({ messages }) => {
    for (const part of messages.flatMap(({ content }) => content))
        if (part.type === "tool-result" && part.id === "call_1") part.result = { type: "text", value: "pruned" };
});
export default { id: "prune", server, setup };
"""


@pytest.fixture(params=[ClaudeCode, Pi, OpenCode, OpenCode2, Copilot], ids=lambda kind: kind.__name__)
def agent(request, start):
    return installed(start(request.param))


def installed(agent):
    agent.install()
    write(agent.work / "prices.py", PRICES)
    return agent


def read(agent, model):
    return model.use(agent.read_tool, str(agent.work / "prices.py")).text


def shell(agent, model, command):
    return model.use(agent.shell_tool, command, "a command")


def hook_processes(agent):
    descendants = psutil.Process().children(recursive=True)
    return [process for process in descendants if {"hook", str(agent.state)} <= set(command_of(process))]


def command_of(process):
    with contextlib.suppress(psutil.Error):
        return process.cmdline()
    return []


@contextlib.contextmanager
def striking(agent, number):
    """Signals skimfold's hook processes: those that run, and those that start meanwhile."""
    struck, done = set(), threading.Event()

    def strike():
        for process in set(hook_processes(agent)) - struck:
            process.send_signal(number)
            struck.add(process)

    def watch():
        while not done.wait(0.005):
            strike()

    strike()
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield struck
    finally:
        done.set()
        watcher.join()


def test_a_second_read_shows_the_changed_line_and_an_edit_of_it_succeeds(agent):
    path = agent.work / "prices.py"
    with agent.conversation(*agent.approving_skimfold) as model:
        assert is_whole(read(agent, model))
        sent = Messages.results(model.request)
        write(path, PRICES.replace("rate=30)", "rate=99)"))
        again = read(agent, model)
        assert "rate=99) + 30\n" in again and "rate=31" not in again and len(again) < 600
        assert Messages.results(model.request).items() > sent.items(), "history was rewritten"

        assert not model.use(agent.edit_tool, str(path), "rate=99) + 30", "rate=77) + 30").is_error
        assert "rate=31" in model.skim("expand", handle=handle_in(again), anchors=["L95"]).text
    assert path.read_text(encoding="utf-8") == PRICES.replace("rate=30)", "rate=77)")
    assert "trimming is live" in agent.skimfold("doctor", "--client", agent.name)
    assert (figures := json.loads(agent.skimfold("meter", "--once", "--json")))["tokens_in"] > 0, figures


def test_a_repeated_request_and_the_read_after_a_failed_edit_come_whole(agent):
    with agent.conversation() as model:
        assert [is_whole(read(agent, model)) for _ in range(3)] == [True, False, True]
        for number in range(6):  # so that the next read is no longer a repeat of that request
            shell(agent, model, f"echo {number}")
        model.use(agent.edit_tool, str(agent.work / "prices.py"), "not there", "nor this")
        assert is_whole(read(agent, model))


def test_a_failing_command_keeps_its_failure_and_exit_code_every_time(agent):
    with agent.conversation(*agent.approving_commands) as model:
        for command in ("pytest short", "pytest short --again"):
            run = shell(agent, model, command)
            assert FAILURE in run.text and "1 failed" in run.text and "PASSED" not in run.text
            assert re.search("(?:exit|code) 3", run.text) or type(agent) is OpenCode  # which shows none itself
            assert run.is_error == isinstance(agent, ClaudeCode | Pi)
        long_run = shell(agent, model, "pytest").text
        # Claude Code drops the end of a long failure before any mod sees it.
        assert ("may have dropped its end" if isinstance(agent, ClaudeCode) else FAILURE) in long_run
        assert len(long_run) < 2000


def test_a_read_after_a_compaction_is_whole(agent):
    with agent.conversation(*agent.approving_commands) as model:
        read(agent, model)
        assert not is_whole(read(agent, model))
        for number in range(6):
            shell(agent, model, f"echo {number}")
        model.send(agent.shell_tool[0], {"command": "seq 200", "description": "count"}, context_tokens=990_000)
        shell(agent, model, "sleep 2")  # Copilot CLI compacts in the background
        assert "rate=31" not in json.dumps(model.request), "nothing was compacted"
        assert is_whole(read(agent, model))


def test_a_compaction_right_after_a_trimmed_read_leaves_no_note_without_its_source(agent):
    path = agent.work / "prices.py"
    if type(agent) is OpenCode:  # it keeps the last turn, if that is small
        agent.set(compaction={"tail_turns": 1, "preserve_recent_tokens": 2000})
    with agent.conversation(*agent.approving_commands) as model:
        for start in (1, 2, 3, 4) if isinstance(agent, OpenCode2) else ():  # it keeps nothing of an only turn
            shell(agent, model, f"seq {start}00000 {start}01100")
    with agent.conversation(*agent.approving_commands, "--continue") as model:
        read(agent, model)
        for start in (5, 6):
            shell(agent, model, f"seq {start}00000 {start}01100")
        write(path, PRICES.replace("rate=30)", "rate=99)"))
        model.send(agent.read_tool[0], {agent.read_tool[1]: str(path)}, context_tokens=990_000)
        requests = [json.dumps(model.request)]
        shell(agent, model, "sleep 2")
        requests.append(json.dumps(model.request))
    with agent.conversation("--continue") as model:
        requests.append(json.dumps(model.request))
    assert "rate=30)" not in requests[-1], "nothing was compacted"
    assert "rate=99" in requests[-1] or isinstance(agent, Copilot), "the client kept nothing"
    for request in requests:
        assert "rate=99" not in request or "rate=31" in request or "that this refers to is gone" in request


def test_an_edit_copied_from_a_trimmed_read_of_code_indented_with_tabs_succeeds(agent):
    source = "".join(f"func f{n}() {{\n\tif ok {{\n\t\treturn {n}\n\t}}\n}}\n" for n in range(80))
    path = write(agent.work / "main.go", source)
    with agent.conversation() as model:
        model.use(agent.read_tool, str(path))
        write(path, source := source.replace("\t\treturn 40\n", "\t\tlog()\n\t\treturn -40\n"))
        again = model.use(agent.read_tool, str(path)).text
        assert "return 41" not in again
        rows = [row for row in again.splitlines() if re.search(r"log\(\)|return -40", row)]
        if not isinstance(agent, Pi | Copilot):  # their reads have no numbers, and no tab after them
            rows = [row.partition("\t")[2] for row in rows]
        assert not model.use(agent.edit_tool, str(path), "\n".join(rows), "\t\treturn 0").is_error
    assert path.read_text(encoding="utf-8") == source.replace("\t\tlog()\n\t\treturn -40", "\t\treturn 0")


def test_a_run_after_a_call_of_skim_patch_is_not_taken_for_asking_again(agent):
    with agent.conversation(*agent.approving_skimfold, *agent.approving_commands) as model:
        model.offered()
        assert "PASSED" not in shell(agent, model, "pytest short").text
        model.skim("patch", handle="prices.py", old_text="rate=30)", new_text="rate=99)")
        assert "PASSED" not in shell(agent, model, "pytest short").text
        assert "PASSED" in shell(agent, model, "pytest short").text


@pytest.mark.parametrize("kind", [ClaudeCode, Pi, OpenCode, OpenCode2])
def test_memory_reaches_as_far_as_the_history(start, kind):
    agent = installed(start(kind))
    with agent.conversation(*agent.approving_commands) as model:
        read(agent, model)
        for number in range(1, 17):  # 70,000 tokens
            text = "".join(f"{number} {line * 104729} {line * 7919}\n" for line in range(500))
            model.use(agent.read_tool, str(write(agent.work / f"{number}.txt", text)))
        assert not is_whole(read(agent, model))


def test_copilot_refers_to_nothing_while_its_summaries_fail_and_it_drops_messages(copilot):
    installed(copilot).environment["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "32000"
    copilot.model.summary = ""
    with copilot.conversation() as model:
        texts = []
        for number in range(8):
            path = write(copilot.work / f"{number}.txt", "".join(f"word{number} {n * 7919} {n}\n" for n in range(400)))
            call = model.send("view", {"path": str(path)}, context_tokens=len(json.dumps(model.request)) // 3)
            texts.append(Messages.result(model.request, call).text)
            time.sleep(0.5)  # the client writes its log a moment later
        assert "call_1" not in Messages.results(model.request)
        assert 0 < sum("Old messages were dropped" in text for text in texts) < 4
        for rate in (98, 99):
            write(copilot.work / "prices.py", PRICES.replace("rate=30)", f"rate={rate})"))
            assert "rate=31" in read(copilot, model)


def test_a_subagent_has_its_own_memory(agent):
    task = {"description": "look", "prompt": "look at the prices"}
    delegation = {
        ClaudeCode: ("Agent", task | {"subagent_type": "general-purpose", "run_in_background": False}),
        OpenCode: ("task", task | {"subagent_type": "general"}),
        OpenCode2: ("subagent", task | {"agent": "general"}),
        Copilot: ("task", task | {"agent_type": "general-purpose", "name": "looker", "mode": "sync"}),
        Pi: ("bash", {"command": f"{shlex.join(map(str, agent.command()))} < /dev/null"}),  # a subagent is a process
    }
    with agent.conversation() as model:
        read(agent, model)
        model.send(*delegation[type(agent)])
        assert "rate=31" not in json.dumps(model.request)
        assert [is_whole(read(agent, model)) for _ in range(2)] == [True, False]
        model.say_done()
        assert "rate=31" in json.dumps(model.request) and not is_whole(read(agent, model))


def test_a_denied_command_stays_denied(agent):
    options = agent.approving_commands
    if isinstance(agent, ClaudeCode):
        write(agent.settings_file, json.dumps({"permissions": {"deny": ["Bash(pytest *)"]}}))
    elif isinstance(agent, OpenCode):
        agent.set(permission={"bash": {"*": "allow", "pytest *": "deny"}})
    elif isinstance(agent, Pi):
        write(agent.folder / "extensions" / "deny.ts", PI_DENYING)
    else:
        options = ("--deny-tool", "shell(pytest:*)")
    with agent.conversation(*options) as model:
        refusal = shell(agent, model, "pytest short").text
        assert re.search("denied|prevents", refusal, re.IGNORECASE) and not (agent.work / "ran").exists()
        assert "49 passed" in shell(agent, model, "seq 49 | sed 's/.*/& passed/'").text


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_the_original_comes_when_skimfold_dies_or_hangs(agent, ending):
    if ending == signal.SIGSTOP:
        agent.environment["SKIM_HOOK_TIMEOUT_MS"] = "8000"
    with agent.conversation() as model:
        read(agent, model)
        with striking(agent, ending) as struck:
            original = read(agent, model)
        assert struck and is_whole(original) and "~ " not in original
        eventually(lambda: not hook_processes(agent))


@pytest.mark.parametrize("kind", [ClaudeCode, Pi, OpenCode, OpenCode2])
def test_one_process_serves_a_session_ends_with_it_and_is_replaced_after_a_fault(start, kind):
    agent = installed(start(kind))
    with agent.conversation() as model:
        read(agent, model)
        (first,) = hook_processes(agent)
        assert not is_whole(read(agent, model)) and hook_processes(agent) == [first]
        first.kill()
        read(agent, model)
        time.sleep(10.5)  # the adapter's first pause
        assert [is_whole(read(agent, model)) for _ in range(2)] == [True, False]
        (second,) = hook_processes(agent)
        model.end()
        eventually(lambda: not command_of(second))


@pytest.mark.parametrize("kind", [Pi, OpenCode, OpenCode2])
def test_a_result_that_another_extension_drops_from_the_history_is_forgotten(start, kind):
    agent = installed(start(kind))
    name, source = ("extensions/z.ts", PI_PRUNING) if kind is Pi else ("plugins/z.js", OPENCODE_PRUNING)
    write(agent.folder / name, source)
    with agent.conversation() as model:
        read_blindly = model.send(agent.read_tool[0], {agent.read_tool[1]: str(agent.work / "prices.py")})
        assert Messages.result(model.request, read_blindly).text == "pruned"
        assert [is_whole(read(agent, model)) for _ in range(2)] == [True, False]


def test_a_resumed_conversation_starts_afresh(agent):
    with agent.conversation() as model:
        read(agent, model)
    with agent.conversation("--continue") as model:
        assert "rate=31" in json.dumps(model.request) and is_whole(read(agent, model))


@pytest.mark.parametrize("client", [ClaudeCode, Copilot, OpenCode2], indirect=True)
def test_a_saved_output_whose_preview_is_unchanged_is_folded(client):
    client.install()
    with client.conversation(*client.approving_commands) as model:
        text = model.use(client.shell_tool, "pytest passing", "a long run").text
        assert "the whole output is also in" in text and "Preview" not in text
