import signal
import subprocess

from support.programs import SKIMFOLD, eventually, imported, posix_only, skimfold
from support.samples import CART, numbered_lines


def test_a_command_prints_what_the_tool_replies_byte_for_byte(session, write):
    write("café.py", CART.replace("\n", "\r\n").replace("buy", "買う"))
    assert skimfold("open", "café.py", PYTHONIOENCODING="ascii").stdout == session.open("café.py").text


def test_a_handle_from_one_process_expands_and_patches_in_others(session, write):
    handle = session.open(path := write("cart.py", CART)).handle
    assert skimfold("expand", handle, "L1", "empty").stdout == session.expand(handle, ["L1", "empty"]).text
    skimfold("patch", handle, "L1", "import os")
    skimfold("patch", handle, "L3", "--stdin", stdin=b"TAX_RATE = 0.5\n")
    skimfold("patch", handle, "--edits", '[{"old_text": "Cart()", "new_text": "None"}]')
    expected = CART.replace("import functools", "import os").replace("0.2", "0.5").replace("Cart()", "None")
    assert path.read_text() == expected


def test_an_error_is_one_line_on_stderr():
    done = skimfold("open", "missing.py")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and "missing.py" in done.stderr


def test_run_exits_with_the_commands_code():
    assert skimfold("run", "exit 9").returncode == 9


def test_run_takes_a_commands_words_after_two_dashes():
    assert skimfold("run", "--budget", "99", "--", "echo", "--budget", "--", "a  $b").stdout.endswith(
        "\n--budget -- a  $b\n"
    )
    assert skimfold("run", "--", "exit 9").returncode == 9


def test_glob_may_be_repeated(write):
    for name in ("a.py", "b.ts", "c.md"):
        write(name, "wanted\n")
    assert skimfold("grep", "wanted", "--glob", "*.py", "--glob", "*.ts").stdout.endswith(
        "]\na.py:1:wanted\nb.ts:1:wanted\n"
    )


@posix_only
def test_an_interrupted_run_still_shows_its_output(work):
    with subprocess.Popen([*SKIMFOLD, "run", "echo so far; touch began; sleep 60"], stdout=subprocess.PIPE) as process:
        eventually((work / "began").exists)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=30)[0].decode()
    assert " cancelled, " in output and "so far" in output and process.returncode == 130


def test_fold_shows_the_failure_and_how_to_expand():
    lines = numbered_lines(4000)
    folded = skimfold("fold", stdin=f"{lines}error: disk is full\n{lines}".encode()).stdout
    assert "error: disk is full" in folded and "skimfold expand" in folded and len(folded) < len(lines) / 10


def test_fold_passes_its_input_through_when_anything_goes_wrong(state):
    state.mkdir()
    (state / "config.json").write_text("{broken", encoding="utf-8")
    done = skimfold("fold", stdin=numbered_lines(4000).encode())
    assert (done.returncode, done.stdout) == (0, numbered_lines(4000)) and "config.json, line 1" in done.stderr


def test_fold_passes_its_input_through_after_a_mistyped_option():
    done = skimfold("fold", "--bugdet", "500", stdin=b"the only copy\n")
    assert (done.returncode, done.stdout) == (2, "the only copy\n") and "--bugdet" in done.stderr


def test_verify_walks_a_folder_and_fails_on_a_named_file_that_it_cannot_check(write):
    write("shop/cart.py", CART)
    write("shop/logo.bin", bytes(100))
    done = skimfold("verify", "shop")
    assert done.returncode == 0 and "ok   shop/cart.py: " in done.stdout and "1 skipped" in done.stdout
    assert skimfold("verify", "shop/cart.py", "shop/logo.bin").returncode == 1


def test_purge_removes_snapshots_and_nothing_else(session, write, state):
    handle = session.open(write("cart.py", CART)).handle
    (state / "config.json").write_text("{}", encoding="utf-8")
    assert skimfold("store", "path").stdout.strip() == str(state / "store")
    assert skimfold("store", "purge").returncode == 0
    assert "Unknown handle" in skimfold("expand", handle, "L1").stderr
    assert (state / "config.json").exists() and (state / "ledger.db").exists()
    assert not list((state / "store" / "blobs").iterdir())


def test_a_short_reply_loads_neither_the_token_table_nor_the_sdk(write):
    write("cart.py", CART)
    loaded = imported("-m", "skimfold", "open", "cart.py")
    assert "skimfold.core.render" in loaded
    assert not [name for name in loaded if name.startswith(("tiktoken", "mcp", "tree_sitter", "rich"))]


def test_a_patch_from_an_empty_pipe_deletes_nothing(session, write):
    handle = session.open(path := write("cart.py", CART)).handle
    assert "is empty" in skimfold("patch", handle, "Cart", "--stdin").stderr
    assert "twice" in skimfold("patch", handle, "Cart", "one", "--stdin", stdin=b"other").stderr
    assert path.read_bytes() == CART.encode()


@posix_only
def test_an_interrupted_fold_says_that_its_input_had_not_ended():
    with subprocess.Popen([*SKIMFOLD, "fold"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(numbered_lines(20_000).encode())  # more than a pipe holds, so fold is reading by now
        process.stdin.flush()
        process.terminate()
        assert b"~ interrupted before the input ended" in process.stdout.read()


@posix_only
def test_a_deleted_working_folder_is_a_plain_error(work):
    work.rmdir()
    assert skimfold("run", "true").stderr.startswith("skimfold: The working folder cannot be used")
