"""The one `skimfold` entry that install and wrap share, and the profile that it loads.

It must start this skimfold whatever the client's PATH is, and let the gateway see its servers' variables.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skimfold.gateway.entries import is_skimfold, names_in
from skimfold.install.journal import Addition, Draft, Plan, Removal, file_key
from skimfold.install.targets import Setup
from skimfold.permissions.clients import Shape
from skimfold.permissions.config import ConfigError, all_strings, find, strings_at, table_at
from skimfold.permissions.rules import PROJECT
from skimfold.store.home import Home
from skimfold.store.settings import FORMAT_VERSION

NAME = "skimfold"
_OUR_OPTIONS = ("--only", "--profile")
# What the user may set in a shell, and expect the server to see. CODEX_HOME leads it to Codex's rules.
_OUR_VARIABLES = (
    "SKIM_RUN_DISABLED",
    "SKIM_PATCH_DISABLED",
    "SKIM_TTL_DAYS",
    "SKIM_SESSION_LABEL",
    "SKIM_LOG_FILE",
    "CODEX_HOME",
)
# All that Codex gives a server unasked. Any server gets these, even if skimfold's own entry has changed one.
_BASIC = re.compile(
    r"HOME|LOGNAME|PATH|SHELL|USER|LANG|LC_ALL|TERM|TMPDIR|TZ|__CF_USER_TEXT_ENCODING"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|PATHEXT|COMSPEC|SYSTEM(?:ROOT|DRIVE)|WINDIR|USER(?:NAME|DOMAIN|PROFILE)|HOME(?:DRIVE|PATH)|TE?MP"
    r"|PROGRAM(?:FILES.*|W6432|DATA)|(?:LOCAL)?APPDATA|POWERSHELL|PWSH"
)
# What Gemini CLI takes for a secret, and withholds.
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW(?:OR)?D|KEY|AUTH|CRED(?:ENTIAL|S)|PRIVATE|CERT"
    r"|^(?:(?:AZURE_)?CLIENT_ID|AZURE_TENANT_ID|DB_URI|DATABASE_URL|CONNECTION_STRING|SLACK_WEBHOOK_URL)$"
)
_SECRET_VALUE = re.compile(r"://[^:/\s]+:[^@/\s]+@|^(?:-----BEGIN |gh[pousr]_|github_pat_|AIza|AKIA|eyJ|[sr]k_|xox)")


def program() -> list[str]:
    """Symlinks are kept: one in a folder of programs outlives the upgrade that moves its target."""
    running = Path(os.path.abspath(sys.argv[0]))
    if running.name.lower() in ("skimfold", "skimfold.exe") and running.is_file():
        return [str(running)]
    if script := shutil.which(os.path.join(sysconfig.get_path("scripts"), "skimfold")):
        return [script]
    return [sys.executable, "-P", "-m", "skimfold"]  # -P: never a package of that name in the project


def shell_line(*words: object) -> str:
    """A command as this system's shell takes it."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))


def moved_home(home: Home) -> str | None:
    """The state folder, if a variable that the client may not have chose it."""
    return str(home.path) if os.environ.get("SKIM_HOME") or os.environ.get("XDG_DATA_HOME") else None


def program_notes() -> list[str]:
    if any(part.startswith("archive-v") for part in Path(sys.prefix).parts):
        return ["This skimfold runs from uv's cache, which can be emptied. `uv tool install skimfold` makes it stay."]
    return []


def servers_environment(given: Mapping[str, str], shape: Shape, ours: list[Any], allowed: list[str]) -> dict[str, str]:
    """What a client would give a server, from what it gave us: without all that we got through our entries, `ours`.

    The client's own filter is applied again, since `wrap` and `tools` start servers from a shell.
    """
    own = {name: value for entry in ours for name, value in table_at(entry, shape.key_for("env")).items()}

    def is_passed(name: str, value: str) -> bool:
        if shape.forwarding == "env_vars" or (name in own and own[name] != _passed_on(name)):
            return bool(_BASIC.fullmatch(name.upper()))
        if shape.forwarding == "env" and name not in allowed:
            is_secret = _SECRET_NAME.search(name.upper()) or _SECRET_VALUE.search(value)
            return not is_secret and (bool(value) or name not in own)
        return True

    return {name: value for name, value in given.items() if is_passed(name, value)}


