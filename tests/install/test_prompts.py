"""The questions, answered in a real terminal."""

import contextlib
import os
import select
import subprocess

import pytest
from support.client_files import NOTES, configure, do, servers_in, settings_of
from support.programs import SKIMFOLD, posix_only

pytestmark = posix_only


def converse(command, *turns):
    """Waits for each prompt and types its answer."""
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*SKIMFOLD, command], stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        try:
            for prompt, answer in turns:
                screen = b""
                while prompt not in screen:
                    assert select.select([ours], [], [], 60)[0], screen
                    screen += os.read(ours, 4096)
                os.write(ours, answer)
            with contextlib.suppress(OSError):  # how Linux says that the other end has closed
                while select.select([ours], [], [], 60)[0] and os.read(ours, 4096):
                    pass
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)


@pytest.mark.parametrize(("keys", "installed"), [(b"\x1b[B \r", ["cursor"]), (b"\x1b", [])])
def test_the_checklist_decides_which_clients_change(keys, installed):
    for name in ("cursor", "pi"):
        configure(name, "{}")
    converse("install", (b"Enter confirms", keys))
    assert [name for name in ("cursor", "pi") if servers_in(name)] == installed


def test_the_user_is_asked_before_skim_run_gets_round_a_sandbox():
    configure("codex", "")
    converse("install", (b"Enter confirms", b"\r"), (b"[y/N]", b"y\n"))
    assert settings_of("codex").values["run.enabled"] is True


def test_uninstall_offers_unwrap_first():
    configure("cursor", {"mcpServers": {"notes": NOTES}})
    do("wrap")
    do("install")
    converse("uninstall", (b"Unwrap them first?", b"\n"), (b"Unwrap:", b"\r"), (b"Remove skimfold from:", b"\r"))
    assert servers_in("cursor") == {"notes": NOTES}
