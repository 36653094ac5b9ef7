"""Finds settings that load, yet guard nothing. `config validate` and `doctor` object to them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skimfold.clients.editing.values import strings_at, table_at
from skimfold.core.errors import SettingsError
from skimfold.core.wording import shorten
from skimfold.operations.access import Access
from skimfold.repo.globs import why_unusable
from skimfold.store.home import Home
from skimfold.store.settings import ADDED_UP, SECTIONS, Settings, SettingsFile, is_remark, meant_key

_OTHER_SECTIONS = ("version", "mcpServers", "servers", "projects")
_PROJECT_KEYS = ("mcpServers", "servers", "disabled")
_SOUNDS_LIKE_A_RULE = re.compile("deny|denied|allow|block|exclude|ignore|enable|disable|permission|path", re.IGNORECASE)
# A pattern that finds a slip in a glob: what to say of the glob.
_PATH_SLIPS = {
    r"^\s*$|^#": "is empty or a comment",
    r"^\s": "starts with a space",
    r"^\w+\(.*\)$": "is a client's rule. Give the glob in its brackets alone",
    r"(?<!\\)\{[^}]*$|^[^{]*(?<!\\)\}": "has a brace without its partner",
    r"^[^{]*[*.][^{]*,|[*.]\w+[ ;|]+[*.]|\n": "looks like several globs. Give each as an item of its own",
    r"^([\"']).*\1$": "has quotes of its own",
    r"^file:/": "is a URL. Give the path alone",
    r"[@!+?]\(.*\)": "has a shell's extended pattern. Write alternatives as {a,b}",
    r"\{[^}]*,\s": "has a space after a comma in its braces",
    r"^\^|\$$|\\\.|\(.*\|.*\)": "looks like a regular expression, not a glob",
    r"^(?!\$HOME/)\$[A-Z_]+/|^(?!%USERPROFILE%)%\w+%|^~[\w.-]+/": "starts with a name that is not filled in",
    r"\*[^/]*/\.\.(?:/|$)": "has .. after a wildcard",
}
_TOOL_SLIPS = {
    r"[{}]": "has braces, which names of tools do not take",
    r"^mcp__": "starts with mcp__. Write SERVER__TOOL",
}


def objections(home: Home, settings: Settings, cwd: Path) -> list[str]:
    """Each names its file and line."""
    found = [str(error) for file in settings.files for error in _in_file(file, file.path.is_relative_to(home.path))]
    found += map(str, settings.slips)
    if not found:
        try:
            Access(cwd, None, settings, home.path)
        except SettingsError as error:
            found.append(str(error))
    return found


def _in_file(file: SettingsFile, is_ours: bool) -> Iterator[SettingsError]:
    for keys in file.repeated_keys():
        if not any(map(is_remark, keys[:1] + keys[-1:])):
            yield file.error(keys, "is given twice. Join them")
    misspelt = {key: meant for key, _ in file.entries() if (meant := meant_key(key)) != key}
    for key, meant in misspelt.items():
        yield file.error(key.split("."), f"is not a setting. The nearest is {meant}")
    for key in filter(meant_key, file.content):
        section, _, name = key.partition(".")
        if name in table_at(file.content, section) and key not in ADDED_UP:
            yield file.error([section, name], "is given twice, nested and dotted. Keep one")
    for position, glob in enumerate(_listed(file, "paths", "deny")):
        if problem := why_unusable(glob) or _path_slip(glob, position):
            yield file.error(["paths", "deny"], f"holds {shorten(glob)!r}, which {problem}")
    for glob in _listed(file, "paths", "allow"):
        if problem := why_unusable(glob):
            yield file.error(["paths", "allow"], f"holds {shorten(glob)!r}, which {problem}")
    for name in ("allow", "deny", "pin"):
        for glob in _listed(file, "tools", name):
            if problem := _slip(glob, _TOOL_SLIPS):
                yield file.error(["tools", name], f"holds {shorten(glob)!r}, which {problem}")
    if not is_ours:  # it may be a client's own file
        return
    dealt_with = {*SECTIONS, *_OTHER_SECTIONS, *(key.partition(".")[0] for key in misspelt)}
    for name, content in file.content.items():
        if name.partition(".")[0] not in dealt_with and _holds_a_rule(name, content):
            yield file.error([name], "is not a setting, so it guards nothing. Files are denied under paths.deny")
    for folder in table_at(file.content, "projects"):
        for key in table_at(file.content, "projects", folder).keys() - _PROJECT_KEYS:
            yield file.error(["projects", folder, key], "has no effect: a project takes only mcpServers and disabled")


def _listed(file: SettingsFile, section: str, key: str) -> list[str]:
    return strings_at(file.content, section, key) + strings_at(file.content, f"{section}.{key}")


def _holds_a_rule(name: str, content: Any) -> bool:
    inner = any(_holds_a_rule(*pair) for pair in table_at(content).items())
    return not is_remark(name) and (inner or bool(_SOUNDS_LIKE_A_RULE.search(name)))


def _path_slip(glob: str, position: int) -> str | None:
    if glob.startswith("!") and not position:
        return "is an exception with no rule before it"
    if os.name == "nt":
        glob = glob.replace("\\", "/")
    elif re.search(r"\\\w", glob):
        return "has a backslash. Separate folders with /"
    return _slip(glob.removeprefix("!"), _PATH_SLIPS)


def _slip(glob: str, slips: dict[str, str]) -> str | None:
    return next((problem for pattern, problem in slips.items() if re.search(pattern, glob)), None)
