"""Each client's guards bind skimfold, from the profile that install writes and from the files as they are now."""

import argparse
import contextlib
import json
import plistlib
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.client_files import NOTES, configure, do, parsed, place, settings_of, user_file
from support.programs import posix_only

from skimfold import Session
from skimfold.adapters.hook import answer_event
from skimfold.cli.config import guarded_settings
from skimfold.core.errors import AccessError
from skimfold.gateway.entries import definitions
from skimfold.permissions import rules as rules_files
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.collect import limits_in
from skimfold.permissions.config import Places
from skimfold.permissions.rules import RulesFile
from skimfold.store.home import Home
from skimfold.store.settings import Settings
from skimfold.tools.access import Access
from skimfold.tools.call import Workspace
from skimfold.tools.table import TOOLS

CLAUDE, CODEX, GEMINI = "~/.claude/settings.json", "~/.codex/config.toml", "~/.gemini/settings.json"
OPENCODE, ZED = "~/.config/opencode/opencode.json", "~/.config/zed/settings.json"
VSCODE = "APP/Code/User/settings.json"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the paths are Linux's")


def lay(files):
    """A name is a template of a description's, or else a path in the project."""
    for name, content in files.items():
        place(Places().paths([name])[0] if name.startswith(("~", "/", "APP")) else Path(name), content)


def at_start(client):
    """The rules alone. test_reach.py has the limit that holds without any."""
    options = argparse.Namespace(profile=client, config=None, allow_cwd=False)
    return replace(guarded_settings(options, Path.cwd(), True), reach=None)


def verdicts(settings, names):
    """For each path: `-` if it cannot be read, `r` if it can only be read, or `w`."""
    access, found = Access(Path.cwd(), None, settings, Home.find().path), {}
    for name in names:
        found[name] = "-"
        try:
            path = access.locate(name)
            found[name] = "r"
            access.check_writable(path)
            found[name] = "w"
        except AccessError:
            pass
    return found


def runs(settings):
    workspace = Workspace(settings=settings)
    workspace.close()
    return not TOOLS["run"].why_off(workspace)


def claude(**permissions):
    return {"permissions": permissions}


def policy(*rules):
    return "".join(
        "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in rule.items()) for rule in rules
    )


