"""Finds the user's own hooks, plugins and extensions around a client's tools, which ours would get round.

skimfold never runs one: whether the client trusts it, and what else it does when called, is not known here.
"""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.permissions import command_line
from skimfold.permissions.clients import CLIENTS, Client, for_each_system
from skimfold.permissions.command_line import SHOWN_AS, TOOLS, CommandLine
from skimfold.permissions.config import (
    Places,
    all_strings,
    as_list,
    find,
    list_at,
    read_bytes,
    shown,
    strings_at,
    table_at,
)
from skimfold.permissions.hook_code import only_watches, read_plugin, script_of
from skimfold.permissions.rules import EVERYTHING, Limits, RulesFile, read_or_note, settings_folders
from skimfold.store.home import Home
from skimfold.store.settings import Settings, load_settings

_NAMES = {
    "read": (*TOOLS["read"], "read_many_files", "grep", "rg", "grep_search", "search_file_content"),
    "run": TOOLS["run"],
    "edit": (*TOOLS["edit"], "multiedit", "write", "create", "write_file"),
}
_ALL = frozenset(_NAMES)
_OUR_TOOLS = {"read": ("open", "expand", "search", "grep", "repo", "find"), "run": ("run",), "edit": ("patch",)}
_OUR_PREFIXES = ("mcp__skimfold__", "mcp__plugin_skimfold_skimfold__", "mcp_skimfold_", "skimfold-")
_OUR_HOOK = re.compile(r"[^|;&]*\bskimfold(?:\.exe)?\b[^|;&]* hook (?:claude-code|copilot)\b.*")

_BEFORE = ("pretooluse", "beforetool", "permissionrequest")
_AFTER = ("posttooluse", "aftertool")
_BEFORE_ONE_KIND = {
    **dict.fromkeys(("beforereadfile", "pre_read_code"), "read"),
    **dict.fromkeys(("beforeshellexecution", "pre_run_command"), "run"),
    "pre_write_code": "edit",
}


class _Sources(NamedTuple):
    """Where a client has hooks, beside its files of rules. The user's are templates of `Places`."""

    user_files: tuple[str, ...] = ()
    project_files: tuple[str, ...] = ()
    user_code: tuple[str, ...] = ()
    project_code: tuple[str, ...] = ()
    before: str = ""  # what code says to be called before a tool, or to take its place
    after: str = ""


_SUPPORT = "/Library/Application Support"
_CLAUDE_PROJECT = (".claude/settings.json", ".claude/settings.local.json")
_SOURCES = {
    "claude-code": _Sources(before=r"tool\.(?:call|check)", after=r"tool\.call|session\.append"),
    "copilot": _Sources(
        (
            *("COPILOT/hooks/*.json", "COPILOT/config.json"),
            *("COPILOT/installed-plugins/*/*/hooks.json", "COPILOT/installed-plugins/*/*/hooks/hooks.json"),
            *for_each_system(
                "/etc/github-copilot", "/etc/github-copilot", "PROGRAMDATA/GitHub/Copilot", "policy.d/*.json"
            ),
        ),
        (".github/hooks/*.json", *_CLAUDE_PROJECT),
        ("COPILOT/extensions/*",),
        (".github/extensions/*",),
        "onPreToolUse|onPermissionRequest|overridesBuiltInTool",
        "onPostToolUse",
    ),
    "vscode": _Sources(("COPILOT/hooks/*.json",), (".github/hooks/*.json",)),
    "cursor": _Sources(
        (
            *("~/.cursor/hooks.json", "~/.claude/settings.json"),
            *for_each_system("/etc/cursor", f"{_SUPPORT}/Cursor", "PROGRAMDATA/Cursor", "hooks.json"),
        ),
        (".cursor/hooks.json", *_CLAUDE_PROJECT),
    ),
    "codex": _Sources(("CODEX/plugins/cache/*/*/*/hooks/hooks.json",), (".codex/hooks.json",)),
    "gemini": _Sources(("GEMINI/extensions/*/hooks/hooks.json",), (".gemini/extensions/*/hooks/hooks.json",)),
    "windsurf": _Sources(
        (
            "~/.codeium/windsurf/hooks.json",
            *for_each_system("/etc/windsurf", f"{_SUPPORT}/Windsurf", "PROGRAMDATA/Windsurf", "hooks.json"),
        ),
        (".windsurf/hooks.json",),
    ),
    "opencode": _Sources(
        user_code=("XDG/opencode/plugin/*", "XDG/opencode/plugins/*", "OPENCODE/plugin/*", "OPENCODE/plugins/*"),
        project_code=(".opencode/plugin/*", ".opencode/plugins/*"),
        before=r"execute\.before|permission\.(?:ask|hook)|shell\.hook|tool\.transform",
        after=r"execute\.after",
    ),
    "pi": _Sources(
        ("PI/settings.json",),
        (".pi/settings.json",),
        ("PI/extensions/*",),
        (".pi/extensions/*",),
        r"""["'`]tool_call["'`]|create(?:Bash|Read|Edit|Write)Tool|name:\s*["'`](?:bash|read|edit|write)["'`]""",
        r"""["'`]tool_result["'`]""",
    ),
}


