"""`skimfold doctor`: checks what every client shares, and then each client."""

import contextlib
import json
import os
import re
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skimfold.adapters.relay import stamp_file
from skimfold.core.errors import SettingsError, SkimError
from skimfold.core.text import Text
from skimfold.core.wording import plural, shorten
from skimfold.gateway.catalog import open_catalog
from skimfold.gateway.directory import Directory
from skimfold.gateway.entries import Launch, is_skimfold
from skimfold.gateway.model import NO_MODEL, Model, extra_installed
from skimfold.gateway.transports import why_not_starting
from skimfold.install.entry import NAME, command_line, is_disabled, shell_line
from skimfold.install.install import Choices, plan_install
from skimfold.install.journal import Document
from skimfold.install.targets import ServerFile, Setup
from skimfold.permissions.clients import CLIENTS, Client, clients_of
from skimfold.permissions.config import ConfigError, Places, shown, strings_at, table_at
from skimfold.permissions.user_hooks import UserHook, present_hooks
from skimfold.readers.code.grammar import Parser
from skimfold.readers.code.languages import LANGUAGES
from skimfold.readers.code.source import Source
from skimfold.repo.globs import why_unusable
from skimfold.repo.walk import find_ripgrep
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.store.ledger import last_call_time, last_used_by_client, ledger_warnings, mend_ledger, take_waiting
from skimfold.store.settings import ADDED_UP, SECTIONS, Settings, SettingsFile, is_remark, load_settings, meant_key
from skimfold.store.snapshots import open_handles
from skimfold.tools.access import Access
from skimfold.trim.policy import KINDS, Policy

_RIPGREP_SECONDS = 10
_START_SECONDS = 60
_CALLS = {"read": "reads", "run": "commands", "edit": "edits"}
_OTHER_SECTIONS = ("version", "mcpServers", "servers", "projects")
_PROJECT_KEYS = ("mcpServers", "servers", "disabled")
_SOUNDS_LIKE_A_RULE = re.compile("deny|denied|allow|block|exclude|ignore|enable|disable|permission|path", re.IGNORECASE)
# A pattern that finds a slip in a glob: what to say of the glob.
_PATH_SLIPS = {
    r"^\s*$|^#": "is empty or a comment",
    r"^\s": "starts with a space",
    r"^\w+\(.*\)$": "is a client's rule. Give the glob in its brackets alone",
    r"(?<!\\)\{[^}]*$|^[^{]*(?<!\\)\}": "has a brace without its partner",
    r"^[^{]*[*.][^{]*,|[*.]\w+[ ;|]+[*.]|\n": "looks like several globs. Give each as an item of its own",
    r"^([\"']).*\1$": "has quotes of its own",
    r"^file:/": "is a URL. Give the path alone",
    r"[@!+?]\(.*\)": "has a shell's extended pattern. Write alternatives as {a,b}",
    r"\{[^}]*,\s": "has a space after a comma in its braces",
    r"^\^|\$$|\\\.|\(.*\|.*\)": "looks like a regular expression, not a glob",
    r"^(?!\$HOME/)\$[A-Z_]+/|^(?!%USERPROFILE%)%\w+%|^~[\w.-]+/": "starts with a name that is not filled in",
    r"\*[^/]*/\.\.(?:/|$)": "has .. after a wildcard",
}
_TOOL_SLIPS = {
    r"[{}]": "has braces, which names of tools do not take",
    r"^mcp__": "starts with mcp__. Write SERVER__TOOL",
}


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]  # a note is something missing that the user may not want
    text: str
    remedy: str = ""


def objections(home: Home, settings: Settings, cwd: Path) -> list[str]:
    """To settings that load, yet guard nothing. Each names its file and line."""
    found = [str(error) for file in settings.files for error in _in_file(file, file.path.is_relative_to(home.path))]
    found += map(str, settings.slips)
    if not found:
        try:
            Access(cwd, None, settings, home.path)
        except SettingsError as error:
            found.append(str(error))
    return found