PROFILE = 'default_permissions = "p"\n[permissions.p]\n'
CASES = {
    "claude: deny, ask and a glob for the tool": (
        {
            CLAUDE: claude(
                deny=["Rea*(./a.txt)", "Read(keys/**)", "Edit(/x)", "Edit(*.lock)"], ask=["Read(*.{pem,key})"]
            )
        },
        {"a.txt": "-", "lib/keys/k": "-", "lib/a.key": "-", "uv.lock": "r", "a.py": "w"},
    ),
    "claude: any letter case": (
        {CLAUDE: claude(deny=["Read(*.pem)", "Read(~/Keys/**)", "Edit(*.lock)"], ask=["Read(*.env)", "Read(!a.env)"])},
        {"A.PEM": "-", "~/keys/a": "-", "B.Env": "-", "a.env": "w", "UV.LOCK": "r"},
    ),
    "claude: every tool": ({CLAUDE: claude(deny=["*"])}, {"a.py": "-", "~/a": "-"}),
    "claude: an exception lifts only its own list": (
        {CLAUDE: claude(deny=["Read(*.env)", "Read(vault/)", "Read(!sample.env)"], ask=["Read(b/sample.env)"])},
        {"a.env": "-", "sample.env": "w", "b/sample.env": "-", "vault/sample.env": "-"},
    ),
    "claude: a project's rules": (
        {".claude/settings.local.json": claude(deny=["Read(/top/*)", "Read(../home/x)", "Read(~/y)"])},
        {"top/a": "-", "lib/top/a": "w", "~/x": "-", "~/y": "-", "~/z": "w"},
    ),
    "claude: working directories": (
        {CLAUDE: claude(blockReadsOutsideWorkingDirectories=True, additionalDirectories=["~/lib", "../near/"])},
        {"~/a": "-", "../work2/a": "-", "~/lib/a": "w", "../near/a": "w", "a.py": "w", ".": "w"},
    ),
    "claude: writes": ({CLAUDE: claude(blockWritesOutsideWorkingDirectories=True)}, {"~/a": "r", "a.py": "w"}),
    "claude: the sandbox": (
        {
            CLAUDE: {
                "sandbox": {"filesystem": {"denyRead": ["~/"], "allowRead": ["~/open"], "denyWrite": ["~/open/w"]}}
            },
            ".claude/settings.json": {
                "sandbox": {
                    "filesystem": {"deny": ["~/open/shut", {"path": ["./a", "b"]}, {"path": "c", "access": "write"}]},
                    "credentials": {"files": [{"path": "token", "mode": "mask"}]},
                }
            },
        },
        {
            "~/x": "-",
            "~/open/x": "w",
            "~/open/w": "r",
            "~/open/shut/x": "-",
            "a": "-",
            "b/x": "-",
            "c": "r",
            "token": "-",
        },
    ),
    "claude: a project cannot reopen what an administrator closed": (
        {
            "~/.claude/remote-settings.json": {"sandbox": {"filesystem": {"denyRead": ["~/shut"]}}},
            ".claude/settings.json": {"sandbox": {"filesystem": {"allowRead": ["~/shut/a"]}}},
        },
        {"~/shut/a": "-", "a.py": "w"},
    ),
    "codex: only what a profile names is open": (
        {CODEX: PROFILE + 'filesystem = {"~/lib" = "read", ":project_roots" = {"." = "write", "*.env" = "none"}}'},
        {"~/a": "-", "~/lib/a": "r", "a.env": "-", "a.py": "w"},
    ),
    "codex: extends, and inside a denied folder only what may be written opens": (
        {
            CODEX: PROFILE + 'extends = "q"\n'
            'filesystem = {"~/shut/r" = "read", "~/shut/w" = "write", "~/shut/w/r" = "read"}\n[permissions.q]\n'
            'extends = ":read-only"\nfilesystem = {"~/shut" = "deny", ":workspace_roots" = {"src" = "write"}}'
        },
        {
            "~/a": "r",
            "~/shut/a": "-",
            "~/shut/r/a": "-",
            "~/shut/w/a": "w",
            "~/shut/w/r/a": "r",
            "a.py": "r",
            "src/a.py": "w",
        },
    ),
    "codex: a denial of the top of the disk has exceptions for reading": (
        {CODEX: PROFILE + 'filesystem = {":root" = "deny", "~/lib" = "read"}'},
        {"~/a": "-", "~/lib/a": "r"},
    ),
    "codex: a denial with a wildcard has no exceptions": (
        {CODEX: PROFILE + 'filesystem.":workspace_roots" = {"." = "write", "keys/**" = "deny", "keys/a" = "write"}'},
        {"keys/a/b": "-", "a.py": "w"},
    ),
    "codex: a writable folder's settings and history are read-only, unless named": (
        {CODEX: PROFILE + 'filesystem = {"~/lib" = "write", ":workspace_roots" = {"." = "write", ".git" = "write"}}'},
        {"~/lib/.git/config": "r", ".codex/config.toml": "r", ".git/config": "w", "~/lib/a": "w"},
    ),
    "codex: a full path into the project is longer than the project": (
        {CODEX: PROFILE + 'filesystem = {"~/.." = "deny", "~/../work/keys" = "deny", ":workspace_roots" = "write"}'},
        {"~/a": "-", "keys/a": "-", "a.py": "w"},
    ),
    "codex: a profile that extends itself": ({CODEX: PROFILE + 'extends = "p"'}, {"a.py": "-"}),
    "codex: a project that is not trusted adds limits and lifts none": (
        {
            CODEX: PROFILE + 'extends = ":workspace"\nfilesystem = {":workspace_roots" = {"a" = "deny"}}',
            ".codex/config.toml": '[permissions.p.filesystem.":workspace_roots"]\na = "write"\nb = "deny"',
        },
        {"a": "-", "b": "-", "c": "w", ".git/config": "r"},
    ),
    "codex: read-only": ({CODEX: 'sandbox_mode = "read-only"'}, {"a.py": "r", "~/a": "r"}),
    "opencode: both files, and the defaults": (
        {OPENCODE: {}, OPENCODE + "c": {"permission": {"read": {"keys/*.txt": "deny", "*/b": "ask"}}}},
        {
            "keys/a/b.txt": "-",
            "b": "-",
            "x/.env": "-",
            ".env.local": "-",
            ".env.example": "w",
            ".env/a.py": "w",
        },
    ),
    "opencode: an allow list": (
        {OPENCODE: {"permission": {"read": {"*": "deny", "src/*": "allow", "src/*.key": "deny"}}}},
        {"a.py": "-", "src/a/b.py": "w", "src/a/b.key": "-", "lib/src/a": "-", ".": "w"},
    ),
    "opencode: one word": ({OPENCODE: {"permission": "ask"}}, {"a.py": "-"}),
    "opencode: a project allows again": (
        {
            OPENCODE: {
                "permission": {"edit": {"*.lock": "deny", "*.py": "ask"}, "bash": {"rm *": "ask"}, "skimfold_*": "ask"}
            },
            "opencode.json": {"permission": {"read": {".env": "allow"}, "external_directory": {"~/lib/*": "allow"}}},
        },
        {".env": "w", "a/.env": "-", "~/lib/a": "w", "uv.lock": "r", "a.py": "w"},
    ),
    "opencode: the second version, and the default agent": (
        {
            OPENCODE: {
                "permissions": [{"action": "read", "resource": "a*", "effect": "deny"}],
                "agent": {"build": {"tools": {"write": False}}, "other": {"permission": "deny"}},
            }
        },
        {"a/b": "-", "b": "r"},
    ),
    "opencode: agents' files, of which another's names only files": (
        {
            OPENCODE: {"agents": {"build": {"permissions": [{"action": "read", "resource": "a", "effect": "deny"}]}}},
            "~/.config/opencode/agent/build.md": "---\npermissions:\n- {action: edit, resource: b, effect: deny}",
            ".opencode/agents/docs.md": "---\npermission:\n  edit: deny\n  read: {'*': deny, c: deny}\n---\nedit: no",
        },
        {"a": "-", "b": "r", "c": "-", "d": "w"},
    ),
    "gemini: an allow list of tools": ({GEMINI: {"tools": {"core": ["read_file"]}}}, {"a.py": "r"}),
    "gemini: an excluded tool": ({GEMINI: {"tools": {"exclude": ["read_file"]}}}, {"a.py": "-"}),
    "gemini: a policy on every tool": (
        {"~/.gemini/policies/a.toml": policy({"toolName": "*", "decision": "deny"})},
        {"a": "-"},
    ),
    "gemini: policies by priority": (
        {
            GEMINI: {"policyPaths": ["~/more"]},
            "~/more/a.toml": policy(
                {"toolName": "read_file", "argsPattern": "sample", "decision": "allow", "priority": 9},
                {"toolName": "read_file", "argsPattern": "plan", "decision": "allow", "priority": 9, "modes": ["plan"]},
                {"toolName": ["read_file"], "argsPattern": '\0"file_path":".*\\.env"', "decision": "ask_user"},
                {"mcpName": "db", "toolName": "*", "decision": "deny"},
            ),
        },
        {"a/b.env": "-", "plan.env": "-", "sample.env": "w", "a.envy": "w"},
    ),
    "gemini: a pattern that cannot be matched as written is widened": (
        {
            "~/.gemini/policies/a.toml": policy(
                {"toolName": "read_file", "argsPattern": r"\.env(?!\.(example|sample))", "decision": "deny"},
                {"toolName": "replace", "argsPattern": r"(a)\1", "decision": "deny"},
            )
        },
        {".env": "-", "b.py": "r"},
    ),
    "cursor: the exceptions of an ignore file": (
        {
            ".cursorignore": "*.pem\n!public.pem\n!src/\nvault/\n!vault/a\n",
            ".cursor/cli.json": claude(deny=["Write(*.lock)"]),
        },
        {"src/a.pem": "-", "public.pem": "w", "vault/a": "-", "~/a.pem": "w", "uv.lock": "r"},
    ),
    "zed: its list adds to the defaults": (
        {ZED: {"private_files": ["**/*.{p12,pfx}"], "file_scan_exclusions": ["**/hidden"]}},
        {"a.pfx": "-", ".env.local": "-", "a/secrets.yml": "-", "a.crt": "-", "hidden/a": "-", "a.py": "w"},
    ),
    "zed: the fallback for tools": (
        {
            ZED: {
                "agent": {
                    "tool_permissions": {
                        "default": "deny",
                        "tools": {"edit_file": {"always_allow": [{"pattern": "^SRC/"}]}},
                    }
                }
            }
        },
        {"a.py": "r", "src/a.py": "w"},
    ),
    "windsurf: Devin's rules": (
        {
            "~/.config/devin/config.json": claude(deny=["Read(*.pem)"]),
            ".devin/config.local.json": claude(ask=["Write(a/**)"]),
        },
        {"b/a.pem": "-", "a/b": "r", "a.py": "w"},
    ),
    "copilot: the sandbox": (
        {
            "~/.copilot/settings.json": {
                "sandbox": {"userPolicy": {"filesystem": {"deniedPaths": ["~/keys"], "readonlyPaths": ["~/lib"]}}}
            }
        },
        {"~/keys/a": "-", "~/lib/a": "r", "a.py": "w"},
    ),
    "gemini: a question before every read": (
        {"~/.gemini/policies/a.toml": policy({"toolName": "read_file", "decision": "ask_user"})},
        {"a": "-"},
    ),
    "antigravity: its rules": (
        {"~/.gemini/antigravity-cli/settings.json": claude(deny=["read_file(~/keys)", "write_file(*)"])},
        {"~/keys/a": "-", "a.py": "r"},
    ),
}


