"""Where a hook of the user's guards or changes a tool, skimfold stands back. One that only watches costs nothing."""

import dataclasses
import json
import tempfile

import pytest
from support.client_files import cli, do, place
from support.hook_events import PRICES

from skimfold.adapters.hook import answer_event
from skimfold.core.errors import AccessError
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.collect import add_present_limits, reach_of
from skimfold.permissions.hook_code import only_watches
from skimfold.permissions.user_hooks import present_hooks
from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.tools.access import Access

SECRET = "marked-secret"
RUN = f"error: bad token {SECRET}\n" + "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(900)) + "1 failed"
ALL = {"read", "run", "edit"}


def hooks(event, matcher, command="check", **more):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]}}


def flat(event, **entry):
    return {"version": 1, "hooks": {event: [entry]}}


def closed(client, work):
    """The kinds of call that the client's server refuses."""
    settings = load_settings(Home.find(), work)
    add_present_limits(settings, CLIENTS[client], work, None)
    access = Access(work, None, settings, Home.find().path)
    kinds = {"run"} if settings.values.get("run.enabled") is False else set()
    try:
        access.check_writable(work / "a.py")
    except AccessError:
        kinds.add("edit")
    return kinds | ({"read"} if access.refusal(work / "a.py") else set())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (hooks("PreToolUse", "Bash"), {"run"}),
        (hooks("PreToolUse", "Read"), ALL),
        (hooks("PreToolUse", "Edit|Write"), {"edit"}),
        (hooks("PreToolUse", "^Ba.h$"), {"run"}),
        (hooks("PreToolUse", "*"), ALL),
        (hooks("PreToolUse", ""), ALL),
        (hooks("PreToolUse", "", **{"if": "Bash(git *)"}), {"run"}),
        (hooks("PostToolUse", "Bash"), {"run"}),
        (hooks("PostToolUse", "Read"), ALL),
        (hooks("PermissionRequest", "Bash"), {"run"}),
        (hooks("PermissionRequest", "*"), set()),
        (hooks("PreToolUse", "Bash|mcp__skimfold__skim_run"), set()),
        (hooks("PreToolUse", "Bash|mcp__skimfold__skim_open"), {"run"}),
        (hooks("PreToolUse", "TodoWrite|WebFetch|BashOutput"), set()),
        (hooks("PreToolUse", "mcp__.*"), set()),
        (hooks("PostToolUse", "Edit|Write"), set()),
        (hooks("Stop", ""), set()),
        (hooks("PreToolUse", "*", **{"async": True}), set()),
        (hooks("PreToolUse", "*", "jq -c . >> ~/calls.log"), set()),
        (hooks("PreToolUse", "Read", "/opt/bin/skimfold", args=["hook", "claude-code"]), set()),
        (hooks("PreToolUse", "*") | {"disableAllHooks": True}, set()),
        ({"hooks": {"PreToolUse": [3, {"hooks": "x"}], "PostToolUse": None}}, set()),
    ],
)
def test_a_hook_closes_the_tools_that_would_get_round_it(home, work, settings, expected):
    place(home / ".claude/settings.json", settings)
    assert closed("claude-code", work) == expected


GUARD_JS = (
    'export const G = async () => ({"tool.execute.before": async (call) => { if (call.tool === "bash") throw 1 }})'
)
MASK_JS = 'export const M = async () => ({"tool.execute.after": async (_, out) => { out.output = mask(out.output) }})'
WATCH_JS = 'export const W = async () => ({"tool.execute.after": async (call) => { console.log(call.tool) }})'
ALL_BUT_JS = 'export const G = () => ({"tool.execute.before": (call) => { if (call.tool !== "edit") throw 1 }})'
GUARD_TS = 'export default (pi) => pi.on("tool_call", (e) => e.toolName === "bash" && { block: true })'
AGENT = "---\nname: a\n{}hooks:\n  PreToolUse:\n    - matcher: 'Bash'\n      hooks:\n        - command: check\n---\n"


