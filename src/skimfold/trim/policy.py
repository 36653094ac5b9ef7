"""What the user's settings allow: which kinds of trimming, for which commands, and which text may be stored."""

import contextlib
import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from skimfold.core.roles import holds_secrets
from skimfold.core.text import ESCAPE
from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.tools.access import Access
from skimfold.trim.commands import Command
from skimfold.trim.events import Event
from skimfold.trim.lines import Line, Shape

KINDS = ("noise", "repeats", "paths", "numbering", "fold")  # a saving is put down to them in this order

Covered = Callable[[Path, Sequence[Path]], bool]  # whether a client's rules, in a folder, cover any of these files

_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;|\n]")
_BEFORE_A_PATH = re.compile("[=<>]|(?<=..):")  # as in `--file=a` and `HEAD:a`, but not a drive's colon
_BEFORE_A_MATCH = re.compile(r"(?![0-9]+[:-])(?:[A-Za-z]:(?=[\\/]))?[^:\n]{1,500}(?=:)")
_CHANGE_FOLDER = ("cd", "pushd", "Set-Location", "-C")
_MAX_FOLDERS = 4
_MAX_STARS = 2  # each may list another level of folders


class Policy:
    """Raises `SettingsError`: with rules that cannot be read, nothing is trimmed."""

    def __init__(self, home: Home, client: str, covered: Covered | None) -> None:
        self._home, self._client, self._covered = home, client, covered
        self._config, self._profiles = home.config, home.profiles
        self._stamps = self._present_stamps()
        self.settings = load_settings(home, Path(os.devnull))
        # `install` copies a client's own rules into its profiles.
        profiles = [load_settings(home, Path(os.devnull), profile=name) for name in self._stamps if name]
        self._denied = [each for each in (self.settings, *profiles) if each.denied_paths or each.rule_layers]
        values = self.settings.values
        self.kinds = frozenset(kind for kind in KINDS if self.settings.trims and values.get(f"trim.{kind}", True))
        self._exempt: list[str] = values.get("trim.exempt", [])

    def is_stale(self) -> bool:
        return self._stamps != self._present_stamps()

    def exempts(self, event: Event) -> bool:
        """A pattern may match the whole command line, or any one command in it."""
        command = event.argument("command")
        parts = [part.strip() for part in (command, *_BETWEEN_COMMANDS.split(command))] if command else []
        return any(fnmatch.fnmatchcase(part, pattern) for pattern in self._exempt for part in parts)

    def is_private(self, event: Event, command: Command, lines: Sequence[Line]) -> bool:
        """Whether the result may hold secrets, or text that a rule covers."""
        names = _named(event, command, lines)
        if event.private or any(holds_secrets(name.replace("\\", "/")) for name in names):
            return True
        if not (self._denied or self._covered):
            return False
        cwd = Path(event.cwd or ".").absolute()
        paths = [Path(os.path.normpath(cwd / name)) for name in names]
        guards = [Access(cwd, None, denied, self._home.path) for denied in self._denied]
        return any(guard.refusal(path) for guard in guards for path in paths) or bool(
            self._covered and self._covered(cwd, paths)
        )

    def _present_stamps(self) -> dict[str, int]:
        """When each profile of the client was written, and config.json, under no name. With no client, all count."""
        stamps = {}
        with contextlib.suppress(FileNotFoundError):
            stamps[""] = os.stat(self._config).st_mtime_ns
        with contextlib.suppress(FileNotFoundError), os.scandir(self._profiles) as entries:
            for entry in entries:
                if entry.name.startswith(self._client) and entry.name.endswith(".json"):
                    stamps[entry.name.removesuffix(".json")] = entry.stat().st_mtime_ns
        return stamps


def files_behind(event: Event, command: Command, lines: Sequence[Line]) -> list[str]:
    """The files whose text a result may hold, which a later rule may cover."""
    paths = {os.path.abspath(os.path.join(event.cwd, name)) for name in _named(event, command, lines)}
    return sorted(filter(os.path.isfile, paths))


def _named(event: Event, command: Command, lines: Sequence[Line]) -> set[str]:
    """Any word of a command may name a file, in any folder that it changes to."""
    names = {event.argument("path"), *(line.path for line in lines if line.shape is not Shape.PATH)}
    if event.tool == "search" or "search" in command.roles:
        names.update(_searched_files(event))
    names |= {part for word in command.words for part in _BEFORE_A_PATH.split(word)}
    moves = [after for word, after in pairwise(command.words) if word in _CHANGE_FOLDER and "\0" not in after]
    starts = ["", *map(os.path.expanduser, moves[:_MAX_FOLDERS])]
    folders = [Path(event.cwd, start) for start in starts]
    names |= {found for word in set(command.words) for folder in folders for found in _expanded(word, folder)}
    names = {os.path.expanduser(name) for name in names if name and "\0" not in name}
    return {os.path.join(start, name) for start in starts for name in names}


def _expanded(word: str, folder: Path) -> list[str]:
    """The files that a shell puts in place of a word such as `.env*`."""
    if not 0 < word.count("*") <= _MAX_STARS or "\0" in f"{word}{folder}":
        return []
    return glob.glob(os.path.expanduser(word), root_dir=folder)


def _searched_files(event: Event) -> Iterator[str]:
    """Whatever may be a file's name, in all of the output. Laying out matches can afford to miss one; this cannot."""
    with contextlib.ExitStack() as stack:
        lines: Iterable[str] = event.output.split("\n")
        if os.path.isfile(event.saved_output):
            lines = stack.enter_context(open(event.saved_output, encoding="utf-8", errors="replace"))
        yield from (found[0] for line in lines if (found := _BEFORE_A_MATCH.match(ESCAPE.sub("", line))))