def client_in(case):
    return case.partition(":")[0].replace("claude", "claude-code")


@pytest.mark.parametrize("case", CASES)
def test_the_profile_refuses_what_the_client_does_and_no_more(case):
    files, expected = CASES[case]
    lay(files)
    do("install", "--client", client := client_in(case))
    for found in (settings_of(client), at_start(client)):
        assert verdicts(found, expected) == expected and not runs(found)
    assert "nothing to change" in do("install", "--client", client)


@pytest.mark.parametrize("case", CASES)
def test_a_rule_that_was_written_after_install_holds_from_the_next_start(case, state):
    files, expected = CASES[case]
    place(state / "profiles" / f"{client_in(case)}.json", {"version": 1})
    lay(files)
    found = at_start(client_in(case))
    assert verdicts(found, expected) == expected and not runs(found)


@linux_only
@pytest.mark.parametrize(
    ("client", "file", "content"),
    [
        ("claude-code", "/etc/claude-code/managed-settings.d/a.json", claude(deny=["Read(a.txt)"])),
        ("codex", "/etc/codex/requirements.toml", '[permissions.filesystem]\ndeny_read = ["/**/a.txt"]'),
        (
            "gemini",
            "/etc/gemini-cli/policies/a.toml",
            policy({"toolName": "*", "argsPattern": "a.txt", "decision": "deny"}),
        ),
        ("opencode", "/etc/opencode/opencode.json", {"permission": {"read": {"a.txt": "deny"}}}),
    ],
)
def test_an_administrators_rules_count(client, file, content):
    lay({file: content})
    do("install", "--client", client)
    assert verdicts(settings_of(client), ["a.txt", "b"]) == {"a.txt": "-", "b": "w"}


