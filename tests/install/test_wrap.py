"""wrap and unwrap: what moves, what stays, and what each folder sees afterwards."""

import contextlib
import itertools
import json
import os
import re
import shutil
import sqlite3

import pytest
from support.client_files import NOTES, behind_gateway, cli, configure, do, parsed, place, servers_in, settings_of
from support.gateway_rig import scripted

from skimfold.gateway.entries import configured_servers
from skimfold.permissions.config import Places
from skimfold.store.home import Home


def server(command):
    return {"command": command}


def commands(client, folder=None, path=None):
    return {id: launch.command for id, launch in behind_gateway(client, folder, path).items()}


def only(client, entry):
    """Wraps a file with one server, and gives what the command printed."""
    key = {"vscode": "servers", "zed": "context_servers", "opencode": "mcp"}.get(client, "mcpServers")
    configure(client, f"[mcp_servers.it]\n{entry}\n" if client == "codex" else {key: {"it": entry}})
    return do("wrap")


@pytest.mark.parametrize(
    ("first", "undone_first"), list(itertools.product(["install", "wrap"], ["uninstall", "unwrap"]))
)
def test_install_and_wrap_share_one_entry_in_any_order(first, undone_first):
    path = configure("cursor", {"mcpServers": {"notes": NOTES}})
    original = path.read_bytes()
    do(first)
    assert ("gateway" in servers_in("cursor")["skimfold"]["args"]) == (first == "wrap")
    do("wrap" if first == "install" else "install")
    assert servers_in("cursor")["skimfold"]["args"] == ["serve", "--profile", "cursor"]
    do(undone_first)
    still_wrapped = undone_first == "uninstall"
    assert ("gateway" in servers_in("cursor")["skimfold"]["args"]) == still_wrapped
    assert ("notes" in behind_gateway("cursor")) == still_wrapped != ("notes" in servers_in("cursor"))
    do("unwrap" if still_wrapped else "uninstall")
    assert path.read_bytes() == original


def test_each_client_keeps_its_own_server_of_a_shared_name(state):
    place(state / "config.json", {"mcpServers": {"notes": server("shared")}})
    for client in ("cursor", "pi"):
        configure(client, {"mcpServers": {"notes": server(client)}})
    do("wrap")
    assert commands("cursor") == {"notes": "shared", "notes-2": "cursor"}
    assert commands("pi") == {"notes": "shared", "notes-2": "pi"}


def test_awkward_names_get_distinct_valid_ids():
    names = ["my.notes", "my notes", "my-notes", "a__b", "Café_", "笔记", "\x1b[2J"]
    configure("cursor", {"mcpServers": {name: server(name) for name in names}})
    assert "\x1b" not in do("wrap")
    found = commands("cursor")
    assert sorted(found.values()) == sorted(names) and found["my-notes"] == "my-notes" and found["Cafe"] == "Café_"


def test_wrap_works_from_the_home_folder(home, monkeypatch):
    monkeypatch.chdir(home)
    only("cursor", NOTES)
    assert list(behind_gateway("cursor")) == ["it"]


@pytest.mark.parametrize(
    ("client", "written", "meant"),
    [
        (
            "claude-code",
            "${SET} ${UNSET} ${UNSET:-d} $SET ${env:SET} ${userHome}",
            "v ${UNSET} d $SET ${env:SET} ${userHome}",
        ),
        ("claude-desktop", "${SET} $${SET}", "${SET} $${SET}"),
        ("cursor", "${env:SET}${env:UNSET}${/}${SET} ${userHome} ${workspaceFolder}", f"v{os.sep}${{SET}} HOME WORK"),
        ("gemini", "$SET ${SET} ${UNSET:-d}", "v v d"),
        ("opencode", "{env:SET} ${SET}", "v ${SET}"),
        ("pi", "${SET} $SET $$SET $${SET} $!", "v v $SET ${SET} !"),
    ],
)
def test_variables_keep_their_meaning(client, written, meant, home, work, monkeypatch):
    monkeypatch.setenv("SET", "v")
    only(client, {"command": "x", "environment" if client == "opencode" else "env": {"A": written}})
    assert behind_gateway(client)["it"].env == {"A": meant.replace("HOME", str(home)).replace("WORK", str(work))}


