"""Lists the files of a folder: hidden ones too, but no symlink, nothing in `.git` and nothing that is ignored."""

import contextlib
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
from typing import IO, Any, Literal, NamedTuple

from skimfold.repo.folders import tidy_path
from skimfold.repo.globs import comparable

_POLL_SECONDS = 0.1
_MAX_ERROR_BYTES = 1 << 20

_IGNORE_FILES = (".rgignore", ".ignore", ".gitignore", ".git/info/exclude")
_ANY_NAME = re.compile(rb"(?m)(?:^|/)\*+\s*$")  # a rule such as `out/*`
_READ_BYTES = 1 << 18
_GIT_SECONDS = 20


class RipgrepError(Exception):
    """ripgrep did not do its work, so the caller does it without."""


class TooManyFilesError(Exception):
    """The listing was given up at its limit."""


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
        return _unreadable(self.errors)


def _unreadable(errors: str) -> dict[str, str]:
    """The paths that could not be read, with the reason for each."""
    found = {}
    for line in errors.splitlines():
        path, _, reason = line.removeprefix("rg: ").rpartition(": ")
        if " (os error " in reason:
            found[tidy_path(path.partition(": IO error for operation on ")[0])] = reason.partition(" (os error ")[0]
    return found


def _watch(process: "subprocess.Popen[bytes]", check: Callable[[], None], done: threading.Event) -> None:
    try:
        while not done.wait(_POLL_SECONDS):
            check()
    except Exception:  # the reading thread calls `check` again, and raises this itself
        process.kill()


class Tree(NamedTuple):
    folder: Path  # absolute, with its symlinks resolved
    honours: Literal["all", "own", "none"]  # which ignore files count; "own" are those inside the folder

    @classmethod
    def named(cls, folder: Path) -> "Tree":
        """Whoever names an ignored folder wants to see inside it, so the rules that would hide it all give way."""
        folder = Path(os.path.realpath(folder))
        trees = [cls(folder, "own")] if _is_ignored(folder) else [cls(folder, "all"), cls(folder, "own")]
        return next((tree for tree in trees if not tree._hides_everything()), cls(folder, "none"))

    def _hides_everything(self) -> bool:
        """True under `out/*`, or a `*` inside the folder, unless other rules bring files back."""
        with contextlib.suppress(OSError):
            if any(_ANY_NAME.search(file.read_bytes()) for file in _ignore_files(self.folder)):
                return all(path.endswith((".gitignore", ".gitkeep")) for path in self.walk({}))
        return False

    def ripgrep_options(self) -> list[str]:
        options = ["--hidden", "--glob=!.git", "--no-ignore-messages"]
        if not checkout_of(self.folder):  # in a checkout, this would let in the rules of folders above it
            options.append("--no-require-git")
        lifted = {"all": [], "own": ["--no-ignore-parent", "--no-ignore-global"], "none": ["--no-ignore"]}
        return options + lifted[self.honours]

    def walk(self, unreadable: dict[str, str], check: Callable[[], None] = lambda: None) -> Iterator[str]:
        """Relative paths, found without ripgrep. Folders that cannot be read are added to `unreadable`."""
        for entry in self._entries(unreadable):
            check()
            if _is_plain_file(entry):
                yield entry.relative_to(self.folder).as_posix()

    def links(self) -> Iterator[Path]:
        """The symlinks that no walk follows, but for those that are ignored."""
        return filter(os.path.islink, self._entries({}))

    def _entries(self, unreadable: dict[str, str], *, git: bool = True, **options: Any) -> Iterator[Path]:
        """Files, folders and links, from the library that ripgrep itself walks with."""
        import rignore

        own, inherited = self.honours != "none", self.honours == "all"
        walker = rignore.walk(
            self.folder,
            ignore_hidden=False,
            overrides=["!.git"],
            read_ignore_files=own,
            additional_ignore_paths=[".rgignore"] if own else [],
            read_parents_ignores=inherited,
            read_git_ignore=own and git,
            read_git_exclude=own and git,
            read_global_git_ignore=inherited and git,
            require_git=checkout_of(self.folder) is not None,
            **options,
        )
        while True:  # the walker goes on after an error
            try:
                yield from walker
                return
            except OSError as error:
                unreadable |= _unreadable(str(error).replace(os.path.join(self.folder, ""), ""))
            except ValueError:
                unreadable["a name that is not UTF-8"] = "only ripgrep can list it"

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
        tracked = {self.folder / path for path in os.fsdecode(listed).split("\0")[:-1]}
        if not tracked:
            return []
        # `.ignore` files hide tracked files too, and a folder on the way may have become a link.
        on_the_way = tracked.union(*(file.parents for file in tracked))
        entries = self._entries({}, git=False, should_exclude_entry=lambda entry: entry not in on_the_way)
        return [entry.relative_to(self.folder).as_posix() for entry in entries if _is_plain_file(entry)]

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


def checkout_of(folder: Path) -> Path | None:
    """The top of the nearest git checkout that holds a folder."""
    return next((above for above in [folder, *folder.parents] if os.path.exists(above / ".git")), None)


def _ignore_files(folder: Path) -> list[Path]:
    return list(filter(os.path.isfile, (above / name for above in [folder, *folder.parents] for name in _IGNORE_FILES)))


def _is_ignored(folder: Path) -> bool:
    """Whether it, or a folder of its checkout that holds it, is missing from its parent's listing."""
    if folder in (folder.parent, checkout_of(folder)) or not _ignore_files(folder.parent):
        return False
    unreadable: dict[str, str] = {}
    siblings = {comparable(str(entry)) for entry in Tree(folder.parent, "all")._entries(unreadable, max_depth=1)}
    return (comparable(str(folder)) not in siblings and not unreadable) or _is_ignored(folder.parent)


def _is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