@pytest.mark.parametrize(
    ("system", "name", "content"),
    [
        ("win32", "D/Programs/ClaudeCode/managed-settings.json", claude(deny=["Bash"])),
        (
            "darwin",
            "Library/Managed Preferences/me/com.anthropic.claudecode.plist",
            plistlib.dumps(claude(deny=["Bash"])),
        ),
    ],
)
def test_managed_settings_are_found_on_windows_and_macos(system, name, content, system_root, home, monkeypatch):
    place(system_root / name, content)
    places = Places(home, {"PROGRAMFILES": str(system_root / "D/Programs")}, system)
    monkeypatch.setattr(rules_files, "Places", lambda: places)
    assert not runs(at_start_with_profile("claude-code"))


def test_a_policy_in_the_windows_registry_counts(monkeypatch):
    def open_key(hive, key):
        if (hive, key) != ("machine", r"SOFTWARE\Policies\ClaudeCode"):
            raise FileNotFoundError
        return contextlib.nullcontext({"Settings": (json.dumps(claude(deny=["Read(a)"])), 1)})

    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="user", HKEY_LOCAL_MACHINE="machine", OpenKey=open_key, QueryValueEx=dict.get
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    monkeypatch.setattr(rules_files, "sys", SimpleNamespace(platform="win32"))
    assert verdicts(at_start_with_profile("claude-code"), ["a", "b"]) == {"a": "-", "b": "w"}


def at_start_with_profile(client):
    place(Home.find().profile(client), {})
    return at_start(client)