@pytest.mark.parametrize(
    ("client", "entry", "expected"),
    [
        ("opencode", {"type": "local", "command": ["x", "-y"], "enabled": True}, {"command": "x", "args": ("-y",)}),
        (
            "zed",
            {"command": {"path": "x", "args": ["-y"], "env": None}, "settings": {}},
            {"command": "x", "args": ("-y",)},
        ),
        ("vscode", {"command": "x", "env": {"A": 1, "B": None}}, {"env": {"A": "1"}}),
        ("pi", {"command": "x", "args": ["${PATH}"]}, {"args": ("${PATH}",)}),
        ("gemini", {"httpUrl": "http://localhost:1/sse"}, {"transport": "http", "url": "http://localhost:1/sse"}),
        ("windsurf", {"serverUrl": "https://a.test", "headers": {"X-Api-Key": "k"}}, {"headers": {"X-Api-Key": "k"}}),
        ("codex", 'url = "https://a.test"\nbearer_token_env_var = "SET"', {"headers": {"Authorization": "Bearer v"}}),
        ("codex", 'command = "x"\nenv_vars = ["SET"]\nenv = { A = "${SET}" }', {"env": {"SET": "v", "A": "${SET}"}}),
    ],
)
def test_each_shape_of_entry_starts_the_same_server(client, entry, expected, monkeypatch):
    monkeypatch.setenv("SET", "v")
    only(client, entry)
    assert expected.items() <= vars(behind_gateway(client)["it"]).items()


def test_time_limits_carry_over(work):
    only("codex", 'command = "x"\nstartup_timeout_ms = 90000\ntool_timeout_sec = 300')
    entry = configured_servers(Home.find(), settings_of("codex"), work).entries["it"]
    assert (entry.connect_seconds, entry.call_seconds) == (90, 300)


def test_variables_reach_the_gateway_where_the_client_withholds_them():
    only("codex", 'command = "x"\nenv_vars = ["TOKEN"]')
    only("gemini", {"command": "x", "env": {"KEY": "$TOKEN"}})
    do("install")
    assert "TOKEN" in servers_in("codex")["skimfold"]["env_vars"]
    assert servers_in("gemini")["skimfold"]["env"]["TOKEN"] == "${TOKEN:-}"
    do("unwrap")
    assert "TOKEN" not in json.dumps([servers_in(client)["skimfold"] for client in ("codex", "gemini")])


@pytest.mark.parametrize(
    ("client", "entry", "reason"),
    [
        ("vscode", {"command": "x", "args": ["${input:key}"]}, "${input:key}"),
        ("vscode", {"command": "${config:python.path}"}, "${config:python.path}"),
        ("vscode", {"command": "x", "sandboxEnabled": True}, "sandbox"),
        ("vscode", {"url": "https://a.test", "oauth": {"clientId": "c"}}, "login"),
        ("claude-code", {"type": "http", "url": "https://a.test"}, "login"),
        ("claude-code", {"type": "ws", "url": "ws://localhost"}, "does not speak ws"),
        ("codex", 'command = "x"\nenabled = false', "disabled"),
        ("codex", 'command = "x"\nenabled_tools = []', "per-tool"),
        ("codex", 'command = "x"\n[mcp_servers.it.tools.a]\napproval_mode = "prompt"', "per-tool"),
        ("gemini", {"command": "x", "excludeTools": ["a"]}, "per-tool"),
        ("cursor", {"command": "x", "disabled": True}, "disabled"),
        ("cursor", {"command": "x", "novel": 1}, "novel"),
        ("cursor", {"command": "x", "args": "-y"}, "must be a list"),
        ("cursor", {"command": "uvx", "args": ["skimfold", "serve"]}, "skimfold itself"),
        ("cursor", {"command": "x", "args": [True]}, "other than text"),
        ("cursor", {"command": "x", "args": ["$${env:A}"]}, "directly before a variable"),
        ("cursor", {"url": "http://localhost", "type": "stdio"}, "no command"),
        ("cursor", {"url": "http://[bad"}, "login"),
        ("gemini", {"command": "x", "timeout": "long"}, "not a number"),
        ("codex", 'command = "x"\nenv_vars = [{ name = "A" }]', "not plain names"),
        ("codex", 'command = "x"\ntool_timeout_sec = 3600', "would cut its calls"),
        ("cursor", "text", "not a server"),
        ("pi", {"command": "x", "env": {"A": "!pass show a"}}, "runs a command"),
        ("opencode", {"command": ["x", "{file:~/key}"]}, "{file:~/key}"),
        ("zed", {"settings": {"a": 1}}, "no command"),
    ],
)
def test_what_would_lose_something_stays_and_is_named(client, entry, reason):
    assert reason in only(client, entry).partition("it is left in place: ")[2]
    assert list(servers_in(client)) == ["it"]


