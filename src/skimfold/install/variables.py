"""Rewrites each client's variables as the gateway's, so that a string means what it did."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skimfold.core.wording import shorten
from skimfold.install.editing import UnmovableError

WORKSPACE = "${workspaceFolder}"

_NAME = r"[A-Za-z_]\w*"
_GATEWAY_FOLDERS = ("workspaceFolder", "userHome")

# A variable as the client writes it, and the project that the file belongs to -> the gateway's form, or None for text
_Rewrite = Callable[[re.Match[str], Path | None], str | None]


class Syntax(NamedTuple):
    pattern: str
    rewrite: _Rewrite
    only_in: tuple[str, ...] = ()  # the keys in which variables count, if not all
    tilde_in: tuple[str, ...] = ()  # the keys in which `~/` is the home folder
    commands_in: tuple[str, ...] = ()  # the keys in which `!` starts a command that gives the value
    bare_names_in: tuple[str, ...] = ()  # the keys in which a variable's name alone stands for its value, if it is set

    def translate(self, text: str, key: str, project: Path | None) -> str:
        """Raises `UnmovableError` for a variable that only the client can fill in."""
        if key in self.commands_in and text.startswith("!"):
            raise UnmovableError(f"the client runs a command to fill in its {key}")
        if key in self.tilde_in and (text == "~" or text.startswith(("~/", f"~{os.sep}"))):
            return "${userHome}" + self.translate(text[1:], "", project)
        if key in self.bare_names_in and re.fullmatch(r"[A-Z_][A-Z\d_]*", text):
            return f"${{{text}:-{text}}}"
        if self.only_in and key not in self.only_in:
            return literal(text)
        result, offset = "", 0
        for found in re.finditer(self.pattern, text):
            if (rewritten := self.rewrite(found, project)) is None:
                continue
            result += literal(text[offset : found.start()])
            if result.endswith("$"):
                raise UnmovableError("the gateway cannot read a `$` directly before a variable")
            result, offset = result + rewritten, found.end()
        return result + literal(text[offset:])


def literal(text: str) -> str:
    return text.replace("${", "$${")


def _only_the_client_knows(found: re.Match[str]) -> UnmovableError:
    return UnmovableError(f"only the client can fill in {shorten(found[0])}")


def _claude(found: re.Match[str], _: Path | None) -> str | None:
    return None if found[1] in _GATEWAY_FOLDERS else found[0]


def _editor(found: re.Match[str], project: Path | None) -> str | None:
    name = found[1]
    if name in ("pathSeparator", "/"):
        return os.sep
    if project and name in ("workspaceFolder", "workspaceFolderBasename"):
        return literal(str(project) if name == "workspaceFolder" else project.name)
    if name in _GATEWAY_FOLDERS or re.fullmatch(f"env:{_NAME}", name):
        return found[0]
    if re.fullmatch(r"[A-Z_][A-Z\d_]*(?:\W.*)?", name):  # meant for a shell that the entry starts
        return None
    raise _only_the_client_knows(found)


def _shell(found: re.Match[str], _: Path | None) -> str | None:
    default = found.groupdict().get("default")
    name = next(filter(None, found.groups()))
    return f"${{env:{name}}}" if default is None else f"${{{name}:-{default}}}"


def _pi(found: re.Match[str], project: Path | None) -> str | None:
    return _shell(found, project) if any(found.groups()) else literal(found[0][1:])  # `$` escapes `$` and `!`


def _opencode(found: re.Match[str], _: Path | None) -> str | None:
    if not re.fullmatch(f"env:{_NAME}", found[1]):
        raise _only_the_client_knows(found)
    return f"${found[0]}"


_SHELL_PATTERN = rf"\$({_NAME})|\$\{{({_NAME})(?::-(?P<default>[^}}]*))?\}}"

NONE = Syntax(r"(?!)", lambda *_: None)
CLAUDE = Syntax(rf"\$\{{({_NAME})(?::-[^}}]*)?\}}", _claude)
COPILOT = Syntax(_SHELL_PATTERN, _shell, bare_names_in=("env",))
EDITOR = Syntax(r"\$\{([^}]+)\}", _editor)
VS_CODE = EDITOR._replace(tilde_in=("command", "args", "cwd"))
GEMINI = Syntax((f"%({_NAME})%|" if sys.platform == "win32" else "") + _SHELL_PATTERN, _shell)
OPENCODE = Syntax(r"\{((?:env|file):[^}]+)\}", _opencode)
PI = Syntax(
    rf"\$({_NAME})|\$\{{({_NAME})\}}|\$\$\{{?|\$!",
    _pi,
    only_in=("env", "headers"),
    tilde_in=("command", "args", "cwd"),
    commands_in=("env", "headers"),
)
