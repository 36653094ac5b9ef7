"""Reads settings from their files and from the environment."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core import jsonc
from skimfold.core.decoding import file_text
from skimfold.core.errors import SettingsError
from skimfold.core.wording import nearest, shorten
from skimfold.store.expiry import DAY_SECONDS, Retention
from skimfold.store.home import Home

FORMAT_VERSION = 1
LOCAL_FILE = "skimfold.json"
COMPACT_TOKENS = 170_000
DEFERRED_TOOLS = ("Workflow", "ScheduleWakeup", "ReportFindings", "ListAgents")  # large, and rarely called
_MIN_COMPACT_TOKENS = 1000  # a smaller number is meant in thousands, or as a switch


def is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


REPOSITORY = "${repository}"  # in wildcards: the top of the checkout, or else the working folder


class RuleSet(NamedTuple):
    """One entry of `paths.rules`: patterns in order, of which the last that matches decides, and `!` allows."""

    source: str  # completes "is denied by ..."
    patterns: list[str]
    on: str = "read"  # or "write"
    syntax: str = "globs"
    folder: str = ""  # for gitignore: where the patterns count from, if not the working folder
    subject: str = ""  # for regex: the text that is searched, with PATH for the path
    project: str = ""  # it holds only in this folder, in place of the set from the same source


class Reach(NamedTuple):
    """What a server may use beside its project, when it serves a client."""

    folders: list[Path]
    openings: list[RuleSet]  # each opens what it does not deny; one that is on "write" opens it for reading too
    protected_names: Sequence[str]  # in any folder, and in lower case: never patched
    protected: list[Path]  # nor are these


def _is_rule_set(value: Any) -> bool:
    try:
        rules = RuleSet(**value)
    except TypeError:
        return False
    is_known = rules.on in ("read", "write") and rules.syntax in ("globs", "paths", "gitignore", "wildcards", "regex")
    return is_known and is_strings(rules.patterns) and is_strings([rules.source, *rules[2:]])


# key: (what it must be, the test)
_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "paths.deny": ("a list of globs", is_strings),
    "paths.allow": (
        "a list of folders or globs, with no `!` (exceptions go in paths.deny)",
        lambda value: is_strings(value) and not any(glob.startswith("!") for glob in value),
    ),
    "paths.rules": (
        "a list of rule sets, as `skimfold install` writes them",
        lambda value: isinstance(value, list) and all(map(_is_rule_set, value)),
    ),
    "run.enabled": ("true or false", lambda value: isinstance(value, bool)),
    "store.max_mb": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    **{
        f"trim.{switch}": ("true or false", lambda value: isinstance(value, bool))
        for switch in ("enabled", "repeats", "numbering", "paths", "noise", "fold")
    },
    "trim.compact": (
        f"true, false, or a number of tokens from {_MIN_COMPACT_TOKENS}",
        lambda value: isinstance(value, bool) or (isinstance(value, int) and value >= _MIN_COMPACT_TOKENS),
    ),
    "trim.defer": ("a list of names of Claude Code's tools", is_strings),
    "trim.exempt": ("a list of command patterns", is_strings),
    "trust.hooks": ("a list of hooks' commands or files, as doctor names them", is_strings),
    "tools.allow": ("a list of globs", is_strings),
    "tools.deny": ("a list of globs", is_strings),
    "tools.pin": ("a list of tool names", is_strings),
    "tools.mode": ("allow, ask or readonly", lambda value: value in ("allow", "ask", "readonly")),
    "tools.model": ("the name of a FastEmbed model, or none", lambda value: isinstance(value, str) and bool(value)),
}
SECTIONS = {key.partition(".")[0] for key in _KEYS}
# Lists that add up, so that a later file cannot lift an earlier one's rule.
ADDED_UP = ("paths.deny", "paths.rules", "paths.allow", "trust.hooks", "tools.deny", "tools.pin")
_GUARDS = ("paths.deny", "paths.rules", "run.enabled", "tools.allow", "tools.deny", "tools.mode")
_REMARK = re.compile(r"[_#$]|//|(?:comment|note|description)s?$", re.IGNORECASE)


def is_remark(key: str) -> bool:
    """JSON has no comments, so people write keys such as `//`, or switch a section off as `_paths`."""
    return bool(_REMARK.match(key))


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    source: str
    content: dict[str, Any]

    def repeated_keys(self) -> Iterator[list[str]]:
        """The path of each key that an object gives twice, of which JSON keeps only the last."""

        def walk(value: Any, keys: list[str]) -> Iterator[list[str]]:
            if isinstance(value, tuple):
                counts = Counter(key for key, _ in value)
                yield from ([*keys, key] for key, count in counts.items() if count > 1)
                for key, inner in value:
                    yield from walk(inner, [*keys, key])

        return walk(self._pairs(), [])

    def entries(self) -> Iterator[tuple[str, Any]]:
        """Each key that stands for a setting, with its value, in the order written. A repeated key hides none."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return {key: plain(inner) for key, inner in value}
            return list(map(plain, value)) if isinstance(value, list) else value

        for name, content in self._pairs():
            is_section = isinstance(content, tuple) and "." not in name
            for key, value in content if is_section else [("", content)]:
                if meant_key(written := f"{name}.{key}" if is_section else name) and not is_remark(name):
                    yield written, plain(value)

    def _pairs(self) -> Any:
        """Each object as a tuple of its keys and values."""
        return json.loads(jsonc.blank_extras(self.source).strip() or "{}", object_pairs_hook=tuple)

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
    rule_layers: list[list[RuleSet]] = field(default_factory=list)  # by file, so that none replaces another's
    slips: list[SettingsError] = field(default_factory=list)  # what was passed over, for `config validate` to report
    watched: list[Path] = field(default_factory=list)  # a change to any of these, or its making, may change a setting
    obstacles: list[str] = field(default_factory=list)  # what a client has that a command would get round
    reach: Reach | None = None  # None for no limit

    @property
    def denied_paths(self) -> list[str]:
        return list(self.values.get("paths.deny", []))

    def rule_sets_in(self, cwd: Path) -> list[RuleSet]:
        """Of each file's sets from one source, that of the innermost project, or else the general one."""
        chosen: list[RuleSet] = []
        for layer in self.rule_layers:
            sets = [each for each in layer if not each.project or cwd.is_relative_to(os.path.realpath(each.project))]
            sets.sort(key=lambda each: len(each.project))
            innermost = {(each.source, each.on): each.project for each in sets}
            sets = [each._replace(project="") for each in sets if each.project == innermost[each.source, each.on]]
            chosen += [each for each in sets if each.patterns and each not in chosen]
        return chosen

    @property
    def trims(self) -> bool:
        return self.values.get("trim.enabled", True) and not switched_on("SKIM_TRIM_DISABLED")

    @property
    def compact_at(self) -> int | None:
        """The tokens of context from which a client offers its history for compaction. None if that is off."""
        chosen: int = self.values.get("trim.compact", True)
        return None if not (chosen and self.trims) else COMPACT_TOKENS if chosen is True else chosen

    @property
    def deferred_tools(self) -> list[str]:
        """Those of Claude Code's own that its mod puts behind tool search."""
        return list(self.values.get("trim.defer", DEFERRED_TOOLS)) if self.trims else []

    @property
    def limits(self) -> Retention:
        limits = Retention()
        if max_mb := self.values.get("store.max_mb"):
            limits = limits._replace(max_bytes=max_mb << 20)
        if days := os.environ.get("SKIM_TTL_DAYS"):
            limits = limits._replace(ttl_seconds=_positive("SKIM_TTL_DAYS", days) * DAY_SECONDS)
        return limits


def switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


def load_settings(
    home: Home,
    cwd: Path,
    *,
    config: Path | None = None,
    profile: str | None = None,
    allow_cwd: bool = False,
    outdated: Sequence[tuple[str, Any]] = (),
) -> Settings:
    """config.json, then a profile, a named file and the working folder's file, each overriding those before it.

    `outdated` are values in the profile, or items of its lists, to pass over.
    """
    paths = [home.config]
    if profile:
        if not re.fullmatch(r"[\w-][\w.-]*", profile):
            raise SettingsError(f"{shorten(profile)!r} is not a profile name: use letters, digits, '-' and '_'.")
        paths.append(home.profile(profile))
    if config:
        paths.append(config)
    required = paths[1:]
    if allow_cwd or switched_on("SKIM_ALLOW_CWD"):
        paths.append(cwd / LOCAL_FILE)
    settings = Settings(
        [_read_settings_file(path) for path in paths if path in required or path.exists()], watched=paths
    )
    for file in settings.files:
        stated = list(_values(file, settings.slips, foreign=file.path == config))
        for key, value in (*stated, *_stray_guards(file, stated)):
            if outdated and profile and file.path == home.profile(profile):
                if (key, value) in outdated:
                    continue
                if key in ADDED_UP:
                    value = [item for item in value if (key, item) not in outdated]
            settings.values[key] = settings.values.get(key, []) + value if key in ADDED_UP else value
            if key == "paths.rules":
                settings.rule_layers.append([RuleSet(**each) for each in value])
    return settings


