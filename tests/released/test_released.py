"""What each release stored opens whole. freeze.py made the archives; tests/meter/test_upgrade.py has the ledgers."""

import contextlib
import hashlib
import json
import os
import sqlite3
import time
import zipfile
from pathlib import Path

import pytest
from released.freeze import CART, CLIENT_FILES, READ, ROOT
from support.client_files import behind_gateway, cli, do, settings_of
from support.programs import posix_only
from support.samples import body

from skimfold import Session, SkimError, Trimmer

pytestmark = posix_only  # the archives hold POSIX paths
RELEASES = sorted(path.stem for path in Path(__file__).parent.glob("*.zip"))
_PATHS_IN_THE_STORE = (
    "UPDATE handles SET origin = replace(origin, ?1, ?2)",
    "UPDATE patches SET path = CAST(replace(CAST(path AS TEXT), ?1, ?2) AS BLOB)",
)


@pytest.fixture(params=RELEASES)
def facts(request, work, state, monkeypatch):
    """Unpacks a release's files, changing nothing but the folder in their paths, and turns the clock back to then."""
    zipfile.ZipFile(Path(__file__).with_name(f"{request.param}.zip")).extractall(root := work.parent)
    for path in root.rglob("*"):
        if path.is_file() and ".db" not in path.name and "blobs" not in path.parts:
            path.write_bytes(path.read_bytes().replace(os.fsencode(ROOT), os.fsencode(root)))
    for path in list(state.glob("journals/*")):
        path.rename(path.with_stem(hashlib.sha256(json.loads(path.read_bytes())["path"].encode()).hexdigest()[:16]))
    with contextlib.closing(sqlite3.connect(state / "store/snapshots.db")) as store, store:
        for sql in _PATHS_IN_THE_STORE:
            store.execute(sql, (str(ROOT), str(root)))
    facts = json.loads((root / "facts.json").read_bytes())
    monkeypatch.setattr(time, "time", lambda: facts["time"] + 60)
    return facts


def test_its_handles_expand_to_the_same_lines_with_their_files_gone(facts, work):
    (work / "menu.txt").unlink()
    with Session() as session:
        spans = {handle: session.expand(handle, "L1-2").text.split("\n")[1:3] for handle in facts["spans"]}
    assert spans == facts["spans"] and len(spans) == 4


def test_a_handle_from_before_its_patch_still_finds_its_lines(facts, work):
    with Session() as session:
        session.patch(next(iter(facts["spans"])), "L5", "    return 0")
    assert (work / "cart.py").read_text() == CART.replace("os\n", "os\nimport re\n").replace("sum(prices)", "0")


def test_its_settings_and_profiles_hold(facts, write):
    with Session() as session, pytest.raises(SkimError, match="denied"):
        session.open(write("key.pem", "secret"))
    assert "vault" in repr(settings_of("claude-code").values)
    assert behind_gateway("codex")["notes"].command == "notes-server"


def test_its_catalog_is_searched_without_starting_a_server(facts):
    assert "[demo__hello]" in cli("tools", "search", "salute a person").out


@pytest.mark.parametrize("facts", ["0.1.0"], indirect=True)
def test_doctor_finds_its_settings_hooks_and_install_removes_them(facts, home):
    settings = home / ".claude/settings.json"
    assert "PreToolUse" in settings.read_text()
    assert "settings.json is out of date" in cli("doctor").out
    do("install", "--client", "claude-code")
    assert not settings.exists() or "PreToolUse" not in settings.read_text()


@pytest.mark.parametrize("updated", [False, True])
def test_its_install_and_wrap_are_undone_byte_for_byte(facts, home, updated):
    if updated:
        do("install", "--client", "claude-code", "--client", "codex")
    do("unwrap", "--client", "codex")
    do("uninstall")
    left = {path.relative_to(home).as_posix(): path.read_bytes().decode() for path in home.rglob("*") if path.is_file()}
    assert left == CLIENT_FILES


@pytest.mark.parametrize("facts", ["0.2.0"], indirect=True)
def test_its_killed_patch_is_reported(facts):
    with Session() as session:
        reply = session.open("b.md").text
    assert body(reply).startswith("half done") and "Patched: a.md. Not patched, or changed since: b.md" in reply


@pytest.mark.parametrize("facts", ["0.2.0"], indirect=True)
def test_its_memory_opens_and_the_conversation_goes_on_with_a_whole_read(facts):
    with Trimmer(persist=True) as trimmer:
        first, second = (trimmer.answer(READ, pytest.fail).get("text", READ["output"]) for _ in range(2))
    assert "rate_45 " in first and "rate_45 " not in second