def _in_file(file: SettingsFile, is_ours: bool) -> Iterator[SettingsError]:
    for keys in file.repeated_keys():
        if not any(map(is_remark, keys[:1] + keys[-1:])):
            yield file.error(keys, "is given twice. Join them")
    misspelt = {key: meant for key, _ in file.entries() if (meant := meant_key(key)) != key}
    for key, meant in misspelt.items():
        yield file.error(key.split("."), f"is not a setting. The nearest is {meant}")
    for key in filter(meant_key, file.content):
        section, _, name = key.partition(".")
        if name in table_at(file.content, section) and key not in ADDED_UP:
            yield file.error([section, name], "is given twice, nested and dotted. Keep one")
    for position, glob in enumerate(_listed(file, "paths", "deny")):
        if problem := why_unusable(glob) or _path_slip(glob, position):
            yield file.error(["paths", "deny"], f"holds {shorten(glob)!r}, which {problem}")
    for glob in _listed(file, "paths", "allow"):
        if problem := why_unusable(glob):
            yield file.error(["paths", "allow"], f"holds {shorten(glob)!r}, which {problem}")
    for name in ("allow", "deny", "pin"):
        for glob in _listed(file, "tools", name):
            if problem := _slip(glob, _TOOL_SLIPS):
                yield file.error(["tools", name], f"holds {shorten(glob)!r}, which {problem}")
    if not is_ours:  # it may be a client's own file
        return
    dealt_with = {*SECTIONS, *_OTHER_SECTIONS, *(key.partition(".")[0] for key in misspelt)}
    for name, content in file.content.items():
        if name.partition(".")[0] not in dealt_with and _holds_a_rule(name, content):
            yield file.error([name], "is not a setting, so it guards nothing. Files are denied under paths.deny")
    for folder in table_at(file.content, "projects"):
        for key in table_at(file.content, "projects", folder).keys() - _PROJECT_KEYS:
            yield file.error(["projects", folder, key], "has no effect: a project takes only mcpServers and disabled")


def _listed(file: SettingsFile, section: str, key: str) -> list[str]:
    return strings_at(file.content, section, key) + strings_at(file.content, f"{section}.{key}")


def _holds_a_rule(name: str, content: Any) -> bool:
    inner = any(_holds_a_rule(*pair) for pair in table_at(content).items())
    return not is_remark(name) and (inner or bool(_SOUNDS_LIKE_A_RULE.search(name)))


def _path_slip(glob: str, position: int) -> str | None:
    if glob.startswith("!") and not position:
        return "is an exception with no rule before it"
    if os.name == "nt":
        glob = glob.replace("\\", "/")
    elif re.search(r"\\\w", glob):
        return "has a backslash. Separate folders with /"
    return _slip(glob.removeprefix("!"), _PATH_SLIPS)


def _slip(glob: str, slips: dict[str, str]) -> str | None:
    return next((problem for pattern, problem in slips.items() if re.search(pattern, glob)), None)


def check_system(home: Home, cwd: Path) -> Iterator[Finding]:
    try:
        settings = load_settings(home, cwd)
    except SkimError as error:
        settings = Settings()
        yield Finding("fault", f"settings: {error}", "mend that line, then: skimfold config validate")
    for objection in objections(home, settings, cwd):
        yield Finding("fault", f"settings: {objection}", "mend that line, then: skimfold config validate")
    yield _grammars()
    yield _ripgrep()
    yield _model(home, settings)
    yield _store(home)
    yield from _databases(home)


def _reinstall(requirement: str) -> str:
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return shell_line("uv", "tool", "install", "--reinstall", requirement)
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shell_line("pipx", "install", "--force", requirement)
    return shell_line(sys.executable, "-m", "pip", "install", "--force-reinstall", requirement)


def _grammars() -> Finding:
    languages, broken = [language for language in LANGUAGES if not language.scanner], []
    for language in languages:
        try:
            Parser(Source(Text.of("\n"), language.comment), language).parse()
        except Exception:  # a missing wheel, a library that does not load, or one that a query no longer fits
            broken.append(language.name)
    if broken:
        return Finding("fault", f"grammars: {', '.join(broken)} did not load", _reinstall("skimfold"))
    return Finding("ok", f"grammars: all {len(languages)} load")


