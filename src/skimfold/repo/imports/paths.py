"""Finds a tree's files by the end of their path."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from skimfold.core.decoding import file_text
from skimfold.repo.folders import folder_of, folders_above

_MAX_MANIFEST_BYTES = 1 << 20
_MAX_CANDIDATES = 200  # with more, an import is too vague to count


class Paths:
    """Paths are relative to `folder`, but a suffix may include the names of `folder` itself."""

    def __init__(self, folder: Path, paths: Collection[str]) -> None:
        self._folder, self._base = folder, f"{folder.as_posix()}/"
        self._paths = paths
        self._endings: dict[str, list[str]] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """By the file's name, and by that with its folder's name, since `index.js` alone is everywhere."""
        found = defaultdict(list)
        for path in self._paths:
            _, folder, name = (self._base + path).rsplit("/", 2)
            found[name].append(path)
            found[f"{folder}/{name}"].append(path)
        return found

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            found[folder_of(path)].append(path)
        return dict(found)

    def first(self, candidates: Iterable[str]) -> list[str]:
        """The first candidate that exists, if any does."""
        return next(([path] for path in map(posixpath.normpath, candidates) if path in self._paths), [])

    def ending_in(self, ending: str) -> list[str]:
        if (found := self._endings.get(ending)) is None:
            same_name = self._by_name.get("/".join(ending.split("/")[-2:]), ())
            found = self._endings[ending] = [path for path in same_name if (self._base + path).endswith(f"/{ending}")]
        return found

    def read(self, path: str) -> str:
        """A manifest's text; empty if it is not among the paths."""
        if path not in self._paths:
            return ""
        try:
            with open(self._folder / path, "rb") as file:
                return file_text(file.read(_MAX_MANIFEST_BYTES))
        except OSError:
            return ""


def nearest(candidates: list[str], importer: str) -> list[str]:
    """The candidate that shares most of its path with the importer, if there is any."""
    if len(candidates) < 2 or len(candidates) > _MAX_CANDIDATES:
        return candidates[: len(candidates) == 1]
    folders = folders_above(importer)
    return [min(candidates, key=lambda path: (-sum(map(path.startswith, folders)), len(path), path))]
