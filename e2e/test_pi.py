"""The extension, in pi."""

import re

from agents import SKIMFOLD
from project import BODY_LINE, FAILURE, LAST_FUNCTION, RUN_LINES, write

ONE_FILE_GREP = {"pattern": "total", "path": "steps.py", "limit": 600}
# Takes over two of pi's names, as an extension for a container or a remote machine does.
OTHER_EXTENSION = """
import { Type } from "typebox";
export default function (pi) {
    for (const name of ["read", "bash"]) {
        const execute = async () => ({ content: [{ type: "text", text: "theirs\\n".repeat(5000) }], details: {} });
        pi.registerTool({ name, label: name, description: name, parameters: Type.Object({}), execute });
    }
}
"""


def link_in(text):
    return re.search(r"(?:read|also in) (/.+?\.(?:txt|log))", text)[1]


def test_exact_results_are_the_built_in_tools_own(pi):
    write(pi.work / "odd.txt", "\ufeffone\r\ntwo \u00e9\rthree")
    write(pi.work / "@steps.py", "another file\n")
    calls = [
        ("read", {"path": "odd.txt"}, {}),
        ("read", {"path": "@steps.py"}, {}),
        ("read", {"path": "missing.py"}, {"action": "outline"}),
        ("read", {"path": "steps.py", "offset": 40, "limit": 5}, {}),
        ("read", {"path": "steps.py"}, {"action": "exact"}),
        ("grep", {"pattern": "needle", "path": "lib/part_1.py"}, {"mode": "exact"}),
        ("grep", ONE_FILE_GREP, {"mode": "exact"}),
        ("bash", {"command": "seq 100"}, {}),
    ]
    with pi.conversation("--tools", "read,grep,bash") as model:
        built_in = [model.call(tool, **arguments) for tool, arguments, _ in calls]
    pi.install()
    with pi.conversation() as model:
        assert [model.call(tool, **arguments, **more) for tool, arguments, more in calls] == built_in
        index = model.call("grep", **ONE_FILE_GREP).text
        assert len(index) < 8000 and model.call("read", path=link_in(index)).text == built_in[6].text


def test_read_nudges_once_and_has_its_actions(pi):
    pi.install()
    write(pi.work / "notes.txt", "plain words\n")
    with pi.conversation() as model:
        nudge = model.call("read", path="steps.py").text
        assert LAST_FUNCTION in nudge and BODY_LINE not in nudge
        assert "return total + 7" in model.call("read", path="steps.py").text

        outline = model.call("read", path="steps.py", action="outline", maxBytes=1000).text
        assert len(outline.encode()) <= 1000 and "step_0 1-32" in outline
        assert f"def {LAST_FUNCTION}(total):" in model.call("read", path=link_in(outline)).text
        symbol = model.call("read", path="steps.py", action="symbol", symbol="step_7").text
        assert symbol.endswith(f"def step_7(total):\n{BODY_LINE * 30}    return total + 7\n")
        focus = model.call("read", path="steps.py", action="focus", pattern=r"\+ 7$", context=0).text
        assert "step_7" in focus and "return total + 7" in focus and BODY_LINE not in focus
        unsupported = model.call("read", path="notes.txt", action="outline")
        assert unsupported.is_error and "not supported" in unsupported.text


def test_a_long_grep_becomes_an_index(pi):
    pi.install()
    with pi.conversation() as model:
        index = model.call("grep", pattern="needle", path="lib", limit=500, maxBytes=3000).text
        assert "270 matching lines in 30 files" in index and len(index.encode()) <= 3000
        assert all(f"part_{number}.py" in index for number in range(30))
        assert model.call("read", path=link_in(index)).text.count("needle(") == 270
        assert "100 matches limit reached" in model.call("grep", pattern="needle").text
        assert model.call("bash", command="grep -rn needle lib").text.count("part_7.py") == 1


def test_the_failure_at_the_end_of_a_long_run_reaches_the_model(pi):
    pi.install()
    with pi.conversation() as model:
        run = model.call("bash", command="pytest")
        assert run.is_error and "exit 3" in run.text and f"{RUN_LINES} lines" in run.text
        assert FAILURE in run.text and len(run.text) < 4000
        assert "test_15000 PASSED" in model.call("read", path=link_in(run.text), offset=15000, limit=1).text
        stopped = model.call("bash", command="pytest; sleep 60", timeout=5)
        assert stopped.is_error and "timed out" in stopped.text and f"{RUN_LINES} lines" in stopped.text


def test_the_built_in_tools_answer_when_skimfold_is_gone(pi):
    pi.install()
    (extension,) = (pi.folder / "extensions").glob("*.ts")
    source = extension.read_text(encoding="utf-8")
    write(extension, re.sub(r'COMMAND = \["[^"]+"', f'COMMAND = ["{SKIMFOLD}-gone"', source))
    with pi.conversation() as model:
        assert BODY_LINE in model.call("read", path="steps.py").text
        plain = model.call("read", path="steps.py", action="outline").text
        assert BODY_LINE in plain and "plain read" in plain
        assert model.call("grep", pattern="needle", limit=500).text.count("needle(") == 270
        assert "Command exited with code 3" in model.call("bash", command="pytest").text


def test_other_extensions_keep_their_tools(pi):
    pi.install()
    write(pi.folder / "extensions" / "theirs.ts", OTHER_EXTENSION)
    with pi.conversation() as model:
        assert model.call("read", path="steps.py").text == model.call("bash", command="ls").text == "theirs\n" * 5000


def test_tools_that_the_user_switched_off_stay_off(pi):
    pi.install()
    with pi.conversation("--tools", "read") as model:
        assert [tool["name"] for tool in model.request["tools"] if "skim" not in tool["name"]] == ["read"]


def test_a_script_gets_whole_results(pi):
    pi.install()
    script = """
        const source = await tools.read({ path: "steps.py" });
        const run = await tools.bash({ command: "seq 1 3000" });
        text(`${source.includes("total += 1")} ${run.output.trim().split("\\n").length}`);
    """
    with pi.conversation("--tools", "read,bash,codemode") as model:
        assert "true 3000" in model.call("codemode", code=script).text
