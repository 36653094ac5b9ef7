"""The one `skimfold` entry that install and wrap share, and the profile that it loads."""

import os
import shlex
from collections.abc import Iterable
from typing import Any

from skimfold.clients.descriptions.client import Shape
from skimfold.clients.descriptions.variables import names_in
from skimfold.clients.editing.values import all_strings, find, strings_at, table_at
from skimfold.clients.errors import ConfigError
from skimfold.clients.journal.draft import Draft
from skimfold.clients.journal.plan import Plan
from skimfold.clients.journal.records import Addition, Removal
from skimfold.clients.setup.program import moved_home, program
from skimfold.clients.setup.targets import Setup
from skimfold.gateway.entries import is_skimfold
from skimfold.store.settings import FORMAT_VERSION

NAME = "skimfold"

_OUR_OPTIONS = ("--only", "--profile")
# What the user may set in a shell, and expect the server to see.
_OUR_VARIABLES = ("SKIM_RUN_DISABLED", "SKIM_PATCH_DISABLED", "SKIM_TTL_DAYS", "SKIM_SESSION_LABEL", "SKIM_LOG_FILE")


def command_line(entry: Any) -> list[str]:
    command = find(entry, ["command"])
    return ([command] if isinstance(command, str) else strings_at(entry, "command")) + strings_at(entry, "args")


def serves_readers(entry: Any) -> bool:
    return _is_plain(entry) and "gateway" not in _options(entry)["--only"]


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
    wrapped = wrapped_servers(plan, setup)
    readers = installed or serves_readers(_users_own(config, setup))
    variables = sorted(
        {name for each in wrapped for text in all_strings(each.details["entry"]) for name in names_in(text)}
    )

    for draft in dict.fromkeys([config, *filter(None, [changed]), *plan.open_owned(owner)]):
        keys = _keys(draft, setup)
        has_servers = any(each.owner == setup.owner("wrap") for each in draft.journal.removals)
        if not has_servers and not (installed and draft is config):
            draft.settle(owner, [])
        elif draft in (config, changed) or find(draft.document.value, keys):
            draft.settle(owner, [_entry(plan, setup, draft, readers, variables)])

    in_use = installed or bool(wrapped)
    profile.settle(setup.owner("profile"), [Addition("member", ["version"], FORMAT_VERSION, "version")] * in_use)
    profile.journal.facts |= {"client": setup.client.name, "config": str(setup.config), "profile": setup.profile}
    if not profile.journal.owners:
        profile.journal.facts = {}


def _keys(draft: Draft, setup: Setup) -> list[str]:
    return [*setup.client.keys_of_servers(draft.document.value), NAME]


def _users_own(draft: Draft, setup: Setup) -> Any:
    """The entry that the user wrote by hand, if any, whether or not ours has taken its place."""
    keys = _keys(draft, setup)
    held = draft.held(keys)
    return held.previous if held else find(draft.document.value, keys)


def _entry(plan: Plan, setup: Setup, draft: Draft, readers: bool, variables: list[str]) -> Addition:
    """Options, variables and keys that the user gave the entry are kept."""
    shape, keys = setup.client.shape, _keys(draft, setup)
    present = draft.document.table(keys)
    own = _users_own(draft, setup)
    if own and not (_is_plain(own) and _options(own)["--profile"] in ([], [setup.profile])):
        raise ConfigError(
            f"{draft.document.path} already has an entry named {NAME}, which is not a plain `{NAME} serve`. "
            "Rename or remove it and try again."
        )
    readers = readers or serves_readers(own)
    words = [*program(), "serve", *([] if readers else ["--only", "gateway"]), "--profile", setup.profile]
    words += _options(present)[""]

    launch = {"command": words} if shape.command_is_list else {"command": words[0], "args": words[1:]}
    entry = launch | dict(shape.own_keys) | present | launch
    held = draft.held(keys)
    dropped = set(_forwarded(shape, held.value)) - set(_forwarded(shape, own)) if held else set()
    _set_environment(entry, shape, moved_home(plan.home), variables, dropped)
    shown = " ".join(words) if os.name == "nt" else shlex.join(words)
    return Addition("member", keys, entry, f"{'.'.join(keys)}: {shown}")


def _is_plain(entry: Any) -> bool:
    """Whether an entry starts skimfold with options that can be told apart, unlike those in a shell's script."""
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


def _forwarded(shape: Shape, entry: Any) -> list[str]:
    if shape.forwarding == "env_vars":
        return strings_at(entry, "env_vars")
    return [name for name, value in table_at(entry, "env").items() if value == _passed_on(name)]


def _passed_on(name: str) -> str:
    return f"${{{name}:-}}"


def _set_environment(
    entry: dict[str, Any], shape: Shape, skim_home: str | None, variables: Iterable[str], dropped: set[str]
) -> None:
    key = shape.key_for("env")
    environment = table_at(entry, key) | ({"SKIM_HOME": skim_home} if skim_home else {})
    if shape.forwarding == "env_vars":
        entry["env_vars"] = sorted({*strings_at(entry, "env_vars")} - dropped | {*_OUR_VARIABLES, *variables})
    elif shape.forwarding == "env":
        kept = {name: value for name, value in environment.items() if name not in dropped}
        environment = {name: _passed_on(name) for name in variables} | kept
    if environment:
        entry[key] = environment
    else:
        entry.pop(key, None)