class UserHook(NamedTuple):
    name: str  # its command, or its file; `trust.hooks` takes this
    file: Path
    is_before: bool  # it may then refuse a call or change it. After one, it may change the result.
    kinds: frozenset[str]  # of tools: read, run, edit
    excuse: str = ""  # why we need not stand back for it
    sees_ours: frozenset[str] = frozenset()  # the kinds for which it names skimfold's tools too
    precedes_us: bool = False  # our adapter is sure to get a result only after this hook has changed it

    @property
    def guarded(self) -> frozenset[str]:
        """An edit is done by the time that a later hook hears of it."""
        return frozenset() if self.excuse else self.kinds if self.is_before else self.kinds - {"edit"}


def hooks_on(kind: str, client: str, cwd: Path) -> list[UserHook]:
    """Those that may now refuse or change a read or a run. Raises a `SkimError` if that cannot be told."""
    # An event's folder follows the shell, and the client's settings stay those of the folder that it started in.
    project = Path(os.path.abspath(os.environ.get(CLIENTS[client].guards.sign) or cwd))
    return [hook for hook in present_hooks(CLIENTS[client], project, is_running=True) if kind in hook.guarded]


def present_hooks(client: Client, project: Path, *, is_running: bool = False) -> list[UserHook]:
    """With `is_running`, the client has started this process, and its command line counts."""
    config = None if client.hooks else client.user_file(Places())  # theirs list only servers
    line = command_line.of(client) if is_running else CommandLine()
    files = command_line.client_files(client, line, project, config)
    return find_hooks(client, files, project, load_settings(Home.find(), project), line)


def find_hooks(
    client: Client, files: list[RulesFile], project: Path | None, settings: Settings, line: CommandLine
) -> list[UserHook]:
    """`files` are the client's files of rules."""
    sources, folders = _SOURCES.get(client.name, _Sources()), settings_folders(project) if project else []
    files = [file for file in files if not file.project or file.project in folders]
    paths = _existing(sources.user_files, sources.project_files, folders)
    if client.name == "vscode" and any(file.content.get("chat.useClaudeHooks") for file in files):
        paths += _existing(["~/.claude/settings.json"], _CLAUDE_PROJECT, folders)
    files += [read_or_note(path) for path in paths if path not in {file.path for file in files}]
    hooks = [hook for file in files if not file.error or not file.project for hook in _in_file(client, file, project)]
    for plugin in _plugins(client, files, folders, line):
        hooks += _in_plugin(client, plugin)
    if client.name == "claude-code":
        hooks += _in_front_matter(folders)
    for path in dict.fromkeys(
        [*_existing(sources.user_code, sources.project_code, folders), *_named_code(client, files, line)]
    ):
        hooks += _in_code(client, path)
    if _are_switched_off(client, files):
        managed = {file.path for file in files if file.is_managed or file.path.parent.name == "policy.d"}
        hooks = [hook for hook in hooks if hook.file in managed]
    hooks += _built_in(line)
    trusted = settings.values.get("trust.hooks", [])
    return [hook._replace(excuse="you trust it") if _is_among(hook, trusted) else hook for hook in dict.fromkeys(hooks)]


