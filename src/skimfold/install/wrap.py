"""Plans `wrap` and `unwrap`: which servers can move behind the gateway, and their places in the profile."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skimfold.gateway.directory import CALL_TOOL
from skimfold.gateway.entries import is_valid_id
from skimfold.install.entry import NAME, launch_of, program_notes, settle_entries, shell_line, wrapped_servers
from skimfold.install.install import EDITS
from skimfold.install.journal import Addition, Draft, Plan, Removal, file_key
from skimfold.install.targets import ServerFile, Setup, folder_identity, lacks_its_journal
from skimfold.install.translation import UnmovableError, gateway_entry, may_hold_login, outlasts_gateway, with_edits
from skimfold.permissions.config import ConfigError, find, read_config, shown, strings_at, table_at
from skimfold.permissions.rules import RulesFile, known_projects, notes_on, read_rules_files, settings_folders
from skimfold.permissions.servers import ELICITING, Approvals, ServerRules
from skimfold.store.home import Home

_Entries = dict[str, Any]  # by id


@dataclass
class _Server:
    keys: list[str]
    project: Path | None
    written: Any
    entry: dict[str, Any] = field(default_factory=dict)  # in the gateway's form
    objection: str = ""

    @property
    def name(self) -> str:
        return self.keys[-1]


class _Surroundings:
    """What a client's user file and its projects' files hold, as a plan would leave them."""

    def __init__(self, plan: Plan, setup: Setup, projects: Sequence[Path]) -> None:
        self._plan, self._client = plan, setup.client
        self._config = setup.open_config(plan).document
        self.projects = list(dict.fromkeys([*known_projects(setup.client, self._config.value), *projects]))
        config = RulesFile(self._config.path, None, self._config.value)
        self.files = read_rules_files(setup.client, config, self.projects)
        plan.notes += notes_on(self.files)

    def other_file_with(self, name: str, file: ServerFile) -> Path | None:
        """Another file that has an entry of this name, and that the client reads together with this one."""
        for other in self.files:
            is_related = not (file.project and other.project) or other.project in settings_folders(file.project)
            content = self._content(other)
            has_it = name in self._client.servers_in(content)
            if is_related and has_it and not file.is_at(other.path):
                return other.path
        return None

    def in_user_file(self) -> list[str]:
        return list(self._client.servers_in(self._config.value))

    def our_entry(self) -> dict[str, Any]:
        return table_at(self._client.servers_in(self._config.value), NAME)

    def in_project_files(self, project: Path) -> list[str]:
        paths = [project / name for name in self._client.project_files]
        contents = [self._content(file) for file in self.files if file.project and file.path in paths]
        return [name for content in contents for name in self._client.servers_in(content)]

    def switched_off(self, project: Path) -> list[str]:
        return strings_at(self._section(project), "disabledMcpServers")

    def refused(self, project: Path) -> list[str]:
        """The servers of the project's own file that the user has declined."""
        return strings_at(self._section(project), "disabledMcpjsonServers")

    def hiding(self, project: Path) -> set[str]:
        """The names under which a project does not see the user's server: it has its own, or has turned it off."""
        own = table_at(self._section(project), "mcpServers")
        return {*own, *self.in_project_files(project), *self.switched_off(project)}

    def _section(self, project: Path) -> dict[str, Any]:
        sections = table_at(self._config.value, self._client.projects_key)
        return next((table_at(sections, folder) for folder in sections if Path(folder) == project), {})

    def _content(self, file: RulesFile) -> dict[str, Any]:
        drafts = (draft for draft in self._plan.drafts if draft.document.real_path == file.path.resolve())
        return next((draft.document.value for draft in drafts), file.content)