@pytest.mark.parametrize(
    ("client", "files", "expected"),
    [
        ("claude-code", {"work/.claude/settings.local.json": hooks("PreToolUse", "Bash")}, {"run"}),
        ("claude-code", {"home/.claude/agents/a.md": AGENT.format("")}, {"run"}),
        ("claude-code", {"home/.claude/agents/a.md": AGENT.format("tools: Bash\n")}, set()),
        (
            "claude-code",
            {
                "home/.claude/skills/g/.claude-plugin/plugin.json": {"name": "g"},
                "home/.claude/skills/g/hooks/hooks.json": {"modules": ["./g.js"]},
                "home/.claude/skills/g/hooks/g.js": 'on("tool.call", { tool: "Bash" }, () => ({ deny: "no" }))',
            },
            {"run"},
        ),
        ("copilot", {"home/.copilot/hooks/a.json": flat("preToolUse", bash="check")}, ALL),
        ("copilot", {"work/.github/hooks/a.json": flat("postToolUse", bash="mask", matcher="bash")}, {"run"}),
        ("copilot", {"work/.claude/settings.json": hooks("PreToolUse", "Edit")}, {"edit"}),
        ("copilot", {"home/.copilot/hooks/a.json": flat("sessionStart", bash="check")}, set()),
        ("copilot", {"home/.copilot/hooks/a.json": "{"}, ALL),
        ("cursor", {"home/.cursor/hooks.json": flat("beforeShellExecution", command="check", matcher="rm")}, {"run"}),
        ("cursor", {"work/.cursor/hooks.json": flat("beforeReadFile", command="check")}, ALL),
        ("cursor", {"work/.cursor/hooks.json": flat("afterFileEdit", command="format")}, set()),
        ("gemini", {"home/.gemini/settings.json": hooks("BeforeTool", "run_shell_command")}, {"run"}),
        ("gemini", {"home/.gemini/extensions/e/hooks/hooks.json": hooks("AfterTool", "read_.*")}, ALL),
        ("codex", {"work/.codex/hooks.json": hooks("PreToolUse", "Bash")}, ALL),
        ("vscode", {"work/.github/hooks/a.json": hooks("PreToolUse", "WebFetch")}, ALL),
        ("windsurf", {"work/.windsurf/hooks.json": flat("pre_write_code", command="check")}, {"edit"}),
        ("opencode", {"home/.config/opencode/plugins/g.js": GUARD_JS}, {"run"}),
        ("opencode", {"work/.opencode/plugin/m.ts": MASK_JS}, ALL),
        ("opencode", {"work/.opencode/plugin/both.js": f"{GUARD_JS}\n{MASK_JS}"}, ALL),
        ("opencode", {"work/.opencode/plugin/m.js": f"const mode = 'write'\n{MASK_JS}"}, ALL),
        ("opencode", {"work/.opencode/plugin/w.js": WATCH_JS}, set()),
        ("opencode", {"work/.opencode/plugin/g.js": ALL_BUT_JS}, ALL),
        (
            "opencode",
            {"work/.opencode/plugin/a.js": 'export { G } from "../g"', "work/.opencode/g.ts": GUARD_JS},
            {"run"},
        ),
        ("opencode", {"work/opencode.json": {"plugin": ["./lib/g.js"]}, "work/lib/g.js": GUARD_JS}, {"run"}),
        ("opencode", {"work/opencode.json": {"plugin": ["not-installed"]}}, ALL),
        (
            "opencode",
            {
                "work/opencode.json": {"plugin": ["@a/login@1.2"]},
                "home/.cache/opencode/packages/@a/login@1.2/node_modules/@a/login/index.js": "export const auth = {}",
            },
            set(),
        ),
        ("pi", {"home/.pi/agent/extensions/g/index.ts": GUARD_TS}, {"run"}),
        ("pi", {"home/.pi/agent/extensions/bell.ts": 'export default (pi) => pi.on("agent_end", ring)'}, set()),
        (
            "pi",
            {"work/.pi/settings.json": {"packages": ["npm:g@1"]}, "work/.pi/npm/node_modules/g/a.ts": GUARD_TS},
            {"run"},
        ),
    ],
)
def test_hooks_are_found_wherever_a_client_keeps_them(work, client, files, expected):
    for name, content in files.items():
        place(work.parent / name, content)
    assert closed(client, work) == expected