def add_limits(client: Client, line: CommandLine, files: list[RulesFile], limits: Limits, settings: Settings) -> None:
    sources, folders = _SOURCES.get(client.name, _Sources()), settings_folders(limits.project) if limits.project else []
    places = list(Places().patterns((*sources.user_files, *sources.user_code)))
    places += [(folder, name) for folder in folders for name in (*sources.project_files, *sources.project_code)]
    limits.watched += [base / name.partition("*")[0] for base, name in places]
    limits.watched += (own := _existing(sources.user_files, sources.project_files, folders))
    limits.protected += own + _existing(sources.user_code, sources.project_code, folders)
    for hook in find_hooks(client, files, limits.project, settings, line):
        # To patch a hook's script is to run a command, or to lift a guard.
        code = [hook.file, *filter(None, [script_of(hook.name, limits.project or hook.file.parent)])]
        limits.protected += code
        limits.watched += code
        # A command may hold a token, so the model is told only of its file.
        what, guarded = f"hook in {shown(hook.file)}", hook.guarded - hook.sees_ours
        advice = f"{what}, which this call would get round. Use the client's own tool; `skimfold doctor` says more"
        if guarded & {"read", "run"}:
            limits.obstacles.add(f"a {what}")
        for kind, on in (("read", "read"), ("edit", "write")):
            if kind in guarded:
                limits.add(advice, [EVERYTHING], on=on, binds_shell=False)


