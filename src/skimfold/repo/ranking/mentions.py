"""Finds the files that a question names: as a path, as a module, or in a frame of a traceback."""

import posixpath
import re

from skimfold.repo.imports.paths import Paths

_PATH_OR_MODULE = re.compile(r"[\w./\\@-]+")
_AFTER_A_FRAME = re.compile(r'", line \d| in \S+\(|:\d+(?::| in |\)| \+0x|\s*$)', re.MULTILINE)
_INNERMOST_LAST = re.compile(r"most recent call last|\.py\b")  # other languages print the innermost frame first
_MODULE_ENDINGS = (".py", ".java", ".kt", ".scala", ".cs", ".rs")
_MAX_PATH_PARTS = 12
_MAX_WORD_CHARS = 400
# A traceback passes through many files, a module may be named only to import from it, and a name without a folder
# (`setup.py`) may be a file of the writer's own.
_FRAME_WEIGHT = _MODULE_WEIGHT = _BARE_NAME_WEIGHT = 0.35


def mentioned_files(text: str, paths: Paths) -> dict[str, float]:
    """Weights up to 1, which is for a path that is written out and fits one file."""
    weights: dict[str, float] = {}
    frames: list[tuple[str, ...]] = []

    def add(files: list[str] | tuple[str, ...], weight: float) -> None:
        for path in files:
            weights[path] = max(weights.get(path, 0), weight / len(files))

    for found in _PATH_OR_MODULE.finditer(text):
        word = found[0].replace("\\", "/").rstrip(".")[-_MAX_WORD_CHARS:]
        if "." not in word and "/" not in word:
            continue
        if not (files := _by_path(word, paths)):
            add(_by_module(word, paths), _MODULE_WEIGHT)
        elif _AFTER_A_FRAME.match(text, found.end()):
            frames.append(tuple(files))
        else:
            add(files, 1 if "/" in word else _BARE_NAME_WEIGHT)
    for depth, frame in enumerate(dict.fromkeys(frames[::-1] if _INNERMOST_LAST.search(text) else frames), 1):
        add(frame, _FRAME_WEIGHT / depth)
    return weights


def files_at(query: str, paths: Paths) -> list[str]:
    """The files that a query means if it is nothing but a path, or a dotted module's whole name."""
    word = query.replace("\\", "/")
    if len(word) > _MAX_WORD_CHARS or not ("." in word or "/" in word):
        return []
    if (exact := posixpath.normpath(word)) in paths:
        return [exact]
    if len(word.split()) > 1:
        return []
    modules = (paths.ending_in(word.replace(".", "/") + ending) for ending in _MODULE_ENDINGS)
    return _by_path(word, paths) or next(filter(None, modules), [])


def _by_path(word: str, paths: Paths) -> list[str]:
    """The path may start on the writer's machine, or in a URL, so its longest known ending counts."""
    parts = posixpath.normpath(word).split("/")[-_MAX_PATH_PARTS:]
    for start in range(max(1, len(parts) - 1)):  # a name alone, from another folder, is another project's file
        if files := paths.ending_in("/".join(parts[start:])):
            return files
    return []


def _by_module(word: str, paths: Paths) -> list[str]:
    parts = word.split(".")[:_MAX_PATH_PARTS]
    stems = ("/".join(parts[:count]) for count in range(len(parts), 1, -1))
    return next(filter(None, (paths.ending_in(stem + ending) for stem in stems for ending in _MODULE_ENDINGS)), [])