@pytest.mark.parametrize(
    ("client", "file", "content"),
    [
        ("claude-code", ".claude/settings.json", {"permissions": {"deny": ["mcp__my_db__drop"]}}),
        ("claude-code", ".claude/settings.json", {"permissions": {"ask": ["mcp__my_db"]}}),
        ("claude-code", "../work/.claude/settings.json", {"hooks": {"PreToolUse": [{"matcher": "mcp__my_db__.*"}]}}),
        ("claude-code", ".claude/settings.json", {"permissions": {"deny": ["mcp__my_*"]}}),
        ("gemini", ".gemini/mcp-server-enablement.json", {"my.db": {"enabled": False}}),
        ("gemini", "../work/.gemini/settings.json", {"mcp": {"excluded": ["my.db"]}}),
        ("cursor", ".cursor/cli-config.json", {"permissions": {"deny": ["Mcp(my.db:drop)"]}}),
    ],
)
def test_a_server_that_the_clients_rules_name_stays(client, file, content, home):
    configure(client, {"mcpServers": {"my.db": server("x"), "my": server("y")}})
    place(home / file, content)
    assert "my.db is left in place" in do("wrap", "--client", client)
    assert list(servers_in(client)) == ["my.db", "skimfold"]


@pytest.mark.parametrize(("rule", "stays"), [("mcp__*__delete*", True), ("mcp__*", False), ("mcp__item", False)])
def test_a_rule_for_some_tools_of_every_server_keeps_them_all_in_place(rule, stays, home):
    place(home / ".claude/settings.json", {"permissions": {"ask": [rule]}})
    only("claude-code", NOTES)
    assert ("it" in servers_in("claude-code")) == stays


def test_naming_a_server_wraps_it_alone_even_if_it_is_remote():
    configure("cursor", {"mcpServers": {"docs": {"url": "https://a.test"}, "notes": NOTES}})
    assert "no server named typo" in do("wrap", "--server=docs", "--server=typo")
    assert list(behind_gateway("cursor")) == ["docs"]


def test_each_claude_code_project_sees_what_it_saw(work):
    first, inner, second, third = work / "a", work / "a" / "inner", work / "b", work / "c"
    projects = {
        str(first): {"mcpServers": {"db": server("a-db"), "own": server("own")}, "disabledMcpServers": ["mail"]},
        str(inner): {"mcpServers": {}},
        str(second): {"mcpServers": {"db": server("b-db") | {"alwaysLoad": True}, "off": server("off")}},
        str(third): {},
    }
    projects[str(second)]["disabledMcpServers"] = ["off"]
    place(third / ".mcp.json", {"mcpServers": {"mail": server("c-mail")}})
    path = configure("claude-code", {"mcpServers": {"db": server("db"), "mail": server("mail")}, "projects": projects})
    original = path.read_bytes()
    do("wrap")
    assert commands("claude-code") == commands("claude-code", inner) == {"db": "db", "mail": "mail"}
    assert commands("claude-code", first) == {"db": "a-db", "own": "own"}
    assert commands("claude-code", second) == {"mail": "mail"}
    assert commands("claude-code", third) == {"db": "db"}
    assert list(parsed(path)["projects"][str(second)]["mcpServers"]) == ["db", "off"]
    assert "nothing to change" in do("wrap")
    do("unwrap")
    assert path.read_bytes() == original