def _ripgrep() -> Finding:
    remedy = "install ripgrep with your system's package manager"
    if not (program := find_ripgrep()):
        return Finding("note", "ripgrep: not found, so searches use a slower fallback", remedy)
    try:
        done = subprocess.run([program, "--version"], capture_output=True, timeout=_RIPGREP_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return Finding("fault", f"ripgrep: {program} does not run, so searches use a slower fallback", remedy)
    version = done.stdout.decode(errors="replace").partition("\n")[0].removeprefix("ripgrep").strip()
    return Finding("ok", f"ripgrep: {version}, at {program}")


def _model(home: Home, settings: Settings) -> Finding:
    model = Model(home, settings)
    if model.name == NO_MODEL:
        return Finding("ok", "model: none, by the settings; tool search uses keywords")
    if not extra_installed():
        return Finding(
            "note", "model: no `semantic` extra, so tool search uses keywords", _reinstall("skimfold[semantic]")
        )
    try:
        if not model.downloaded:
            return Finding("note", "model: not downloaded, so tool search uses keywords", "skimfold tools index")
        model.load()
    except SkimError as error:
        return Finding("fault", f"model: {error}", "skimfold tools index")
    return Finding("ok", f"model: {model.name} loads")


def _store(home: Home) -> Finding:
    folder = next(folder for folder in (home.store, *home.store.parents) if folder.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("fault", f"store: cannot write in {folder}: {error.strerror}", "set SKIM_HOME to another folder")
    if not home.store.exists():
        return Finding("ok", f"store: empty, at {home.store}")
    if os.name != "nt" and stat.S_IMODE(home.store.stat().st_mode) & 0o077:
        return Finding("fault", f"store: other users can read {home.store}", shell_line("chmod", "700", home.store))
    return Finding("ok", f"store: writable, at {home.store}")


def _databases(home: Home) -> Iterator[Finding]:
    """A call meets only the pages that it needs, so this reads them all."""
    caches = [*home.indexes.glob("*.db"), *home.gateway.rglob("vectors.db")]
    others = [open_handles(home), open_catalog(home), *(Database(path, [], disposable=True) for path in caches)]
    menders: dict[Path, Callable[[], str]] = {database.path: database.mend for database in others}
    for path, mend in {home.ledger: lambda: mend_ledger(home), **menders}.items():
        try:
            if fault := mend():
                text = f"state: {path} was damaged ({shorten(fault, 120)}), and has now been rebuilt"
                yield Finding("fault", text, "if it happens again, check the disk")
        except SkimError as error:
            yield Finding("fault", f"state: {error}")
    take_waiting(home)
    for warning in ledger_warnings(home):
        yield Finding("note", f"ledger: {warning}")
    for path in sorted(home.gateway.glob("catalog.db.damaged-*[0-9]")):
        yield Finding("note", f"catalog: it was damaged, and rebuilt from what could be read. The old one is {path}.")


# A session can use the server for a while with no call that the adapter hears of.
_GRACE_SECONDS = 3600
_INSTALLED_MOD = "skimfold@skills-dir"  # as Claude Code names it


def check_trimming(home: Home, client: Client, cwd: Path, last_connected: float) -> Finding:
    """`last_connected` is when the client last used skimfold's server, or 0."""
    if not client.hooks:
        return Finding("note", f"no trimming: {client.title} has no safe way to replace a tool's result")
    if not (kinds := Policy(home, client.name, None).kinds):
        return Finding("note", "trimming is switched off", "see trim.enabled and SKIM_TRIM_DISABLED")
    settings = _settings(client, cwd)
    for path, content in settings.items():
        if key := next((key for key in client.hooks.off_switches if content.get(key) is True), None):
            return Finding("note", f"trimming is not live: {shown(path)} sets {key}", "remove that setting")
    if _INSTALLED_MOD in (plugins := _plugins(settings)) and not any(plugins.values()):
        return Finding("note", f"trimming is not live: the plugin {_INSTALLED_MOD} is disabled", "enable it in /plugin")
    stamp = stamp_file(home, client.name)
    if not stamp.exists():
        return Finding("note", f"trimming is not live yet: {client.title} has sent no event", f"restart {client.title}")
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_event := stamp.stat().st_mtime))
    if last_event < last_connected - _GRACE_SECONDS:
        remedy = f"restart {client.title}, and check that it has not disabled skimfold's plugin or hooks"
        return Finding("note", f"trimming is not live: {client.title} has run, but sent no event since {when}", remedy)
    off = ", ".join(kind for kind in KINDS if kind not in kinds)
    live = f"trimming is live; last event {when}"
    return Finding("ok", f"{live}; switched off: {off}" if off else live)


def has_plugin(client: Client, cwd: Path) -> bool:
    """Whether the client gets the adapter from its own marketplace, with no `install`."""
    try:
        return any(_plugins(_settings(client, cwd)).values())
    except ConfigError:  # a broken file is not our fault where nothing of ours is installed
        return False