def plan_wrap(home: Home, file: ServerFile, named: Sequence[str], cwd: Path) -> Plan:
    if file.moved_from or file.is_gone:
        raise ConfigError(
            f"The project of {file.moved_from or file.path} has moved. Unwrap it first, with --path and its new place."
        )
    plan, setup = Plan(home), file.setup
    setup.open_profile(plan)  # a server is in the profile before it leaves the client's file
    draft = plan.open(file.path, setup.client.format)
    around = _surroundings(plan, file, cwd)
    servers = _survey(plan, file, around, named)
    moving = [server for server in servers if not server.objection]
    ids = _ids(plan, setup, [server.name for server in moving])
    for server in moving:
        scope: dict[str, Any] = {"project": server.project and str(server.project)}
        scope["file_project"] = file.project and str(file.project)
        scope |= {"folder": folder_identity(file.project)} if file.project else {}
        draft.take(setup.owner("wrap"), server.keys, {"id": ids[server.name], "entry": server.entry, **scope})
    _settle(plan, setup, draft, around)

    plan.notes += [f"{_label(each)} is left in place: {each.objection}." for each in servers if each.objection]
    plan.notes += [f"{_label(each)} gets the id {ids[each.name]}." for each in moving if ids[each.name] != each.name]
    plan.notes += _cautions(file) if moving else []
    known = [server.name for server in servers] + [each.keys[-1] for each in draft.journal.removals]
    plan.notes += [f"It has no server named {name}." for name in named if name not in known]
    if not file.project and not named and around.in_project_files(cwd) not in ([], [NAME]):
        plan.notes.append("This project's own file may be shared, so it is wrapped only when named with --path.")
    return plan


def plan_unwrap(home: Home, file: ServerFile, cwd: Path, *, is_named: bool = False) -> Plan:
    """The servers of a project that is gone are dropped only if the user has named its file."""
    if file.is_gone and not is_named:
        raise ConfigError(
            f"{file.project} is gone, so its servers stay wrapped. If it has moved, unwrap it with --path "
            f"and its new place. If it was deleted, this drops them: {shell_line(NAME, 'unwrap', '--path', file.path)}"
        )
    if is_named and not file.moved_from and lacks_its_journal(home, file):
        raise ConfigError(f"{home.path} has no record of wrapping {file.path}. If it is a copy, unwrap the original.")
    plan, setup = Plan(home, is_undo=True), file.setup
    if file.moved_from:
        plan.follow(file.moved_from, file.path, setup.client.format)
        plan.notes.append(f"It was wrapped as {shown(file.moved_from)}.")
    draft = plan.open(file.path, setup.client.format)
    around = _surroundings(plan, file, cwd)
    for removal in [each for each in draft.journal.removals if each.owner == setup.owner("wrap")][::-1]:
        if file.is_gone:  # to return it would make the folder again, with the server's keys in it
            draft.journal.removals.remove(removal)
            plan.notes.append(f"{removal.keys[-1]} is dropped with its project.")
        elif not draft.give_back(removal, _latest_form(plan, setup, removal)):
            plan.notes.append(
                f"{removal.keys[-1]} was added again after wrap, and that entry stays. The older one is dropped."
            )
    _settle(plan, setup, draft, around)
    plan.write_last(setup.open_profile(plan))  # a server is back in the client's file before it leaves the profile
    return plan


def _surroundings(plan: Plan, file: ServerFile, cwd: Path) -> _Surroundings:
    projects = [other.project for other in [file, *file.setup.wrapped_files(plan.home)] if other.project]
    profile = file.setup.open_profile(plan).document
    return _Surroundings(plan, file.setup, [cwd, *projects, *map(Path, table_at(profile.value, "projects"))])


def _settle(plan: Plan, setup: Setup, changed: Draft, around: _Surroundings) -> None:
    additions = _profile_additions(wrapped_servers(plan, setup), around)
    setup.open_profile(plan).settle(setup.owner("wrap"), additions)
    settle_entries(plan, setup, changed)


