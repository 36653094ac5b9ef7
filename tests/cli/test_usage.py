"""The commands around the tools, and what a slip of the hand is told."""

import json
import subprocess

import pytest
from support.client_files import NOTES, cli, place
from support.programs import SKIMFOLD, posix_only, skimfold
from support.samples import CART, numbered_lines

from skimfold import __version__


def test_the_version_is_the_packages():
    assert skimfold("--version").stdout == f"skimfold {__version__}\n"


def test_with_no_command_and_no_terminal_nothing_goes_to_standard_output():
    done = skimfold()
    assert (done.returncode, done.stdout) == (0, "") and "--help" in done.stderr


def test_home_names_the_state_folder(work):
    assert skimfold("--home", "elsewhere", "store", "path").stdout.strip() == str(work / "elsewhere" / "store")


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["open", "cart.py", "--budget", "many"], 2, "budget"),
        (["open", "cart.py", "--encoding", "klingon"], 2, "Unknown encoding"),
        (["repo", ".", "total", "--query", "sum"], 2, "query is given twice"),
        (["patch", "cart.py", "--edits", "[{"], 2, "edits"),
        (["open", "cart.py", "--root", "sub"], 1, "cart.py"),
        (["meter", "--once", "--session", "nobody"], 2, "no session"),
    ],
)
def test_a_slip_gets_one_line_and_changes_nothing(write, words, code, said):
    path = write("cart.py", CART)
    write("sub/other.py", "")
    done = cli(*words)
    assert (done.code, done.out, done.err.count("\n")) == (code, "", 1) and said in done.err
    assert path.read_text() == CART


@posix_only
def test_a_reader_that_leaves_early_causes_no_traceback(write):
    write("long.txt", numbered_lines(9000))
    command = [*SKIMFOLD, "expand", "long.txt", "L1-", "--budget", "50000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 141


def test_init_writes_valid_settings_once(state):
    assert "no " in cli("config", "validate").out and "Wrote" in cli("config", "init").out
    assert cli("config", "validate").out.startswith("Valid")
    place(state / "config.json", mine := '{"run": {"enabled": false}}')
    assert "left as it is" in cli("config", "init").out and (state / "config.json").read_text() == mine


def test_show_merges_the_files_and_masks_a_servers_keys(state):
    place(state / "config.json", {"paths": {"deny": ["*.key"]}, "mcpServers": {"notes": NOTES}})
    place(state / "profiles/work.json", {"paths.deny": ["*.pem"]})
    text = cli("config", "show", "--profile", "work").out
    shown = json.loads(text)
    assert shown["paths"]["deny"] == ["*.key", "*.pem"] and len(shown["files"]) == 2
    assert shown["mcpServers"]["notes"]["command"] == "notes-server" and "dummy-key" not in text


def test_validate_fails_on_a_server_that_could_not_start(state):
    place(state / "config.json", {"mcpServers": {"notes": {"args": ["--stdio"]}}})
    done = cli("config", "validate")
    assert done.code == 1 and "notes" in done.err