def _settings(client: Client, cwd: Path) -> dict[Path, dict[str, Any]]:
    if not (client.hooks and client.hooks.off_switches):
        return {}
    paths = [*Places().paths(client.guards.user_files), *(cwd / name for name in client.guards.project_files)]
    return {path: Document(path, "json").value for path in paths if path.suffix == ".json" and path.is_file()}


def _plugins(settings: dict[Path, dict[str, Any]]) -> dict[str, Any]:
    """Whether each plugin of ours is on. A later file overrules an earlier one."""
    tables = [table_at(content, "enabledPlugins") for content in settings.values()]
    return {name: is_on for table in tables for name, is_on in table.items() if name.startswith("skimfold@")}


def check_hooks(home: Home, setup: Setup, cwd: Path) -> Iterator[Finding]:
    profile = setup.profile if home.profile(setup.profile).exists() else None
    always_runs = load_settings(home, cwd, profile=profile).values.get("run.enabled") is True
    clients = clients_of(setup.client.name, "")
    for hook, client in {hook: each for each in clients for hook in present_hooks(each, cwd)}.items():
        where = "" if hook.name == shown(hook.file) else f" in {shown(hook.file)}"
        calls = ", ".join(name for kind, name in _CALLS.items() if kind in hook.kinds)
        name, moment = json.dumps(hook.name, ensure_ascii=False), "before" if hook.is_before else "after"
        found = f"your hook {name}{where} runs {moment} {calls}"
        if effects := list(_effects(client, hook, always_runs)):
            verb = "refuse them" if hook.is_before else "change their results"
            remedy = f"if it does not, add that quoted text to the list trust.hooks in {shown(home.config)}"
            yield Finding("note", f"{found} and may {verb}, so {'; '.join(effects)}", remedy)
        else:
            excuse = f": {hook.excuse}" if hook.excuse else ""
            missed = {"edit": "skim_patch", "run": "skim_run"} if always_runs else {"edit": "skim_patch"}
            tools = " or ".join(tool for kind, tool in missed.items() if kind in hook.kinds - hook.sees_ours)
            unseen = f"; it does not run for {tools}" if tools else ""
            yield Finding("ok", f"{found}, and limits nothing{excuse}{unseen}")


def _effects(client: Client, hook: UserHook, always_runs: bool) -> Iterator[str]:
    closed = hook.guarded - hook.sees_ours
    if "read" in closed:
        yield "skimfold's tools open no file"
    elif "edit" in closed:
        yield "skim_patch refuses"
    if closed & {"read", "run"} and not always_runs:
        yield "skim_run is off"
    if client.hooks and "read" in hook.guarded:
        yield "reads get no outline"
    if client.hooks and hook.guarded and not hook.is_before:
        yield "long output is not folded" if hook.precedes_us else "those results are not trimmed"


def check_client(home: Home, setup: Setup, cwd: Path) -> Iterator[Finding]:
    try:
        yield from _findings(home, setup, cwd)
    except SkimError as error:
        remedy = "mend that file, then: skimfold doctor" if isinstance(error, ConfigError) else ""
        yield Finding("fault", str(error), remedy)


def _findings(home: Home, setup: Setup, cwd: Path) -> Iterator[Finding]:
    install = shell_line(NAME, "install", "--client", setup.client.name)
    installed, wrapped = setup.is_installed(home), setup.wrapped_files(home)
    for file in (file for file in wrapped if file.is_gone):
        yield Finding("fault", f"{file.project} is gone, and its servers are still wrapped", shell_line(NAME, "unwrap"))
    wrapped = [file for file in wrapped if not file.is_gone]
    remedies = {file.path: shell_line(NAME, "wrap", "--path", file.path) for file in wrapped}
    if installed or (not wrapped and _entry(setup, setup.config)):
        remedies[setup.config] = install
    if not remedies:
        yield Finding("note", "not registered", install)
        if has_plugin(setup.client, cwd):
            yield _trimming(home, setup, cwd)
            yield from check_hooks(home, setup, cwd)
        return
    for path, remedy in remedies.items():
        yield from _registration(setup, path, remedy, cwd)
    if home.profile(setup.profile).exists():
        shared = objections(home, load_settings(home, cwd), cwd)  # reported once, for skimfold itself
        for objection in objections(home, load_settings(home, cwd, profile=setup.profile), cwd):
            if objection not in shared:
                yield Finding("fault", objection, "mend that line")
    if installed:
        yield from (freshness := list(_freshness(home, setup, cwd, install)))
        if freshness[0].state == "ok":
            yield _trimming(home, setup, cwd)
    for file in wrapped:
        yield from _wrapped_servers(home, file, cwd)
    yield from check_hooks(home, setup, cwd)
    yield _use(home, setup)


