"""Ignore files, read as ripgrep reads them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from skimfold.repo.globs import Rules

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