def _built_in(line: CommandLine) -> Iterator[UserHook]:
    """What acts as a hook, and is in no file."""
    if line.has("--secret-env-vars"):  # Copilot CLI masks their values in results
        yield UserHook("--secret-env-vars", Path(SHOWN_AS), False, _ALL)
    # A program on Claude's Agent SDK may have callbacks. It decides about our tools itself, but not about our adapter.
    if line.words and (host := os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")) in ("sdk-ts", "sdk-py"):
        for is_before in (True, False):
            yield UserHook(host, Path(SHOWN_AS), is_before, _ALL, sees_ours=_ALL, precedes_us=True)


def _is_among(hook: UserHook, trusted: list[str]) -> bool:
    return any(
        each == hook.name or fnmatch.fnmatchcase(hook.name, each) or Path(os.path.expanduser(each)) == hook.file
        for each in trusted
    )


def _are_switched_off(client: Client, files: list[RulesFile]) -> bool:
    """A project that the client does not trust may set this to no effect, so only the user's own word counts."""
    said = [(file.content["disableAllHooks"], file.project) for file in files if "disableAllHooks" in file.content]
    return client.name == "claude-code" and bool(said) and said[-1] == (True, None)


def _existing(templates: Iterable[str], patterns: Iterable[str], folders: list[Path]) -> list[Path]:
    own = [
        folder / name for folder in folders for each in patterns for name in sorted(glob.glob(each, root_dir=folder))
    ]
    return list(dict.fromkeys(filter(os.path.exists, [*Places().paths(templates), *own])))


def _in_file(client: Client, file: RulesFile, folder: Path | None) -> Iterator[UserHook]:
    """Under each event stand hooks, or groups of them with one matcher."""
    if file.error:  # the client's parser may be more lenient than ours
        yield from (UserHook(shown(file.path), file.path, is_before, _ALL) for is_before in (True, False))
    for event, groups in table_at(file.content, "hooks").items():
        for group in map(table_at, as_list(groups)):
            members = group.get("hooks")
            for entry in map(table_at, members if isinstance(members, list) else [group]):
                if entry and (hook := _hook(client, event, group.get("matcher"), entry, file.path, folder)):
                    yield hook


def _hook(
    client: Client, event: str, matcher: Any, entry: dict[str, Any], path: Path, folder: Path | None
) -> UserHook | None:
    moment, pattern = event.lower(), matcher.strip() if isinstance(matcher, str) and client.name != "vscode" else ""
    is_before = moment not in _AFTER
    if moment in _BEFORE_ONE_KIND:
        kinds = frozenset([_BEFORE_ONE_KIND[moment]])
    elif moment in _BEFORE or (moment in _AFTER and client.name != "cursor"):  # Cursor's change only MCP results
        kinds = _kinds_matching(pattern) & _kinds_matching(str(entry.get("if") or "").partition("(")[0])
    else:
        return None
    if event == "PermissionRequest" and client.name != "copilot":
        # It stands in for a question. None is asked about a read in the project, and for any tool means ours too.
        kinds = frozenset() if kinds == _ALL else kinds - {"read"}
    if client.name == "codex" and "run" in kinds:  # it reads files with its shell
        kinds |= {"read"}
    keys = ("command", "bash", "powershell", "exec", "url", "prompt", "tool")
    commands = [" ".join([entry[key], *strings_at(entry, "args")]) for key in keys if isinstance(entry.get(key), str)]
    if not kinds or not commands or _OUR_HOOK.fullmatch(commands[0]):
        return None
    kind_of_hook, excuse = entry.get("type", "command"), ""
    if entry.get("async") is True and client.name in ("claude-code", "codex"):
        excuse = "the client does not wait for it"
    elif kind_of_hook in ("prompt", "agent") and not is_before:
        excuse = "it can only add a remark"
    elif kind_of_hook == "command":
        run = commands[-1] if os.name == "nt" and "powershell" in entry else commands[0]
        start = (folder or path.parent) / str(entry.get("cwd") or "")
        excuse = "it only notifies, logs or formats" if only_watches(run, is_before, start) else ""
    ours = [
        kind
        for kind, tools in _OUR_TOOLS.items()
        if "skim" in pattern and not entry.get("if")
        if any(all(matches(pattern, f"{prefix}skim_{tool}") for tool in tools) for prefix in _OUR_PREFIXES)
    ]
    return UserHook(commands[0], path, is_before, kinds, excuse, frozenset(ours), client.name == "claude-code")


def _kinds_matching(matcher: str) -> frozenset[str]:
    return frozenset(kind for kind, names in _NAMES.items() if any(matches(matcher, name) for name in names))


def matches(matcher: str, tool: str) -> bool:
    """A list of names, or else a regular expression. One that Python cannot read may match anything."""
    if re.fullmatch(r"[\w|, -]+", matcher):
        return tool.lower() in re.split(r"[|, ]+", matcher.lower())
    try:
        return bool(re.search(matcher, tool, re.IGNORECASE))
    except re.error:
        return True


def _plugins(client: Client, files: list[RulesFile], folders: list[Path], line: CommandLine) -> list[Path]:
    """The folders of plugins in Claude Code's form."""
    named = line.paths("--plugin-dir")
    plugins = [each for path in named for each in (path, *(found.parent for found in path.glob("*/.claude-plugin")))]
    if client.name == "claude-code":
        loose = _existing(["CLAUDE/skills/*/.claude-plugin"], [".claude/skills/*/.claude-plugin"], folders)
        enabled = {id: is_on for file in files for id, is_on in table_at(file.content, "enabledPlugins").items()}
        plugins += [path.parent for path in loose if enabled.get(f"{path.parent.name}@skills-dir") is not False]
        for index in _existing(["CLAUDE/plugins/installed_plugins.json"], [], []):
            for id, installs in table_at(read_or_note(index).content, "plugins").items():
                places = [find(each, ["installPath"]) for each in as_list(installs)]
                plugins += [Path(each) for each in places if isinstance(each, str) and enabled.get(id)]
    return list(dict.fromkeys(plugins))


def _in_plugin(client: Client, plugin: Path) -> Iterator[UserHook]:
    manifests = [
        read_or_note(path) for path in (plugin / ".claude-plugin/plugin.json", plugin / "plugin.json") if path.is_file()
    ]
    if any(file.content.get("name") == "skimfold" for file in manifests):
        return
    names, files = ["hooks/hooks.json", "hooks.json"], []
    for manifest in manifests:
        for each in as_list(manifest.content.get("hooks")):
            if isinstance(each, dict):
                files.append(manifest._replace(content=each if {"hooks", "modules"} & {*each} else {"hooks": each}))
            elif isinstance(each, str):
                names.append(each)
    for file in [*files, *(read_or_note(plugin / name) for name in names if os.path.isfile(plugin / name))]:
        yield from _in_file(client, file, plugin)
        for module in strings_at(file.content, "modules"):
            yield from _in_code(client, file.path.parent / module)


def _in_front_matter(folders: list[Path]) -> Iterator[UserHook]:
    """Claude Code's agents and skills. Their hooks hold only while they run, but we cannot tell when that is."""
    names = ("agents/*.md", "agents/*/*.md", "skills/*/SKILL.md", "commands/*.md")
    for path in _existing([f"CLAUDE/{each}" for each in names], [f".claude/{each}" for each in names], folders):
        found = (
            re.match(rb"(?:\xef\xbb\xbf)?---(.*?)\n---", read_bytes(path) or b"", re.DOTALL) if path.is_file() else None
        )
        head = found[1].decode(errors="replace") if found else ""
        # An agent with a list of tools has none of ours, unless the list names them.
        lacks_ours = "agents" in path.parts[-3:] and re.search(r"^tools:", head, re.MULTILINE) and "skim" not in head
        for event, body in re.findall(r"\b(Pre|Post)ToolUse[\"']?:(.*?)(?=\b[A-Z]\w+[\"']?:\s|\Z)", head, re.DOTALL):
            matchers = re.findall(r"matcher[\"']?:\s*[\"']?([^\"'\r\n]*)", body)
            is_for_all = len(matchers) < max(1, len(re.findall(r"\bhooks[\"']?:", body)))
            named = frozenset().union(*(_kinds_matching(each.strip()) for each in matchers))
            if kinds := _ALL if is_for_all else named:
                sees_ours = _ALL if lacks_ours else frozenset()
                yield UserHook(shown(path), path, event == "Pre", kinds, sees_ours=sees_ours, precedes_us=True)


def _named_code(client: Client, files: list[RulesFile], line: CommandLine) -> Iterator[Path]:
    """The plugins that OpenCode's or pi's settings list: a path, or a package where the client has installed it."""
    keys = {"opencode": ("plugin", "plugins"), "pi": ("extensions", "packages")}.get(client.name, ())
    named = [(each, line.cwd) for each in line.values("-e", "--extension") if client.name == "pi"]
    for file in files:
        for key in keys:
            for entry in list_at(file.content, key):
                source = find(entry, ["source"]) or find(entry, ["package"]) or next(all_strings(entry), "")
                named.append((str(source), file.path.parent))
    for source, base in named:
        if not source or source.startswith(("!", "-", "builtin:")):
            continue
        local = os.path.expanduser(re.sub(r"^\+|^file://(?:/(?=\w:))?", "", source))
        name = re.sub(r"(?<=.)@[^/]*$|\.git$", "", re.sub(r"^(?:npm:|git:)?(?:\w+://)?(?:git@)?", "", source))
        name = glob.escape(name.replace(":", "/"))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opencode")
        places = [(base, glob.escape(local)), (base, local), (base, f"npm/node_modules/{name}"), (base, f"git/{name}")]
        places += [(cache, f"{within}node_modules/{name}") for within in (f"packages/{name}*/", "")]
        found = next(filter(None, ([top / each for each in glob.glob(at, root_dir=top)] for top, at in places)), None)
        yield from found or [base / local]  # what cannot be found may do anything


def _in_code(client: Client, path: Path) -> Iterator[UserHook]:
    if path.name in ("skimfold.js", "skimfold.ts", "node_modules"):
        return
    sources = _SOURCES[client.name]
    code = read_plugin(path, sources.before, sources.after)
    kinds = frozenset(kind for kind, names in _NAMES.items() if code.names & {*names}) or _ALL
    for is_before, is_there, may_act in (
        (True, code.is_before, code.may_refuse),
        (False, code.is_after, code.may_rewrite),
    ):
        if is_there:
            yield UserHook(shown(path), path, is_before, kinds, "" if may_act else "it only watches")