def test_a_server_stays_if_moving_it_would_uncover_another_or_widen_its_scope(home, work):
    projects = {str(work): {"mcpServers": {"db": server("local")}}, str(home): {"mcpServers": {"mine": server("x")}}}
    path = configure("claude-code", content := {"mcpServers": {"db": {"url": "https://a.test"}}, "projects": projects})
    printed = do("wrap")
    assert "hides another server" in printed and "home folder alone" in printed and parsed(path) == content


def test_a_projects_file_is_wrapped_only_by_name_and_keeps_the_users_servers_in_view(work, home):
    configure("cursor", {"mcpServers": {"notes": server("user"), "mail": server("mail")}})
    shared = place(work / ".cursor/mcp.json", {"mcpServers": {"notes": server("${workspaceFolder}")}})
    original = shared.read_bytes()
    assert "--path" in do("wrap") and shared.read_bytes() == original
    do("wrap", "--path", ".cursor/mcp.json")
    assert commands("cursor", work / "sub", shared) == {"notes": str(work), "mail": "mail"}
    assert commands("cursor", home) == {"notes": "user", "mail": "mail"}
    do("install")
    assert servers_in("cursor", shared) == servers_in("cursor")
    do("unwrap", "--path", shared)
    assert shared.read_bytes() == original and commands("cursor") == {"mail": "mail"}


def test_a_projects_file_that_git_restored_is_not_wrapped_again_by_install(work):
    shared = place(work / ".mcp.json", content := {"mcpServers": {"notes": NOTES}})
    do("wrap", "--path", shared)
    place(shared, content)
    do("install", "--client=claude-code")
    assert parsed(shared) == content


def test_a_file_at_an_unknown_place_is_told_by_its_content(work):
    path = place(work / "tools.json", {"context_servers": {"notes": NOTES}})
    do("wrap", "--path", path)
    assert list(behind_gateway("zed", path=path)) == ["notes"]
    do("unwrap")
    assert parsed(path) == {"context_servers": {"notes": NOTES}}
    assert "lists no MCP servers" in cli("wrap", "--path", place(path, "{}")).err
    assert "does not exist" in cli("wrap", "--path", "missing.json").err


def test_a_key_changed_in_the_profile_survives_another_wrap_and_returns_with_its_server(state):
    only("cursor", NOTES | {"env": {"API_KEY": "old", "URL": "${env:URL}"}})
    profile = state / "profiles" / "cursor.json"
    place(profile, profile.read_bytes().replace(b'"old"', b'"new"'))
    do("wrap")
    do("unwrap")
    assert servers_in("cursor") == {"it": NOTES | {"env": {"API_KEY": "new", "URL": "${env:URL}"}}}


def test_an_edit_in_the_profile_that_the_client_could_not_read_is_named(state):
    only("claude-desktop", NOTES)
    profile = state / "profiles" / "claude-desktop.json"
    place(profile, profile.read_bytes().replace(b"dummy-key", b"${KEY}"))
    assert "do not fit" in do("unwrap") and servers_in("claude-desktop") == {"it": NOTES}


@pytest.mark.parametrize(
    ("client", "entry", "edit", "returned"),
    [
        ("cursor", NOTES, {"args": ["-v"]}, NOTES | {"args": ["-v"]}),
        ("opencode", {"command": ["x", "-a"]}, {"command": "y"}, {"command": ["y", "-a"]}),
        ("gemini", {"httpUrl": "http://localhost:1"}, {"url": "http://localhost:2"}, {"httpUrl": "http://localhost:2"}),
        ("cursor", NOTES, {"connectTimeout": 5}, NOTES),
        ("zed", {"command": {"path": "x"}}, {"command": "y"}, {"command": {"path": "x"}}),
    ],
)
def test_an_edit_in_the_profile_returns_in_the_clients_own_form_or_is_named(client, entry, edit, returned, state):
    only(client, entry)
    content = parsed(profile := state / "profiles" / f"{client}.json")
    content["mcpServers"]["it"] |= edit
    place(profile, content)
    assert ("do not fit" in do("unwrap")) == (returned == entry) and servers_in(client) == {"it": returned}