def read_text(path: Path) -> str:
    """A small file that a person wrote, in whatever encoding they saved it."""
    try:
        return file_text(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None


def _read_settings_file(path: Path) -> SettingsFile:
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


def _values(file: SettingsFile, slips: list[SettingsError], *, foreign: bool) -> Iterator[tuple[str, Any]]:
    """Keys may be nested or dotted. Other top-level keys pass, since a client's own config is a valid file.

    A `foreign` file may have a `tools` section of its client's, so there only a near miss of our keys is an error.
    """
    for name, content in file.content.items():
        if (section := name.partition(".")[0]) not in SECTIONS:
            continue
        is_nested = name == section and isinstance(content, dict)
        pairs = {f"{name}.{key}": value for key, value in content.items()} if is_nested else {name: content}
        for key, value in pairs.items():
            if is_remark(key.partition(".")[2]) or (
                foreign and key not in (*_KEYS, section) and not _is_near_miss(key)
            ):
                continue
            if not (problem := _problem(key, value)):
                yield key, value
            elif section in ("trim", "trust"):  # they guard nothing, and releases loaded a file with anything here
                slips.append(file.error(key.split("."), problem))
            else:  # a misspelt deny rule must not pass in silence
                raise file.error(key.split("."), problem)


def _problem(key: str, value: Any) -> str | None:
    if key not in _KEYS:
        return "must be an object" if key in SECTIONS else f"is not a setting. The settings are {', '.join(_KEYS)}"
    expected, holds = _KEYS[key]
    return None if holds(value) else f"must be {expected}"


def _stray_guards(file: SettingsFile, stated: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Limits under a misspelt section or a repeated key. Such a file must go on loading, and must not fail open."""
    for written, value in file.entries():
        key = meant_key(written)
        is_limit = key in _GUARDS and not _problem(key, value) and value not in (True, "allow")
        if is_limit and not (key in ADDED_UP and (key, value) in stated):
            yield key, value


def meant_key(written: str) -> str:
    """The setting that a key such as `path.deny` stands for, or "" if there is none."""
    if written in _KEYS:
        return written
    section, _, last = written.lower().partition(".")
    for key in _KEYS:
        known, _, its_last = key.partition(".")
        # A longer name, such as `paths_old`, is no slip of the hand.
        if last == its_last and abs(len(section) - len(known)) <= 1 and _is_close(section, [known]):
            return key
    return ""


def _is_near_miss(key: str) -> bool:
    return _is_close(key.partition(".")[2], [known.partition(".")[2] for known in _KEYS])


def _is_close(word: str, names: list[str]) -> bool:
    return bool(nearest(word, names, cutoff=0.7, parts=False))  # one wrong letter in four


def _positive(variable: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise SettingsError(f"{variable} must be a number above 0, not {shorten(text)!r}.")
    return number
