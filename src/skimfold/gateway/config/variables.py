"""Expands the variables in a server's entry, at the moment when the server starts."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skimfold.core.errors import SettingsError
from skimfold.gateway.config.entries import Launch
from skimfold.gateway.errors import UpstreamError
from skimfold.store.settings import read_text

_VARIABLE = re.compile(r"\$\$\{|\$\{(?P<env>env:)?(?P<name>[^{}:$]+)(?::-(?P<default>[^}]*))?\}")
_FOLDERS = ("workspaceFolder", "userHome")

_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"
# What a local server that is not wrapped gets from the gateway's environment, on top of the SDK's few. These describe
# the machine, or choose an account: without one, a call would succeed on the default. Any other may be a secret.
INHERITED = tuple(
    f"""{_PROXIES} {_PROXIES.lower()} NODE_USE_ENV_PROXY npm_config_proxy npm_config_https_proxy npm_config_noproxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA GIT_SSL_CAINFO
    GIT_SSL_CAPATH AWS_CA_BUNDLE PIP_CERT UV_NATIVE_TLS UV_SYSTEM_CERTS DENO_CERT DENO_TLS_CA_STORE npm_config_cafile
    GRPC_DEFAULT_SSL_ROOTS_FILE_PATH SSH_AUTH_SOCK SSH_AGENT_PID
    DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR XDG_SESSION_TYPE DBUS_SESSION_BUS_ADDRESS
    TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE TZ XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
    AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE
    GOOGLE_CLOUD_PROJECT CLOUDSDK_CONFIG CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME AZURE_CONFIG_DIR
    AZURE_SUBSCRIPTION_ID KUBECONFIG DOCKER_HOST DOCKER_CONTEXT GH_HOST TF_WORKSPACE""".split()
)


def inherited(own: Mapping[str, str]) -> dict[str, str]:
    """Without those that an entry sets in any letter case: an inherited `https_proxy` would beat its `HTTPS_PROXY`."""
    taken = {name.upper() for name in own}
    return {name: os.environ[name] for name in INHERITED if os.environ.get(name) and name.upper() not in taken}


def names_in(text: str) -> list[str]:
    """The environment variables that a string reads."""
    names = (found["name"] or "" for found in _VARIABLE.finditer(text))
    return [name for name in names if name.isidentifier() and name not in _FOLDERS]


def names_workspace(launch: Launch) -> bool:
    texts = (launch.command, *launch.args, *launch.env.values(), launch.cwd, launch.url, *launch.headers.values())
    return any(found["name"] == "workspaceFolder" for text in texts for found in _VARIABLE.finditer(text))


def expand(text: str, cwd: Path) -> str:
    def value(found: re.Match[str]) -> str:
        name = found["name"]
        if name is None:
            return "${"
        if not found["env"] and name in _FOLDERS:
            return str(cwd if name == "workspaceFolder" else Path.home())
        if found["default"] is not None:
            return os.environ.get(name) or found["default"]
        return os.environ.get(name, "" if found["env"] else found[0])

    return _VARIABLE.sub(value, text)


def expanded(launch: Launch, cwd: Path) -> Launch:
    """The launch as it is to be run: its env file read, and its folder absolute. Raises `UpstreamError`."""

    def table(values: Mapping[str, str]) -> dict[str, str]:
        return {name: expand(value, cwd) for name, value in values.items()}

    def path(text: str) -> Path:
        return cwd / os.path.expanduser(expand(text, cwd))

    return replace(
        launch,
        command=os.path.expanduser(expand(launch.command, cwd)),
        args=tuple(expand(arg, cwd) for arg in launch.args),
        env=(_read_env_file(path(launch.env_file)) if launch.env_file else {}) | table(launch.env),
        cwd=str(path(launch.cwd)),
        url=expand(launch.url, cwd),
        headers=table(launch.headers),
        oauth=table(launch.oauth),
    )


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=io.StringIO(read_text(path), newline=None), interpolate=False)
    except SettingsError as error:
        raise UpstreamError(f"its envFile is of no use. {error}") from None
    return {name: value for name, value in values.items() if value is not None}
