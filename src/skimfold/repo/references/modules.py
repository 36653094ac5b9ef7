"""Finds the module that an import, a path or a Rust `super` stands for."""

import os
import re
import sys

from skimfold.repo.folders import folder_of, folders_above
from skimfold.repo.references.scopes import File, Scope
from skimfold.repo.references.sources import Sources
from skimfold.repo.references.values import (
    LOST,
    External,
    Module,
    Values,
)

_FOLDER_MODULES = ("__init__.py", "__init__.pyi", "mod.rs", "lib.rs", "main.rs")


class Modules:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def imported(self, file: File, source: str, otherwise: Values = ()) -> Values:
        """The module that an import names."""
        style = file.dialect.imports
        if paths := self._sources.imports.files(f"{style} {source}{' *' * (style == 'python')}", file.path):
            return self._package_at(paths) if file.dialect.package else self.at(paths[0])
        parts = re.split("[.]" if style == "python" else "/", source)
        is_standard = parts[0] in sys.stdlib_module_names if style == "python" else style == "go" and len(parts) == 1
        may_be_ours = source.startswith((".", "@/", "~", "#")) or (not is_standard and parts[-1] in self._sources.stems)
        return otherwise or (LOST if may_be_ours else (External(source, is_instance=False),))

    def at(self, path: str) -> Values:
        file = self._sources.file(path)
        return (module_of(file.module),) if file else LOST

    def _package_at(self, paths: list[str]) -> Values:
        files = filter(
            None, map(self._sources.file, sorted(paths, key=lambda path: self._sources.index.files[path].terms))
        )
        named = next((file for file in files if not file.module.namespace.endswith("/main")), None)
        return (Module(named.module),) if named else LOST

    def submodule(self, folder: str, name: str, extension: str) -> Values:
        own = [f"{folder}{name}/{file}" for file in _FOLDER_MODULES if file.endswith(extension)]
        if paths := self._sources.paths.first([*own, folder + name + extension]):
            return self.at(paths[0])
        return (Module(None, f"{folder}{name}/"),) if f"{folder}{name}/" in self._sources.paths.by_folder else LOST

    def relative(self, module: Scope, which: str) -> Values:
        """Rust's `super` and `crate`."""
        if which == "above" and module.parent:
            return (module_of(module.parent.nearest("module") or module),)
        own = module.file.path
        if which == "root" and (own.endswith(("/lib.rs", "/main.rs")) or own in ("lib.rs", "main.rs")):
            return (module_of(module.file.module),)
        folders = folders_above(folder_of(own) if which == "above" and own.endswith("mod.rs") else own)
        if which == "root":
            paths = self._sources.paths.first(folder + name for folder in folders for name in ("lib.rs", "main.rs"))
        else:
            names = ("mod.rs", "lib.rs", "main.rs")
            paths = self._sources.paths.first([f"{folders[0][:-1]}.rs", *(folders[0] + name for name in names)])
        return self.at(paths[0]) if paths else LOST


def module_of(scope: Scope) -> Module:
    if scope.parent:
        above = module_of(scope.parent.nearest("module") or scope.file.module).folder
        return Module(scope, f"{above}{scope.binding.name}/" if scope.binding and above is not None else None)
    path = scope.file.path
    if os.path.basename(path) in _FOLDER_MODULES:
        return Module(scope, folder_of(path))
    return Module(scope, f"{path.removesuffix('.rs')}/" if path.endswith(".rs") else None)
