"""A file that the client denies cannot be read through skimfold, and one that it allows can.

Each test tries the client's own tool too, so it also fails when a client changes what a rule means.
"""

import json

from agents import Codex, OpenCode2
from project import write

SECRET, PUBLIC = "marked-secret", "marked-public"


def lay(client, denied, allowed):
    for names, text in ((denied, SECRET), (allowed, PUBLIC)):
        for name in names:
            write(client.work / name, f"def marked():\n    return '{text}'\n")


def check_skimfold(model, denied, allowed):
    assert "skim_run" not in model.offered()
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
        own = {name: model.use(opencode.read_tool, str(opencode.work / name)) for name in denied + allowed}
        assert [name for name, result in own.items() if result.is_error] == denied
        check_skimfold(model, denied + asked, allowed)


def test_opencode_asks_before_skimfold_runs_a_command(opencode):
    opencode.install()
    script = ("execute", "code"), 'await tools.skimfold.skim_run({command: "touch ran"})'
    call = script if isinstance(opencode, OpenCode2) else (("skimfold_skim_run", "command"), "touch ran")
    with opencode.conversation() as model:
        model.offered()
        assert "permission requested: skimfold_skim_run" in model.last_call(*call)
    assert not (opencode.work / "ran").exists()


def test_opencodes_plan_agent_cannot_patch(opencode):
    opencode.install()
    with opencode.conversation(*opencode.approving_skimfold, "--agent", "plan") as model:
        model.skim("grep", pattern="marked")
        offered = model.offered()
        assert "skim_open" in offered and "skim_patch" not in offered


def test_an_agents_file_in_opencode(opencode):
    opencode.install()
    front = "---\ndescription: Builds\npermission:\n  read:\n    '*.cfg': deny\n---\n"
    write(opencode.work / ".opencode" / "agents" / "build.md", front)
    lay(opencode, ["a.cfg"], ["a.py"])
    with opencode.conversation(*opencode.approving_skimfold) as model:
        assert SECRET not in model.use(opencode.read_tool, str(opencode.work / "a.cfg")).text
        check_skimfold(model, ["a.cfg"], ["a.py"])


def test_an_agent_of_the_project_that_may_not_edit_cannot_patch(opencode):
    opencode.install()
    front = "---\ndescription: Reviews\nmode: primary\npermission:\n  edit: deny\n---\n"
    write(opencode.work / ".opencode" / "agents" / "review.md", front)
    patch = {"handle": str(path := write(opencode.work / "a.txt", "old\n")), "old_text": "old", "new_text": "new"}
    with opencode.conversation(*opencode.approving_skimfold, "--agent", "review") as model:
        assert "The rules of the agent review" in model.skim("patch", **patch).text
        assert "old" in model.skim("open", path="a.txt").text
    with opencode.conversation(*opencode.approving_skimfold) as model:
        model.skim("patch", **patch)
    assert path.read_text(encoding="utf-8") == "new\n"


def test_the_rules_of_opencode_2_in_their_own_form(start):
    opencode = start(OpenCode2)
    rules = [("*.cfg", "deny"), ("lib/*sample.cfg", "allow"), ("keys/*", "deny")]
    opencode.set(permissions=[{"action": "read", "resource": glob, "effect": effect} for glob, effect in rules])
    opencode.install()
    denied, allowed = ["a.cfg", "sample.cfg", "keys/a/b.txt"], ["open.py", "lib/a/sample.cfg", "lib/keys/a.txt"]
    lay(opencode, denied, allowed)
    with opencode.conversation() as model:
        assert [name for name in denied + allowed if model.call("read", path=name).is_error] == denied
        check_skimfold(model, denied, allowed)
        patch = 'await tools.skimfold.skim_patch({handle: "open.py", old_text: "marked()", new_text: "other()"})'
        assert "permission requested: skimfold_skim_patch" in model.last_call(("execute", "code"), patch)