def _ids(plan: Plan, setup: Setup, names: list[str]) -> dict[str, str]:
    """One name keeps one id in every scope. It never takes that of a server which the user gave to skimfold."""
    known = {each.keys[-1]: each.details["id"] for each in wrapped_servers(plan, setup)}
    profile = setup.open_profile(plan)
    by_hand = {id for id in table_at(profile.document.value, "mcpServers") if not profile.held(_profile_keys(None, id))}
    shared = table_at(read_config(plan.home.config), "mcpServers")
    return known | _new_ids([name for name in names if name not in known], {*known.values(), *by_hand, *shared})


def _latest_form(plan: Plan, setup: Setup, removal: Removal) -> Any:
    """A server's entry, with what the user has changed in the profile since, such as a new key."""
    profile = setup.open_profile(plan)
    keys, entry = _profile_keys(removal.details["project"], removal.details["id"]), removal.details["entry"]
    held, present = profile.held(keys), find(profile.document.value, keys)
    if present in (None, entry) or not held or held.value != entry:
        return removal.value
    if edited := with_edits(removal.value, entry, present, setup.client.shape):
        return edited
    copy = plan.home.backups / EDITS / f"{setup.profile}-{file_key(Path(plan.home.path, *keys))[:8]}.json"
    plan.kept[copy] = json.dumps({removal.keys[-1]: present}, indent=2).encode()
    plan.notes.append(
        f"{removal.keys[-1]} returns as it was before wrap: its edits in the profile do not fit {setup.client.title}. "
        f"They are kept in {shown(copy)}."
    )
    return removal.value


def _label(server: _Server) -> str:
    return server.name + (f" (in {shown(server.project)})" if server.project else "")


def _cautions(file: ServerFile) -> list[str]:
    notes, title = program_notes(), file.setup.client.title
    if file.setup.client.hidden_switches:
        notes.append(
            f"Switches in {title}'s own interface are in no file. Use --server to leave out servers that are off."
        )
    if file.project:
        notes.append("This file will work on this machine alone. Unwrap it before you commit it.")
    return notes


def _survey(plan: Plan, file: ServerFile, around: _Surroundings, named: Sequence[str]) -> list[_Server]:
    """Each server but skimfold's, with its objection if it must stay. With `named`, those servers alone."""
    client = file.setup.client
    servers = [each for each in _listed(plan, file) if each.name != NAME and (not named or each.name in named)]
    rules = ServerRules(client, around.files)
    approvals = Approvals(client, around.files)
    is_unguarded = approvals.effect(NAME, CALL_TOOL) == "allow" and client.name not in ELICITING
    moving: set[str] = set()  # of the user's own, which come first
    for server in servers:
        try:
            server.entry = gateway_entry(server.written, client.shape, server.project)
            if outlasts_gateway(server.entry, around.our_entry(), client.shape):
                raise UnmovableError(f"its timeout is longer than that of the {NAME} entry, which would cut its calls")
        except UnmovableError as error:
            server.objection = str(error)
            continue
        by_rule = rules.objection(server.name, server.written, server.project)
        server.objection = by_rule or _scope_objection(server, file, around, moving)
        if client.shape.merges_entries and (other := around.other_file_with(server.name, file)):
            server.objection = f"{shown(other)} changes a part of its entry, which must stay where the client finds it"
        if path := rules.switched_off_in(NAME, launch_of(file.setup), server.project):
            server.objection = server.objection or f"{shown(path)} keeps {NAME} from starting"
        if is_unguarded and approvals.effect(server.name, "*") != "allow":
            why = f"{client.title} runs {CALL_TOOL} unasked, and would no longer ask about its tools"
            server.objection = server.objection or why
        if not server.objection and not named and may_hold_login(server.written, server.entry):
            server.objection = "the client may hold a login for it; if it needs none, name it with --server"
        if not server.objection and not server.project:
            moving.add(server.name)
    return servers


