"""Reads what import statements name, and finds those files. What lies outside the tree gives none."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from skimfold.core import jsonc
from skimfold.core.decoding import file_text
from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.repo.folders import folder_of, folders_above
from skimfold.repo.globs import expand_braces

_MAX_MANIFEST_BYTES = 1 << 20
_MAX_CANDIDATES = 200  # with more, an import is too vague to count

_MAX_STATEMENT_CHARS = 20_000
_MAX_NAMES = 1000
_QUOTED = re.compile(r"""["'`]([^"'`\s]+)["'`]""")
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))(?://|# ).*|/\*[\s\S]*?\*/")
_ALIAS = re.compile(r"\s+(?:as|=>)\s+\w+")
_PYTHON_FROM = re.compile(r"from\s*([\w.]+)\s*import\b(.*)", re.DOTALL)
_QUALIFIED_KEYWORDS = re.compile(r"^.*?\b(?:import|use)\s+(?:static\s+|qualified\s+|function\s+)?", re.DOTALL)

_EXTENSIONS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte", ".d.ts")
_COMPILED = re.compile(r"\.[cm]?jsx?$")  # TypeScript imports `./a.js` and means `./a.ts`
_SETTINGS = ("tsconfig.json", "tsconfig.base.json", "jsconfig.json")
_PACKAGE_AND_REST = re.compile(r"((?:@[^/]+/)?[^/]+)/?(.*)")

_SOURCE_FOLDERS = ("", "src", "lib", "python")
_CRATE_ROOTS = ("lib.rs", "main.rs")
_GO_MODULE = re.compile(r"^module\s+\"?([^\s\"]+)", re.MULTILINE)
_CRATE_NAME = re.compile(r'^\[(?:package|lib)\][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE)
_MAX_QUALIFIED_TAIL = 2  # an inner class and its member may follow the name of the file


class Paths:
    """Paths are relative to `folder`, but a suffix may include the names of `folder` itself."""

    def __init__(self, folder: Path, paths: Collection[str]) -> None:
        self._folder, self._base = folder, f"{folder.as_posix()}/"
        self._paths = paths
        self._endings: dict[str, list[str]] = {}
        self._namesakes: dict[str, dict[str, list[str]]] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            found[path.rpartition("/")[2]].append(path)
        return found

    def _named(self, name: str, folder: str) -> list[str]:
        """In any folder of that name, since `index.js` alone is everywhere."""
        if name not in self._namesakes:
            found = defaultdict(list)
            for path in self._by_name.get(name, ()):
                found[(self._base + path).rsplit("/", 2)[1]].append(path)
            self._namesakes[name] = found
        return self._namesakes[name].get(folder, [])

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            found[folder_of(path)].append(path)
        return dict(found)

    @cached_property
    def stems(self) -> set[str]:
        """The name of each folder, and of each file without its extension."""
        return {posixpath.splitext(part)[0] for part in set("/".join(self._paths).split("/"))}

    def first(self, candidates: Iterable[str]) -> list[str]:
        """The first candidate that exists, if any does."""
        return next(([path] for path in map(posixpath.normpath, candidates) if path in self._paths), [])

    def ending_in(self, ending: str) -> list[str]:
        if (found := self._endings.get(ending)) is None:
            *folders, name = ending.split("/")
            same_name = self._named(name, folders[-1]) if folders else self._by_name.get(name, [])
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


def imported_by(text: Text, outline: Outline) -> list[str]:
    """Each name starts with a word that says how to resolve it, such as `python a.b` or `file ./a.h`.

    They depend on one file's content alone, so the index can keep them.
    """
    read = _READERS.get(outline.language, _file)
    statements = (_COMMENT.sub("", text.read(place, _MAX_STATEMENT_CHARS)).strip() for place in outline.imports)
    names = (name for statement in statements for name in read(statement) if name.isprintable())
    return list(dict.fromkeys(names))[:_MAX_NAMES]


def _python(statement: str) -> list[str]:
    statement = _ALIAS.sub("", statement)
    if source := _PYTHON_FROM.match(statement):  # what it takes may be a module, or a name in one
        return [f"python {source[1]} {name}" for name in re.findall(r"\w+|\*", source[2])]
    return [f"python {module} *" for module in re.findall(r"[\w.]+", statement.removeprefix("import"))]


def _script(statement: str) -> list[str]:
    return [f"script {name}" for name in _QUOTED.findall(statement)[:1]]


def _go(statement: str) -> list[str]:
    return [f"go {name}" for name in _QUOTED.findall(statement)]


def _rust(statement: str) -> list[str]:
    if declared := re.search(r"\b(mod|extern\s+crate)\s+(\w+)", statement):
        return [f"rust self::{declared[2]}" if declared[1] == "mod" else f"rust {declared[2]}"]
    return [f"rust {name}" for name in _listed(statement)]


def _qualified(statement: str) -> list[str]:
    dotted = statement.replace("\\", ".")  # PHP's separator; its `require` names a file instead
    return _file(statement) or [f"qualified {name.strip('.')}" for name in _listed(dotted)]


def _listed(statement: str) -> list[str]:
    """The names of `use a::{b, c::d};`."""
    names = _QUALIFIED_KEYWORDS.sub("", _ALIAS.sub("", statement)).partition(";")[0].partition("(")[0]
    return [name for name in expand_braces("".join(names.split())) if name]


def _file(statement: str) -> list[str]:
    if system := re.search(r"include\s*<([^>\s]+)>", statement):
        return [f"header {system[1]}"]
    return [f"file {name}" for name in _QUOTED.findall(statement)[:1]]


_READERS: dict[str, Callable[[str], list[str]]] = {
    "python": _python,
    **dict.fromkeys(("javascript", "typescript", "tsx"), _script),
    "go": _go,
    "rust": _rust,
    **dict.fromkeys(("java", "kotlin", "scala", "php", "haskell"), _qualified),
}


class _Scripts:
    """JavaScript and TypeScript imports: relative ones, `tsconfig.json` aliases and workspace packages."""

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
        if name.startswith(("@/", "~/", "$lib/")):  # bundlers' usual aliases for the source folder
            return nearest(
                [path for form in _forms(name.lstrip("@~$/")) for path in self._paths.ending_in(form)], importer
            )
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
            for alias, target in _mapping(self._json(f"{folder}package.json").get("imports")).items():
                found += [(alias, f"{folder}{one}") for one in (*_mapping(target).values(), *_list(target))]
            files = [folder + name for name in _SETTINGS]
            for path in files:  # each may lead to more
                settings = self._json(path)
                options = _mapping(settings.get("compilerOptions"))
                base = posixpath.join(folder_of(path), str(options.get("baseUrl", ".")))
                for alias, targets in _mapping(options.get("paths")).items():
                    found += [(alias, f"{base}/{target}") for target in _list(targets)]
                found += [("*", f"{base}/*")] if "baseUrl" in options else []
                referenced = [_mapping(one).get("path") for one in _list(settings.get("references"))]
                for other in (f"{folder_of(path)}{one}" for one in (*_list(settings.get("extends")), *referenced)):
                    forms = self._paths.first([other, f"{other}.json", f"{other}/tsconfig.json"])
                    files += [one for one in forms if one not in files]
        return self._aliases[folder]

    def _json(self, path: str) -> dict[str, Any]:
        try:
            return _mapping(jsonc.loads(self._paths.read(path) or "{}"))
        except (json.JSONDecodeError, RecursionError):
            return {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _forms(path: str) -> list[str]:
    stems = (_COMPILED.sub("", path), f"{path}/index")
    return [path, *(stem + extension for stem in stems for extension in _EXTENSIONS)]


class Resolver:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._by_style: dict[str, Callable[[str, str], list[str]]] = {
            "python": self._python,
            "script": _Scripts(paths).resolve,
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
        """For a name as `imported_by` gives it."""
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
