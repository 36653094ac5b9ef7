"""What the client that started this process was told on its command line."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.permissions.clients import Client
from skimfold.permissions.config import ConfigError, ParseError, merged, nested, parse, table_at
from skimfold.permissions.rules import (
    COMMAND_RULES,
    EVERYTHING,
    SANDBOX,
    Limits,
    RulesFile,
    absolute,
    read_rules_file,
    read_rules_files,
)

# What a tool does, by the names that the clients give to theirs.
TOOLS = {
    "read": ("read", "view", "read_file", "view_file"),
    "run": ("bash", "powershell", "shell", "run_shell_command", "exec", "exec_command", "run_command"),
    "edit": ("edit", "replace", "apply_patch"),
}

# The file's name of each client's program, or the package of its script.
_PROGRAMS = {
    "claude-code": r"claude|claude-code/cli|claude/versions/[\w.-]+",
    "codex": r"codex(?:-[\w-]+)?",
    "copilot": r"copilot|copilot/[\w./-]*(?:index|app|npm-loader)",
    "cursor": r"cursor-agent|cursor-agent/[\w./-]*index",
    "gemini": r"gemini|gemini-cli/[\w./-]*index",
    "opencode": r"\.?opencode",
    "pi": r"pi|pi-rpc|pi-coding-agent/[\w./-]*cli",
}
_RUNTIMES = re.compile(r"(?:node(?:js)?|bun|deno)(?:\.exe)?", re.IGNORECASE)
_LAUNCHERS = re.compile(r"(?:skimfold|uvx?|pipx|py|python[\d.]*w?|cmd)(?:\.exe)?", re.IGNORECASE)
_MAX_LAUNCHERS = 4
_PI_VARIABLE = "SKIM_PI_OPTIONS"  # pi overwrites its command line, so our extension passes the options on
_LISTED = re.compile(r"(?:[^\s,(]|\([^)]*\)?)+")  # `Bash(git *),Edit` is two
SHOWN_AS = "the command line"
_SANDBOX_OPTIONS = {"gemini": ("--sandbox", "-s"), "cursor": ("--sandbox",), "copilot": ("--sandbox",)}


class CommandLine(NamedTuple):
    words: tuple[str, ...] = ()  # after the program
    cwd: Path = Path()

    def has(self, *options: str) -> bool:
        return any(word.partition("=")[0] in options for word in self.words)

    def values(self, *options: str, many: bool = False) -> list[str]:
        """With `many`, an option takes all the words up to the next option."""
        found, is_open = [], False
        for word in self.words:
            if word.startswith("-"):
                name, equals, value = word.partition("=")
                if word[:2] in options and word[2:3] not in ("", "=") and name not in options:  # as in `-sread-only`
                    name, equals, value = word[:2], "=", word[2:]
                is_open = name in options and not equals
                found += [value] if name in options and equals else []
            elif is_open:
                found.append(word)
                is_open = many
        return found

    def names(self, *options: str) -> list[str]:
        return [name for value in self.values(*options, many=True) for name in _LISTED.findall(value)]

    def paths(self, *options: str, many: bool = False) -> list[Path]:
        return list(map(self.path, filter(None, self.values(*options, many=many))))

    def path(self, written: str) -> Path:
        return Path(os.path.abspath(self.cwd / os.path.expanduser(written)))


def of(client: Client) -> CommandLine:
    """Empty unless this client is the program that started us."""
    started = _started_by(client.name)
    if client.name == "pi":
        with contextlib.suppress(KeyError, ValueError, TypeError):
            started = CommandLine(tuple(map(str, json.loads(os.environ[_PI_VARIABLE]))), started.cwd)
    return started


@functools.cache
def _started_by(name: str) -> CommandLine:
    """Only skimfold's launchers are passed over. A client further up, such as one whose shell ran us, is not ours."""
    if name not in _PROGRAMS:
        return CommandLine()
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process().parent()
        for _ in range(_MAX_LAUNCHERS):
            if not process or not (words := process.cmdline()):
                break
            program = os.path.basename(words[0])
            at = 0
            if _RUNTIMES.fullmatch(program):
                at = next((at for at, word in enumerate(words) if at and not word.startswith("-")), 0)
            ending = rf"(?:^|/)(?:{_PROGRAMS[name]})(?:\.exe|\.m?js)?$"
            if re.search(ending, words[at].replace("\\", "/"), re.IGNORECASE):
                own = [*words[at + 1 :], "--"]
                return CommandLine(tuple(own[: own.index("--")]), Path(process.cwd()))
            if not (_LAUNCHERS.fullmatch(program) and {"serve", "hook"} & {*words}):
                break
            process = process.parent()
    return CommandLine()


def _extra_folders(client: Client, line: CommandLine) -> list[Path]:
    listed = [part for value in line.values("--include-directories", many=True) for part in value.split(",") if part]
    return [*line.paths("--add-dir", many=client.name == "claude-code"), *map(line.path, listed)]


