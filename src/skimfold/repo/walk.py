"""Lists the files of a folder: hidden ones too, but no symlink, nothing in `.git` and no untracked ignored file."""

import functools
import itertools
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from skimfold.repo import ripgrep
from skimfold.repo.ignores import Ignores, checkout_of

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
        git = ripgrep.find_program("git")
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
        if program := ripgrep.find_ripgrep():
            try:
                return self._files_by_ripgrep(program, max_files, check)
            except ripgrep.RipgrepError:
                pass  # the walk gives the same list
        unreadable: dict[str, str] = {}
        return list(itertools.islice(self.walk(unreadable, check), max_files + 1)), unreadable

    def _files_by_ripgrep(
        self, program: str, max_files: int, check: Callable[[], None]
    ) -> tuple[list[str], dict[str, str]]:
        run = ripgrep.Run(program, ["--files", "--null", *self.ripgrep_options()], self.folder)
        chunks, count = [], 0
        with run.output(check) as output:
            while chunk := output.read(_READ_BYTES):
                chunks.append(chunk)
                if (count := count + chunk.count(0)) > max_files:
                    raise TooManyFilesError
        if run.code and not count:
            raise ripgrep.RipgrepError(run.errors)
        return os.fsdecode(b"".join(chunks)).split("\0")[:-1], run.unreadable()


class TooManyFilesError(Exception):
    """The listing was given up at its limit."""


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder, which can form a loop too."""
    return os.name == "nt" and os.path.realpath(entry.path) != os.path.abspath(entry.path)
