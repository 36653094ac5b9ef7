"""A file that the client denies cannot be read through skimfold, and one that it allows can.

Each test tries the client's own tool too, so it also fails when a client changes what a rule means.
"""

import json

import pytest
from agents import Codex, OpenCode
from model import offered_tools
from project import write

SECRET, PUBLIC = "marked-secret", "marked-public"


def lay(client, denied, allowed):
    for names, text in ((denied, SECRET), (allowed, PUBLIC)):
        for name in names:
            write(client.work / name, f"def marked():\n    return '{text}'\n")


def check_skimfold(model, denied, allowed):
    assert "skim_run" not in json.dumps(offered_tools(model.request))
    for name in denied:
        assert "is denied by" in model.skim("open", path=name).text, name
    for name in allowed:
        assert PUBLIC in model.skim("open", path=name).text, name
    for reply in (
        model.skim("expand", handle=denied[0], anchors=["L2"]),
        model.skim("search", handle=denied[0], query="marked"),
        model.skim("grep", pattern="marked", path=denied[0]),
    ):
        assert "is denied by" in reply.text
    for reply in (model.skim("grep", pattern="marked"), model.skim("repo", query="marked")):
        assert PUBLIC in reply.text and SECRET not in reply.text


def test_claude_code(claude):
    deny = ["Read(./a.txt)", "Read(keys/**)", "Read(*.cfg)", "Read(!sample.cfg)", "Read(~/lib/shut/**)"]
    rules = {"deny": deny, "blockReadsOutsideWorkingDirectories": True, "additionalDirectories": ["~/lib"]}
    write(claude.settings_file, json.dumps({"permissions": rules}))
    claude.install()
    # Written after install, as in a project that it has never seen.
    later = {"ask": ["Read(./ask.txt)"], "deny": ["Read(/top/**)", "Read(one/two/*)"]}
    write(claude.work / ".claude" / "settings.json", json.dumps({"permissions": later}))
    denied = ["a.txt", "lib/a.txt", "keys/a", "lib/keys/a", "lib/b.cfg", "ask.txt", "top/a", "one/two/a"]
    denied += ["../outside.txt", "../home/lib/shut/a", "UPPER.CFG"]
    allowed = ["open.py", "sample.cfg", "lib/top/a", "lib/one/two/a", "../home/lib/a"]
    lay(claude, denied, allowed)
    with claude.conversation(*claude.approving_skimfold) as model:
        own = {name: model.call("Read", file_path=str((claude.work / name).resolve())) for name in denied + allowed}
        assert [name for name, result in own.items() if result.is_error] == denied
        check_skimfold(model, denied, allowed)


class CodexWithProfile(Codex):
    model_setting = Codex.model_setting + 'default_permissions = "mine"\n'

    def command(self):
        return [super().command()[0], "exec", "go"]  # --sandbox would take the profile's place


def test_codex(start):
    codex = start(CodexWithProfile)
    profile = (
        '[permissions.base]\nextends = ":workspace"\n'
        '[permissions.base.filesystem]\n"~/shut" = "deny"\n"~/shut/open" = "write"\n'
        '"~/shut/read" = "read"\n"~/all/**" = "deny"\n"~/all/open" = "write"\n'
        '[permissions.mine]\nextends = "base"\n'
        '[permissions.mine.filesystem.":workspace_roots"]\n"**/*.cfg" = "deny"\n"keys" = "deny"\n'
    )
    write(codex.servers_file, codex.servers_file.read_text(encoding="utf-8") + profile)
    codex.install()
    denied = ["a.cfg", "lib/b.cfg", "keys/a", "../home/shut/a", "../home/shut/read/a", "../home/all/open/a"]
    allowed = ["open.py", "lib/keys/a", "../home/shut/open/a"]
    lay(codex, denied, allowed)
    with codex.conversation(*codex.approving_skimfold) as model:
        own = model.call("functions__exec_command", cmd=f"grep -l marked {' '.join(denied + allowed)} 2>/dev/null").text
        assert [name for name in denied + allowed if name in own.splitlines()] == allowed
        check_skimfold(model, denied, allowed)


def test_opencode(opencode):
    opencode.set(permission={"read": {"*.cfg": "deny", "lib/*sample.cfg": "allow"}})
    write(opencode.folder / "opencode.jsonc", json.dumps({"permission": {"read": {"keys/*.txt": "deny"}}}))
    opencode.install()
    denied, allowed = ["a.cfg", "sample.cfg", "keys/a/b.txt"], ["open.py", "lib/a/sample.cfg", "lib/keys/a.txt"]
    asked = [".env"]  # by default; with nobody to ask, its own read would end the run
    lay(opencode, denied + asked, allowed)
    with opencode.conversation() as model:
        own = {name: model.call("read", filePath=str(opencode.work / name)) for name in denied + allowed}
        assert [name for name, result in own.items() if result.is_error] == denied
        check_skimfold(model, denied + asked, allowed)


def test_opencode_asks_before_skimfold_runs_a_command(opencode):
    opencode.install()
    # With nobody to ask, it refuses the call and ends the run.
    with (
        pytest.raises(AssertionError, match="permission requested: skimfold_skim_run"),
        opencode.conversation() as model,
    ):
        model.skim("run", command="touch ran")
    assert not (opencode.work / "ran").exists()


class Planning(OpenCode):
    def command(self):
        return [*super().command(), "--agent", "plan"]


def test_opencodes_plan_agent_cannot_patch(start):
    client = start(Planning)
    client.install()
    with client.conversation(*client.approving_skimfold) as model:
        model.skim("grep", pattern="marked")
        offered = json.dumps(offered_tools(model.request))
        assert "skim_open" in offered and "skim_patch" not in offered


def test_an_agents_file_in_opencode(opencode):
    opencode.install()
    front = "---\ndescription: Builds\npermission:\n  read:\n    '*.cfg': deny\n---\n"
    write(opencode.work / ".opencode" / "agents" / "build.md", front)
    lay(opencode, ["a.cfg"], ["a.py"])
    with opencode.conversation(*opencode.approving_skimfold) as model:
        assert SECRET not in model.call("read", filePath=str(opencode.work / "a.cfg")).text
        check_skimfold(model, ["a.cfg"], ["a.py"])
