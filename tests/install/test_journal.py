"""Changes can be taken back after later edits, a client's own writes, or a kill."""

import itertools
import json
import os
import shutil

import pytest
from support.client_files import NOTES, behind_gateway, cli, configure, do, parsed, place, servers_in, tree
from support.programs import posix_only

from skimfold.install import journal

COMMENTED = f"""{{
  "theme": "dark",
  "mcpServers": {{
    // my notes
    "notes": {{ /* inside */ "command": "notes-server" }}, // beside
    "mail": {json.dumps(NOTES)}
  }},
  "last": 1
}}
"""


class Killed(BaseException):
    pass


def killed_at(step, command, monkeypatch):
    """Runs a command until it is about to change the disk for the `step`th time. False if it ends first."""
    steps = itertools.count()

    def dying(function):
        def call(*arguments, **options):
            if next(steps) >= step:  # a dead process does no cleaning up either
                raise Killed
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, dying(getattr(os, name)))
        try:
            do(command)
        except Killed:
            return True
    return False


@pytest.mark.parametrize(
    ("earlier", "command"),
    [
        ([], "wrap"),
        (["install"], "wrap"),
        (["wrap"], "unwrap"),
        (["wrap"], "install"),
        (["install", "wrap"], "uninstall"),
    ],
)
@pytest.mark.parametrize("repeat", [False, True], ids=["then undone", "then repeated"])
def test_a_kill_at_any_step_loses_no_server(earlier, command, repeat, home, state, monkeypatch):
    for step in itertools.count():
        for folder in (home, state):
            shutil.rmtree(folder, ignore_errors=True)
        path = configure("claude-code", COMMENTED)
        settings = place(home / ".claude" / "settings.json", '{"model": "m"}')
        for each in earlier:
            do(each)
        if not killed_at(step, command, monkeypatch):
            break
        direct = servers_in("claude-code")
        assert {"notes", "mail"} <= {*direct, *(behind_gateway("claude-code") if "skimfold" in direct else ())}
        for each in [command] * repeat + ["uninstall", "unwrap"]:
            do(each)
        assert path.read_text(encoding="utf-8") == COMMENTED, step
        assert settings.read_bytes() == b'{"model": "m"}' and not (home / ".claude" / "CLAUDE.md").exists()
        assert not list(state.glob("journals/*.json")) and not list(state.glob("profiles/*.json")), step
    assert step >= 5


def test_later_edits_survive_and_all_else_returns_to_the_byte():
    path = configure("cursor", COMMENTED)
    do("wrap")

    def edit(text):
        return text.replace('"dark",', '"light", // mine').replace('"last": 1', '"last": 2')

    place(path, edit(path.read_text(encoding="utf-8")))
    do("unwrap")
    assert path.read_text(encoding="utf-8") == edit(COMMENTED)


def test_a_client_that_reformats_its_file_keeps_its_edits_and_the_order_of_servers():
    path = configure("cursor", COMMENTED)
    do("wrap")
    content = parsed(path) | {"theme": "light"}
    content["mcpServers"]["late"] = {"command": "late"}
    place(path, json.dumps(content))
    do("unwrap")
    assert list(servers_in("cursor")) == ["notes", "mail", "late"] and parsed(path)["theme"] == "light"
    assert "/* inside */" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("wrapped_again", [False, True])
def test_a_server_added_again_under_its_name_wins(wrapped_again, state):
    path = configure("cursor", {"mcpServers": {"notes": NOTES}})
    do("wrap")
    place(path, {"mcpServers": servers_in("cursor") | {"notes": {"command": "newer"}}})
    if wrapped_again:
        do("wrap")
        assert behind_gateway("cursor")["notes"].command == "newer"
    do("unwrap")
    assert servers_in("cursor") == {"notes": {"command": "newer"}}
    assert not list(state.glob("backups/*"))


def test_unwrap_needs_neither_the_backups_nor_the_profile_nor_the_store(state):
    path = configure("cursor", COMMENTED)
    do("wrap")
    assert cli("store", "purge").code == 0
    for name in ("backups", "profiles"):
        shutil.rmtree(state / name)
    do("unwrap")
    assert path.read_text(encoding="utf-8") == COMMENTED


def test_a_deleted_config_gets_its_servers_back():
    configure("cursor", {"mcpServers": {"notes": NOTES}})
    do("wrap")
    shutil.rmtree(configure("cursor", "").parent)
    do("unwrap")
    assert servers_in("cursor") == {"notes": NOTES}


def client_writes(path, times, monkeypatch):
    """Makes the client write its file just after skimfold has read it."""
    replace, numbers = journal.replace_file, iter(range(times))

    def racing(target, *arguments):
        if target == path and (number := next(numbers, None)) is not None:
            place(path, parsed(path) | {"writes": number})
        replace(target, *arguments)

    monkeypatch.setattr(journal, "replace_file", racing)
    monkeypatch.setattr(journal, "_RETRY_SECONDS", 0)


def test_a_write_by_the_client_meanwhile_is_kept(monkeypatch):
    client_writes(path := configure("cursor", {"mcpServers": {"notes": NOTES}}), 2, monkeypatch)
    do("wrap")
    assert parsed(path)["writes"] == 1 and list(behind_gateway("cursor")) == ["notes"]


def test_a_client_that_keeps_writing_is_named_and_keeps_its_servers(monkeypatch):
    client_writes(configure("cursor", {"mcpServers": {"notes": NOTES}}), 99, monkeypatch)
    done = cli("wrap", "--yes", "--no-index")
    assert done.code == 1 and "keeps writing" in done.err and servers_in("cursor") == {"notes": NOTES}


def test_a_read_only_file_stops_the_change_before_anything_is_written(home, state, monkeypatch):
    path, access = configure("claude-code", COMMENTED), os.access
    monkeypatch.setattr(os, "access", lambda file, mode: file != path and access(file, mode))  # root may write anything
    before = tree(home)
    done = cli("install", "--yes")
    assert done.code == 1 and "read-only" in done.err and tree(home) == before and not (state / "profiles").exists()


@posix_only
def test_secrets_are_kept_from_other_users_and_from_the_screen(state):
    configure("cursor", {"mcpServers": {"notes": NOTES}})
    assert "dummy-key" not in do("wrap")
    assert {path.parent.name for path, data in tree(state).items() if b"dummy-key" in (data or b"")} > {"profiles"}
    assert all(path.stat().st_mode & 0o077 == 0 for path in [state, *tree(state)])


@pytest.mark.parametrize(("content", "message"), [('{"version": 2}', "newer skimfold"), ("{", "damaged")])
def test_a_journal_that_cannot_be_read_stops_everything(content, message, state):
    path = configure("cursor", COMMENTED)
    do("wrap")
    wrapped = path.read_bytes()
    place(next(state.glob("journals/*.json")), content)
    done = cli("unwrap", "--yes")
    assert done.code == 1 and message in done.err and path.read_bytes() == wrapped
