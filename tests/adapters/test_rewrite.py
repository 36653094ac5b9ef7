import shutil
import subprocess

import pytest
from support.client_files import do, parsed
from support.hook_events import PASSING_RUN, claude, command_in
from support.programs import posix_only, skimfold
from support.samples import body

from skimfold.tools.verify import parse_reply


def rewritten(command, fold_with="skimfold fold", **more):
    return claude("Bash", {"command": command, **more}, fold_with).get("command")


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest -k 'not slow' tests/test_server.py",
        "CI=1 uv run python -m pytest -x",
        ".venv/bin/pytest tests/server",
        "npm run test:unit -- --bail",
        "npx tsc --noEmit",
        "cargo test --all",
        "go test ./... -run TestCart",
        "./gradlew build",
        "make -j8 check",
    ],
)
def test_a_simple_test_or_build_is_piped_through_fold(command):
    assert rewritten(command) == f"set -o pipefail; {command} 2>&1 | skimfold fold"


@pytest.mark.parametrize(
    "ending",
    [
        "| tail",
        "> out",
        "< in",
        "<<EOF\nx\nEOF",
        "$(ls)",
        "`ls`",
        "$X",
        "&",
        "&& ls",
        "; ls",
        "\nls",
        "# why",
        "'a",
        "\\",
    ],
)
def test_a_command_with_shell_syntax_is_left_alone(ending):
    assert rewritten(f"pytest {ending}") is None


@pytest.mark.parametrize(
    "command",
    ["ls", "pytest-watch", "echo pytest", "npm install", "npm run dev", "jest --watchAll", "tsc -w", "pytest --pdb",
     "make run", "make serve", "./gradlew bootRun", "mvn spring-boot:run", "cargo run", ""],
)  # fmt: skip
def test_other_commands_and_those_that_never_end_are_left_alone(command):
    assert rewritten(command) is None


def test_nothing_is_rewritten_in_the_background_or_without_the_option():
    assert rewritten("pytest", run_in_background=True) is None and rewritten("pytest", fold_with="") is None


@posix_only
def test_the_rewritten_command_keeps_its_exit_code_and_reaches_the_chosen_home(home, work, write, monkeypatch):
    monkeypatch.setenv("SKIM_HOME", chosen := str(work / "it's a home"))
    do("install", "--client=claude-code", "--fold-commands")
    monkeypatch.delenv("SKIM_HOME")
    fold_with = command_in((home / ".claude/skills/skimfold/hooks/register.js").read_text(encoding="utf-8"))[-1]
    rules = parsed(home / ".claude/settings.json")["permissions"]["allow"]
    write("run.txt", PASSING_RUN)
    write("pytest", "#!/bin/sh\ncat run.txt\necho 'AssertionError: wrong total' >&2\nexit 3\n").chmod(0o755)
    command = rewritten("./pytest", fold_with)
    first, last = (rule.removeprefix("Bash(")[:-1] for rule in rules)
    assert command == f"{first}; ./pytest 2>&1 | {last}"
    done = subprocess.run([shutil.which("bash"), "-c", command], capture_output=True, encoding="utf-8")
    assert done.returncode == 3 and "wrong total" in done.stdout and len(done.stdout) < 2000
    expanded = skimfold("expand", parse_reply(done.stdout)[0].handle, "L350", SKIM_HOME=chosen)
    assert body(expanded.stdout) == "tests/test_a.py::test_349 PASSED\n"
