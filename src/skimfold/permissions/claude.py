"""Claude Code's rules, such as `Read(.env)` and `Bash(rm *)`, and those of the clients that write theirs alike."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from skimfold.core.errors import SettingsError
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.config import as_list, find, list_at, shown, strings_at, table_at
from skimfold.permissions.rules import (
    COMMAND_RULES,
    EVERYTHING,
    PROJECT,
    SANDBOX,
    Limits,
    RulesFile,
    from_path,
    read_rules_files,
    within,
)
from skimfold.repo.globs import PathGlobs

_RULE = re.compile(r"\s*([^(]+?)\s*(?:\((.*)\))?\s*", re.DOTALL)
_KINDS = ("deny", "ask")  # skimfold cannot ask about one path, so it refuses what the client would ask about
_EDITS = ("Edit", "Write", "MultiEdit")
_BLOCKS = {
    "read": ("blockReadsOutsideWorkingDirectories", "blockFileToolReadsOutsideWorkingDirectories"),
    "write": ("blockWritesOutsideWorkingDirectories",),
}
_TOP_KEYS = (
    *("permissions", "sandbox", "allowManagedPermissionRulesOnly"),
    *("skipDangerousModePermissionPrompt", "skipAutoPermissionPrompt", "permissionExplainerEnabled"),
)
_PERMISSION_KEYS = (
    *("allow", *_KINDS, *_BLOCKS["read"], *_BLOCKS["write"], "additionalDirectories", "defaultMode"),
    *("disableBypassPermissionsMode", "disableAutoMode", "denyInsteadOfPrompting", "webFetchAllowRulesSkipAsk"),
)
_SANDBOX_KEYS = (
    *("enabled", "failIfUnavailable", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands", "excludedCommands"),
    *("network", "filesystem", "credentials", "limits", "ignoreViolations", "ripgrep", "bwrapPath", "socatPath"),
    *("enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowManagedExcludedCommandsOnly"),
    *("allowNestedUserNamespaces", "allowNewRepositories", "allowAppleEvents"),
)
_FILESYSTEM_KEYS = (
    *("allow", *_KINDS, "allowRead", "denyRead", "allowWrite", "denyWrite", "allowManagedReadPathsOnly", "disabled"),
)


def patterns_for(tools: Sequence[str], file: RulesFile, kinds: Sequence[str] = _KINDS) -> Iterator[str]:
    """What stands in the brackets of each rule for these tools; "" for a rule on the whole tool."""
    for kind in kinds:
        for rule in filter(None, map(_RULE.fullmatch, strings_at(file.content, "permissions", kind))):
            if any(fnmatch.fnmatchcase(tool.lower(), rule[1].lower()) for tool in tools):
                yield (rule[2] or "").strip()


def read_claude(files: list[RulesFile], limits: Limits) -> None:
    files = [file for file in files if file.path.name not in (".claude.json", ".mcp.json")]  # they hold no rules
    for file in files:
        limits.check_names(file, _TOP_KEYS)
        limits.check_section(file, "permissions", _PERMISSION_KEYS)
        limits.check_lists(file, "permissions", _KINDS)
        limits.check_section(file, "sandbox", _SANDBOX_KEYS)
        limits.check_section(file, "sandbox.filesystem", _FILESYSTEM_KEYS)
        _claude_rules(file, limits)
        sandbox = table_at(file.content, "sandbox")
        if sandbox.get("enabled", find(sandbox, ("network", "covers")) == "everything"):
            limits.obstacles.add(SANDBOX)
        limits.deny(_sandbox_paths(file, "credentials", "files"))
    _working_directories(files, limits)
    _sandbox_files(files, limits)


def _claude_rules(file: RulesFile, limits: Limits) -> None:
    if list(patterns_for(("Bash", "PowerShell"), file)):
        limits.obstacles.add(COMMAND_RULES)
    for on, tools in (("read", ["Read"]), ("write", _EDITS)):
        for kind in _KINDS:
            # To ask about every edit is what the client does for skim_patch too.
            patterns = [each for each in patterns_for(tools, file, [kind]) if each or (on, kind) != ("write", "ask")]
            what = f"{tools[0]} rules under {kind} in {shown(file.path)}"
            if any(each.startswith("!") for each in patterns):
                # An exception lifts only the relative rules before it in its own list.
                relative = [each for each in patterns if each and not re.match(r"/|~|\.\./", each)]
                lines = [_any_depth(re.sub(r"^(!?)\./", r"\1", each)) for each in relative]
                limits.add(what, lines, on=on, syntax="gitignore", folder=str(file.project or ""))
                patterns = [each for each in patterns if each not in relative]
            globs = [glob for each in patterns for glob in _path_globs(each, file, limits.project)]
            if on == "read":
                limits.deny(globs)
            else:
                limits.add(what, globs, on=on)


def _any_depth(pattern: str) -> str:
    """In a deny or ask rule, `keys/**` means every folder of that name."""
    return re.sub(r"^([^/!]+/\*\*)$", r"**/\1", pattern)


def _path_globs(pattern: str, file: RulesFile, cwd: Path | None) -> list[str]:
    if pattern in ("", "*", "**"):
        return [within(file.project, "**") if file.project and pattern else EVERYTHING]
    if pattern.startswith("//"):  # on Windows, C:/ is written //c/
        return [re.sub(r"^//([a-zA-Z])/", r"//\1:/", pattern) if os.name == "nt" else pattern]
    if pattern.startswith("/"):
        # In the user's file, one slash means beside that file, yet people write it for the top of the disk.
        return [within(file.project, pattern)] if file.project else [within(file.path.parent, pattern), pattern]
    folders = dict.fromkeys([file.project, cwd] if file.project else [None])
    return [within(folder, _any_depth(pattern.removeprefix("./"))) for folder in folders]


def _working_directories(files: list[RulesFile], limits: Limits) -> None:
    more = [each for file in files for each in strings_at(file.content, "permissions", "additionalDirectories")]
    limits.open(from_path(path, None) for path in more)
    for on, tools in (("read", ["Read"]), ("write", _EDITS)):
        _open_allowed(files, limits, tools, on)
    globs = [EVERYTHING, f"!{PROJECT}", *(f"!{from_path(path, None)}" for path in more)]
    for on, keys in _BLOCKS.items():
        if any(find(file.content, ("permissions", key)) for file in files for key in keys):
            limits.add(keys[0], globs, on=on)


def _open_allowed(files: list[RulesFile], limits: Limits, tools: Sequence[str], on: str) -> None:
    """Allow rules that name a place outside the project. One for the whole tool names none, and opens nothing."""
    is_locked = any(file.is_managed and file.content.get("allowManagedPermissionRulesOnly") for file in files)
    for file in (file for file in files if file.is_managed or not is_locked):
        patterns = [each for each in patterns_for(tools, file, ["allow"]) if each.startswith(("//", "~/", "../"))]
        limits.open((glob for each in patterns for glob in _path_globs(each, file, limits.project)), on)


def _sandbox_files(files: list[RulesFile], limits: Limits) -> None:
    """The sandbox binds commands alone, but whoever closed a path to them did not mean to open it to skimfold."""
    managed = [file for file in files if file.is_managed]
    is_locked = any(find(file.content, ("sandbox", "filesystem", "allowManagedReadPathsOnly")) for file in managed)
    for what, denying, allowing in (
        ("managed sandbox", managed, [file for file in files if file.is_managed or not (is_locked or file.project)]),
        ("sandbox", [file for file in files if not file.is_managed], managed if is_locked else files),
    ):
        denied = [glob for file in denying for glob in _sandbox_paths(file, "filesystem", "denyRead", *_KINDS)]
        allowed = [f"!{glob}" for file in allowing for glob in _sandbox_paths(file, "filesystem", "allowRead")]
        limits.add(what, denied + allowed, syntax="paths")
        keys = ("filesystem", "denyWrite", *_KINDS)
        limits.add(what, [glob for file in denying for glob in _sandbox_paths(file, *keys, on="write")], on="write")


def _sandbox_paths(file: RulesFile, section: str, *keys: str, on: str = "read") -> Iterator[str]:
    """An entry is a path, or an object with one or several; `"access": "write"` leaves reading alone."""
    for key in keys:
        for entry in list_at(file.content, "sandbox", section, key):
            is_for_writing = key == "denyWrite" or find(entry, ["access"]) == "write"
            for path in as_list(entry.get("path") if isinstance(entry, dict) else entry):
                if isinstance(path, str) and is_for_writing == (on == "write"):
                    yield from_path(path, file.project or file.path.parent)
                    if not file.project and key != "allowRead":  # it counts from the file, but people mean the project
                        yield from_path(path, None)


def read_cursor(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        _alike(file, limits, ["Read"], ["Write"], ["Shell"], known=("sandbox", "showSandboxIntro"))
        limits.check_section(file, "sandbox", ("mode", "networkAccess", "networkAllowlist"))
        is_policy = file.path.name == "sandbox.json" and file.content.get("type") != "insecure_none"
        if is_policy or find(file.content, ("sandbox", "mode")) not in (None, "disabled"):
            limits.obstacles.add(SANDBOX)


def read_devin(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        _alike(file, limits, ["Read"], ["Write", "Edit"], ["Exec"])


def read_antigravity(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        is_plain_mode = file.content.get("toolPermission") in ("request-review", "always-proceed")
        known = ["enableTerminalSandbox", "toolPermission"] if is_plain_mode else ["enableTerminalSandbox"]
        _alike(file, limits, ["read_file"], ["write_file"], ["command"], known=known)
        if file.content.get("enableTerminalSandbox"):
            limits.obstacles.add(SANDBOX)


def read_copilot(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        _alike(file, limits, ["read"], ["write", "edit"], ["shell"], known=("sandbox", "defaultPermissionMode"))
        sandbox = file.content.get("sandbox")
        if sandbox and find(sandbox, ["enabled"]) is not False:
            limits.obstacles.add(SANDBOX)
        paths = table_at(sandbox, "userPolicy", "filesystem")
        limits.deny(from_path(path, file.project) for path in strings_at(paths, "deniedPaths"))
        limits.add(
            "readonlyPaths", (from_path(path, file.project) for path in strings_at(paths, "readonlyPaths")), on="write"
        )


def _alike(
    file: RulesFile, limits: Limits, reads: list[str], edits: list[str], shells: list[str], known: Sequence[str] = ()
) -> None:
    """Rules in Claude Code's form, in which one slash is the top of the disk and nothing is an exception."""

    def globs(patterns: Iterator[str]) -> Iterator[str]:
        for pattern in (each for each in patterns if not each.startswith("!")):
            yield EVERYTHING if not pattern else pattern if os.path.isabs(pattern) else within(file.project, pattern)

    limits.check_names(file, ("permissions", *known))
    limits.check_section(file, "permissions", ("allow", *_KINDS))
    limits.check_lists(file, "permissions", _KINDS)
    limits.deny(globs(patterns_for(reads, file)))
    edit_patterns = iter([*patterns_for(edits, file, ["deny"]), *filter(None, patterns_for(edits, file, ["ask"]))])
    limits.add(f"{edits[0]} rules in {shown(file.path)}", globs(edit_patterns), on="write")
    if list(patterns_for(shells, file)):
        limits.obstacles.add(COMMAND_RULES)