@pytest.mark.parametrize(
    ("client", "files", "reason"),
    [
        ("claude-code", {CLAUDE: claude(ask=["Bas*(git push *)"])}, "rules for commands"),
        ("claude-code", {CLAUDE: claude(confineShell=False)}, "permissions.confineShell"),
        ("claude-code", {CLAUDE: claude(deny="Bash")}, "permissions.deny"),
        ("claude-code", {CLAUDE: claude(deny=["Read(${SECRETS}/a)"])}, "the pattern ${SECRETS}/a"),
        ("claude-code", {CLAUDE: {"sandbox": {"jail": 1}}}, "sandbox.jail"),
        ("claude-code", {CLAUDE: {"sandbox": True}}, "(sandbox in"),
        ("claude-code", {CLAUDE: {"shellPermissions": "strict"}}, "shellPermissions"),
        ("codex", {CODEX: 'sandbox_mode = "danger-full-access"\nsandbox_rules = 1'}, "sandbox_rules"),
        (
            "codex",
            {CODEX: 'sandbox_mode = "danger-full-access"', "~/.codex/rules/a.rules": 'decision = "prompt"'},
            "commands",
        ),
        ("codex", {CODEX: PROFILE + 'ports = 1\nfilesystem = {":cache" = "deny"}'}, "the path :cache"),
        ("opencode", {OPENCODE: {"permission": {"spawn": "deny"}}}, "permission.spawn"),
        ("opencode", {OPENCODE: {"tools": {"bash": False}}}, "rules for commands"),
        ("gemini", {GEMINI: {"security": {"toolSandboxing": True}}}, "a sandbox"),
        ("gemini", {GEMINI: {"security": {"sandboxProfile": "a"}}}, "security.sandboxProfile"),
        (
            "gemini",
            {GEMINI: {"tools": {"core": ["run_shell_command(git)", "read_file", "replace"]}}},
            "rules for commands",
        ),
        (
            "gemini",
            {
                "~/.gemini/policies/a.toml": policy(
                    {"toolName": "read_file", "argsPattern": "(?=a)", "decision": "deny"}
                )
            },
            "(?=a)",
        ),
        ("vscode", {VSCODE: {"chat.agent.sandbox.enabledWindows": "on"}}, "a sandbox"),
        ("vscode", {".vscode/settings.json": {"chat": {"agent": {"sandbox.enabled": True}}}}, "a sandbox"),
        ("vscode", {VSCODE: {"chat.tools.terminal.autoApprove": {"rm": {"approve": False}}}}, "rules for commands"),
        ("vscode", {VSCODE: {"chat.agent.permissions.deny": ["a"]}}, "chat.agent.permissions.deny"),
        ("claude-code", {CLAUDE: {"sandbox": {"network": {"covers": "everything"}}}}, "a sandbox"),
        ("copilot", {"~/.copilot/settings.json": {"sandbox": {"enabled": True}}}, "a sandbox"),
        ("zed", {ZED: {"agent": {"sandbox": "on"}}}, "agent.sandbox"),
        ("windsurf", {".devin/config.json": claude(deny=["Exec(rm)"])}, "rules for commands"),
        ("antigravity", {"~/.gemini/antigravity-cli/settings.json": {"enableTerminalSandbox": True}}, "a sandbox"),
        ("antigravity", {"~/.gemini/antigravity-cli/settings.json": {"toolPermission": "strict"}}, "toolPermission"),
        ("cursor", {".cursor/sandbox.json": {"type": "workspace_readonly"}}, "a sandbox"),
        ("pi", {"~/.pi/agent/mcp.json": {"permissions": {"a": 1}}}, "(permissions in"),
    ],
)
def test_skim_run_is_off_and_install_says_why(client, files, reason):
    lay(files)
    assert reason in do("install", "--client", client).partition("skim_run is off: ")[2]
    assert not runs(settings_of(client))


