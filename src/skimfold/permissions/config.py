"""Clients' config files: where they lie, how they are read, and looking into values of any shape."""

import glob
import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from skimfold.core import jsonc
from skimfold.core.decoding import detect_stream, is_binary
from skimfold.core.errors import SkimError

Format = Literal["json", "toml", "text"]
Keys = Sequence[str]

MAX_FILE_BYTES = 64 << 20
SYSTEM_ROOT = Path(os.environ.get("SYSTEMDRIVE", "C:") + "/" if sys.platform == "win32" else "/")

# name: (the variable that moves it, a path below that variable, where it is otherwise)
_FOLDERS = {
    "CLAUDE": ("CLAUDE_CONFIG_DIR", "", ".claude"),
    "CLAUDE_STATE": ("CLAUDE_CONFIG_DIR", "", ""),
    "CODEX": ("CODEX_HOME", "", ".codex"),
    "COPILOT": ("COPILOT_HOME", "", ".copilot"),
    "GEMINI": ("GEMINI_CLI_HOME", ".gemini", ".gemini"),
    "OPENCODE": ("OPENCODE_CONFIG_DIR", "", ".opencode"),
    "PI": ("PI_CODING_AGENT_DIR", "", ".pi/agent"),
    "XDG": ("XDG_CONFIG_HOME", "", ".config"),
    "DATA": ("XDG_DATA_HOME", "", ".local/share"),
    "LOCAL": ("LOCALAPPDATA", "", "AppData/Local"),
    "~": ("", "", ""),
}
_SYSTEM_FOLDERS = {"PROGRAMFILES": "Program Files", "PROGRAMDATA": "ProgramData"}  # Windows names them in variables
_APP_FOLDER = {"win32": ("APPDATA", "", "AppData/Roaming"), "darwin": ("", "", "Library/Application Support")}


class ConfigError(SkimError):
    """A client's file cannot be read, understood or written. It is left as it was."""


class ParseError(SkimError):
    """Text is not valid in its format."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")


@dataclass(frozen=True)
class Places:
    """Turns path templates into paths on this system.

    A template starts with a folder's name, or with `/`. One for a single system is prefixed with it, as in
    `win32:APP/Zed`. `$NAME` is the file that a variable names, if it is set.
    """

    home: Path = field(default_factory=Path.home)
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    system: str = sys.platform

    def paths(self, templates: Iterable[str]) -> list[Path]:
        """A template with `*` gives only paths that exist."""
        found = []
        for base, rest in self.patterns(templates):
            if "*" in rest:
                found += [base / match for match in sorted(glob.glob(rest, root_dir=base))]
            else:
                found.append(base / rest)
        return found

    def patterns(self, templates: Iterable[str]) -> Iterator[tuple[Path, str]]:
        """Each template for this system as a folder, and a glob from there."""
        for template in templates:
            system, _, template = template.rpartition(":")
            if system not in ("", self.system):
                continue
            if template.startswith("$"):
                if path := self.environment.get(template[1:]):
                    yield Path(os.path.abspath(path)), ""
            else:
                name, _, rest = template.partition("/")
                yield self._folder(name), rest

    def _folder(self, name: str) -> Path:
        if not name:
            return SYSTEM_ROOT
        if name == "TEMP":
            import tempfile

            return Path(tempfile.gettempdir())
        if name in _SYSTEM_FOLDERS:
            return Path(self.environment.get(name) or SYSTEM_ROOT / _SYSTEM_FOLDERS[name])
        variable, below, usual = _APP_FOLDER.get(self.system, _FOLDERS["XDG"]) if name == "APP" else _FOLDERS[name]
        if moved := self.environment.get(variable):
            return Path(os.path.abspath(os.path.expanduser(moved)), below)
        return self.home / usual


def shown(path: Path) -> str:
    """A path as messages show it."""
    home = Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) and sys.platform != "win32" else str(path)


def read_bytes(path: Path) -> bytes | None:
    """None for a file that does not exist."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ConfigError(f"{path} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for a config file.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None


def read_config(path: Path) -> dict[str, Any]:
    """What a file means, in the format that its name suggests."""
    return decode_config(path, read_bytes(path), "toml" if path.suffix.lower() == ".toml" else "json")[1]


def decode_config(path: Path, data: bytes | None, format: Format) -> tuple[str, dict[str, Any]]:
    """A file's text, and what it means."""
    data = data or b""
    # UTF-8 with escapes gives any bytes back, so nothing is guessed: only a byte order mark counts.
    decoding = detect_stream(data)
    text = decoding.decode(data[len(decoding.mark) :])
    if is_binary(data) or decoding.mark + decoding.encode(text) != data:
        raise ConfigError(f"{path}, line 1: not a text file. It was left as it is.")
    try:
        return text, parse(text, format)
    except ParseError as error:
        raise ConfigError(f"{path}, {error}. It was left as it is; mend it and try again.") from None


def parse(text: str, format: Format) -> dict[str, Any]:
    """Raises `ParseError`."""
    try:
        return {} if format == "text" else _parse_toml(text) if format == "toml" else _parse_json(text)
    except (RecursionError, ValueError):
        raise ParseError(1, "nested too deeply, or holding a number too long, to be a config file") from None


def _parse_json(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)  # far quicker than blanking, and Claude Code's file can be megabytes
    except json.JSONDecodeError:
        text = jsonc.blank_extras(text)
        try:
            value = json.loads(text) if text.strip() else {}
        except json.JSONDecodeError as error:
            raise ParseError(error.lineno, f"not valid JSON ({error.msg})") from None
    if not isinstance(value, dict):
        raise ParseError(text.count("\n") - text.lstrip().count("\n") + 1, "a config file must be a JSON object")
    return value


def _parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, position = str(error).partition(" (at ")
    import tomlkit.exceptions

    try:
        return tomlkit.parse(text).unwrap()  # it also knows TOML 1.1, with inline tables over several lines
    except tomlkit.exceptions.TOMLKitError:
        line = re.match(r"line (\d+)", position)
        raise ParseError(int(line[1]) if line else text.count("\n") + 1, f"not valid TOML ({reason})") from None


def find(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    found = find(value, keys)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *keys: str) -> list[Any]:
    found = find(value, keys)
    return found if isinstance(found, list) else []


def strings_at(value: Any, *keys: str) -> list[str]:
    return [item for item in list_at(value, *keys) if isinstance(item, str)]


def as_list(value: Any) -> list[Any]:
    """For a setting that takes one value or several."""
    return value if isinstance(value, list) else [value] if value else []


def all_strings(value: Any) -> Iterator[str]:
    """Every key and string, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
        yield from all_strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from all_strings(item)


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def merged(weaker: dict[str, Any], stronger: dict[str, Any]) -> dict[str, Any]:
    """Two layers of settings as one: tables are joined key by key, and any other value is replaced."""
    both = (key for key in stronger if isinstance(weaker.get(key), dict) and isinstance(stronger[key], dict))
    return weaker | stronger | {key: merged(weaker[key], stronger[key]) for key in both}
