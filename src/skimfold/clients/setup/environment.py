"""What skimfold's entry must say for the gateway to see its servers' variables, and what each server then gets."""

import re
from collections.abc import Mapping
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
