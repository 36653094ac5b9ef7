"""Lists the files of a folder: hidden ones too, but no ignored file, no symlink and nothing in `.git`."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from skimfold.repo import ripgrep
from skimfold.repo.ignores import Ignores, checkout_of

_READ_BYTES = 1 << 18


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
        if program := ripgrep.find_ripgrep():
            try:
                return self._files_by_ripgrep(program, max_files, check)
            except ripgrep.RipgrepError:
                pass  # the walk gives the same list
        unreadable: dict[str, str] = {}
        paths = list(itertools.islice(self.walk(unreadable, check), max_files + 1))
        if len(paths) > max_files:
            raise TooManyFilesError
        return paths, unreadable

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
