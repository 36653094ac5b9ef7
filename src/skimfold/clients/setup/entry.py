"""The one `skimfold` entry that install and wrap share, and the profile that it loads."""

import os
from typing import Any

from skimfold.clients.editing.values import all_strings, find, strings_at, table_at
from skimfold.clients.errors import ConfigError
from skimfold.clients.journal.draft import Draft
from skimfold.clients.journal.plan import Plan
from skimfold.clients.journal.records import Addition, Removal, file_key
from skimfold.clients.setup.environment import with_environment, without_environment
from skimfold.clients.setup.program import moved_home, program, shell_line
from skimfold.clients.setup.targets import Setup
from skimfold.gateway.config.entries import is_skimfold
from skimfold.store.settings import FORMAT_VERSION

NAME = "skimfold"

_OUR_OPTIONS = ("--only", "--profile")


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
    profile.settle(setup.owner("profile"), [version] * in_use)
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
    entry = without_environment(launch | dict(shape.own_keys) | present | launch, shape, _strings(earlier), own)
    entry = with_environment(entry, shape, moved_home(plan.home), _strings(wrapped_servers(plan, setup)))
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
