"""What skimfold's entry must say for the gateway to see the variables and the folder that its servers use."""

from typing import Any

from skimfold.clients.descriptions.client import Shape
from skimfold.clients.descriptions.variables import WORKSPACE
from skimfold.clients.editing.values import strings_at, table_at
from skimfold.gateway.config.variables import names_in

# What the user may set in a shell, and expect the server to see. CODEX_HOME leads it to Codex's rules.
_OUR_VARIABLES = (
    "SKIM_RUN_DISABLED",
    "SKIM_PATCH_DISABLED",
    "SKIM_TTL_DAYS",
    "SKIM_SESSION_LABEL",
    "SKIM_LOG_FILE",
    "CODEX_HOME",
)


def with_environment(entry: dict[str, Any], shape: Shape, skim_home: str | None, used: list[str]) -> dict[str, Any]:
    """`used` holds every string in the entries of the wrapped servers."""
    entry, key = dict(entry), shape.key_for("env")
    names = sorted({name for text in used for name in names_in(text)})
    environment = table_at(entry, key) | ({"SKIM_HOME": skim_home} if skim_home else {})
    if shape.forwarding == "env_vars":
        entry["env_vars"] = sorted({*strings_at(entry, "env_vars"), *_OUR_VARIABLES, *names})
    elif shape.forwarding == "env":
        environment = {name: _passed_on(name) for name in names} | environment
    if shape.starts_in_workspace_by_cwd and any(WORKSPACE in text for text in used):
        entry.setdefault("cwd", WORKSPACE)
    return {name: value for name, value in (entry | {key: environment}).items() if name != key or value}


def without_environment(entry: dict[str, Any], shape: Shape, used: list[str], own: Any) -> dict[str, Any]:
    """Takes back what `with_environment` added for these strings, unless the user's own entry had it."""
    entry, names = dict(entry), {name for text in used for name in names_in(text)}
    if shape.forwarding == "env_vars":
        names -= set(strings_at(own, "env_vars"))
        entry["env_vars"] = [name for name in strings_at(entry, "env_vars") if name not in names]
    elif shape.forwarding == "env":
        added = {name: _passed_on(name) for name in names - set(table_at(own, "env"))}
        entry["env"] = {name: value for name, value in table_at(entry, "env").items() if added.get(name) != value}
    if any(WORKSPACE in text for text in used) and entry.get("cwd") == WORKSPACE and "cwd" not in table_at(own):
        del entry["cwd"]
    return entry


def _passed_on(name: str) -> str:
    return f"${{{name}:-}}"