def _with_environment(entry: dict[str, Any], shape: Shape, skim_home: str | None, used: list[str]) -> dict[str, Any]:
    """`used` holds every string in the entries of the wrapped servers."""
    entry, key = dict(entry), shape.key_for("env")
    names = sorted({name for text in used for name in names_in(text)})
    environment = table_at(entry, key) | ({"SKIM_HOME": skim_home} if skim_home else {})
    if shape.forwarding == "env_vars":
        entry["env_vars"] = sorted({*strings_at(entry, "env_vars"), *_OUR_VARIABLES, *names})
    elif shape.forwarding == "env":
        environment = {name: _passed_on(name) for name in names} | environment
    if shape.starts_in_workspace_by_cwd and any(PROJECT in text for text in used):
        entry.setdefault("cwd", PROJECT)
    return {name: value for name, value in (entry | {key: environment}).items() if name != key or value}


def _without_environment(entry: dict[str, Any], shape: Shape, used: list[str], own: Any) -> dict[str, Any]:
    """Takes back what `_with_environment` added for these strings, unless the user's own entry had it."""
    entry, names = dict(entry), {name for text in used for name in names_in(text)}
    if shape.forwarding == "env_vars":
        names -= set(strings_at(own, "env_vars"))
        entry["env_vars"] = [name for name in strings_at(entry, "env_vars") if name not in names]
    elif shape.forwarding == "env":
        added = {name: _passed_on(name) for name in names - set(table_at(own, "env"))}
        entry["env"] = {name: value for name, value in table_at(entry, "env").items() if added.get(name) != value}
    if any(PROJECT in text for text in used) and entry.get("cwd") == PROJECT and "cwd" not in table_at(own):
        del entry["cwd"]
    return entry


def _passed_on(name: str) -> str:
    return f"${{{name}:-}}"


def command_line(entry: Any) -> list[str]:
    command = find(entry, ["command"])
    return ([command] if isinstance(command, str) else strings_at(entry, "command")) + strings_at(entry, "args")


def is_disabled(entry: dict[str, Any]) -> bool:
    return bool(entry.get("disabled")) or entry.get("enabled") is False


def launch_of(setup: Setup) -> dict[str, Any]:
    """The command that a plain install gives the entry, for a client's lists of allowed servers to judge."""
    command, *arguments = program()
    return {"command": command, "args": [*arguments, "serve", "--profile", setup.profile]}


def wrapped_servers(plan: Plan, setup: Setup) -> list[Removal]:
    owner = setup.owner("wrap")
    return [each for draft in plan.open_owned(owner) for each in draft.journal.removals if each.owner == owner]


def settle_entries(plan: Plan, setup: Setup, changed: Draft | None = None) -> None:
    """Brings the entry in line with what is installed and wrapped, and the profile with it.

    A project's entry hides the user's, so each of a client's files gets the same one. `changed` is the file that
    is being wrapped or unwrapped; another project's file is touched only if it still has the entry.
    """
    profile, config, owner = setup.open_profile(plan), setup.open_config(plan), setup.owner("entry")
    installed = "installed" in profile.journal.facts
    for draft in dict.fromkeys([config, *filter(None, [changed]), *plan.open_owned(owner)]):
        has_servers = any(each.owner == setup.owner("wrap") for each in draft.journal.removals)
        if not has_servers and not (installed and draft is config):
            draft.settle(owner, [])
        elif draft in (config, changed) or _present(draft, setup):
            draft.settle(owner, [_entry(plan, setup, draft, installed)])

    in_use = installed or bool(wrapped_servers(plan, setup))
    version = Addition("member", ["version"], FORMAT_VERSION, "skimfold's profile for this client")
    profile.settle(setup.owner("profile"), [version] if in_use else [])
    record = {"client": setup.client.name, "config": str(setup.config), "profile": setup.profile}
    profile.journal.facts = profile.journal.facts | record if profile.journal.owners else {}


