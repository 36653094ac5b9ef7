"""Relative paths with forward slashes, the folders that hold them, and counts by folder."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from skimfold.core.wording import plural, shorten

_MAX_NAME_CHARS = 200
_MAX_KINDS = 5
_SOURCE_WEIGHT = 10
_DEPTH_COST = 3  # a folder must be this much larger to come before one a level above it


def tidy_path(printed: str) -> str:
    """A relative path as a search program printed it, in the form that the rest of this package uses."""
    return printed.replace(os.sep, "/").removeprefix("./")


def folder_of(path: str) -> str:
    """The folder that holds a file or folder. It ends in a slash, and the top one is empty."""
    return path[: path.rfind("/", 0, -1) + 1]


def folders_above(path: str) -> list[str]:
    """From the nearest to the top one."""
    folders = [folder_of(path)]
    while folders[-1]:
        folders.append(folder_of(folders[-1]))
    return folders


def _sum_by_folder(counts: Mapping[str, int]) -> Counter[str]:
    """For every folder, the sum over all files below it."""
    direct: Counter[str] = Counter()
    for path, count in counts.items():
        direct[folder_of(path)] += count
    sums: Counter[str] = Counter()
    for folder, count in direct.items():
        sums[folder] += count
        while folder:
            sums[folder := folder_of(folder)] += count
    return sums


class Tally:
    """Files and folders get a mention in the order of their counts. The rest is summed under the nearest folder."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self._sums, self._files = _sum_by_folder(counts), _sum_by_folder(dict.fromkeys(counts, 1))
        weights = {**counts, **self._sums}
        self._order = sorted(filter(None, weights), key=lambda path: (-weights[path], path))  # folders lead their files
        self.size, self.total = len(self._order), self._sums[""]

    def lines(self, mentions: int, without: Collection[str] = ()) -> list[str]:
        """One line for each folder. The files in `without` have been reported elsewhere."""
        mentioned = self._order[:mentions]
        rest = {
            folder: [self._sums[folder], self._files[folder]] for folder in ["", *mentioned] if folder in self._sums
        }
        named = defaultdict(list)
        for path in dict.fromkeys([*mentioned, *without]):
            folder = folder_of(path)
            while folder not in rest:
                folder = folder_of(folder)
            rest[folder][0] -= self._counts.get(path) or self._sums[path]
            rest[folder][1] -= self._files.get(path, 1)
            if path in self._counts and path not in without:
                named[folder].append(f"{shorten(path[len(folder) :], _MAX_NAME_CHARS)} ({self._counts[path]})")
        for folder, (count, files) in rest.items():
            if files:
                named[folder].append(f"{plural(files, 'more file' if named[folder] else 'file')} ({count})")
        return [f"{shorten(folder, _MAX_NAME_CHARS) or './'} {', '.join(named[folder])}" for folder in sorted(named)]


def describe_layout(roles: Mapping[str, str], max_folders: int) -> list[str]:
    """A tree's kinds of file and its largest folders, a line for each top folder. `roles` has every file's role."""
    endings = Counter(posixpath.splitext(path)[1] or "no extension" for path in sorted(roles))
    kinds = ", ".join(f"{count} {shorten(ending)}" for ending, count in endings.most_common(_MAX_KINDS))
    sizes = _sum_by_folder(dict.fromkeys(roles, 1))
    # A folder of translations may hold most of the files, and say the least.
    weights = _sum_by_folder({path: _SOURCE_WEIGHT if role == "source" else 1 for path, role in roles.items()})
    ordered = sorted(
        filter(None, sizes), key=lambda folder: (-weights[folder] / _DEPTH_COST ** folder.count("/"), folder)
    )
    tops: dict[str, list[str]] = {}
    for folder in sorted(ordered[:max_folders]):
        top = folder[: folder.index("/") + 1]
        tops.setdefault(top, []).append(f"{shorten(folder.removeprefix(top) or top)} {sizes[folder]}")
    lines = [f"{own}: {', '.join(inner)}" for own, *inner in tops.values() if inner]
    rest = [own for own, *inner in tops.values() if not inner]
    if unlisted := sum(folder.count("/") == 1 for folder in ordered[max_folders:]):
        rest.append(plural(unlisted, "more top folder"))
    lead = f"{plural(len(roles), 'text file')} ({kinds})" + ("; files by folder:" if ordered else "")
    return [lead, *lines, *([", ".join(rest)] if rest else [])]
