"""The clients that skimfold knows, and the form of their descriptions. docs/contributing.md says how to add one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skimfold.permissions.config import Format, Places, table_at


class Shape(NamedTuple):
    """How a client writes one server."""

    variables: str = ""  # its way to write them, by a name in `install.translation`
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
    editor_state: str = ""  # the folder of an editor's databases, in which its interface records what is switched off

    @property
    def every_user_file(self) -> tuple[str, ...]:
        return (*self.user_files, *self.managed_files, *self.code_files)


class Hooks(NamedTuple):
    """Where a client's hooks are registered."""

    folder: str
    can_fold_commands: bool = False
    compacts: bool = False
    off_switches: tuple[str, ...] = ()  # keys of its settings that stop every hook of a user's


class Client(NamedTuple):
    name: str
    title: str
    user_files: tuple[str, ...]  # the first that exists is in force; otherwise the first whose folder does
    project_files: tuple[str, ...]
    markers: tuple[str, ...]  # beside its config file, signs that the client is on this machine
    format: Format = "json"
    servers_keys: tuple[tuple[str, ...], ...] = (("mcpServers",),)  # the first that holds servers, or else the last
    projects_key: str = ""  # the user file has servers for single projects under this key, by folder
    shape: Shape = Shape()
    rules: Rules = Rules()
    guards: Guards = Guards()
    hooks: Hooks | None = None
    announced_as: str = ""  # a pattern for the first words of the name that it gives to servers, if that is not `name`
    runtime: str = ""  # another client that runs inside it, with that one's hooks and guards
    hidden_switches: bool = False  # it keeps servers' off switches where no file shows them

    def user_file(self, places: Places) -> Path:
        paths = places.paths(self.user_files)
        return next(iter([*filter(os.path.exists, paths), *(path for path in paths if path.parent.is_dir()), *paths]))

    def is_called(self, announced: str) -> bool:
        return bool(re.match(rf"(?:{self.announced_as or re.escape(self.name)})(?![a-z])", announced, re.IGNORECASE))

    def is_present(self, places: Places) -> bool:
        return any(map(os.path.exists, places.paths(self.user_files + self.markers)))

    def keys_of_servers(self, config: dict[str, Any]) -> list[str]:
        for keys in self.servers_keys[:-1]:
            found = table_at(config, *keys[:-1]).get(keys[-1])
            if isinstance(found, dict) and all(isinstance(entry, dict) for entry in found.values()):
                return list(keys)
        return list(self.servers_keys[-1])

    def servers_in(self, config: dict[str, Any]) -> dict[str, Any]:
        return table_at(config, *self.keys_of_servers(config))


def for_each_system(linux: str, darwin: str, win32: str, *names: str) -> tuple[str, ...]:
    """Templates for an administrator's files, from their folder on each system."""
    return _in_each((f"linux:{linux}", f"darwin:{darwin}", f"win32:{win32}"), names)


def _in_each(folders: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for folder in folders for name in names)


