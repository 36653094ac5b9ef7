"""Reads settings from their files and from the environment."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skimfold.core import jsonc
from skimfold.core.decoding import file_text
from skimfold.core.errors import SettingsError
from skimfold.core.wording import shorten
from skimfold.store.expiry import DAY_SECONDS, Limits
from skimfold.store.home import Home

FORMAT_VERSION = 1
LOCAL_FILE = "skimfold.json"


def is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


# key: (what it must be, the test)
_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "paths.deny": ("a list of globs", is_strings),
    "run.enabled": ("true or false", lambda value: isinstance(value, bool)),
    "store.max_mb": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    **{
        f"trim.{switch}": ("true or false", lambda value: isinstance(value, bool))
        for switch in ("enabled", "repeats", "numbering", "paths", "noise", "fold")
    },
    "trim.exempt": ("a list of command patterns", is_strings),
    "tools.allow": ("a list of globs", is_strings),
    "tools.deny": ("a list of globs", is_strings),
    "tools.pin": ("a list of tool names", is_strings),
    "tools.mode": ("allow, ask or readonly", lambda value: value in ("allow", "ask", "readonly")),
    "tools.model": ("the name of a FastEmbed model, or none", lambda value: isinstance(value, str) and bool(value)),
}
_SECTIONS = {key.partition(".")[0] for key in _KEYS}
_ADDED_UP = ("paths.deny", "tools.deny", "tools.pin")  # so that a later file cannot lift an earlier one's rule


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    source: str
    content: dict[str, Any]

    def error(self, keys: list[str], problem: str) -> SettingsError:
        """An error that names the key and its line."""
        offset, strict = 0, jsonc.blank_extras(self.source)
        for key in keys:
            spelt = re.escape(json.dumps(key, ensure_ascii=False)[1:-1])
            found = re.compile(rf'[".]{spelt}(?:\.[\w.]*)?"\s*:').search(strict, offset)
            offset = found.start() + 1 if found else offset
        line = self.source.count("\n", 0, offset) + 1
        return SettingsError(f"{self.path}, line {line}: {shorten('.'.join(keys))} {problem}.")


@dataclass(frozen=True)
class Settings:
    files: list[SettingsFile] = field(default_factory=list)  # those that exist, the weakest first
    values: dict[str, Any] = field(default_factory=dict)  # by dotted key

    @property
    def denied_paths(self) -> list[str]:
        return list(self.values.get("paths.deny", []))

    @property
    def limits(self) -> Limits:
        limits = Limits()
        if max_mb := self.values.get("store.max_mb"):
            limits = limits._replace(max_bytes=max_mb << 20)
        if days := os.environ.get("SKIM_TTL_DAYS"):
            limits = limits._replace(ttl_seconds=_positive("SKIM_TTL_DAYS", days) * DAY_SECONDS)
        return limits


def switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


def load_settings(
    home: Home, cwd: Path, *, config: Path | None = None, profile: str | None = None, allow_cwd: bool = False
) -> Settings:
    """config.json, then a profile, a named file and the working folder's file, each overriding those before it."""
    paths = [home.config] if home.config.exists() else []
    if profile:
        if not re.fullmatch(r"[\w-][\w.-]*", profile):
            raise SettingsError(f"{shorten(profile)!r} is not a profile name: use letters, digits, '-' and '_'.")
        paths.append(home.profile(profile))
    if config:
        paths.append(config)
    if (allow_cwd or switched_on("SKIM_ALLOW_CWD")) and (cwd / LOCAL_FILE).exists():
        paths.append(cwd / LOCAL_FILE)
    settings = Settings([read_settings_file(path) for path in paths])
    for file in settings.files:
        for key, value in _values(file, foreign=file.path == config):
            settings.values[key] = settings.values.get(key, []) + value if key in _ADDED_UP else value
    return settings


def read_text(path: Path) -> str:
    """A small file that a person wrote, in whatever encoding they saved it."""
    try:
        return file_text(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None


def read_settings_file(path: Path) -> SettingsFile:
    source = read_text(path)
    try:
        content = jsonc.loads(source) if jsonc.blank_extras(source).strip() else {}
    except json.JSONDecodeError as error:
        raise SettingsError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply to be a settings file.") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path}, line 1: settings must be a JSON object.")
    file = SettingsFile(path, source, content)
    if isinstance(version := content.get("version"), int) and version > FORMAT_VERSION:
        raise file.error(["version"], f"is {version}, from a newer skimfold. Upgrade skimfold")
    return file


def _values(file: SettingsFile, *, foreign: bool) -> Iterator[tuple[str, Any]]:
    """Keys may be nested or dotted. Other top-level keys pass, since a client's own config is a valid file.

    A `foreign` file may have a `tools` section of its client's, so there only a near miss of our keys is an error.
    """
    for name, content in file.content.items():
        if name.partition(".")[0] not in _SECTIONS:
            continue
        if name in _SECTIONS and not isinstance(content, dict):
            raise file.error([name], "must be an object")
        pairs = {f"{name}.{key}": value for key, value in content.items()} if name in _SECTIONS else {name: content}
        for key, value in pairs.items():
            if key not in _KEYS and foreign and not _is_near_miss(key):
                continue
            if key not in _KEYS:  # a misspelt deny rule must not pass in silence
                raise file.error(key.split("."), f"is not a setting. The settings are {', '.join(_KEYS)}")
            expected, holds = _KEYS[key]
            if not holds(value):
                raise file.error(key.split("."), f"must be {expected}")
            yield key, value


def _is_near_miss(key: str) -> bool:
    import difflib

    names = [known.partition(".")[2] for known in _KEYS]
    return bool(difflib.get_close_matches(key.partition(".")[2].lower(), names, cutoff=0.7))


def _positive(variable: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise SettingsError(f"{variable} must be a number above 0, not {shorten(text)!r}.")
    return number