def test_a_hooks_script_is_never_patched(home, work, write):
    script, settings = write("tools/check.py", "exit(2)"), load_settings(Home.find(), work)
    place(home / ".claude/settings.json", hooks("PreToolUse", "Bash", 'uv run "$CLAUDE_PROJECT_DIR"/tools/check.py'))
    settings = dataclasses.replace(settings, reach=reach_of([], settings))
    add_present_limits(settings, CLIENTS["claude-code"], work, None)
    access = Access(work, None, settings, Home.find().path)
    access.check_writable(work / "tools/other.py")
    with pytest.raises(AccessError):
        access.check_writable(script)


@pytest.mark.parametrize("is_on", [True, False])
def test_a_plugins_hook_counts_while_the_plugin_is_enabled(home, work, is_on):
    place(home / "kit/hooks/hooks.json", hooks("PreToolUse", "Bash"))
    place(home / ".claude/plugins/installed_plugins.json", {"plugins": {"kit@m": [{"installPath": str(home / "kit")}]}})
    place(home / ".claude/settings.json", {"enabledPlugins": {"kit@m": is_on}})
    assert closed("claude-code", work) == ({"run"} if is_on else set())


@pytest.mark.parametrize("client", ["claude-code", "copilot", "opencode", "pi"])
def test_skimfolds_own_adapter_is_not_a_hook_of_the_users(work, client):
    do("install", "--client", client)
    assert present_hooks(CLIENTS[client], work) == []


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("notify-send 'Claude' \"a tool; at $(date)\"", True, True),
        ("afplay /a.aiff &", True, True),
        ("jq -r '.tool_input.command' >> ~/log 2>/dev/null || true", True, True),
        ("echo done", True, True),
        ("curl -s -d @- http://127.0.0.1/log > /dev/null; exit 0", True, True),
        ("jq -r .tool_input.file_path | xargs npx prettier --write", False, True),
        ("uv run ruff format .", False, True),
        ('cd "$CLAUDE_PROJECT_DIR" && npm run lint; make fmt', False, True),
        ("jq -e '.ok' > /dev/null", False, True),
        ("echo $(check) >> log", False, False),
        ("""echo '{"decision": "block"}'""", False, False),
        ("jq '{modifiedResult: .toolResult}' 2>/dev/null", False, False),
        ("jq . >&1", False, False),
        ("cat | tee log", False, False),
        ("echo no >&2; exit 2", False, False),
        ("if grep -q x; then exit 2; fi", False, False),
        ("date\npython3 check.py", False, False),
        ("echo 'open", False, False),
        ('"$CLAUDE_PROJECT_DIR"/bell.sh', True, True),
        ("bash guard.sh", False, False),
        ('if [ -n "$F" ]; then black "$F"; fi', False, True),
        ("uv run log.py", True, True),
        ("python3 log.py; python3 guard.py", False, False),
        ("python3 -m policy log.py", False, False),
        ("python3 borrows.py", False, False),
        ("node mask.js", False, False),
    ],
)
def test_only_a_command_that_plainly_cannot_answer_is_taken_to_watch(work, write, command, before, after):
    write("bell.sh", "#!/bin/sh\n# it's a bell\ntput bel\nexit 0\n")
    write(
        "log.py", "import json, subprocess, sys\nlog(json.load(sys.stdin))\nsubprocess.run(['say', 'hi'])\nsys.exit(0)"
    )
    write("guard.py", "import sys\nsys.exit(2 if 'rm' in input() else 0)")
    write("borrows.py", "from policy import check\ncheck()")
    write("mask.js", "console.log(JSON.stringify(mask(input)))")
    write("guard.sh", "#!/bin/sh\ngrep -q rm && exit 2\n")
    assert (only_watches(command, True, work), only_watches(command, False, work)) == (before, after)