_CLAUDE_CODE = Client(
    "claude-code",
    "Claude Code",
    user_files=("CLAUDE_STATE/.claude.json",),
    project_files=(".mcp.json",),
    markers=("CLAUDE",),
    projects_key="projects",
    shape=Shape(
        "claude",
        own_keys={"type": "stdio", "alwaysLoad": True},
        ignored=("cwd",),
        time_limits={"timeout": ("callTimeout", 1000)},
        default_limits={"connectTimeout": 30, "callTimeout": 0},
    ),
    rules=Rules(("CLAUDE/CLAUDE.md",), ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.md")),
    guards=Guards(
        user_files=("CLAUDE/settings.json",),
        managed_files=(
            *for_each_system(
                "/etc/claude-code",
                "/Library/Application Support/ClaudeCode",
                "PROGRAMFILES/ClaudeCode",
                "managed-settings.json",
                "managed-settings.d/*.json",
            ),
            "darwin:/Library/Managed Preferences/com.anthropic.claudecode.plist",
            "darwin:/Library/Managed Preferences/*/com.anthropic.claudecode.plist",
            "CLAUDE/remote-settings.json",
        ),
        registry_key=r"SOFTWARE\Policies\ClaudeCode",
        sign="CLAUDE_PROJECT_DIR",
        folders_variable="CLAUDE_PROJECT_DIR",
        saved_outputs=("CLAUDE/projects/SLUG/*/tool-results", "TEMP/claude*/SLUG", "darwin:/tmp/claude*/SLUG"),
        code_files=_in_each(("CLAUDE",), ("settings.local.json", "hooks", "plugins", "agents", "skills", "commands")),
        project_files=(".claude/settings.json", ".claude/settings.local.json"),
        reader="claude",
        tool_sections=("permissions", "hooks"),
        tool_pattern=r"mcp__NAME(?:__|$|[|)*])|mcp__\.?\*__(?!\.?\*$)",  # the second: some tools of every server
        disabled_lists=("disabledMcpjsonServers", "deniedMcpServers"),
        allowed_lists=("allowedMcpServers",),
        empty_list_allows_none=True,
    ),
    hooks=Hooks(
        "CLAUDE", can_fold_commands=True, compacts=True, off_switches=("disableAllHooks", "allowManagedHooksOnly")
    ),
)

_CLAUDE_DESKTOP = Client(
    "claude-desktop",
    "Claude Desktop",
    user_files=(
        "win32:LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
        "APP/Claude/claude_desktop_config.json",
    ),
    project_files=(),
    markers=("APP/Claude",),
    announced_as="claude-ai",
    hidden_switches=True,
)

_CURSOR = Client(
    "cursor",
    "Cursor",
    user_files=("~/.cursor/mcp.json",),
    project_files=(".cursor/mcp.json",),
    markers=("~/.cursor",),
    shape=Shape("editor"),
    rules=Rules(project=(".cursor/rules/skimfold.mdc",), front_matter={"skimfold.mdc": "alwaysApply: true"}),
    guards=Guards(
        user_files=("~/.cursor/cli-config.json", "~/.cursor/permissions.json", "~/.cursor/sandbox.json"),
        project_files=(".cursor/cli.json", ".cursor/sandbox.json"),
        reader="cursor",
        folders_variable="WORKSPACE_FOLDER_PATHS",
        saved_outputs=("~/.cursor/projects/*/agent-tools",),
        code_files=("~/.cursor/hooks.json", "~/.cursor/hooks"),
        ignore_files=(".cursorignore",),
        editor_state="APP/Cursor/User",
        tool_sections=("permissions", "mcpAllowlist"),
        tool_pattern=r"^(?:Mcp\()?NAME:",
    ),
)

_VS_CODE = Client(
    "vscode",
    "VS Code",
    user_files=("APP/Code/User/mcp.json",),
    project_files=(".vscode/mcp.json",),
    markers=("APP/Code/User",),
    announced_as="Visual Studio Code|Code - OSS|VSCodium|vscode",
    servers_keys=(("servers",), ("mcpServers",), ("servers",)),
    shape=Shape(
        "vscode",
        own_keys={"type": "stdio"},
        ignored=("gallery", "version"),
        appends_path=True,
        starts_in_workspace_by_cwd=True,
    ),
    rules=Rules(
        user=("APP/Code/User/prompts/skimfold.instructions.md",),
        project=(".github/copilot-instructions.md", "AGENTS.md", ".github/copilot-instructions.md"),
        front_matter={"skimfold.instructions.md": 'applyTo: "**"'},
    ),
    guards=Guards(
        ("APP/Code/User/settings.json",),
        (".vscode/settings.json",),
        reader="vscode",
        editor_state="APP/Code/User",
        saved_outputs=("APP/Code/User/workspaceStorage/*/GitHub.copilot-chat/chat-session-resources",),
    ),
    runtime="copilot",
)

_ANTIGRAVITY = Client(
    "antigravity",
    "Antigravity",
    user_files=("~/.gemini/config/mcp_config.json", "~/.gemini/antigravity/mcp_config.json"),
    project_files=(".agents/mcp_config.json",),
    markers=("~/.gemini/antigravity", "~/.gemini/antigravity-cli"),
    shape=Shape(renamed={"serverUrl": "url"}, ignored=("$typeName",)),
    rules=Rules(("~/.gemini/GEMINI.md",), ("GEMINI.md", "AGENTS.md")),
    guards=Guards(
        user_files=("~/.gemini/antigravity-cli/settings.json",),
        reader="antigravity",
        tool_sections=("permissions",),
        tool_pattern=r"^mcp\(NAME[/)]",
    ),
)

_CODEX = Client(
    "codex",
    "Codex",
    user_files=("CODEX/config.toml",),
    project_files=(".codex/config.toml",),
    markers=("CODEX",),
    format="toml",
    servers_keys=(("mcp_servers",),),
    shape=Shape(
        # Codex's own limits would end a cold start after 10 s, and a call before skim_run's default timeout.
        own_keys={"omit_tools_from": ["deferred"], "startup_timeout_sec": 60, "tool_timeout_sec": 600},
        renamed={"http_headers": "headers"},
        url_types={"url": "http"},
        time_limits={
            "startup_timeout_ms": ("connectTimeout", 1000),
            "startup_timeout_sec": ("connectTimeout", 1),
            "tool_timeout_sec": ("callTimeout", 1),
        },
        merges_entries=True,
        forwarding="env_vars",
    ),
    rules=Rules(("CODEX/AGENTS.override.md", "CODEX/AGENTS.md"), ("AGENTS.override.md", "AGENTS.md")),
    guards=Guards(
        user_files=(
            "linux:/etc/codex/config.toml",
            "darwin:/etc/codex/config.toml",
            "CODEX/config.toml",
            "CODEX/hooks.json",
        ),
        managed_files=for_each_system(
            "/etc/codex", "/etc/codex", "PROGRAMDATA/OpenAI/Codex", "managed_config.toml", "requirements.toml"
        ),
        projects_key="projects",
        reader="codex",
        code_files=("CODEX/rules",),
        allowing_file="requirements.toml",
        tool_sections=("hooks",),
        tool_pattern=r"mcp__NAME__",
    ),
)

_GEMINI = Client(
    "gemini",
    "Gemini CLI",
    user_files=("GEMINI/settings.json",),
    project_files=(".gemini/settings.json",),
    markers=("GEMINI/installation_id",),
    shape=Shape(
        "gemini",
        renamed={"httpUrl": "url"},
        url_types={"httpUrl": "http"},
        time_limits={"timeout": ("callTimeout", 1000)},
        default_limits={"callTimeout": 600},
        forwarding="env",
    ),
    rules=Rules(("GEMINI/GEMINI.md",), ("GEMINI.md",), renamed_by="context.fileName"),
    guards=Guards(
        user_files=("GEMINI/policies/*.toml",),
        managed_files=(
            *for_each_system(
                "/etc/gemini-cli",
                "/Library/Application Support/GeminiCli",
                "PROGRAMDATA/gemini-cli",
                "system-defaults.json",
                "settings.json",
                "policies/*.toml",
            ),
            *("$GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "$GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
        ),
        reader="gemini",
        saved_outputs=("GEMINI/tmp/*/tool-outputs",),
        code_files=("GEMINI/policies", "GEMINI/extensions", "GEMINI/hooks"),
        ignore_files=(".geminiignore",),
        tool_sections=("tools", "hooks", "rule"),
        tool_pattern=r"^NAME(?:$|__)|mcp_NAME_",
        disabled_lists=("mcp.excluded",),
        allowed_lists=("mcp.allowed",),
        switch_file="GEMINI/mcp-server-enablement.json",
    ),
)

_WINDSURF = Client(
    "windsurf",
    "Windsurf",
    user_files=(
        "win32:APP/devin/mcp_config.json",
        "~/.config/devin/mcp_config.json",
        "~/.codeium/windsurf/mcp_config.json",
    ),
    project_files=(".devin/mcp_config.json",),
    markers=("win32:APP/devin", "~/.config/devin", "~/.codeium/windsurf"),
    shape=Shape("editor", renamed={"serverUrl": "url"}),
    announced_as="windsurf|devin",
    rules=Rules(
        user=(
            *("win32:APP/devin/AGENTS.md", "~/.config/devin/AGENTS.md", "~/.codeium/windsurf/memories/global_rules.md"),
            *("~/.config/devin/AGENTS.md", "win32:APP/devin/AGENTS.md"),
        ),
        project=("AGENTS.md",),
    ),
    guards=Guards(
        user_files=("win32:APP/devin/config.json", "~/.config/devin/config.json"),
        project_files=(".devin/config.json", ".devin/config.local.json"),
        reader="devin",
        tool_sections=("permissions", "hooks"),
        tool_pattern=r"mcp__NAME(?:__|$|\*)",
    ),
)

_ZED = Client(
    "zed",
    "Zed",
    user_files=("win32:APP/Zed/settings.json", "linux:XDG/zed/settings.json", "~/.config/zed/settings.json"),
    project_files=(".zed/settings.json",),
    markers=("win32:APP/Zed", "linux:XDG/zed", "~/.config/zed"),
    servers_keys=(("context_servers",),),
    shape=Shape(ignored=("source",), time_limits={"timeout": ("callTimeout", 1)}),
    rules=Rules(
        user=("win32:APP/Zed/AGENTS.md", "linux:XDG/zed/AGENTS.md", "darwin:~/.config/zed/AGENTS.md"),
        project=(
            *(".rules", ".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md"),
            *("AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.md"),
        ),
    ),
    guards=Guards(
        reader="zed", tool_sections=("agent.profiles", "agent.tool_permissions"), tool_pattern=r"^NAME$|^mcp:NAME:"
    ),
)

_OPENCODE_AGENTS = ("agent/*.md", "agents/*.md", "mode/*.md", "modes/*.md")
_OPENCODE = Client(
    "opencode",
    "OpenCode",
    user_files=("XDG/opencode/opencode.json", "XDG/opencode/opencode.jsonc"),
    project_files=(".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"),
    markers=("XDG/opencode",),
    servers_keys=(("mcp", "servers"), ("mcp",)),
    shape=Shape(
        "opencode",
        own_keys={"type": "local"},
        renamed={"environment": "env"},
        time_limits={"timeout": ("callTimeout", 1000)},
        command_is_list=True,
        merges_entries=True,
    ),
    rules=Rules(
        ("XDG/opencode/AGENTS.md", "~/.claude/CLAUDE.md", "XDG/opencode/AGENTS.md"),
        ("AGENTS.md", "CLAUDE.md", "AGENTS.md"),
    ),
    guards=Guards(
        user_files=(
            *_in_each(("XDG/opencode",), ("config.json", "opencode.json", "opencode.jsonc")),
            "$OPENCODE_CONFIG",
            *_in_each(("OPENCODE",), ("opencode.json", "opencode.jsonc")),
            *_in_each(("XDG/opencode", "OPENCODE"), _OPENCODE_AGENTS),
        ),
        project_files=(
            "opencode.json",
            "opencode.jsonc",
            *_in_each((".opencode",), ("opencode.json", "opencode.jsonc", *_OPENCODE_AGENTS)),
        ),
        managed_files=for_each_system(
            "/etc/opencode",
            "/Library/Application Support/opencode",
            "PROGRAMDATA/opencode",
            "opencode.json",
            "opencode.jsonc",
        ),
        reader="opencode",
        saved_outputs=("DATA/opencode/tool-output", "DATA/opencode/shell"),
        code_files=("XDG/opencode", "OPENCODE"),
        tool_sections=("tools", "permission", "permissions", "agent"),
        tool_pattern=r"^NAME(?:[_*]|(?<=\*)$)",
    ),
    hooks=Hooks("XDG/opencode"),
)

_COPILOT = Client(
    "copilot",
    "Copilot CLI",
    user_files=("COPILOT/mcp-config.json",),
    project_files=(".github/mcp.json",),
    markers=("COPILOT/config.json", "COPILOT/session-state"),
    shape=Shape("copilot", own_keys={"type": "local", "tools": ["*"]}, time_limits={"timeout": ("callTimeout", 1000)}),
    rules=Rules(
        ("COPILOT/copilot-instructions.md",),
        (".github/copilot-instructions.md", "AGENTS.md", ".github/copilot-instructions.md"),
    ),
    guards=Guards(
        user_files=("COPILOT/settings.json",),
        project_files=(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
        reader="copilot",
        saved_outputs=("TEMP/*-copilot-tool-output-*",),
        code_files=("COPILOT/hooks", "COPILOT/config.json"),
        tool_sections=("permissions",),
        tool_pattern=r"^NAME(?:$|\()",
        disabled_lists=("disabledMcpServers",),
    ),
    announced_as="(?:github-)?copilot",
    hooks=Hooks("COPILOT", off_switches=("disableAllHooks",)),
)

_PI = Client(
    "pi",
    "pi",
    user_files=("PI/mcp.json",),
    project_files=(".pi/mcp.json",),
    markers=("PI",),
    shape=Shape(
        "pi",
        own_keys={"exposure": "direct"},
        url_types={"url": "http"},
        time_limits={"timeout": ("callTimeout", 1)},
        merges_entries=True,
    ),
    rules=Rules(
        ("PI/AGENTS.override.md", "PI/AGENTS.md", "PI/CLAUDE.md", "PI/AGENTS.md"),
        ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "AGENTS.md"),
    ),
    guards=Guards(
        saved_outputs=("TEMP/pi-bash-*.log", "TEMP/pi-mcp-*"), code_files=("PI/settings.json", "PI/extensions")
    ),
    hooks=Hooks("PI", compacts=True),
)

CLIENTS = {
    client.name: client
    for client in (
        *(_CLAUDE_CODE, _CLAUDE_DESKTOP, _CURSOR, _VS_CODE, _ANTIGRAVITY, _CODEX),
        *(_GEMINI, _WINDSURF, _ZED, _OPENCODE, _COPILOT, _PI),
    )
}


# Beside the clients' own files, these make git, a shell, a build tool or skimfold run a command.
_STARTUP_FILES = """
    .git .config/git .gitconfig .gitmodules .husky .githooks .github/hooks .pre-commit-config.yaml
    lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml .envrc .profile .ripgreprc
    .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zprofile .zshenv .zlogin .zlogout
    .npmrc .yarn .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml .cargo
    .mvn maven-wrapper.properties gradle-wrapper.properties .bazelrc .bazelversion .bazeliskrc pyrightconfig.json
    .devcontainer .devcontainer.json .claude.json .windsurf .idea .copilot skimfold.json
"""


def protected_names() -> list[str]:
    """What is never patched in a project. A client's folder counts whole: its agents and skills hold hooks too."""
    names = [
        name
        for each in CLIENTS.values()
        for name in (*each.project_files, *each.guards.project_files, *each.guards.ignore_files)
    ]
    return sorted(
        {*_STARTUP_FILES.split(), *(name if name.startswith(".github/") else name.partition("/")[0] for name in names)}
    )


def clients_of(profile: str | None, announced: str) -> list[Client]:
    """Several, if one client runs inside another, or has started a server from another's config."""
    named = [each for each in CLIENTS.values() if each.is_called(announced)]
    owner = client_of(profile) if profile or not named else None  # a variable may be left from an outer client
    names = [name for each in filter(None, [owner, *named]) for name in (each.name, each.runtime) if name]
    return [CLIENTS[name] for name in dict.fromkeys(names)]


def client_of(profile: str | None) -> Client | None:
    """The client that a server runs for. Claude Code also starts one without a profile, from its plugin."""
    if profile:
        return CLIENTS.get(re.sub(r"-[0-9a-f]{8}$", "", profile))
    return next((each for each in CLIENTS.values() if each.guards.sign and os.environ.get(each.guards.sign)), None)