class ReadRules:
    """Claude Code's Read rules as they are now. Raises a `SkimError` for a file that cannot be read.

    A hook runs before the client asks the user, so it must not show what the client might ask about. A false match
    costs only one outline, so rules are read broadly, and an exception lifts nothing.
    """

    def __init__(self, project: Path, cwd: Path) -> None:
        self._bases, self._globs = [project, cwd], list[str]()
        for file in read_rules_files(CLIENTS["claude-code"], None, [project, *project.parents]):
            if file.error and file.path.name != ".mcp.json":
                raise SettingsError(file.error)
            for pattern in (each for each in patterns_for(["Read"], file) if not each.startswith("!")):
                self._globs += _path_globs(_widened(pattern), file, cwd)

    def __bool__(self) -> bool:
        return bool(self._globs)

    def cover(self, *paths: Path) -> bool:
        """Whether a deny or ask rule matches any of the paths, as it is written or as its symlinks resolve."""
        globs = PathGlobs(self._globs, self._bases)
        return any(
            globs.match(Path(form(path)).as_posix()) for path in paths for form in (os.path.abspath, os.path.realpath)
        )


def _widened(pattern: str) -> str:
    if pattern.startswith(("/", "~/")):
        return pattern
    if ".." in pattern.split("/"):
        return "//**/" + (pattern.rpartition("..")[2].lstrip("/") or "*")
    return pattern and "**/" + (re.sub(r"^\.(?:/|$)", "", pattern) or "*")
