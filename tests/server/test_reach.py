"""A server reaches no further than its client's own tools do unasked, and follows the rules as they change."""

import json
import os
import re
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types
from support.client_files import do, place
from support.programs import SKIMFOLD, posix_only

pytestmark = pytest.mark.anyio
SECRET = "marked = 'old'\n"


def connect(*options, name="any", **more):
    command, *arguments = SKIMFOLD
    server = StdioServerParameters(command=command, args=[*arguments, "serve", *options], env=dict(os.environ))
    return Client(server, client_info=types.Implementation(name=name, version="1"), **more)


async def said(client, tool, **arguments):
    return (await client.call_tool(f"skim_{tool}", arguments)).content[0].text


async def opens(client, path):
    return SECRET in await said(client, "open", path=str(path))


async def patches(client, path):
    await said(client, "patch", handle=str(path), old_text="old", new_text="new")
    return Path(path).read_text(encoding="utf-8") != SECRET


@posix_only
async def test_no_tool_leaves_the_project_until_the_setting_that_the_refusal_names_is_made(work, home, state, session):
    key = place(home / "keys" / "a.py", SECRET)
    (work / "link.py").symlink_to(key)
    (work / "linked").symlink_to(key.parent)
    handle, found = session.open(str(key)).handle, session.grep("marked", str(key.parent)).handle
    async with connect(name="opencode") as client:
        for tool, arguments in (
            *(("open", {"path": path}) for path in (str(key), "../home/keys/a.py", "linked/a.py", "link.py", "..")),
            *(("grep", {"pattern": "marked", "path": path}) for path in ("~", "linked")),
            *(("expand", {"handle": each, "anchors": ["L1"]}) for each in (handle, found)),
            ("search", {"handle": handle, "query": "marked"}),
            ("repo", {"path": "~/keys"}),
            ("find", {"names": ["marked"], "path": "~/keys"}),
            ("patch", {"handle": handle, "anchor": "L1", "new_text": ""}),
        ):
            assert "is outside the project" in await said(client, tool, **arguments), (tool, arguments)
        assert "'old'" not in await said(client, "grep", pattern="marked") + await said(client, "repo", query="marked")
        assert "exit 0" in await said(client, "run", command="true")
        glob, file = re.search(
            r'add (".*") to paths.allow in (.*)\.$', await said(client, "open", path="link.py")
        ).groups()
        place(Path(file), {"paths": {"allow": [json.loads(glob)]}})
        assert await opens(client, key) and await patches(client, "link.py")
        assert not await opens(client, place(home / "b.py", SECRET))


async def test_a_client_that_is_not_known_has_no_limit(home):
    async with connect(name="pipeline") as client:
        assert await opens(client, place(home / "a.py", SECRET))


async def test_extra_folders_are_patched_saved_outputs_only_read_and_settings_never_patched(work, home):
    do("install", "--client=claude-code")
    rules = {"additionalDirectories": ["~/lib", "~/.claude/hooks"], "allow": ["Read(~/docs/**)"]}
    place(work / ".claude/settings.json", {"permissions": rules})
    projects = home / ".claude/projects"
    mine = projects / re.sub("[^a-zA-Z0-9]", "-", str(work))
    expected = {
        "w": [work / "a.py", home / "lib/a.py", work / ".github/workflows/a.yml", work / ".claude/worktrees/b/a.py"],
        "r": [
            *(home / "docs/a", mine / "s/tool-results/a.txt", home / "lib/.git/config", home / ".claude/hooks/a.sh"),
            *(work / name for name in (".git/hooks/pre-commit", "sub/.GIT", ".mcp.json", ".claude/agents/a.md")),
            *(work / name for name in ("opencode.json", ".cursorignore", "skimfold.json", ".github/hooks/a.json")),
            *(work / name for name in (".envrc", "web/.npmrc", ".cargo/config.toml", ".pre-commit-config.yaml")),
        ],
        "-": [home / "lib2/a.py", mine / "s.jsonl", projects / "other/s/tool-results/a.txt"],
    }
    async with connect("--profile", "claude-code") as client:
        for verdict, paths in expected.items():
            for path in paths:
                place(path, SECRET)
                assert (await opens(client, path), await patches(client, path)) == (verdict != "-", verdict == "w"), (
                    path
                )


@posix_only
async def test_settings_are_not_patched_under_another_name(work, home):
    kept = place(work / "dotfiles/gemini.json", SECRET)
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(kept)
    (work / "alias").symlink_to(place(work / ".git/config", SECRET))
    async with connect(name="codex-mcp-client") as client:
        assert not await patches(client, kept) and not await patches(client, "alias")


async def test_a_rule_holds_from_the_next_call_and_no_longer_once_it_is_lifted(work, home, state):
    rules = place(home / ".claude/settings.json", {"permissions": {"deny": ["Read(a.py)", "Bash(rm *)"]}})
    for name in ("a.py", "b.py"):
        place(work / name, SECRET)
    do("install", "--client=claude-code")
    async with connect("--profile", "claude-code") as client:

        async def now():
            return (
                await opens(client, "a.py"),
                await opens(client, "b.py"),
                "exit 0" in await said(client, "run", command="exit 0"),
            )

        assert await now() == (False, True, False)
        assert "Claude Code has rules for commands" in await said(client, "run", command="exit 0")
        place(rules, {})
        assert await now() == (True, True, True)
        local = place(work / ".claude/settings.local.json", {"permissions": {"deny": ["Read(b.py)"]}})
        assert await now() == (True, False, False)
        assert "b.py" not in await said(client, "grep", pattern="marked")
        local.unlink()
        place(state / "config.json", '{"paths": ')
        assert await now() == (False, False, False)
        place(state / "config.json", {"paths": {"deny": ["a.py"]}})
        assert await now() == (False, True, False)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_folder_that_the_client_lists_as_a_root_is_opened(work, home, mode):
    folders = [work]

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    path = place(home / "lib/a.py", SECRET)
    async with connect(name="Visual Studio Code - Insiders", mode=mode, list_roots_callback=roots) as client:
        assert "is outside the project" in await said(client, "open", path=str(path))
        folders.append(path.parent)
        assert await opens(client, path)


async def test_a_server_that_was_added_by_hand_keeps_the_rules_in_an_agents_file(work, home):
    place(work / "a.cfg", SECRET)
    front = "---\r\ndescription: Use: always\r\npermission:\r\n  bash: deny\r\n  read:\r\n    '*.cfg': deny\r\n---\r\n"
    async with connect(name="opencode", mode="legacy") as client:
        assert await opens(client, "a.cfg")
        place(work / ".opencode/agents/build.md", front)
        assert not await opens(client, "a.cfg")
        assert "skim_run" not in [tool.name for tool in (await client.list_tools()).tools]