def _keys(draft: Draft, setup: Setup) -> list[str]:
    return [*setup.client.keys_of_servers(draft.document.value), NAME]


def _present(draft: Draft, setup: Setup) -> dict[str, Any]:
    return draft.document.table(_keys(draft, setup))


def _entry(plan: Plan, setup: Setup, draft: Draft, installed: bool) -> Addition:
    """Options, variables and keys that the user gave the entry are kept, and reach the projects' entries too."""
    shape, config, keys = setup.client.shape, setup.open_config(plan), _keys(draft, setup)
    own = _users_own(plan, setup, draft)
    readers = installed or _serves_readers(own) or _serves_readers(_users_own(plan, setup, config))
    present = _present(draft, setup) if own else _present(draft, setup) | _present(config, setup)
    words = [*program(), "serve", *([] if readers else ["--only", "gateway"]), "--profile", setup.profile]
    words += _options(present)[""]
    launch = {"command": words} if shape.command_is_list else {"command": words[0], "args": words[1:]}

    earlier = [removal for each in plan.drafts for removal in each.saved.removals]
    entry = _without_environment(launch | dict(shape.own_keys) | present | launch, shape, _strings(earlier), own)
    entry = _with_environment(entry, shape, moved_home(plan.home), _strings(wrapped_servers(plan, setup)))
    return Addition("member", keys, entry, f"{'.'.join(keys)}: {shell_line(*words)}", adopts=not own)


def _strings(servers: list[Removal]) -> list[str]:
    return list(all_strings([server.details["entry"] for server in servers]))


def _users_own(plan: Plan, setup: Setup, draft: Draft) -> dict[str, Any] | None:
    """The entry that the user wrote by hand, if any, whether or not ours has taken its place."""
    if held := draft.held(_keys(draft, setup)):
        return table_at(held.previous) or None
    if not (entry := _present(draft, setup)):
        return None
    path, profiles = draft.document.path, _options(entry)["--profile"]
    if not _is_plain(entry) or profiles not in ([], [setup.profile]):
        raise ConfigError(f"{path} already has an entry named {NAME}, of another kind. Rename or remove it.")
    their_home = table_at(entry, setup.client.shape.key_for("env")).get("SKIM_HOME")
    is_elsewhere = their_home and file_key(os.path.expanduser(str(their_home))) != file_key(plan.home.path)
    if is_elsewhere or (profiles and not their_home and os.environ.get("SKIM_HOME")):
        raise ConfigError(
            f"The {NAME} entry in {path} keeps its state in {their_home or 'the usual folder'}, "
            f"not in {plan.home.path}. Run this command with the same SKIM_HOME, or remove the entry."
        )
    is_orphan = profiles and not plan.home.profile(setup.profile).exists()  # ours, from before the state was lost
    return None if is_orphan else entry


def _serves_readers(entry: dict[str, Any] | None) -> bool:
    return bool(entry) and "gateway" not in _options(entry)["--only"]


def _is_plain(entry: Any) -> bool:
    """Whether an entry starts skimfold directly. Options inside a shell's script cannot be parsed."""
    return "serve" in command_line(entry) and is_skimfold(entry)


def _options(entry: Any) -> dict[str, list[str]]:
    """The values of our own options after `serve`, and under "" every other word."""
    found: dict[str, list[str]] = {name: [] for name in ("", *_OUR_OPTIONS)}
    line = command_line(entry)
    words = iter(line[line.index("serve") + 1 :] if "serve" in line else [])
    for word in words:
        name, _, value = word.partition("=")
        if name in _OUR_OPTIONS:
            found[name].append(value or next(words, ""))
        else:
            found[""].append(word)
    return found
