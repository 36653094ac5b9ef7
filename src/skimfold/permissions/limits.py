"""What a client forbids its own tools, in the terms of skimfold's settings."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skimfold.core.errors import UsageError
from skimfold.core.matching import compile_pattern
from skimfold.core.wording import shorten
from skimfold.install.editing import find
from skimfold.permissions.files import RulesFile
from skimfold.permissions.places import shown
from skimfold.repo.globs import literal, why_unusable
from skimfold.store.settings import RuleSet, is_remark

# Reasons to leave skim_run off. Each completes "the client has ...".
COMMAND_RULES, FILE_RULES, SANDBOX = "rules for commands", "rules for files", "a sandbox"
EVERYTHING, PROJECT = "//**", "${workspaceFolder}"

_SOUNDS_LIKE_A_GUARD = re.compile("permission|sandbox", re.IGNORECASE)
_LOOK_AROUND = re.compile(r"(?<!\\)\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)")


@dataclass
class Limits:
    client_title: str
    project: Path | None = None  # the folder that they are for, or None for any without settings of its own
    denied_paths: list[str] = field(default_factory=list)  # as `paths.deny` takes them
    rule_sets: list[RuleSet] = field(default_factory=list)  # as `paths.rules` does
    obstacles: set[str] = field(default_factory=set)  # what a command of skim_run's would get round
    openings: list[RuleSet] = field(default_factory=list)  # beside the project, what its own tools reach unasked
    watched: list[Path] = field(default_factory=list)  # files and folders that a reader has found by itself
    protected: list[Path] = field(default_factory=list)  # files that are never patched

    def open(self, globs: Iterable[str], on: str = "write") -> None:
        """What may be written may be read too."""
        if exceptions := [f"!{glob}" for glob in globs if not why_unusable(glob)]:
            self.openings.append(RuleSet("", [EVERYTHING, *exceptions], on))

    def deny(self, globs: Iterable[str]) -> None:
        if usable := self._usable(RuleSet("", list(globs))):
            self.denied_paths += [glob for glob in dict.fromkeys(usable) if glob not in self.denied_paths]
            self.obstacles.add(FILE_RULES)

    def add(self, what: str, patterns: Iterable[str], *, binds_shell: bool = True, **options: str) -> None:
        """A rule set. Without `binds_shell`, the client's own shell gets round it too."""
        rules = RuleSet(f"{self.client_title}'s {what}", list(patterns), **options)
        rules = rules._replace(patterns=self._usable(rules))
        if not all(pattern.startswith("!") for pattern in rules.patterns):
            self.rule_sets.append(rules)
            self.obstacles |= {FILE_RULES} if binds_shell else set()

    def not_understood(self, what: str, where: Path | None = None) -> None:
        place = f" in {shown(where)}" if where else ""
        self.obstacles.add(f"a setting that skimfold does not understand ({shorten(what)}{place})")

    def check_section(self, file: RulesFile, section: str, known: Collection[str]) -> None:
        """Every key in a section of permissions may be a guard, so one that is not known is taken for one."""
        content = find(file.content, section.split("."))
        if content and not isinstance(content, dict):
            self.not_understood(section, file.path)
        for key, value in content.items() if isinstance(content, dict) else ():
            if _is_unknown(key, value, known):
                self.not_understood(f"{section}.{key}", file.path)

    def check_lists(self, file: RulesFile, section: str, keys: Iterable[str]) -> None:
        """A rule of another type would be passed over in silence."""
        for key in keys:
            value = find(file.content, [*section.split("."), key]) or []
            if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
                self.not_understood(f"{section}.{key}", file.path)

    def check_names(self, file: RulesFile, known: Collection[str], sections: Iterable[str] = ()) -> None:
        """Elsewhere, at the top of a file and in `sections`, a key's name tells whether it may be a guard."""
        for keys in ([], *(section.split(".") for section in sections)):
            content: Any = find(file.content, keys)
            for key, value in content.items() if isinstance(content, dict) else ():
                if _SOUNDS_LIKE_A_GUARD.search(key) and _is_unknown(key, value, known):
                    self.not_understood(".".join([*keys, key]), file.path)

    def _usable(self, rules: RuleSet) -> list[str]:
        """A pattern that cannot be matched must not keep the server from starting."""
        usable = []
        for pattern in rules.patterns:
            if _can_match(pattern, rules.syntax):
                usable.append(pattern)
                continue
            self.not_understood(f"the pattern {pattern}")
            if rules.syntax == "regex" and not pattern.startswith("!"):
                # The client's engine may take it. Without its look-arounds it can only match more.
                wider = _LOOK_AROUND.sub("", pattern)
                usable.append(wider if _can_match(wider, "regex") else ".")
        return usable


def _is_unknown(key: str, value: Any, known: Collection[str]) -> bool:
    return key not in known and not is_remark(key) and value not in (None, [], {})


def absolute(path: Path | str) -> str:
    """A glob for this file or folder alone."""
    return "//" + (literal(path).lstrip("/") or "**")


def within(folder: Path | None, glob: str) -> str:
    """A glob as .gitignore has it, tied to a folder if there is one."""
    if not folder or glob.startswith(("//", "~")):
        return glob
    glob = glob.removeprefix("./")
    at_any_depth = "/" not in glob.rstrip("/") and glob != "**"
    return f"//{literal(folder).lstrip('/')}/{'**/' * at_any_depth}{glob.lstrip('/')}"


def from_path(path: str, folder: Path | None) -> str:
    """A glob for a path as a shell takes it: absolute, from home, or else from a folder or the project."""
    if path.startswith("~"):
        return path
    if path.startswith("/") or os.path.isabs(path):
        return "//" + (path.lstrip("/") or "**")
    return f"{absolute(folder) if folder else PROJECT}/{path}".removesuffix("/.")


def _can_match(pattern: str, syntax: str) -> bool:
    if syntax == "regex":
        try:
            compile_pattern(pattern.removeprefix("!"), regex=True)
        except UsageError:
            return False
    return syntax not in ("globs", "paths") or not why_unusable(pattern)
