"""What every client does after `skimfold install` and `skimfold wrap`."""

import json
import sys
from pathlib import Path

from agents import Codex
from project import BODY_LINE, LAST_FUNCTION, handle_in

from skimfold.tools.table import RULE


def test_a_model_opens_expands_and_patches_a_file_and_calls_a_wrapped_server(client):
    upstream = str(Path(__file__).with_name("upstream.py"))
    client.add_server("harbour", {"command": sys.executable, "args": [upstream], "env": {"TIDE": "06:12"}})
    client.install()
    client.skimfold("wrap", "--path", str(client.servers_file), "--yes")
    before = (client.work / "steps.py").read_text(encoding="utf-8")

    with client.conversation(*client.approving_skimfold) as model:
        offered = model.offered()
        assert "skim_open" in offered and "skim_call" in offered and "next high tide" not in offered
        assert RULE.splitlines()[0] in json.dumps(model.request)

        outline = model.skim("open", path="steps.py").text
        assert LAST_FUNCTION in outline and BODY_LINE not in outline
        body = model.skim("expand", handle=handle_in(outline), anchors=["step_7"]).text
        assert f"def step_7(total):\n{BODY_LINE * 30}    return total + 7" in body
        patched = model.skim("patch", handle=handle_in(outline), anchor="step_7", old_text="+ 7", new_text="* 7")
        assert not patched.is_error and handle_in(patched.text) != handle_in(outline)

        assert "[harbour__tide]" in model.skim("tools", query="high tide").text
        answer = model.skim("call", namespaced_name="harbour__tide", arguments={"port": "Brest"})
        assert "High tide at Brest: 06:12" in answer.text

    assert (client.work / "steps.py").read_text(encoding="utf-8") == before.replace("+ 7\n", "* 7\n")


def test_install_alone_does_not_approve_a_patch(start):
    codex = start(Codex)
    codex.install()
    before = (codex.work / "steps.py").read_bytes()
    with codex.conversation() as model:
        handle = handle_in(model.skim("open", path="steps.py").text)
        assert "approval" in model.skim("patch", handle=handle, anchor="step_7", new_text="").text
    assert (codex.work / "steps.py").read_bytes() == before
