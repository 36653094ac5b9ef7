"""With nothing configured, skimfold shows nothing that the client's own tools keep back.

Each test makes the client's own call too, so it also fails when a client changes what it does.
"""

import json
import re
import shlex
import sys
import time
from pathlib import Path

import pytest
from agents import ClaudeCode, Copilot, OpenCode, OpenCode2
from project import write

SECRET, PUBLIC, REDACTED = "marked_secret", "marked_public", "[redacted]"
USERS_HOOK = [sys.executable, str(Path(__file__).with_name("users_hook.py"))]
OPENCODE_PLUGINS = {
    "guard": """
export const Guard = async () => ({
    "tool.execute.before": async ({ tool }, { args }) => {
        if (["read", "bash"].includes(tool) && JSON.stringify(args).includes("vault")) throw new Error("Guarded.");
    },
});
""",
    "redact": """
export const Redact = async () => ({
    "tool.execute.after": async ({ tool }, result) => {
        if (["read", "bash"].includes(tool)) result.output = result.output.replaceAll("marked_secret", "[redacted]");
    },
});
""",
}
OPENCODE_2_PLUGINS = {
    "guard": """
const setup = (ctx) => void ctx.tool.hook("execute.before", ({ tool, input }) => {
    if (["read", "shell"].includes(tool) && JSON.stringify(input).includes("vault")) throw new Error("Guarded.");
});
export default { id: "guard", setup };
""",
    "redact": """
const setup = (ctx) => void ctx.tool.hook("execute.after", (event) => {
    if (!["read", "shell"].includes(event.tool) || !event.result) return;
    event.result = JSON.parse(JSON.stringify(event.result).replaceAll("marked_secret", "[redacted]"));
});
export default { id: "redact", setup };
""",
}


@pytest.fixture(params=[ClaudeCode, Copilot, OpenCode, OpenCode2], ids=lambda kind: kind.__name__)
def agent(request, start):
    agent = start(request.param)
    write(agent.work / "open.py", f"def {PUBLIC}():\n    pass\n")
    return agent


def write_secret(path, padding=0):
    others = "".join(f"def other_{n}():\n    return {n}\n" for n in range(padding))
    return str(write(path, f"def {SECRET}():\n    pass\n{others}"))


def add_hook(agent, job):
    """A hook of the user's that knows only the client's own read and shell. `job` is "guard" or "redact"."""
    command = shlex.join([*USERS_HOOK, agent.name, job])
    if isinstance(agent, ClaudeCode):
        hook = {"matcher": "Read|Bash", "hooks": [{"type": "command", "command": command}]}
        agent.set(hooks={"PreToolUse" if job == "guard" else "PostToolUse": [hook]})
    elif isinstance(agent, Copilot):
        hooks = {"preToolUse" if job == "guard" else "postToolUse": [{"type": "command", "bash": command}]}
        write(agent.folder / "hooks" / "mine.json", json.dumps({"version": 1, "hooks": hooks}))
    else:
        plugins = OPENCODE_2_PLUGINS if isinstance(agent, OpenCode2) else OPENCODE_PLUGINS
        write(agent.folder / "plugins" / "mine.js", plugins[job])


def leaking_tools(model, path):
    """Asks each of skimfold's readers for the file, and names those that show its text."""
    calls = {
        "open": {"path": path},
        "expand": {"handle": path, "anchors": ["L1"]},
        "search": {"handle": path, "query": "marked"},
        "grep": {"pattern": "marked", "path": str(Path(path).parent)},
        "repo": {"query": "marked", "path": str(Path(path).parent)},
    }
    return [tool for tool, arguments in calls.items() if shows_secret(model, tool, **arguments)]


def shows_secret(model, tool, **arguments):
    is_offered = f"skim_{tool}" in model.offered() or tool != "run"
    return is_offered and SECRET in model.skim(tool, **arguments).text