def test_a_projects_entry_is_as_confined_as_the_users_which_it_hides(work):
    configure("cursor", {"mcpServers": {"skimfold": {"command": "skimfold", "args": ["serve", "--root=/src"]}}})
    do("wrap", "--path", shared := place(work / ".cursor/mcp.json", {"mcpServers": {"notes": NOTES}}))
    assert servers_in("cursor", shared)["skimfold"]["args"] == ["serve", "--profile", "cursor", "--root=/src"]


def test_vs_code_starts_the_gateway_in_the_workspace_while_a_server_needs_it():
    only("vscode", {"command": "x", "args": ["${workspaceFolder}"]})
    do("install")
    assert servers_in("vscode")["skimfold"]["cwd"] == "${workspaceFolder}"
    do("unwrap")
    assert "cwd" not in servers_in("vscode")["skimfold"]


def wrapped_project(folder, command="db-server"):
    path = place(folder / ".cursor/mcp.json", {"mcpServers": {"db": NOTES | server(command)}})
    original = path.read_bytes()
    do("wrap", "--path", path)
    return original


@pytest.mark.parametrize("options", [[], ["--path", "store/.cursor/mcp.json"]])
def test_a_renamed_project_is_unwrapped_where_it_is_now(options, work, state):
    original, other = wrapped_project(work / "shop"), wrapped_project(work / "blog", "other-server")
    (work / "shop").rename(work / "store")
    (work / "blog").rename(work / "diary")
    assert "Unwrap it first" in cli("wrap", "--path", "store/.cursor/mcp.json", "--yes").err
    do("unwrap", *options)
    assert (work / "store/.cursor/mcp.json").read_bytes() == original
    do("unwrap")
    assert (work / "diary/.cursor/mcp.json").read_bytes() == other
    assert sorted(os.listdir(work)) == ["diary", "store"] and not list(state.glob("[jp]*/*.json"))


def test_a_project_that_moved_to_another_disk_is_unwrapped_by_name_unless_it_could_be_either_of_two(work):
    original = wrapped_project(work / "shop")
    wrapped_project(work / "blog", "other-server")
    for name in ("shop", "blog"):
        shutil.copytree(work / name, work / "disk" / name)
    for name in ("shop", "blog"):
        (work / name).rename(work / f"{name}-old")
    assert "may have been wrapped in" in cli("unwrap", "--path", "disk/shop/.cursor/mcp.json", "--yes").err
    do("unwrap", "--path", "blog-old/.cursor/mcp.json")
    do("unwrap", "--path", "disk/shop/.cursor/mcp.json")
    assert (work / "disk/shop/.cursor/mcp.json").read_bytes() == original


def test_a_new_folder_of_the_old_name_does_not_get_the_renamed_projects_servers(work):
    original = wrapped_project(work / "shop")
    shutil.copytree(work / "shop", work / "copy")
    assert "no record" in cli("unwrap", "--path", "copy/.cursor/mcp.json", "--yes").err
    (work / "shop").rename(work / "store")
    (work / "shop").mkdir()
    do("unwrap")
    assert (work / "store/.cursor/mcp.json").read_bytes() == original and not os.listdir(work / "shop")


def test_a_deleted_project_is_not_made_again_and_its_servers_go_only_when_it_is_named(work, state):
    wrapped_project(work / "shop")
    shutil.rmtree(work / "shop")
    done = cli("unwrap", "--yes")
    assert done.code == 1 and "is gone" in done.err and b"dummy-key" in (state / "profiles/cursor.json").read_bytes()
    assert "dropped" in do("unwrap", "--path", work / "shop/.cursor/mcp.json")
    assert not os.listdir(work) and not list(state.glob("[jp]*/*.json"))