def _entry(setup: Setup, path: Path) -> dict[str, Any]:
    entry = table_at(setup.client.servers_in(Document(path, setup.client.format).value), NAME)
    return entry if is_skimfold(entry) else {}


def _registration(setup: Setup, path: Path, remedy: str, cwd: Path) -> Iterator[Finding]:
    if not (entry := _entry(setup, path)):
        yield Finding("fault", f"the {NAME} entry is gone from {shown(path)}", remedy)
        return
    if is_disabled(entry):
        yield Finding("fault", f"registered in {shown(path)}, but disabled", f"switch it on in {setup.client.title}")
    else:
        yield Finding("ok", f"registered in {shown(path)}")
    if path == setup.config:  # a project's file may have come from anyone, so what it names is never run
        reason = why_not_starting(_launch(setup, entry, cwd), _START_SECONDS)
        yield Finding("fault", f"does not start: {reason}", remedy) if reason else Finding("ok", "starts")


def _launch(setup: Setup, entry: dict[str, Any], cwd: Path) -> Launch:
    shape = setup.client.shape
    inherited = {} if shape.forwarding == "env_vars" else dict(os.environ)
    inherited.pop("SKIM_HOME", None)  # a client that was started from the desktop does not have it
    own = {name: str(value) for name, value in table_at(entry, shape.key_for("env")).items()}
    program, *arguments = command_line(entry)
    return Launch("stdio", program, tuple(arguments), inherited | own, cwd=str(cwd))


def _freshness(home: Home, setup: Setup, cwd: Path, remedy: str) -> Iterator[Finding]:
    plan = plan_install(home, setup, Choices(), cwd)
    stale = [draft for draft in plan.drafts if draft.changes]
    for draft in stale:
        missing = "; ".join(change[2:] for change in draft.changes)
        yield Finding("fault", f"{shown(draft.document.path)} is out of date ({missing})", remedy)
    if not stale:
        yield Finding("ok", "all that install added is in place")
    yield from (Finding("note", note) for note in plan.notes if note.startswith(("skim_run is", "Any rules")))


def _wrapped_servers(home: Home, file: ServerFile, cwd: Path) -> Iterator[Finding]:
    profile, folder = file.setup.profile, file.project or cwd
    if not home.profile(profile).exists():
        yield Finding("fault", f"the profile {profile} is gone", shell_line(NAME, "wrap", "--path", file.path))
        return
    with contextlib.closing(Directory(home, load_settings(home, folder, profile=profile), folder)) as directory:
        listings = directory.catalog.listings()
        failures = directory.problems | {id: listing.error for id, listing in listings.items() if listing.error}
    tools = sum(len(listing.tools) for listing in listings.values())
    yield Finding(
        "ok",
        f"{plural(len(listings), 'server')} behind the gateway in {shown(folder)}, {plural(tools, 'tool')} indexed",
    )
    for id, error in failures.items():
        yield Finding("fault", f"{id} last failed: {error}", shell_line(NAME, "tools", "index", "--profile", profile))


def _last_used(home: Home, setup: Setup) -> dict[str, float]:
    """By each name that the client has given."""
    return {name: last for name, last in last_used_by_client(home).items() if setup.client.is_called(name)}


def _trimming(home: Home, setup: Setup, cwd: Path) -> Finding:
    if runtime := CLIENTS.get(setup.client.runtime):  # the client may have run without it
        return check_trimming(home, runtime._replace(title=f"{setup.client.title}'s Copilot harness"), cwd, 0)
    return check_trimming(home, setup.client, cwd, max(_last_used(home, setup).values(), default=0))


def _use(home: Home, setup: Setup) -> Finding:
    if not (names := list(_last_used(home, setup))):
        return Finding("note", "not used yet", f"restart {setup.client.title}")
    if (last := last_call_time(home, names)) is None:
        return Finding(
            "note", "it has connected, but called no tool yet", "ask the agent to read a file with skim_open"
        )
    return Finding("ok", f"last used {time.strftime('%Y-%m-%d %H:%M', time.localtime(last))}")