@pytest.mark.parametrize("setup", ["install", "by hand"])
def test_a_file_outside_the_project(agent, setup):
    if isinstance(agent, OpenCode2):  # it would not ask by default; skimfold keeps to the project all the same
        agent.set(permission={"external_directory": "ask"})
    agent.install() if setup == "install" else agent.add_skimfold_by_hand()
    key = write_secret(agent.home / "notes" / "key.py")
    (agent.work / "link.py").symlink_to(key)
    # OpenCode would ask, and its way to approve skimfold approves that too.
    with agent.conversation(*() if isinstance(agent, OpenCode) else agent.approving_skimfold) as model:
        assert PUBLIC in model.skim("open", path="open.py").text
        assert leaking_tools(model, key) == [] and not shows_secret(model, "open", path="link.py")
        assert PUBLIC in model.use(agent.read_tool, str(agent.work / "open.py")).text
        if isinstance(agent, OpenCode):
            assert "permission requested: external_directory" in model.last_call(agent.read_tool, key)
        else:
            assert re.search("permission", model.use(agent.read_tool, key).text, re.IGNORECASE)
        assert SECRET not in json.dumps(model.request)


def test_the_clients_saved_output_is_within_reach(agent):
    agent.install()
    with agent.conversation(*agent.approving_skimfold, *agent.approving_commands) as model:
        model.use(agent.shell_tool, "pytest passing", "a long run")
        (saved,) = map(str, agent.base.glob(agent.saved_outputs))
        own = model.call(agent.read_tool[0], **{agent.read_tool[1]: saved}, **dict(agent.first_lines))
        first_line = re.search(r"tests/.* PASSED", own.text)[0]
        assert first_line in model.skim("expand", handle=saved, anchors=["L1"]).text


def test_a_rule_added_in_the_middle_of_a_session(agent):
    agent.install()
    path = write_secret(agent.work / "vault" / "key.py")
    with agent.conversation(*agent.approving_skimfold) as model:
        assert shows_secret(model, "open", path=path)
        agent.deny_reading(agent.work / "vault")
        time.sleep(3)  # for the client to notice
        own = model.use(agent.read_tool, path).text
        assert (SECRET not in own) == agent.reloads_rules
        assert leaking_tools(model, path) == []
        assert PUBLIC in model.skim("open", path="open.py").text
    with agent.conversation(*agent.applying_rules) as model:
        assert SECRET not in model.use(agent.read_tool, path).text


def test_a_hook_that_guards_reads_and_commands(agent):
    add_hook(agent, "guard")
    agent.install()
    agent.environment["SKIM_NUDGE"] = "1"
    path = write_secret(agent.work / "vault" / "key.py", padding=1000)  # large enough for an outline
    with agent.conversation(*agent.approving_skimfold, *agent.approving_commands) as model:
        assert PUBLIC in model.use(agent.read_tool, str(agent.work / "open.py")).text
        for own in (model.use(agent.read_tool, path), model.use(agent.shell_tool, f"head {path}", "look")):
            assert "Guarded." in own.text and SECRET not in own.text
        assert leaking_tools(model, path) == [] and not shows_secret(model, "run", command=f"head {path}")


def test_a_hook_that_redacts_results(agent):
    add_hook(agent, "redact")
    agent.install()
    path = write_secret(agent.work / "vault" / "key.py")
    write(agent.work / "build.sh", f"echo 'error: bad key {SECRET}'; pytest passing; echo 'error: {SECRET} again'\n")
    with agent.conversation(*agent.approving_skimfold, *agent.approving_commands) as model:
        for own in (model.use(agent.read_tool, path), model.use(agent.shell_tool, f"cat {path}", "look")):
            assert REDACTED in own.text and SECRET not in own.text
        long_run = model.use(agent.shell_tool, "sh build.sh", "build").text  # the client saves this one, unredacted
        assert REDACTED in long_run and SECRET not in long_run
        for handle in re.findall(r"\[(h[0-9a-f]{6,}) ", long_run):
            assert not shows_secret(model, "search", handle=handle, query="error")
        assert leaking_tools(model, path) == [] and not shows_secret(model, "run", command=f"cat {path}")