def client_files(
    client: Client, line: CommandLine, project: Path | None, config: Path | None = None
) -> list[RulesFile]:
    """Every file of rules that a client now has in a folder. `config` is the one that lists its servers."""
    files = read_rules_files(client, read_rules_file(config) if config else None, filter(None, [project]))
    return with_its_files(client, line, files, project)


def with_its_files(client: Client, line: CommandLine, files: list[RulesFile], project: Path | None) -> list[RulesFile]:
    """`files`, and the options as settings in the client's own form. Only an administrator's files beat them.

    Raises `ConfigError` for a named file that cannot be read.
    """
    added = []
    for content in filter(None, _as_settings(client, line)) if line.words else ():
        if isinstance(content, Path):
            added.append(read_rules_file(content))
        elif client.format == "toml":
            added.append(RulesFile(Path(SHOWN_AS, "options.toml"), None, content))
        else:
            added.append(RulesFile(Path(SHOWN_AS), project, content))
    return sorted([*files, *added], key=lambda file: file.is_managed)


def _as_settings(client: Client, line: CommandLine) -> Iterator[dict[str, Any] | Path]:
    folders = list(map(str, _extra_folders(client, line)))
    match client.name:
        case "claude-code":
            for value in line.values("--settings"):
                yield _inline(value) if value.lstrip().startswith("{") else line.path(value)
            denied = line.names("--disallowedTools", "--disallowed-tools")
            allowed = line.names("--allowedTools", "--allowed-tools")
            if denied or allowed or folders:
                yield {"permissions": {"deny": denied, "allow": allowed, "additionalDirectories": folders}}
            for value in line.values("--agents"):
                defined = (
                    _inline(value) if value.lstrip().startswith("{") else read_rules_file(line.path(value)).content
                )
                yield from ({"hooks": table_at(agent, "hooks")} for agent in defined.values())
        case "copilot" if denied := line.names("--deny-tool"):
            yield {"permissions": {"deny": denied}}
        case "codex":
            config = functools.reduce(merged, map(_override, line.values("-c", "--config")), dict[str, Any]())
            modes = ["workspace-write"] if line.has("--full-auto") else []
            for key, values in (("profile", line.values("-p", "--profile")), ("sandbox_mode", modes)):
                config |= {key: values[-1]} if values else {}
            for mode in line.values("-s", "--sandbox"):  # it beats the profile's mode too
                profile = {"profiles": {str(config["profile"]): {"sandbox_mode": mode}}} if "profile" in config else {}
                config = merged(config, {"sandbox_mode": mode} | profile)
            yield merged({"sandbox_workspace_write": {"writable_roots": folders}}, config) if folders else config
        case "gemini" if policies := line.names("--policy", "--admin-policy"):
            yield {"policyPaths": [str(line.path(each)) for each in policies]}
        case "opencode" if agents := line.values("--agent"):
            yield {"default_agent": agents[-1]}


def _inline(text: str) -> dict[str, Any]:
    try:
        return parse(text, "json")
    except ParseError:
        raise ConfigError("The client's command line has settings that are not valid JSON.") from None


def _override(setting: str) -> dict[str, Any]:
    """Codex's `key=value`, whose value is TOML or else a bare string."""
    key, _, value = (part.strip() for part in setting.partition("="))
    try:
        return parse(f"{key} = {value}", "toml")
    except ParseError:
        return table_at(nested(key.split("."), value))


def add_limits(client: Client, line: CommandLine, limits: Limits) -> None:
    """For the options that have no form in the client's settings: its folders, lists of tools and sandbox."""
    limits.open(map(absolute, _extra_folders(client, line)))
    if line.has("--allow-all-paths", "--allow-all", "--yolo") and client.name == "copilot":
        limits.open([EVERYTHING])
    limits.watched += [line.path(each) for each in line.values("--settings") if not each.lstrip().startswith("{")]
    for kind in _withheld(client, line):
        if kind == "run":
            limits.obstacles.add(COMMAND_RULES)
        else:
            on = "read" if kind == "read" else "write"
            limits.add(f"command line, which withholds its own tool to {kind}", [EVERYTHING], on=on)
    sandbox = _SANDBOX_OPTIONS.get(client.name, ())
    if line.has(*sandbox) and not {"false", "disabled"} & {*line.values(*sandbox)}:
        limits.obstacles.add(SANDBOX)
    if line.has("--restricted"):
        limits.obstacles.add(COMMAND_RULES)


def _withheld(client: Client, line: CommandLine) -> list[str]:
    """A list of the only tools that names one of ours has chosen ours in place of the client's."""
    if client.name not in ("claude-code", "copilot", "pi"):
        return []
    if line.has("--no-builtin-tools", "-nbt"):
        return list(TOOLS)
    only = ("--tools", "--available-tools", *(["-t"] if client.name == "pi" else []))
    allowed = {name.lower().partition("(")[0] for name in line.names(*only)}
    is_open = not line.has(*only) or any(name == "default" or "skim" in name or "*" in name for name in allowed)
    excluded = {name.lower() for name in line.names("--excluded-tools", "--exclude-tools", "-xt")}
    return [kind for kind, names in TOOLS.items() if excluded & {*names} or not (is_open or allowed & {*names})]
