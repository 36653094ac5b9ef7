"""What may be kept for ever about a call: a path, a program and line numbers. Any other argument may be a secret."""

import re

from skimfold.core.regions import Origin

STANDARD_INPUT = "standard input"

# Each tool's name ends in its kind: `skim_run`, `trim shell`, `hook Bash`.
_TAKES_PATH = re.compile(
    r"(?i)skim_(?:open|expand|search|patch|repo|find)|fold|trim (?:search|list)|.* (?:read|view|edit)"
)
_TAKES_COMMAND = re.compile(r"(?i)skim_run|.* (?:shell|bash|powershell)")
_UPSTREAM_TOOL = re.compile(r"[\w.-]+__[\w.-]+")
_LINES = re.compile(r"L\d+(?::\d+)?(?:-L?\d*)?|@\d{1,7}|\d{1,7}-\d{1,7}")
_OWN_WORDS = ("again", "whole, after its outline")

# Only words whose end is beyond doubt are stepped over. Past a substitution or an escape, no program is named.
_WORD = r"""(?:'[^']*'|"(?:[^"`\\$]|\$\w)*"|\$\w|[^\s'"`\\$;&|<>(){}])*+"""
_COMMAND = re.compile(
    rf"""[\s(]*+(?:(?:\w+={_WORD}|cd\ +{_WORD}\ *(?:&&|;))(?:\s*(?:&&|;))?\s*+)*+
    (?:[A-Za-z]:(?=[/\\]))?(?:[\w.~+-]*[/\\])*+(?P<program>[\w.+-]+)(?![^\s;&|<>)])
    (?:\ +(?P<next>[a-z-]+)(?![^\s;&|<>)]))?""",
    re.VERBOSE,
)
_HAS_SUBCOMMANDS = """
    apt apt-get bazel brew bun bundle cargo composer conda deno docker dotnet gh git go gradle gradlew helm hg just
    kubectl make mix mvn mvnw npm npx pip pip3 pnpm podman poetry ruff skimfold svn swift systemctl terraform twine
    uv yarn
"""
_SUBCOMMANDS = """
    add apply audit bench blame branch build check checkout ci clean clippy clone commit compile compose config
    delete deploy describe diff exec fetch fmt format generate get grep init install issue lint list log login logs
    ls ls-files merge mod package plan pr ps publish pull push rebase remove reset restore run show start stash
    status switch sync tag test uninstall update upgrade upload verify vet
"""


def program_of(command: str) -> str:
    """`git commit` for `cd app && CI=1 /usr/bin/git commit -m x`. Empty if the program cannot be told."""
    if not (found := _COMMAND.match(command)):
        return ""
    program, word = found["program"], found["next"]
    is_known = program.lower().removesuffix(".exe") in _HAS_SUBCOMMANDS.split() and word in _SUBCOMMANDS.split()
    return f"{program} {word}" if is_known else program


def lasting_source(origin: Origin) -> str:
    """What may outlive a snapshot of its source."""
    if origin.on_disk or origin.kind == "read" or origin.source == STANDARD_INPUT:
        return origin.source
    return {"grep": "grep", "resource": ""}.get(origin.kind, program_of(origin.source))


def takes_path(tool: str) -> bool:
    return bool(_TAKES_PATH.fullmatch(tool))


def lasting_origin(tool: str, origin: str) -> str:
    """Nothing for a tool that is not known here."""
    if takes_path(tool):
        return "" if "://" in origin else origin
    if _TAKES_COMMAND.fullmatch(tool):
        return program_of(origin)
    return origin if tool == "skim_call" and _UPSTREAM_TOOL.fullmatch(origin) else ""


def lasting_asked(asked: str) -> str:
    return asked if asked in _OWN_WORDS else " ".join(filter(_LINES.fullmatch, asked.split()))