def copilots_long_output(work, write, preview=RUN[:500]):
    saved = write("1-copilot-tool-output-a.txt", RUN)
    shown = f"Output too large to read at once (1 MB). Saved to: {saved}\n\nPreview (first 500 chars):\n{preview}"
    shown += "\n<shellId: 0 completed with exit code 1>"
    result = {"resultType": "success", "textResultForLlm": shown}
    event = {"sessionId": "s", "cwd": str(work), "toolName": "bash", "toolArgs": {"command": "pytest"}}
    return answer_event("copilot", event | {"toolResult": result})


def test_a_saved_copy_is_not_folded_beside_a_hook_that_may_mask_until_it_is_trusted(
    home, work, write, state, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(work))
    place(home / ".copilot/hooks/mask.json", flat("postToolUse", bash="./mask --all"))
    do("install", "--client", "copilot")
    assert copilots_long_output(work, write) is None
    assert not any(SECRET.encode() in path.read_bytes() for path in state.rglob("*") if path.is_file())
    place(state / "config.json", {"trust": {"hooks": ["./mask --all"]}})
    assert SECRET in json.dumps(copilots_long_output(work, write)) and not closed("copilot", work)


def test_a_saved_copy_that_differs_from_its_preview_is_not_folded(work, write, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(work))
    assert copilots_long_output(work, write, RUN[:500].replace(SECRET, "***")) is None


def result(client, work, name, output, **details):
    call = {"name": name, "arguments": {"command": "pytest"}, "output": output, "details": details}
    return answer_event(client, {"kind": "result", "conversation": "one", "cwd": str(work), "id": "1", **call})


def test_output_is_not_stored_where_a_hook_may_mask_it_after_us(work):
    assert result("opencode", work, "bash", RUN, exit=1)
    place(work / ".opencode/plugins/mask.js", MASK_JS)
    assert not result("opencode", work, "bash", RUN + ".", exit=1)


def test_claude_codes_mod_trims_what_a_hook_has_masked_but_not_the_raw_copy(home, work, write):
    place(home / ".claude/settings.json", hooks("PostToolUse", "Bash"))
    assert result("claude-code", work, "Bash", RUN.replace(SECRET, "***"))
    saved = str(write("saved.txt", RUN))
    preview = f"<persisted-output>\nFull output saved to: {saved}\n\nPreview\n</persisted-output>"
    assert not result("claude-code", work, "Bash", preview, persistedOutputPath=saved)


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_a_hook_turns_the_outline_and_the_rewrite_off(home, work, write, event):
    def answers(session):
        place = {"kind": "call", "session": session, "agent": "a", "cwd": str(work)}
        calls = [("Read", {"file_path": str(path)}), ("Bash", {"command": "pytest"})]
        events = [place | {"name": name, "arguments": given} for name, given in calls]
        return [bool(answer_event("claude-code", each, "skimfold fold")) for each in events]

    path = write("a.py", PRICES * 9)
    assert answers("one") == [True, True]
    place(home / ".claude/settings.json", hooks(event, "Read|Bash"))
    assert answers("two") == [False, False]


def test_pi_gives_its_own_read_beside_an_extension_that_guards_it(home, work, write):
    request = {"tool": "read", "input": {"path": "a.py", "action": "outline"}, "cwd": str(work), "session": "one"}
    write("a.py", PRICES)
    assert answer_event("pi", request)
    place(home / ".pi/agent/extensions/guard.ts", GUARD_TS.replace("bash", "read"))
    assert answer_event("pi", request) is None


def test_doctor_names_each_hook_what_it_costs_and_how_to_trust_it(home, work):
    guard, formatter = hooks("PreToolUse", "Bash", "./check it"), hooks("PostToolUse", "Edit", "prettier -w .")
    place(home / ".claude/settings.json", {"hooks": guard["hooks"] | formatter["hooks"]})
    assert "stand back for your hooks" in do("install", "--client", "claude-code")
    said = " ".join(cli("doctor").out.split())
    assert '"./check it"' in said and "skim_run is off" in said and "trust.hooks" in said
    assert "runs after edits, and limits nothing" in said
    place(Home.find().config, {"run": {"enabled": True}})
    said = " ".join(cli("doctor").out.split())
    assert "skim_run is off" not in said and "it does not run for skim_run" in said
