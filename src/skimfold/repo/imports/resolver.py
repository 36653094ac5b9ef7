"""Finds the files that an import names. What lies outside the tree gives none."""

import posixpath
import re
from collections.abc import Callable
from functools import cached_property

from skimfold.repo.folders import folder_of, folders_above
from skimfold.repo.imports.paths import Paths, nearest
from skimfold.repo.imports.scripts import Scripts

_SOURCE_FOLDERS = ("", "src", "lib", "python")
_CRATE_ROOTS = ("lib.rs", "main.rs")
_GO_MODULE = re.compile(r"^module\s+\"?([^\s\"]+)", re.MULTILINE)
_CRATE_NAME = re.compile(r'^\[(?:package|lib)\][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE)
_MAX_QUALIFIED_TAIL = 2  # an inner class and its member may follow the name of the file


class Resolver:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._by_style: dict[str, Callable[[str, str], list[str]]] = {
            "python": self._python,
            "script": Scripts(paths).resolve,
            "go": self._go,
            "rust": self._rust,
            "qualified": self._qualified,
            "file": self._file,
            "header": self._header,
        }
        self._resolved: dict[tuple[str, str], list[str]] = {}

    def weights(self, importer: str, names: list[str]) -> dict[str, float]:
        """The files that one file imports. An import of n files (a Go package) gives each a weight of 1/n."""
        found: dict[str, float] = {}
        for name in names:
            for target in (targets := self.files(name, importer)):
                found[target] = max(found.get(target, 0), 1 / len(targets))
        found.pop(importer, None)
        return found

    def files(self, name: str, importer: str) -> list[str]:
        """For a name as `statements.imported_by` gives it."""
        context = importer if importer.endswith(".rs") else folder_of(importer) + importer.rpartition(".")[2]
        if (targets := self._resolved.get((context, name))) is None:
            style, _, rest = name.partition(" ")
            targets = self._resolved[context, name] = self._by_style[style](rest, importer)
        return targets

    def crate_root(self, name: str) -> str | None:
        found = self._paths.first([f"{self._crates[name]}lib.rs"]) if name in self._crates else []
        return found[0] if found else None

    def _python(self, name: str, importer: str) -> list[str]:
        module, _, member = name.partition(" ")
        stem = module.lstrip(".").replace(".", "/")
        stems = [posixpath.join(stem, member), stem] if member != "*" else [stem]
        forms = [stem + ending for stem in stems for ending in ("/__init__.py", ".py", ".pyi")]
        if dots := len(module) - len(stem):
            return self._paths.first(f"./{folder_of(importer)}{'../' * (dots - 1)}{form}" for form in forms)
        for form in forms:
            if found := [path for path in self._paths.ending_in(form) if self._is_importable(path, form, importer)]:
                return nearest(found, importer)
        return []

    def _is_importable(self, path: str, form: str, importer: str) -> bool:
        """`import json` does not mean `serializers/json.py`: the name has to start outside any package."""
        if len(form) > len(path):
            return True
        start = path[: len(path) - len(form)]
        if f"{start}__init__.py" in self._paths:
            return False
        return "/" in form or importer.startswith(start) or start.removesuffix("/") in _SOURCE_FOLDERS

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        manifests = sorted(self._paths.ending_in("go.mod"), reverse=True)
        return {found[1]: folder_of(path) for path in manifests if (found := _GO_MODULE.search(self._paths.read(path)))}

    def _go(self, name: str, importer: str) -> list[str]:
        name += "/"
        starts = folders_above(f"{name}-")
        folders = [
            self._go_modules[start[:-1]] + name[len(start) :] for start in starts if start[:-1] in self._go_modules
        ]
        if not self._go_modules:  # the module's file is above the tree, so try each ending of the name
            folders = [name[len(start) :] for start in reversed(starts[1:])]
        for folder in [*folders, f"vendor/{name}"]:
            files = self._paths.by_folder.get(folder, ())
            if found := [path for path in files if path.endswith(".go") and not path.endswith("_test.go")]:
                return found
        return []

    @cached_property
    def _crates(self) -> dict[str, str]:
        return {
            name.replace("-", "_"): f"{folder_of(path)}src/"
            for path in sorted(self._paths.ending_in("Cargo.toml"))
            for name in _CRATE_NAME.findall(self._paths.read(path))
        }

    def _rust(self, name: str, importer: str) -> list[str]:
        first, *rest = parts = name.strip(":").split("::")
        owns_folder = posixpath.basename(importer) in (*_CRATE_ROOTS, "mod.rs")
        own = folder_of(importer) if owns_folder else f"{importer.removesuffix('.rs')}/"
        if first == "crate":
            roots = (
                folder
                for folder in folders_above(importer)
                if self._paths.first(folder + root for root in _CRATE_ROOTS)
            )
            return self._rust_module(next(roots, folder_of(importer)), rest, 0)
        if first == "super":
            for _ in range(levels := parts.count("super")):
                own = folder_of(own)
            return self._rust_module(own, parts[levels:], 0)
        found = self._rust_module(own, rest if first == "self" else parts, 1)
        return found or (self._rust_module(self._crates[first], rest, 0) if first in self._crates else [])

    def _rust_module(self, folder: str, parts: list[str], min_parts: int) -> list[str]:
        """The deepest module that the parts lead to from a folder."""
        stems = [
            (folder + "/".join(parts[:count])).removesuffix("/") or "."
            for count in range(len(parts), min_parts - 1, -1)
        ]
        return self._paths.first(
            stem + ending for stem in stems for ending in (".rs", "/mod.rs", "/lib.rs", "/main.rs")
        )

    def _qualified(self, name: str, importer: str) -> list[str]:
        """Java and its like, where folders spell the package and a file is named for its class."""
        parts, own = name.split("."), posixpath.splitext(importer)[1]
        for count in range(len(parts), max(1, len(parts) - _MAX_QUALIFIED_TAIL - 1), -1):
            for extension in dict.fromkeys((own, ".java", ".kt")):
                # PHP maps the first part of a namespace to a folder of any name.
                for start in (0, 1) if own == ".php" else (0,):
                    if found := self._paths.ending_in("/".join(parts[start:count]) + extension):
                        return nearest(found, importer)
        if parts[-1] not in ("*", "_"):
            return []
        package = f"/{'/'.join(parts[:-1])}/"
        return [
            path for folder, files in self._paths.by_folder.items() if f"/{folder}".endswith(package) for path in files
        ]

    def _file(self, name: str, importer: str) -> list[str]:
        name, own = name.lstrip("/"), posixpath.splitext(importer)[1]
        forms = [name, name + own, name.replace(".", "/") + own]
        if beside := self._paths.first(folder_of(importer) + form for form in forms):
            return beside
        return nearest([path for form in dict.fromkeys(forms) for path in self._paths.ending_in(form)], importer)

    def _header(self, name: str, importer: str) -> list[str]:
        """`<string.h>` is the system's, even where the tree has a file of that name."""
        return nearest(self._paths.ending_in(name if "/" in name else f"include/{name}"), importer)
