"""Lists the files of a folder: hidden ones too, but no symlink, nothing in `.git` and nothing that is ignored."""

import contextlib
import functools
import itertools
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple

from skimfold.repo.folders import tidy_path
from skimfold.repo.globs import Rules

# --- Finds ripgrep and runs it.

_POLL_SECONDS = 0.1
_MAX_ERROR_BYTES = 1 << 20


class RipgrepError(Exception):
    """ripgrep did not do its work, so the caller does it without."""


def find_ripgrep() -> str | None:
    """The one installed with skimfold, or else the one on PATH, which may be old: version 13 refuses some patterns."""
    scripts = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    return find_program("rg", scripts)


def find_program(name: str, preferred_folders: Sequence[str] = ()) -> str | None:
    """Looks in those folders and then on PATH. It runs nothing."""
    # A relative entry of PATH would run a program that came with the repository.
    folders = [folder for folder in [*preferred_folders, *os.get_exec_path()] if os.path.isabs(folder)]
    name += ".exe" if os.name == "nt" else ""
    return next(filter(None, (shutil.which(os.path.join(folder, name)) for folder in folders)), None)


class Run:
    """One run of ripgrep. `code` and `errors` are set once `output` has been left."""

    def __init__(self, program: str, arguments: Sequence[str], folder: Path) -> None:
        self._command, self._folder = [program, "--no-config", "--path-separator=/", *arguments], folder
        self.code, self.errors = 0, ""

    @contextlib.contextmanager
    def output(self, check: Callable[[], None]) -> Iterator[IO[bytes]]:
        """Its standard output. The process is killed when `check` raises, even while it prints nothing."""
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    self._command, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
                )
            except OSError as error:
                raise RipgrepError(f"it did not start: {error.strerror}") from None
            done = threading.Event()
            threading.Thread(target=_watch, args=(process, check, done), name="ripgrep", daemon=True).start()
            with process:
                assert process.stdout
                try:
                    yield process.stdout
                except BaseException:
                    process.kill()
                    raise
                finally:
                    done.set()
            check()
            errors.seek(0)
            self.code, self.errors = process.returncode, os.fsdecode(errors.read(_MAX_ERROR_BYTES))

    def unreadable(self) -> dict[str, str]:
        """The paths that it could not read, with the reason for each."""
        found = {}
        for line in self.errors.splitlines():
            path, _, reason = line.removeprefix("rg: ").rpartition(": ")
            if " (os error " in reason:
                path = path.partition(": IO error for operation on ")[0]
                found[tidy_path(path)] = reason.partition(" (os error ")[0]
        return found


def _watch(process: "subprocess.Popen[bytes]", check: Callable[[], None], done: threading.Event) -> None:
    try:
        while not done.wait(_POLL_SECONDS):
            check()
    except Exception:  # the reading thread calls `check` again, and raises this itself
        process.kill()


# --- Ignore files, read as ripgrep reads them.

# Strongest first. Among files of one name, the nearest decides.
_NAMES = (".rgignore", ".ignore", ".gitignore", ".git/info/exclude")
_FIRST_OF_GIT = _NAMES.index(".gitignore")
_EXCLUDES_FILE = re.compile(r'^\s*excludesfile\s*=\s*"?([^"\r\n]+?)"?\s*$', re.IGNORECASE | re.MULTILINE)


class _Layer(NamedTuple):
    strength: int
    prefix_chars: int  # of an absolute path, up to the folder that the rules speak from
    rules: Rules


