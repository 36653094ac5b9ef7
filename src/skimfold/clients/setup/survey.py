"""Decides which servers of a file can move behind the gateway."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.places import shown
from skimfold.clients.editing.values import strings_at, table_at
from skimfold.clients.errors import UnmovableError
from skimfold.clients.journal.plan import Plan
from skimfold.clients.permissions.approvals import ELICITING, Approvals
from skimfold.clients.permissions.files import RulesFile, known_projects, notes_on, read_rules_files, settings_folders
from skimfold.clients.permissions.servers import ServerRules
from skimfold.clients.setup.entry import NAME, launch_of
from skimfold.clients.setup.targets import ServerFile, Setup
from skimfold.clients.setup.translation import gateway_entry, may_hold_login, outlasts_gateway
from skimfold.gateway.directory import CALL_TOOL


@dataclass
class Server:
    keys: list[str]
    project: Path | None
    written: Any
    entry: dict[str, Any] = field(default_factory=dict)  # in the gateway's form
    objection: str = ""

    @property
    def name(self) -> str:
        return self.keys[-1]


class Surroundings:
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
            has_it = name in table_at(content, *self._client.keys_of_servers(content))
            if is_related and has_it and not file.is_at(other.path):
                return other.path
        return None

    def in_user_file(self) -> list[str]:
        return list(table_at(self._config.value, *self._client.keys_of_servers(self._config.value)))

    def our_entry(self) -> dict[str, Any]:
        return table_at(self._config.value, *self._client.keys_of_servers(self._config.value), NAME)

    def in_project_files(self, project: Path) -> list[str]:
        paths = [project / name for name in self._client.project_files]
        contents = [self._content(file) for file in self.files if file.project and file.path in paths]
        return [name for content in contents for name in table_at(content, *self._client.keys_of_servers(content))]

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


def survey(plan: Plan, file: ServerFile, around: Surroundings, named: Sequence[str]) -> list[Server]:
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


def _listed(plan: Plan, file: ServerFile) -> list[Server]:
    client = file.setup.client
    document = plan.open(file.path, client.format).document
    sections = [(client.keys_of_servers(document.value), file.project)]
    if client.projects_key and not file.project:
        folders = [folder for folder in table_at(document.value, client.projects_key) if Path(folder).is_absolute()]
        sections += [([client.projects_key, folder, "mcpServers"], Path(folder)) for folder in folders]
    return [
        Server([*keys, name], project, written)
        for keys, project in sections
        for name, written in document.table(keys).items()
    ]


def _scope_objection(server: Server, file: ServerFile, around: Surroundings, moving: set[str]) -> str:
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
