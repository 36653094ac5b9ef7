"""How one file names another in an import: a dotted name in Python, and a path or an alias in a script."""

import keyword
import os
import posixpath
import re
from pathlib import Path

from skimfold.core.errors import PatchError
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.patch.move.rewriting import Module, Tree, family
from skimfold.tools.patch.move.statements import named

_COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_SCRIPT_ENDING = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")


def spell(user: Module, path: str, like: str = "", meant: str = "") -> str:
    """How a file would name a module, in the way that `like` names the module `meant`."""
    for module in () if like else user.tree.around(user):
        found = [(one.source, module.resolve(one)) for one in module.imports]
        if examples := [one for one in found if family(one[1]) == user.family]:
            like, meant = min(examples, key=lambda one: folder_of(one[1]) != folder_of(path))
            break
    return _in_python(user, path, like) if user.family == "python" else _in_script(user, path, like, meant)


def _in_python(user: Module, path: str, like: str) -> str:
    own, parts = dotted(user.tree, user.path), dotted(user.tree, path)
    if odd := [part for part in parts if not part.isidentifier() or keyword.iskeyword(part)]:
        raise PatchError(f"{path} cannot be imported, since Python allows no module the name {odd[0]}.")
    package = own if user.path.endswith("__init__.py") else own[:-1]
    shared = len(os.path.commonprefix([package, parts]))  # noqa: RUF071
    if like.startswith(".") and shared:
        return "." * (len(package) - shared + 1) + ".".join(parts[shared:])
    return ".".join(parts)


def _in_script(user: Module, path: str, like: str, meant: str) -> str:
    stem, ending = posixpath.splitext(path)
    shown = path
    if _SCRIPT_ENDING.search(path):
        if not _SCRIPT_ENDING.search(like) and (like or ending in (".ts", ".tsx")) and ending[1] not in "mc":
            shown = _SCRIPT_ENDING.sub("", path)
            shown = shown if like.endswith("/index") else re.sub(r"(?:^|/)index$", "", shown) or "."
        elif not (like and meant.endswith(posixpath.splitext(like)[1])) or not meant.endswith(tuple(_COMPILED)):
            shown = stem.removesuffix(".d") + _COMPILED.get(ending, ending)
    options = []
    # In `@/lib/tax` for `src/lib/tax.ts`, `@/lib/` stands for `src/lib/`, and `@/` for `src/`.
    tail = _SCRIPT_ENDING.sub("", like).split("/") if like and not like.startswith(".") else []
    parts = _SCRIPT_ENDING.sub("", meant).split("/")
    parts = parts[:-1] if parts[-1:] == ["index"] != tail[-1:] else parts
    while tail and parts and tail.pop() == parts.pop():
        alias, folder = ("".join(f"{part}/" for part in each) for each in (tail, parts))
        options += [alias + shown[len(folder) :]] if shown.startswith(folder) else []
    # `..` would mean the index of the folder `utils`, and not `utils.ts` beside it.
    folder, name = (shown, "") if path.startswith(f"{shown}/") or shown == "." else posixpath.split(shown)
    relative = posixpath.join(posixpath.relpath(f"/{folder}", f"/{folder_of(user.path)}"), name).rstrip("/")
    relative = relative if re.match(r"\.\.?(?:/|$)", relative) else f"./{relative}"
    for option in (*options, relative, f"{relative}/index"):
        if user.resolve(named(option, "")) == path:
            if option not in options:
                _check_package(user, path)
            return option
    if path in user.tree.paths:
        raise PatchError(f"{user.path} has no way to name {path}, as {relative} means another file.")
    return relative


def _check_package(user: Module, path: str) -> None:
    """Packages side by side are built and published apart, so no path may lead between them unless one did before."""

    def package(file: str) -> str:
        return next((one for one in folders_above(file) if f"{one}package.json" in user.tree.paths), "")

    own, other = package(user.path), package(path)
    if own.startswith(other) or other.startswith(own):
        return
    old = user.tree.before.module(user.path).imports if user.path in user.tree.before.paths else []
    reached = (posixpath.normpath(folder_of(user.path) + one.source) for one in old if one.source.startswith(".."))
    if not any(f"{one}/".startswith(other) for one in reached):
        raise PatchError(f"{user.path} would need a path into the package {other}. Move it within its own package.")


def dotted(tree: Tree, path: str) -> list[str]:
    """The parts of a Python module's absolute name."""
    top = tree.sources.index.folder
    file = Path(os.path.normpath(top / path))
    root = _above_packages(tree, file)
    known = tree.python_root = tree.python_root or _origins_root(tree.before)
    # Without `__init__.py` files, only the way that the origin is imported tells where names start.
    if file.is_relative_to(known) and root in (file.parent, _above_packages(tree, top / tree.origin)):
        root = known
    return [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]


def _origins_root(tree: Tree) -> Path:
    origin = tree.sources.index.folder / tree.origin
    file, root = origin.parent if origin.name == "__init__.py" else origin, _above_packages(tree, origin)
    for module in tree.holding(file.stem):
        for one in (one for one in module.imports if module.resolve(one, one.imported) == tree.origin):
            if not one.source.startswith("."):
                return file.parents[one.source.count(".") + (module.resolve(one) != tree.origin)]
            root = min(root, file.parent.parent)
    return root


def _above_packages(tree: Tree, file: Path) -> Path:
    top = tree.sources.index.folder
    for folder in file.parents:
        marker = folder / "__init__.py"
        if not (marker.relative_to(top).as_posix() in tree.paths if folder.is_relative_to(top) else marker.exists()):
            return folder
    return file.parent