@pytest.mark.parametrize(
    ("client", "files"),
    [
        *((name, {}) for name in CLIENTS if name != "codex"),
        (
            "claude-code",
            {
                CLAUDE: claude(allow=["Bash"], deny=["WebFetch", "mcp__*"], defaultMode="plan")
                | {"sandbox": {"enabled": False}}
            },
        ),
        ("claude-code", {CLAUDE: {"permissions": {"//": "why"}, "_permissions": {"deny": ["Bash"]}, "sandbox": False}}),
        ("cursor", {"~/.cursor/cli-config.json": {"showSandboxIntro": False, "sandbox": {"mode": "disabled"}}}),
        ("antigravity", {"~/.gemini/antigravity-cli/settings.json": {"toolPermission": "request-review"}}),
        ("opencode", {OPENCODE: {"permission": {"external_directory": "ask"}, "tools": {"other_*": False}}}),
        ("vscode", {VSCODE: {"chat.permissions.default": "default"}}),
        ("codex", {CODEX: 'default_permissions = ":danger-full-access"'}),
        (
            "opencode",
            {OPENCODE: {"mcp": {"db": {}}, "permission": {"db_*": "deny", "webfetch": "ask", "bash": "allow"}}},
        ),
        ("vscode", {VSCODE: {"chat.agent.sandbox.enabled": "off", "chat.tools.terminal.autoApprove": {"ls": True}}}),
    ],
)
def test_skim_run_stays_on_where_nothing_binds_the_clients_own_shell(client, files):
    lay(files)
    do("install", "--client", client)
    assert runs(at_start(client))


def test_a_projects_exception_stays_in_that_project(work, home, monkeypatch):
    lay({"opencode.json": {"permission": {"read": "allow"}}})
    do("install", "--client=opencode")
    assert verdicts(at_start("opencode"), [".env"]) == {".env": "w"}
    (home / "other").mkdir()
    monkeypatch.chdir(home / "other")
    assert verdicts(at_start("opencode"), [".env"]) == {".env": "-"}


def test_a_projects_rule_for_other_folders_holds_only_in_that_project(work, home):
    other = home / "other"
    configure("claude-code", {"projects": {str(other): {}}})
    place(other / ".claude/settings.json", claude(ask=["Read"], deny=[f"Read({work.as_posix()}/**)", "Read(a)"]))
    do("install")
    assert verdicts(settings_of("claude-code"), ["a", "~/other/a"]) == {"a": "w", "~/other/a": "-"}
    assert Access(other, None, settings_of("claude-code"), Home.find().path).refusal(work / "b")


@linux_only
def test_a_server_that_codexs_administrator_does_not_list_stays():
    lay({CODEX: '[mcp_servers.db]\ncommand = "x"', "/etc/codex/requirements.toml": "[mcp_servers.skimfold]"})
    assert "db is left in place: it is switched off" in do("wrap")


def test_rules_at_the_top_of_a_repository_hold_in_its_subfolders(work, monkeypatch):
    lay({".git/HEAD": "", "opencode.json": {"permission": {"read": {"keys/*": "deny"}}}, "lib/a.py": ""})
    monkeypatch.chdir(work / "lib")
    assert verdicts(at_start_with_profile("opencode"), ["../keys/a", "../a.py"]) == {"../keys/a": "-", "../a.py": "w"}


@pytest.mark.parametrize("name", [CLAUDE, ".claude/settings.json"])
def test_a_settings_file_that_cannot_be_read_closes_what_it_may_guard(name):
    do("install", "--client=claude-code")
    lay({name: '{"permissions": '})
    with pytest.raises(AccessError, match=r"settings\.json"):
        Access(Path.cwd(), None, at_start("claude-code"), Home.find().path).locate("a.py")
    assert not runs(at_start("claude-code"))


@pytest.mark.parametrize("name", [VSCODE, ".vscode/settings.json"])
def test_broken_settings_close_no_file_where_they_can_hold_no_rule_for_files(name):
    do("install", "--client=vscode")
    lay({name: '{"a": 1 "b": 2}'})
    assert verdicts(found := at_start("vscode"), ["a.py"]) == {"a.py": "w"} and not runs(found)


def test_install_names_the_other_project_that_turns_skim_run_off(home):
    configure("claude-code", {"projects": {str(home / "other"): {}}})
    place(home / "other/.claude/settings.json", claude(deny=["Bash(rm *)"]))
    assert "has rules for commands (in ~/other)" in do("install").replace("\\", "/")


def test_a_server_that_claude_code_starts_without_a_profile_has_its_rules(work, monkeypatch):
    lay({CLAUDE: claude(deny=["Read(a.txt)"])})
    assert verdicts(at_start(None), ["a.txt"]) == {"a.txt": "w"}
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(work))
    assert verdicts(at_start(None), ["a.txt"]) == {"a.txt": "-"}


