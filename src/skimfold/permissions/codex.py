"""Codex's sandbox, permission profiles and rules for commands."""

import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skimfold.permissions.config import find, merged, read_bytes, strings_at, table_at
from skimfold.permissions.rules import (
    COMMAND_RULES,
    EVERYTHING,
    PROJECT,
    SANDBOX,
    Limits,
    RulesFile,
    absolute,
    from_path,
)

_TOP_KEYS = ("sandbox_mode", "sandbox_workspace_write", "default_permissions", "permissions")
_PROFILE_KEYS = ("description", "extends", "workspace_roots", "filesystem", "network")
_ROOTS = (":workspace_roots", ":project_roots")  # the second is the older name
_UNLIMITED = ":danger-full-access"
_BUILT_IN: dict[str, dict[str, Any]] = {
    _UNLIMITED: {":root": "write"},
    ":read-only": {":root": "read"},
    ":workspace": {
        ":root": "read",
        ":slash_tmp": "write",
        ":tmpdir": "write",
        ":workspace_roots": {".": "write"},
    },
}
_BY_MODE = {"danger-full-access": _UNLIMITED, "read-only": ":read-only", "workspace-write": ":workspace"}
_PROTECTED = (".git", ".agents", ".aws", ".codex")  # read-only in a writable folder, unless an entry names them


def read_codex(files: list[RulesFile], limits: Limits) -> None:
    files = [file for file in files if file.path.suffix == ".toml"]
    for file in files:
        limits.check_names(file, _TOP_KEYS)
        limits.deny(
            from_path(path, file.path.parent)
            for path in strings_at(file.content, "permissions", "filesystem", "deny_read")
        )
        if find(file.content, ("rules", "prefix_rules")):
            limits.obstacles.add(COMMAND_RULES)
    folders = {file.path.parent for file in files} | ({limits.project / ".codex"} if limits.project else set())
    limits.watched += [folder / "rules" for folder in sorted(folders)]
    for path in (path for folder in sorted(folders) for path in folder.glob("rules/*.rules") if path.is_file()):
        limits.watched.append(path)
        if re.search(rb"forbidden|[\"']prompt[\"']", read_bytes(path) or b""):
            limits.obstacles.add(COMMAND_RULES)

    # Codex ignores a project that the user has not trusted, so such a project can add limits and lift none.
    trusted = [file for file in files if not file.project or _is_trusted(file.project, files)]
    _read_config(trusted, limits, "")
    if trusted != files:
        _read_config(files, limits, "project's ")


def _is_trusted(project: Path, files: list[RulesFile]) -> bool:
    levels = (find(file.content, ("projects", str(project), "trust_level")) for file in files if not file.project)
    return "trusted" in levels


def _read_config(files: list[RulesFile], limits: Limits, whose: str) -> None:
    config = functools.reduce(merged, (file.content for file in files), dict[str, Any]())
    config = merged(config, table_at(config, "profiles", str(config.get("profile"))))
    mode, name = config.get("sandbox_mode"), config.get("default_permissions")
    chosen = {"sandbox_mode": mode and _BY_MODE.get(str(mode), mode), "permission profile": name}
    if {str(each) for each in chosen.values() if each} != {_UNLIMITED}:  # with neither, the sandbox is on
        limits.obstacles.add(SANDBOX)
    if not whose:
        limits.open(from_path(path, None) for path in strings_at(config, "sandbox_workspace_write", "writable_roots"))
    for what, profile_name in ((what, str(each)) for what, each in chosen.items() if each):
        profile = _profile(profile_name, config, limits)
        roots = [PROJECT, *(from_path(path, None) for path, on in table_at(profile, "workspace_roots").items() if on)]
        if what == "sandbox_mode":
            roots += [from_path(path, None) for path in strings_at(config, "sandbox_workspace_write", "writable_roots")]
        entries = list(_entries(table_at(profile, "filesystem"), roots, limits))
        if not whose:
            limits.open(roots)
            for on in ("read", "write"):
                limits.open((glob for glob, access in entries if access == on and glob not in _everywhere()), on)
        for on, globs in _path_rules(entries):
            limits.add(whose + what, globs, on=on, syntax="paths", binds_shell=False)


def _everywhere() -> tuple[str, ...]:
    """What the built-in profiles open, which the user has not chosen as a folder of the project."""
    return EVERYTHING, "//tmp", absolute(tempfile.gettempdir())


def _path_rules(entries: list[tuple[str, Any]]) -> Iterator[tuple[str, list[str]]]:
    """Lists in which the longer path decides, and of two entries for one path the later."""
    read, write = ([glob for glob, access in entries if access == wanted] for wanted in ("read", "write"))
    # As a glob, `keys/**` has no exceptions, which the folder `keys` may have.
    denied = [
        f"{glob}/*" if glob.endswith("/**") else glob
        for glob, access in entries
        if access not in ("read", "write") and glob != EVERYTHING
    ]
    if EVERYTHING not in read + write:  # what no entry names is closed
        yield "read", [EVERYTHING, *(f"!{glob}" for glob in read + write)]
    # Inside a denied folder, Codex's sandbox opens again what may be written, and not what may only be read.
    writable = [f"!{glob}" for glob in write]
    yield "read", writable + denied
    protected = [f"{glob}/{name}" for glob in write if glob != EVERYTHING for name in _PROTECTED]
    read_only = [glob for glob in read if glob != EVERYTHING]
    closed = [] if EVERYTHING in write else [EVERYTHING]
    yield "write", closed + protected + writable + read_only + denied


def _profile(name: str, config: dict[str, Any], limits: Limits, seen: tuple[str, ...] = ()) -> dict[str, Any]:
    """With all that it extends. One that cannot be found allows nothing."""
    if name in _BUILT_IN:
        return {"filesystem": _BUILT_IN[name]}
    profile = find(config, ("permissions", name))
    if not isinstance(profile, dict) or name in seen:
        limits.not_understood(f"the permission profile {name}")
        return {}
    for key in profile.keys() - _PROFILE_KEYS:
        limits.not_understood(f"permissions.{name}.{key}")
    parent = profile.get("extends")
    return merged(_profile(str(parent), config, limits, (*seen, name)), profile) if parent else profile


def _entries(filesystem: dict[str, Any], roots: list[str], limits: Limits) -> Iterator[tuple[str, Any]]:
    """Each glob with its access: read, write, or anything else for none."""
    special = {":root": [EVERYTHING], ":slash_tmp": ["//tmp"], ":tmpdir": [absolute(tempfile.gettempdir())]}
    special |= {":minimal": [], "glob_scan_max_depth": []} | dict.fromkeys(_ROOTS, roots)
    for key, value in filesystem.items():
        if key.startswith(":") and key not in special:
            limits.not_understood(f"the path {key}")
            continue
        for folder in special.get(key, [from_path(key, None)]):
            for path, access in (value if isinstance(value, dict) else {".": value}).items():
                yield (folder if path == "." else f"{folder.removesuffix('**').removesuffix('/')}/{path}"), access
