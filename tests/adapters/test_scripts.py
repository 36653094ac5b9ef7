"""The JavaScript that runs inside clients, in Node, with a stand-in for skimfold that misbehaves on request."""

import json
import os
import shutil
import subprocess
import sys

from support.programs import needs

from skimfold.install.hooks import script

NODE = shutil.which("node")
pytestmark = needs(NODE, "Node")

ECHO = """
import json, sys, time
for line in sys.stdin:
    request = json.loads(line)
    match request.get("output"):
        case "die": sys.exit(1)
        case "hang": time.sleep(60)
        case "garble": print("Warning: not JSON", flush=True)
    print(json.dumps({"text": f"{request.get('output')} sees {request.get('visible')}"}), flush=True)
"""
CLOCK = "let time = 1; Date.now = () => time; const wait = (seconds) => (time += seconds * 1000);"
OPENCODE = """
const hooks = await (await import("./script.mjs")).default.server({ directory: "." });
async function result(id, output) {
    const result = { output };
    await hooks["tool.execute.after"]({ tool: "read", sessionID: "s", callID: id, args: {} }, result);
    console.log(JSON.stringify(result.output));
    return result.output;
}
const history = (...results) => hooks["experimental.chat.messages.transform"]({}, { messages: [{
    info: { sessionID: "s" },
    parts: results.map(([callID, output]) => ({ type: "tool", callID, state: { status: "completed", output } })),
}] });
"""
# As much of Claude Code's `$` as the mod uses.
CLAUDE = """
import { spawn } from "node:child_process";
const hooks = {};
(await import("./script.mjs")).register((name, ...rest) => ((hooks[name] = rest.at(-1)), { catch() {} }));
let messages = [];
const $ = {
    env: { get: async (name) => process.env[name], set: async () => {} },
    session: { id: async () => "s", cwd: async () => ".", root: async () => ".", messages: async () => messages },
    process: {
        async open({ argv }) {
            const child = spawn(argv[0], argv.slice(1));
            return { token: { child, pieces: child.stdout.setEncoding("utf8")[Symbol.asyncIterator]() } };
        },
        send: async ({ token, text }) => token.child.stdin.write(text),
        async read({ token }) {
            const { value } = await token.pieces.next();
            return value ? { stream: "stdout", text: value } : { exit: {} };
        },
        close: async ({ token }) => token.child.kill(),
    },
};
const block = (id, content) => ({ type: "tool_result", tool_use_id: id, content });
async function result(id, output) {
    await hooks["tool.call"]($, { tool: "Read", tool_use_id: id }, async () => ({}));
    const { message } = await hooks["session.append"]($, { message: { content: [block(id, output)] } }, async (e) => e);
    console.log(JSON.stringify(message.content[0].content));
    return message.content[0].content;
}
const history = (...results) => (messages = [{ content: results.map((each) => block(...each)) }]);
"""


def pytest_generate_tests(metafunc):
    clients = [("opencode.js", OPENCODE), ("plugin/hooks/register.js", CLAUDE)]
    metafunc.parametrize("client", clients, ids=["opencode", "claude-code"])


def shown(write, client, steps, program=sys.executable, timeout_ms=30_000):
    name, driver = client
    write("script.mjs", script(name, [program, "-c", ECHO]))
    main = write("main.mjs", f"{CLOCK}{driver}{steps}\nprocess.exit(0);")
    environment = os.environ | {"SKIM_HOOK_TIMEOUT_MS": str(timeout_ms)}
    done = subprocess.run([NODE, main], env=environment, capture_output=True, encoding="utf-8", timeout=50)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_parallel_results_get_their_own_answers_and_only_whole_ones_count_as_visible(write, client):
    steps = """
        await history();
        const [a, b] = await Promise.all([result("a", "é one"), result("b", "two"), result("c", "three")]);
        await history(["a", a + " and a reminder"], ["b", "cleared"], ["unknown", "text"]);
        await result("d", "four");
    """
    texts = shown(write, client, steps)
    assert [text.partition(" sees")[0] for text in texts] == ["é one", "two", "three", "four"]
    assert texts[-1] == "four sees ['a']"


def test_after_a_fault_results_pass_for_a_pause_that_doubles(write, client):
    steps = """
        await result("1", "die"); await result("2", "paused"); wait(11);
        await result("3", "garble"); wait(11); await result("4", "paused"); wait(11);
        await result("5", "back");
    """
    *originals, last = shown(write, client, steps)
    assert originals == ["die", "paused", "garble", "paused"] and last.startswith("back sees")


def test_a_late_answer_is_not_waited_for(write, client):
    assert shown(write, client, 'await result("1", "hang"); await result("2", "x")', timeout_ms=300) == ["hang", "x"]
