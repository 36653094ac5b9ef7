"""Turns the path templates of a description into paths on this system.

A template starts with a folder's name, or with `/`. One for a single system is prefixed with it, as in `win32:APP/Zed`.
`$NAME` is the file that a variable names, if it is set.
"""

import glob
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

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


@dataclass(frozen=True)
class Places:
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


def first_existing(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if os.path.exists(path)), None)


def shown(path: Path) -> str:
    """A path as messages show it."""
    home = Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) and sys.platform != "win32" else str(path)
