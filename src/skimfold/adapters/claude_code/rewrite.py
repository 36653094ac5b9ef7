"""Pipes a simple test or build command through `skimfold fold`, since no hook can replace a failing run's output."""

import re

PIPEFAIL = "set -o pipefail"

# Words and whole quotes, without a character that could chain, redirect, substitute or comment, even in a quote.
_UNSAFE = frozenset("|&;<>`$(){}#!\\\n\r")
_CLOSED_QUOTES = r"""(?:[^'"]|'[^']*'|"[^"]*")*"""
_RUNNERS = (
    r"\w+=\S*|timeout \S+|(?:uv|poetry|pdm|hatch|pipenv|pixi) run|uvx|npx|bunx|(?:pnpm|npm|yarn|bundle) exec"
    r"|(?:\S*/)?(?:python[\d.]*|py) -m"
)
_TESTS_AND_BUILDS = (
    r"pytest|unittest|tox|nox|mypy|pyright|ruff check|pylint|flake8|jest|vitest run|mocha|tsc|eslint|playwright test"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? (?:test|build|lint|check|typecheck)\S*|node --test|deno (?:test|check|lint)"
    r"|cargo (?:test|build|check|clippy|nextest)|go (?:test|build|vet)|(?:dotnet|swift|zig|bazel|stack) (?:test|build)"
    r"|g?make|ninja|ctest|cmake --build|meson (?:test|compile)|mvnw?|gradlew?|sbt (?:test|compile)|xcodebuild"
    r"|rspec|(?:rake|rails) test|phpunit|mix (?:test|compile)"
)
# `fold` shows nothing until its input ends, so what serves, watches or prompts must keep the terminal.
_NEVER_ENDS = r"watch|(?<![\w/.])(?:serve|server|dev|start|pdb|continuous|looponfail|ui)(?![\w/.])| -w(?: |$)"
_RUNS_THE_PRODUCT = r"(?:^|[ :]|boot)run(?: |$)"  # as in `make run`


def piped(command: str, fold_with: str) -> str | None:
    """The command with its output folded and its exit code kept, or None if it should run as it is."""
    command = command.strip()
    if not _UNSAFE.isdisjoint(command):
        return None
    known = re.fullmatch(rf"(?:(?:{_RUNNERS}) )*(?:\S*/)?(?:{_TESTS_AND_BUILDS})( .*)?", " ".join(command.split()))
    if not known or not re.fullmatch(_CLOSED_QUOTES, command):
        return None
    if re.search(_NEVER_ENDS, command.lower()) or re.search(_RUNS_THE_PRODUCT, (known[1] or "").lower()):
        return None
    return f"{PIPEFAIL}; {command} 2>&1 | {fold_with}"