class Ignores(NamedTuple):
    """The rules in force in one folder."""

    in_git: bool
    layers: tuple[_Layer, ...] = ()

    @classmethod
    def above(cls, folder: Path, *, inherit: bool) -> tuple["Ignores", bool]:
        """The rules that reach a folder from outside, and whether they ignore it or a folder that holds it."""
        ignores, ignored = cls(checkout_of(folder) is not None), False
        if not inherit:
            return ignores, False
        ignores = ignores._replace(layers=(_Layer(len(_NAMES), len(_prefix(folder)), _global_rules()),))
        for inner in [*reversed(folder.parents), folder][1:]:
            ignores = ignores.inside(inner.parent)
            ignored = (ignored or ignores.hides(inner.as_posix(), True)) and not _is_checkout(inner)
        return ignores, ignored

    def inside(self, folder: Path) -> "Ignores":
        layers = self.layers
        if self.in_git and _is_checkout(folder):  # git's rules end at the edge of their checkout
            layers = tuple(layer for layer in layers if not _FIRST_OF_GIT <= layer.strength < len(_NAMES))
        found = [
            _Layer(strength, len(_prefix(folder)), rules)
            for strength, name in enumerate(_NAMES)
            if (rules := Rules(_read(folder / name).splitlines()))
        ]
        return self._replace(layers=tuple(sorted([*found, *layers], key=lambda layer: layer.strength)))

    def without_git(self) -> "Ignores":
        return self._replace(layers=tuple(layer for layer in self.layers if layer.strength < _FIRST_OF_GIT))

    def hides(self, path: str, is_folder: bool) -> bool:
        """`path` is absolute, with forward slashes."""
        for layer in self.layers:
            if (verdict := layer.rules.verdict(path[layer.prefix_chars :], is_folder)) is not None:
                return verdict
        return False


def checkout_of(folder: Path) -> Path | None:
    """The top of the nearest git checkout that holds a folder."""
    return next(filter(_is_checkout, [folder, *folder.parents]), None)