def test_a_server_that_is_banned_after_wrap_does_not_start(work, capsys):
    configure("claude-code", {"mcpServers": {"my.db": NOTES, "notes": NOTES}})
    do("wrap")
    lay({".claude/settings.json": {"deniedMcpServers": [{"serverName": "my.db"}]}})
    assert list(definitions(at_start("claude-code"), work)) == ["notes"]
    assert "my-db is not started" in capsys.readouterr().err


def test_a_set_is_not_mistaken_for_one_with_the_same_patterns():
    for lists in (["denyWrite"], ["denyWrite", "denyRead"]):
        lay({CLAUDE: {"sandbox": {"filesystem": {name: ["~/a"] for name in lists}}}})
        do("install", "--client=claude-code")
    assert verdicts(settings_of("claude-code"), ["~/a"]) == {"~/a": "-"}


@posix_only
def test_a_symlink_leads_neither_out_of_the_working_directories_nor_to_a_false_refusal(work, home):
    lay({CLAUDE: claude(blockReadsOutsideWorkingDirectories=True)})
    (work / "out").symlink_to(home)
    (home / "alias").symlink_to(work)
    assert verdicts(at_start_with_profile("claude-code"), ["out/a", "~/alias/a"]) == {"out/a": "-", "~/alias/a": "w"}


def test_every_tool_keeps_to_an_allow_list_and_patch_to_the_rules_for_edits(write):
    lay({OPENCODE: {"permission": {"read": {"*": "deny", "src/*": "allow"}, "edit": "deny"}}})
    for name in ("src/open.py", "shut.py", "lib/shut.py"):
        write(name, "def marked(): pass\n")
    do("install", "--client=opencode")
    place(Home.find().config, parsed(Home.find().profile("opencode")))
    with Session() as session:
        for reply in (
            session.grep("marked"),
            session.repo(query="marked"),
            session.open("."),
            session.find("marked"),
            session.expand(".", "marked"),
        ):
            assert "open.py" in reply.text and "shut" not in reply.text
        with pytest.raises(AccessError, match=r"permission\.read"):
            session.grep("marked", "lib")
        with pytest.raises(AccessError, match=r"permission\.edit"):
            session.patch(session.open("src/open.py").handle, "L1", "")
        with pytest.raises(AccessError, match=r"permission\.edit"):
            session.patch(session.open("src/open.py").handle, "marked", rename="other")


def test_an_edit_that_opencode_asks_about_is_refused_until_it_asks_about_skim_patch(state):
    lay({OPENCODE: {"permission": {"edit": {"*.py": "ask"}}}})
    place(state / "profiles/opencode.json", {})
    assert verdicts(at_start("opencode"), ["a.py", "a.md"]) == {"a.py": "r", "a.md": "w"}
    do("install", "--client=opencode")
    assert verdicts(at_start("opencode"), ["a.py"]) == {"a.py": "w"}


def test_what_git_ignores_is_refused_as_gemini_does():
    do("install", "--client=gemini")
    lay({".git/HEAD": "", ".gitignore": "# keys\n.env\n"})
    assert verdicts(at_start("gemini"), [".env", "a"]) == {".env": "-", "a": "w"} and runs(at_start("gemini"))
    lay({"lib/.gitignore": "/keys/\n!.env\n", "vault/.gitignore": "*\r\n", "lib/keys/.gitignore": "!a"})
    deeper = {"lib/keys/a": "-", "lib/x/keys/a": "w", "keys/a": "w", "lib/.env": "w", "x/.env": "-", "vault/a": "-"}
    assert verdicts(at_start("gemini"), deeper) == deeper
    lay({".gemini/settings.json": {"context": {"fileFiltering": {"respectGitIgnore": False}}}})
    assert verdicts(at_start("gemini"), [".env"]) == {".env": "w"}


def test_vs_code_has_the_guards_and_the_hooks_of_the_copilot_inside_it(home):
    denied = {"sandbox": {"enabled": True, "userPolicy": {"filesystem": {"deniedPaths": ["keys"]}}}}
    lay({"~/.copilot/settings.json": denied})
    assert "VS Code has a sandbox" in do("install", "--client=vscode")
    assert verdicts(found := at_start("vscode"), ["keys/a", "a"]) == {"keys/a": "-", "a": "w"} and not runs(found)
    assert parsed(hooks := home / ".copilot/hooks/skimfold.json")["hooks"]["postToolUse"][0]["args"][-1] == "copilot"
    do("install", "--client=copilot")
    do("uninstall", "--client=copilot")
    assert hooks.exists()
    do("uninstall")
    assert not hooks.exists()


