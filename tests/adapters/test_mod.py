"""Claude Code's mod in Node, for what a real client cannot be made to do on cue. The rest is in e2e."""

import json
import shutil
import subprocess

import pytest
from support.programs import needs

from skimfold.install.hooks import script

NODE = shutil.which("node")
pytestmark = needs(NODE, "Node")

# A client whose conversation is past the threshold, with a skimfold that has a fixed answer to each kind of request.
CLIENT = """
const hooks = {}, fallbacks = {}, env = {}, PERCENT = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
(await import("./mod.mjs")).register((name, ...rest) => {
    hooks[rest[0].door ?? name] = rest.at(-1);
    return { catch: (handler) => (fallbacks[name] = handler) };
});
const answers = {
    settings: { compact_at: 170000 },
    history: { outputs: { a: "a stub" }, tokens_before: 90000, tokens_after: 20000 },
    call: { command: "piped" },
};
const row = (role, more) => ({ role, text: "", toolUses: [], ...more });
const rows = [
    row("assistant", { handle: "thinking" }),
    row("assistant", { handle: "web search" }),
    row("assistant", { handle: "call", toolUses: [{ tool_use_id: "a", tool: "Bash", input: {} }] }),
    row("user", { handle: "result", toolResults: [{ tool_use_id: "a", text: "old" }] }),
];
const api = [{ role: "assistant", content: ["thinking", "server_tool_use", "tool_use"].map((type) => ({ type })) }];
const breakdown = { isAutoCompactEnabled: true, autoCompactThreshold: 367000, totalTokens: 180000 };
let asked;
const $ = {
    env: { get: async (name) => env[name], set: async (name, value) => (env[name] = value) },
    tool: { list: async () => [{ name: "mcp__skimfold__skim_expand" }] },
    session: {
        id: async () => "s", cwd: async () => ".", root: async () => ".",
        messages: async ({ as }) => (as ? api : rows),
        usage: async () => ({ context: { tokens: 180000, breakdown } }),
    },
    process: {
        open: async () => ({}),
        send: async ({ text }) => (asked = JSON.parse(text).kind),
        read: async () => ({ stream: "stdout", text: `${JSON.stringify(answers[asked] ?? {})}\\n` }),
    },
};
const raise = (name, e = {}) => hooks[name]($, e, async (passed) => passed);
const summarise = async () => ({ summarised: true });
async function compact(more) {
    const e = { trigger: "auto", messages: rows, ...more };
    const answer = await hooks["session.compact"]($, e, summarise).catch(() =>
        fallbacks["session.compact"]($, e, summarise));
    return answer.messages?.map(({ handle }) => handle) ?? Object.keys(answer)[0];
}
const say = (value) => console.log(JSON.stringify(value ?? null));
"""


@pytest.fixture
def run(write):
    def run(steps):
        write("mod.mjs", script("plugin/hooks/register.js", ["skimfold", "--fold-with", "fold"]))
        done = subprocess.run([NODE, write("main.mjs", CLIENT + steps)], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_a_lowered_threshold_compacts_no_other_agent_and_drops_only_thinking(run):
    steps = """
        await raise("prompt");
        say(await compact({ agentId: "background" })); say(await compact({ trigger: "precompute" }));
        say(await compact()); say(env[PERCENT]); say(await compact({ agentId: "late" }));
    """
    assert run(steps) == ["skip", "skip", ["web search", "call", "result"], None, "skip"]


@pytest.mark.parametrize("event", ["response", "turn.complete", "session.start"])
def test_the_threshold_is_put_back_if_the_client_does_not_compact(run, event):
    assert run(f'await raise("prompt"); say(!!env[PERCENT]); await raise("{event}"); say(env[PERCENT])') == [True, None]


def test_a_fault_in_our_own_compaction_causes_no_summary(run):
    assert run('await raise("prompt"); $.session.messages = undefined; say(await compact())') == ["skip"]


def test_a_scripts_call_is_left_alone(run):
    steps = """for (const tool_use_id of ["a", "in no message"])
        say((await raise("tool.call", { tool: "Bash", tool_use_id, command: "pytest" })).command);"""
    assert run(steps) == ["piped", "pytest"]