def _is_checkout(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def _prefix(folder: Path) -> str:
    return folder.as_posix().removesuffix("/") + "/"


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape") if path.is_file() else ""
    except OSError:
        return ""


def _global_rules() -> Rules:
    home = Path(os.path.expanduser("~"))
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    named = _EXCLUDES_FILE.search(_read(home / ".gitconfig") + "\n" + _read(settings / "config"))
    return Rules(_read(Path(os.path.expanduser(named[1])) if named else settings / "ignore").splitlines())


# --- Lists the files of a folder: hidden ones too, but no symlink, nothing in `.git` and no untracked ignored file.

_READ_BYTES = 1 << 18
_GIT_SECONDS = 20


class Tree(NamedTuple):
    folder: Path  # absolute, with its symlinks resolved
    honours: Literal["all", "own", "none"]  # which ignore files count; "own" are those inside the folder

    @classmethod
    def named(cls, folder: Path) -> "Tree":
        """Whoever names an ignored folder wants to see inside it, so the rules that would hide it all give way."""
        folder = Path(os.path.realpath(folder))
        ignored = Ignores.above(folder, inherit=True)[1]
        trees = [cls(folder, "own")] if ignored else [cls(folder, "all"), cls(folder, "own")]
        return next((tree for tree in trees if not tree._hides_everything()), cls(folder, "none"))

    def _inherited(self) -> Ignores:
        return Ignores.above(self.folder, inherit=self.honours == "all")[0]

    def _hides_everything(self) -> bool:
        """True under `out/*`, or a `*` inside the folder, unless other rules bring files back."""
        ignores = self._inherited().inside(self.folder)
        return ignores.hides((self.folder / "any name").as_posix(), False) and all(
            path.endswith((".gitignore", ".gitkeep")) for path in self.walk({})
        )

    def ripgrep_options(self) -> list[str]:
        options = ["--hidden", "--glob=!.git", "--no-ignore-messages"]
        if not checkout_of(self.folder):  # in a checkout, this would let in the rules of folders above it
            options.append("--no-require-git")
        lifted = {"all": [], "own": ["--no-ignore-parent", "--no-ignore-global"], "none": ["--no-ignore"]}
        return options + lifted[self.honours]

    def walk(self, unreadable: dict[str, str], check: Callable[[], None] = lambda: None) -> Iterator[str]:
        """Relative paths, found without ripgrep. Folders that cannot be read are added to `unreadable`."""
        waiting = [("", self._inherited())]
        base = self.folder.as_posix().removesuffix("/")
        while waiting:
            check()
            prefix, ignores = waiting.pop()
            try:
                with os.scandir(self.folder / prefix) as listing:
                    entries = [entry for entry in listing if entry.name != ".git"]
            except OSError as error:
                unreadable[prefix.removesuffix("/") or "."] = error.strerror or "unreadable"
                continue
            if self.honours != "none":
                ignores = ignores.inside(self.folder / prefix)
            for entry in entries:
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if not _is_junction(entry) and not ignores.hides(f"{base}/{path}", True):
                        waiting.append((f"{path}/", ignores))
                elif entry.is_file(follow_symlinks=False) and not ignores.hides(f"{base}/{path}", False):
                    yield path

    def files(self, max_files: int, check: Callable[[], None]) -> tuple[list[str], dict[str, str]]:
        """Relative paths in no order, and the unreadable folders. Raises `TooManyFilesError`."""
        paths, unreadable = self._unignored_files(max_files, check)
        if tracked := self.tracked_but_ignored():
            paths = list({*paths, *tracked})
        if len(paths) > max_files:
            raise TooManyFilesError
        return paths, unreadable

    def tracked_but_ignored(self) -> list[str]:
        """Git's ignore rules do not apply to files that it tracks, but ripgrep and `walk` leave those out too."""
        git = find_program("git")
        if not git or self.honours == "none" or not checkout_of(self.folder):
            return []
        # A repository's own settings may name a monitor program, which git would run.
        command = [git, "-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        try:
            listed = subprocess.run(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GIT_SECONDS,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):  # not a checkout that git accepts, so it tracks nothing
            return []

        @functools.cache
        def rules_in(folder: Path) -> Ignores | None:
            """Those of `.ignore` files, which hide tracked files too. None if the walk would not enter the folder."""
            if folder == self.folder:
                return self._inherited().inside(folder).without_git()
            above = rules_in(folder.parent)
            if not above or above.hides(folder.as_posix(), True) or os.path.realpath(folder) != str(folder):
                return None
            return above.inside(folder).without_git()

        def is_listed(file: Path) -> bool:
            rules = rules_in(file.parent)
            return bool(
                rules and not rules.hides(file.as_posix(), False) and os.path.isfile(file) and not file.is_symlink()
            )

        return [path for path in dict.fromkeys(os.fsdecode(listed).split("\0")[:-1]) if is_listed(self.folder / path)]

    def _unignored_files(self, max_files: int, check: Callable[[], None]) -> tuple[list[str], dict[str, str]]:
        if program := find_ripgrep():
            try:
                return self._files_by_ripgrep(program, max_files, check)
            except RipgrepError:
                pass  # the walk gives the same list
        unreadable: dict[str, str] = {}
        return list(itertools.islice(self.walk(unreadable, check), max_files + 1)), unreadable

    def _files_by_ripgrep(
        self, program: str, max_files: int, check: Callable[[], None]
    ) -> tuple[list[str], dict[str, str]]:
        run = Run(program, ["--files", "--null", *self.ripgrep_options()], self.folder)
        chunks, count = [], 0
        with run.output(check) as output:
            while chunk := output.read(_READ_BYTES):
                chunks.append(chunk)
                if (count := count + chunk.count(0)) > max_files:
                    raise TooManyFilesError
        if run.code and not count:
            raise RipgrepError(run.errors)
        return os.fsdecode(b"".join(chunks)).split("\0")[:-1], run.unreadable()


class TooManyFilesError(Exception):
    """The listing was given up at its limit."""


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder, which can form a loop too."""
    return os.name == "nt" and os.path.realpath(entry.path) != os.path.abspath(entry.path)