def _listed(plan: Plan, file: ServerFile) -> list[_Server]:
    client = file.setup.client
    document = plan.open(file.path, client.format).document
    sections = [(client.keys_of_servers(document.value), file.project)]
    if client.projects_key and not file.project:
        folders = [folder for folder in table_at(document.value, client.projects_key) if Path(folder).is_absolute()]
        sections += [([client.projects_key, folder, "mcpServers"], Path(folder)) for folder in folders]
    return [
        _Server([*keys, name], project, written)
        for keys, project in sections
        for name, written in document.table(keys).items()
    ]


def _scope_objection(server: _Server, file: ServerFile, around: _Surroundings, moving: set[str]) -> str:
    """The gateway gives a project's servers to its subfolders too, so the home folder cannot be a project."""
    name, project = server.name, server.project
    if project is None:
        hidden = any(name in around.hiding(folder) for folder in around.projects if Path.home().is_relative_to(folder))
        return "it is off in the home folder alone" if hidden else ""
    if name in around.switched_off(project) or (file.project and name in around.refused(project)):
        return "it is disabled"
    if Path.home().is_relative_to(project) and not file.project:
        return "it belongs to the home folder alone"
    hidden_names = set(around.in_user_file()) - moving | set([] if file.project else around.in_project_files(project))
    return "it hides another server of that name, which is not wrapped" if name in hidden_names else ""


def _new_ids(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    """A distinct, valid id for each name. A name that is one already has the first claim to it."""
    ids: dict[str, str] = {}
    for name in sorted(dict.fromkeys(names), key=lambda name: not is_valid_id(name)):
        letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
        stem = name if is_valid_id(name) else re.sub(r"[^a-zA-Z0-9]+", "-", letters).strip("-") or "server"
        choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        ids[name] = next(choice for choice in choices if choice not in taken and choice not in ids.values())
    return ids


def _profile_keys(project: str | None, id: str) -> list[str]:
    return [*(["projects", project] if project else []), "mcpServers", id]


def _profile_additions(wrapped: list[Removal], around: _Surroundings) -> list[Addition]:
    """Lays the wrapped servers out so that each folder sees what it saw before."""
    everywhere = {each.details["id"]: each.details["entry"] for each in wrapped if not each.details["project"]}
    additions = [_server(None, id, entry) for id, entry in everywhere.items()]
    folders = {*around.projects, *(Path(each.details["project"]) for each in wrapped if each.details["project"])}
    seen: dict[Path, _Entries] = {}
    for folder in sorted(folders):
        # The gateway hands a folder's servers down to its subfolders, so each one states only how it differs.
        inherited = next((seen[parent] for parent in folder.parents if parent in seen), everywhere)
        seen[folder] = wanted = _seen_in(folder, wrapped, around)
        own = {each.details["id"] for each in wrapped if each.details["project"] == str(folder)}
        additions += [
            _server(str(folder), id, entry) for id, entry in wanted.items() if id in own or inherited.get(id) != entry
        ]
        keys = ["projects", str(folder), "disabled"]
        additions += [Addition("item", keys, id, f"{id}, off in {folder}") for id in inherited if id not in wanted]
    return additions


def _seen_in(folder: Path, wrapped: list[Removal], around: _Surroundings) -> _Entries:
    """The user's servers, then those of project files here or above, then the user file's for this very folder."""
    scoped = [(each, each.details["project"], each.details["file_project"]) for each in wrapped]
    layers = [each for each, project, _ in scoped if not project]
    layers += [each for each, project, in_file in scoped if in_file and folder.is_relative_to(project)]
    layers += [each for each, project, in_file in scoped if not in_file and project == str(folder)]
    hidden = around.hiding(folder)
    return {each.details["id"]: each.details["entry"] for each in layers if each.keys[-1] not in hidden}


def _server(project: str | None, id: str, entry: Any) -> Addition:
    label = f"the server {id}, in {project}" if project else f"the server {id}"
    return Addition("member", _profile_keys(project, id), entry, label, enforced=False)