@pytest.mark.parametrize(
    ("settings", "stay"),
    [
        ({"deniedMcpServers": [{"serverName": "db"}]}, ["db"]),
        ({"deniedMcpServers": [{"serverCommand": ["db-server", "-v"]}, {"serverCommand": ["notes-server"]}]}, ["db"]),
        ({"deniedMcpServers": [{"serverUrl": "http://LOCALHOST:*/mcp"}]}, ["web"]),
        ({"allowedMcpServers": [{"serverName": "skimfold"}, {"serverName": "notes"}]}, ["db", "web"]),
        ({"allowedMcpServers": [{"serverName": "notes"}]}, ["db", "notes", "web"]),
        (
            {"allowedMcpServers": [{"serverName": "skimfold"}, {"serverCommand": ["db-server", "-v"]}]},
            ["db", "notes", "web"],
        ),
        ({"allowedMcpServers": []}, ["db", "notes", "web"]),
    ],
)
def test_no_server_that_claude_code_bans_is_revived_and_none_moves_behind_a_banned_gateway(settings, stay, home):
    servers = {"db": {"command": "db-server", "args": ["-v"]}, "notes": NOTES}
    configure("claude-code", {"mcpServers": servers | {"web": {"type": "http", "url": "http://localhost:1/mcp/?a=1"}}})
    place(home / ".claude/remote-settings.json", settings)
    do("wrap")
    assert [name for name in servers_in("claude-code") if name != "skimfold"] == stay


@pytest.mark.parametrize("is_here", [True, False])
def test_a_codex_server_that_a_project_changes_in_part_stays(is_here, work, home):
    project = work if is_here else home / "other"
    trust = f"[projects.{json.dumps(str(project))}]\ntrust_level = 'trusted'\n"
    configure("codex", f'{trust}[mcp_servers.gh]\ncommand = "gh"\n[mcp_servers.db]\ncommand = "db"\n')
    path = place(project / ".codex/config.toml", '[mcp_servers.gh]\ncommand = "other"\n')
    assert "changes a part of its entry" in do("wrap") and list(servers_in("codex")) == ["gh", "skimfold"]
    assert "changes a part of its entry" in do("wrap", "--path", path)


def test_a_server_that_opencodes_second_file_switches_off_stays(home):
    place(home / ".config/opencode/opencode.json", {"mcp": {"it": {"type": "local", "command": ["x"]}}})
    place(home / ".config/opencode/opencode.jsonc", {"mcp": {"it": {"enabled": False}}})
    do("wrap")
    assert list(servers_in("opencode")) == ["it"]


def test_vs_codes_tilde_and_path_keep_their_meaning(home, monkeypatch):
    monkeypatch.setenv("PATH", "editor")
    only("vscode", {"command": "~/x", "args": ["~/a", "b~/"], "cwd": "~", "env": {"PATH": "mine", "A": "~/c"}})
    launch = behind_gateway("vscode")["it"]
    assert (launch.command, launch.args, launch.cwd) == (f"{home}/x", (f"{home}/a", "b~/"), str(home))
    assert launch.env == {"PATH": f"editor{os.pathsep}mine", "A": "~/c"}


def test_wrap_lists_each_servers_tools_and_names_one_that_does_not_start(state):
    place(state / "config.json", {"tools": {"model": "none"}})
    path = configure("cursor", {"mcpServers": {"good": scripted(), "gone": server("no-such-program")}})
    original = path.read_bytes()
    done = cli("wrap", "--yes")
    assert re.search(r"good: \d+ tools", done.out) and "gone: did not start" in done.out
    assert "Tool schemas:" in done.out and "skimfold unwrap" in done.out
    do("unwrap")
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("client", "folder", "key", "value", "is_off"),
    [
        ("vscode", "Code/User/globalStorage", "mcp.enablement", [["mcp.config.usrlocal.it", False]], True),
        ("vscode", "Code/User/workspaceStorage/a", "mcp.enablement", [["mcp.config.usrlocal.it", True]], False),
        ("cursor", "Cursor/User/workspaceStorage/a", "cursor/disabledMcpServers", ["user-it"], True),
        ("cursor", "Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", ["user-git", 7], False),
        ("cursor", "Cursor/User/globalStorage", "cursor/disabledGlobalMcpServers", {"user-it": 1}, False),
    ],
)
def test_a_server_that_is_off_in_an_editors_interface_stays_in_place(client, folder, key, value, is_off):
    database = place(Places().paths([f"APP/{folder}/state.vscdb"])[0], b"")
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE ItemTable (key TEXT, value BLOB)")
        connection.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, json.dumps(value)))
    assert ("switched off in" in only(client, NOTES)) == is_off == ("it" in servers_in(client))
