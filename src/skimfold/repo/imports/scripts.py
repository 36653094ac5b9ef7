"""Resolves JavaScript and TypeScript imports: relative ones, `tsconfig.json` aliases and workspace packages."""

import json
import posixpath
import re
from functools import cached_property
from typing import Any

from skimfold.core import jsonc
from skimfold.repo.folders import folder_of, folders_above
from skimfold.repo.imports.paths import Paths, nearest

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte", ".d.ts")
_COMPILED = re.compile(r"\.[cm]?jsx?$")  # TypeScript imports `./a.js` and means `./a.ts`
_SETTINGS = ("tsconfig.json", "tsconfig.base.json", "jsconfig.json")
_PACKAGE_AND_REST = re.compile(r"((?:@[^/]+/)?[^/]+)/?(.*)")


class Scripts:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._aliases: dict[str, list[tuple[str, str]]] = {}

    def resolve(self, name: str, importer: str) -> list[str]:
        if name.startswith("."):
            return self._module(folder_of(importer) + name)
        for folder in folders_above(importer):
            for alias, target in self._aliases_in(folder):
                start, star, _ = alias.partition("*")
                applies = name.startswith(start) if star else name == alias
                if applies and (found := self._module(target.replace("*", name[len(start) :]))):
                    return found
        if name.startswith(("@/", "~/")):  # bundlers' usual alias for the source folder
            return nearest([path for form in _forms(name[2:]) for path in self._paths.ending_in(form)], importer)
        parts = _PACKAGE_AND_REST.fullmatch(name)
        if not parts or (package := self._packages.get(parts[1])) is None:
            return []
        return next(
            filter(None, (self._module(f"{package}{inner}{parts[2] or 'index'}") for inner in ("src/", "", "lib/"))), []
        )

    def _module(self, path: str) -> list[str]:
        return self._paths.first(_forms(path))

    @cached_property
    def _packages(self) -> dict[str, str]:
        manifests = sorted(self._paths.ending_in("package.json"), key=lambda path: (-len(path), path))
        return {str(self._json(path).get("name")): folder_of(path) for path in manifests}

    def _aliases_in(self, folder: str) -> list[tuple[str, str]]:
        if folder not in self._aliases:
            self._aliases[folder] = found = []
            for name in _SETTINGS:
                options = _mapping(self._json(folder + name).get("compilerOptions"))
                base = posixpath.join(folder, str(options.get("baseUrl", ".")))
                for alias, targets in _mapping(options.get("paths")).items():
                    found += [(alias, f"{base}/{target}") for target in targets] if isinstance(targets, list) else []
                found += [("*", f"{base}/*")] if "baseUrl" in options else []
        return self._aliases[folder]

    def _json(self, path: str) -> dict[str, Any]:
        try:
            return _mapping(jsonc.loads(self._paths.read(path) or "{}"))
        except (json.JSONDecodeError, RecursionError):
            return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _forms(path: str) -> list[str]:
    stems = (_COMPILED.sub("", path), f"{path}/index")
    return [path, *(stem + extension for stem in stems for extension in _EXTENSIONS)]
