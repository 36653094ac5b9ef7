"""Server entries, profiles and variables."""

import json

import pytest
from support.gateway_rig import configure

from skimfold.gateway.entries import configured_servers, expand, is_skimfold, is_valid_id
from skimfold.store.home import Home
from skimfold.store.settings import load_settings


def servers(cwd, **options):
    return configured_servers(Home.find(), load_settings(Home.find(), cwd, **options), cwd)


def test_ids_cannot_blur_into_tool_names():
    assert all(map(is_valid_id, ["a", "My-server_2", "_a", "12306"]))
    assert not any(map(is_valid_id, ["", "a__b", "a_", "a.b", "a b", "é", "a\n"]))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["C:\\bin\\Skimfold.exe", "serve"], True),
        (["python", "-m", "skimfold", "serve"], True),
        (["uvx", "skimfold[semantic]@1.0", "serve"], True),
        (["sh", "-c", "cd /x && '/opt/bin/skimfold' serve --only gateway"], True),
        (["npx", "server-filesystem", "/src/skimfold"], False),
        (["/src/skimfold/.venv/bin/other", "serve"], False),
    ],
)
def test_skimfold_is_known_behind_any_launcher(words, expected):
    assert is_skimfold({"command": words[0], "args": words[1:]}) == is_skimfold({"command": words}) == expected


def test_variables_expand_as_clients_do(monkeypatch, work, home):
    monkeypatch.setenv("SET", "${userHome}")
    monkeypatch.setenv("EMPTY", "")
    cases = {
        "${SET}|${env:SET}|${SET:-no}": "${userHome}|${userHome}|${userHome}",
        "${UNSET}|${env:UNSET}|${UNSET:-a:b}|${EMPTY:-d}|${EMPTY}": "${UNSET}||a:b|d|",
        "$${SET} $SET $$ ${input:key}": "${SET} $SET $$ ${input:key}",
        "${workspaceFolder} ${userHome}": f"{work} {home}",
    }
    assert {source: expand(source, work) for source in cases} == cases


def test_a_profile_s_project_adds_replaces_and_removes_servers_inside_its_folder(work, state):
    configure({"base": {"command": "base"}})
    project = {"mcpServers": {"db": {"command": "local"}, "extra": {"httpUrl": "https://x.test"}}, "disabled": ["base"]}
    everywhere = {"db": {"command": "global"}, "off": {"command": "x", "enabled": False}, "no": {"disabled": True}}
    (state / "profiles").mkdir()
    profile = {"version": 1, "mcpServers": everywhere, "projects": {str(work / "app"): project}}
    Home.find().profile("zed").write_text(json.dumps(profile), "utf-8")

    def commands(folder):
        return {id: entry.launch.command for id, entry in servers(work / folder, profile="zed").entries.items()}

    assert commands("app") == commands("app/src") == {"db": "local", "extra": ""}
    assert commands("apple") == {"base": "base", "db": "global"}
    assert servers(work, profile="zed").entries["db"].options == " --profile zed"


def test_the_working_folder_s_file_needs_permission(work, write, monkeypatch):
    write("skimfold.json", json.dumps({"mcpServers": {"local": {"command": "x"}}}))
    assert not servers(work).entries and servers(work, allow_cwd=True).entries
    monkeypatch.setenv("SKIM_ALLOW_CWD", "1")
    assert servers(work).entries


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ({}, 60),
        ({"callTimeout": 5}, 5),
        ({"callTimeout": 0}, float("inf")),
        ({"timeout": 90}, 90),
        ({"timeout": 30_000}, 30),
    ],
)
def test_a_call_s_limit_is_set_for_each_server(given, seconds, work):
    configure({"one": {"command": "x", **given}})
    entry = servers(work).entries["one"]
    assert (entry.connect_seconds, entry.call_seconds) == (15, seconds)