@pytest.mark.parametrize(
    ("rules", "refused"),
    [
        ({"edit": "deny"}, ["patch"]),
        ({"bash": {"*": "allow", "rm *": "deny"}}, ["run"]),
        ({"read": "deny"}, ["open", "patch", "run"]),
        ({"edit": "deny", "skimfold_skim_patch": "allow"}, []),
    ],
)
def test_an_agent_of_an_opencode_project_is_refused_what_it_may_not_do(work, rules, refused):
    def refusals(agent):
        call = {"kind": "call", "cwd": str(work), "agent": agent}
        tools = ("open", "patch", "run")
        return [tool for tool in tools if answer_event("opencode", call | {"tool": f"skimfold_skim_{tool}"})]

    lay({"opencode.json": {"agent": {"review": {"permission": rules}}}})
    assert refusals("review") == refused and refusals("build") == []


ASKS = {"skimfold_skim_run": "ask", "skimfold_skim_patch": "ask"}


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ({}, ASKS),
        ({"*": "allow"}, ASKS),
        ({"*": "deny", "read": "allow"}, {}),
        ({"skimfold_*": "allow"}, {}),
        ({"skimfold_skim_run": "deny"}, {"skimfold_skim_patch": "ask"}),
    ],
)
def test_opencode_asks_before_run_and_patch_unless_the_user_has_decided(before, added):
    original = configure("opencode", {"permission": before}).read_bytes()
    for _ in range(2):
        do("install")
        assert parsed(user_file("opencode"))["permission"] == before | added
    do("uninstall")
    assert user_file("opencode").read_bytes() == original


def test_an_agent_of_opencodes_is_denied_the_tools_that_would_get_round_its_rules():
    own = {"explore": {"permission": {"edit": "allow"}}, "shut": {"permission": "deny"}}
    path = configure("opencode", {"agent": own})
    lay({"~/.config/opencode/agents/review.md": "---\ntools:\n  bash: false\n---\n"})
    for _ in range(2):
        do("install")
        assert parsed(path)["agent"] == own | {
            "plan": {"permission": {"skimfold_skim_patch": "deny"}},
            "review": {"permission": {"skimfold_skim_run": "deny"}},
        }


def test_the_second_version_of_opencode_asks_too():
    path = configure("opencode", {"permissions": []})
    do("install")
    assert parsed(path)["agents"]["plan"]["permissions"][0]["effect"] == "deny"
    assert {rule["action"]: rule["effect"] for rule in parsed(path)["permissions"]} == ASKS


def test_the_rule_goes_into_the_file_that_gemini_was_told_to_read(home):
    lay({GEMINI: {"context": {"fileName": ["AGENTS.md", "CONTEXT.md"]}}})
    do("install", "--client=gemini")
    assert [path.name for path in home.glob(".gemini/*.md")] == ["AGENTS.md"]


_KEYS = """permissions permission deny ask sandbox filesystem denyRead allowRead credentials files path read *
agent tools core rule toolName argsPattern decision priority default_permissions extends p :workspace_roots :root
tool_permissions edit_file always_deny pattern default private_files additionalDirectories
blockReadsOutsideWorkingDirectories"""
_WORDS = st.sampled_from(_KEYS.split())
_TEXT = _WORDS | st.text("a*/.!~[]{},\\$(\0 ", max_size=6).flatmap(
    lambda text: st.sampled_from([text, f"Read({text})"])
)
_VALUES = st.recursive(
    st.none() | st.booleans() | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS | _TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=80)
@given(st.dictionaries(_WORDS, _VALUES, max_size=4), st.lists(_TEXT, max_size=3))
def test_no_settings_keep_a_server_from_starting(content, texts):
    content = (
        claude(deny=texts) | {"permission": {"read": dict.fromkeys(texts, "deny")}, "private_files": texts} | content
    )
    for client in CLIENTS.values():
        name = "config.toml" if client.format == "toml" else "settings.json"
        limits = limits_in(client, [RulesFile(Path.home() / name, None, content)], None)
        found = Settings(values={"paths.deny": limits.denied_paths}, rule_layers=[limits.rule_sets])
        assert verdicts(found, ["a"])["a"] in "-rw"
