"""The form of a client's description."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from skimfold.clients.descriptions import variables as variable_syntax
from skimfold.clients.descriptions.places import Places, first_existing
from skimfold.clients.editing.values import table_at

if TYPE_CHECKING:  # every command loads the descriptions, and few edit a file
    from skimfold.clients.editing.document import Format


class Shape(NamedTuple):
    """How a client writes one server."""

    variables: variable_syntax.Syntax = variable_syntax.NONE
    own_keys: Mapping[str, Any] = {}  # for skimfold's entry: a type, the opt-out from hiding
    renamed: Mapping[str, str] = {}  # the client's key: the gateway's
    url_types: Mapping[str, str] = {}  # a key that implies a transport
    ignored: tuple[str, ...] = ()  # keys that have no effect in this client
    # The client's key: the gateway's, and how many of its units make a second.
    time_limits: Mapping[str, tuple[str, int]] = {}
    default_limits: Mapping[str, float] = {}  # where the client waits longer than the gateway
    command_is_list: bool = False
    merges_entries: bool = False  # an entry in a project's file changes the user's key by key, and does not replace it
    appends_path: bool = False  # an entry's PATH is added to the client's own
    starts_in_workspace_by_cwd: bool = False  # a server of the user's starts there only if its `cwd` says so
    # How a variable reaches a server where the client withholds it: by a list of names, or by naming it in `env`.
    forwarding: Literal["inherited", "env_vars", "env"] = "inherited"

    def key_for(self, gateway_key: str) -> str:
        return next((own for own, usual in self.renamed.items() if usual == gateway_key), gateway_key)


class Rules(NamedTuple):
    """Files of standing instructions, in the client's order of preference.

    The first that exists gets the rule, since a new file would hide it. If none does, the last is made.
    """

    user: tuple[str, ...] = ()
    project: tuple[str, ...] = ()
    renamed_by: str = ""  # the setting in the client's config that gives these files another name
    front_matter: Mapping[str, str] = {}  # by name, for files that are skimfold's alone


class Guards(NamedTuple):
    """Where a client keeps its permission rules. Sections are dotted paths in any of these files or its config."""

    user_files: tuple[str, ...] = ()
    project_files: tuple[str, ...] = ()
    managed_files: tuple[str, ...] = ()  # an administrator's; in each of the three, a later file beats an earlier one
    registry_key: str = ""  # of a Windows policy
    projects_key: str = ""  # the user file lists the projects that it knows under this key
    reader: str = ""  # a name in `permissions.collect`; without one, any key that sounds like a guard is taken for one
    sign: str = ""  # a variable that only this client gives to its servers
    folders_variable: str = ""  # it names the client's working folders, with commas between
    saved_outputs: tuple[str, ...] = ()  # where it keeps output that it cut; SLUG is the project's path with dashes
    code_files: tuple[str, ...] = ()  # the user's hooks, plugins and agents, which are never patched
    ignore_files: tuple[str, ...] = ()  # in a project, as .gitignore is written: what the agent may not read
    tool_sections: tuple[str, ...] = ()  # rules that can name a server's tools
    tool_pattern: str = ""  # how they name them; NAME stands for the server
    disabled_lists: tuple[str, ...] = ()  # the servers that are off
    allowed_lists: tuple[str, ...] = ()  # the only servers that are on
    empty_list_allows_none: bool = False
    allowing_file: str = ""  # the name of a managed file whose servers, if it lists any, are the only ones allowed
    switch_file: str = ""  # {name: {"enabled": false}}

    @property
    def every_user_file(self) -> tuple[str, ...]:
        return (*self.user_files, *self.managed_files, *self.code_files)


class Hooks(NamedTuple):
    """Where a client's hooks are registered. Their code is the package of its name in `clients/hooks`."""

    folder: str
    can_fold_commands: bool = False
    off_switches: tuple[str, ...] = ()  # keys of its settings that stop every hook of a user's


class Client(NamedTuple):
    name: str
    title: str
    user_files: tuple[str, ...]  # the first that exists is in force; otherwise the first whose folder does
    project_files: tuple[str, ...]
    markers: tuple[str, ...]  # beside its config file, signs that the client is on this machine
    format: "Format" = "json"
    servers_keys: tuple[tuple[str, ...], ...] = (("mcpServers",),)  # the first that holds servers, or else the last
    projects_key: str = ""  # the user file has servers for single projects under this key, by folder
    shape: Shape = Shape()
    rules: Rules = Rules()
    guards: Guards = Guards()
    hooks: Hooks | None = None
    announced_as: str = ""  # a pattern for the first words of the name that it gives to servers, if that is not `name`
    hidden_switches: bool = False  # it keeps servers' off switches where no file shows them

    def user_file(self, places: Places) -> Path:
        paths = places.paths(self.user_files)
        return first_existing(paths) or next((path for path in paths if path.parent.is_dir()), paths[0])

    def is_called(self, announced: str) -> bool:
        return bool(re.match(rf"(?:{self.announced_as or re.escape(self.name)})(?![a-z])", announced, re.IGNORECASE))

    def is_present(self, places: Places) -> bool:
        return first_existing(places.paths(self.user_files + self.markers)) is not None

    def keys_of_servers(self, config: dict[str, Any]) -> list[str]:
        for keys in self.servers_keys[:-1]:
            found = table_at(config, *keys[:-1]).get(keys[-1])
            if isinstance(found, dict) and all(isinstance(entry, dict) for entry in found.values()):
                return list(keys)
        return list(self.servers_keys[-1])
