"""Plans the moves of one call: some symbols of one file to another, or whole files."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from skimfold.core.decoding import Decoding
from skimfold.core.edits import Change
from skimfold.core.errors import PatchError, UsageError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, plural, shorten
from skimfold.references.finder import Definition, References
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Drafts, Edit, candidates, targets_of, with_comments
from skimfold.tools.patch.move.companions import move_symbols
from skimfold.tools.patch.move.modules import module_name, move_files
from skimfold.tools.patch.move.packages import GoMove, move_java
from skimfold.tools.patch.move.rewriting import WORD, Module, Tree, family
from skimfold.tools.patch.move.spelling import dotted
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, project_around, with_project, with_project_of
from skimfold.tools.sources import file_origin

Routes = dict[str, str]  # old paths to new ones

_MAX_LISTED = 5
_LITTER = re.compile(r"\.pyc$|^\.DS_Store$")
_IMPORTED_AS = re.compile(r"(?:/__init__|/index)?\.(?:py|[jt]sx?)$")
_STUBS = {".py": ".pyi", ".js": ".d.ts", ".mjs": ".d.mts", ".cjs": ".d.cts"}


def plan_moves(call: Call, drafts: Drafts, moves: Sequence[tuple[Snapshot, Edit]]) -> Plan:
    first = moves[0][0]
    for read in (read for read, _ in moves if read.origin.kind != "file"):
        raise PatchError(f"{read.handle} is not a file, so nothing can move out of it. Give a path as the handle.")
    routes = {Path(read.origin.source): _destination(call, Path(read.origin.source), edit) for read, edit in moves}
    asked = [_symbols(read, edit.anchor.strip() or edit.old_text.strip()) for read, edit in moves]
    is_one_route = len({(read.digest, read.title, edit.move) for read, edit in moves}) == 1
    if not (all(asked) and is_one_route if any(asked) else len(routes) == len(moves)):
        raise UsageError("One call moves whole files, each once, or else symbols of one file to one other file.")
    if {family(path.name) for route in routes.items() for path in route} != {family(first.file_name) or None}:
        raise PatchError(
            "move mends the imports of Python, JavaScript, TypeScript, Go and Java, one language at a time. "
            "Give the new path with its ending, or move the file with a command."
        )
    if not any(asked) and any(path.name == "__init__.py" for path in routes):
        raise PatchError("__init__.py stands for its whole package. Move the folder, or symbols of the file.")
    symbols = list({symbol.place: symbol for each in asked for symbol in each}.values())

    def plan(project: Project, origin: str) -> Plan:
        paths = {_in_project(project, old): _in_project(project, new) for old, new in routes.items()}
        if symbols and first.digest != project.snapshot(origin).digest:
            raise PatchError(f"{first.title} has changed since {first.handle} was made. Give its path as the handle.")
        what = listed(list(dict.fromkeys(one.name for one in symbols)), _MAX_LISTED) or first.title
        done = f"{what} to {project.scope.title(paths[origin])}" if len(routes) == 1 else plural(len(routes), "file")
        return _plan(call, drafts, project, paths, symbols, paths)._replace(done=f"moved {done}")

    if not (found := with_project_of(call, Path(first.origin.source), plan)):
        raise PatchError(f"{first.title} is ignored or too large, so what imports it is not known.")
    return found


def plan_folder_move(call: Call, drafts: Drafts, edit: Edit) -> Plan:
    folder = call.workspace.access.locate(edit.handle)
    if call.workspace.cwd.is_relative_to(folder):
        raise UsageError("Give an anchor, the symbol to move, or as the handle the file or folder to move.")
    target = _destination(call, folder, edit)

    def plan(project: Project) -> Plan:
        old, new = _in_project(project, folder), _in_project(project, target)
        inside = sorted(one for one in project.files if one.startswith(f"{old}/"))
        paths = {one: new + one[len(old) :] for one in sorted(inside, key=lambda one: not family(one))}
        count = sum(one.is_symlink() or one.is_file() for one in folder.rglob("*") if not _LITTER.search(one.name))
        if count != len(paths) or len(set(map(family, paths)) - {""}) != 1 or new.startswith(f"{old}/"):
            raise PatchError(
                "A folder moves if it holds code of one language and nothing binary, ignored, denied or linked, "
                "and not into itself. Give edits, with a handle and a move for each file."
            )
        done = f"moved {plural(count, 'file')} to {project.scope.title(new)}"
        return _plan(call, drafts, project, paths, [], {old: new})._replace(done=done)

    return with_project(call, project_around(call, Path(os.path.realpath(folder))), plan)


def _plan(call: Call, drafts: Drafts, project: Project, paths: Routes, symbols: list[Symbol], asked: Routes) -> Plan:
    tree, notes = _move_symbols(project, paths, symbols) if symbols else _move_files(project, paths)
    # The file that gains the code is written first, and leads the reply.
    for module in sorted(tree.modules.values(), key=lambda module: module.path not in paths.values()):
        if module.path != module.old_path:
            _require_own_name(tree, module.path)
        if module.is_changed:
            _draft(call, drafts, project, module)
    left = [Use(project.snapshot(path), line, column, "possible use") for path, line, column in sorted(tree.doubts)]
    left += [use for route in asked.items() for use in _mentions(project, tree, *route, [one.name for one in symbols])]
    notes += project.gaps(Definition(tree.origin, 1, "", "", "file", []), References([], [], sorted(tree.unparsed), []))
    return Plan("", left, "may depend on the old place", notes)


def _symbols(read: Snapshot, anchor: str) -> list[Symbol]:
    """A name's definitions, such as its overloads. A Java class has none, as it moves with its file."""
    if not anchor or f"{anchor.rpartition('.')[2]}.java" == os.path.basename(read.file_name):
        return []
    targets = targets_of(anchor, read)
    symbols = [symbol for _, symbol in targets if symbol]
    if not (symbols := [symbol for symbol in symbols if symbol.qualified == anchor] or symbols):
        raise UsageError("move takes a symbol as its anchor, and not lines. For several symbols, use edits.")
    if len({symbol.qualified for symbol in symbols}) > 1:
        raise PatchError(f"{shorten(anchor)!r} has {candidates(targets, read)}. Name one.")
    for symbol in symbols:
        if symbol.parent or (symbol.owner and family(read.file_name) != "go" and not symbol.owner.endswith("exports")):
            raise PatchError(f"{symbol.qualified} is part of something else. Only a top-level symbol can move.")
        if symbol.in_doubt or not symbol.place.whole_lines:
            raise PatchError(f"{symbol.name} could not be parsed, or shares a line with other code.")
    return [with_comments(read.text, read.file_name, symbol) for symbol in symbols]


def _destination(call: Call, source: Path, edit: Edit) -> Path:
    written = (edit.move or "").strip()
    path = call.workspace.access.locate(written)
    if os.path.isdir(path) or (written.endswith(("/", os.sep)) and not source.is_dir()):
        path /= source.name
    call.workspace.access.check_writable(path)
    if os.path.realpath(path) == os.path.realpath(source):
        raise PatchError(f"That is in {call.workspace.access.title(str(source))} already.")
    return path


def _in_project(project: Project, path: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(project.scope.real_folder):
        raise PatchError(f"{path} is outside {project.scope.folder}, the project in which imports are mended.")
    inside = real.relative_to(project.scope.real_folder).as_posix()
    if path.is_symlink() or (path.is_file() and inside not in project.files):
        raise PatchError(f"{path.name} is ignored, too large or a symlink, so what imports it is not known.")
    return inside


def _move_symbols(project: Project, paths: Routes, symbols: list[Symbol]) -> tuple[Tree, list[str]]:
    ((origin, target),) = paths.items()
    if family(origin) == "java":
        raise PatchError("In Java only whole files move: leave out the anchor.")
    stub = project.finder.text(_stub_of(origin)).whole() if _stub_of(origin) in project.files else ""
    if any(symbol.name in WORD.findall(stub) for symbol in symbols):
        raise PatchError(f"That is in the stub {_stub_of(origin)} too, where symbols cannot move. Move the whole file.")
    made = [*_new_packages(project, [target]), target] if target not in project.files else []
    tree = Tree(project.finder.resolver, origin, {}, made)
    return tree, GoMove(tree, target, symbols).make() if family(origin) == "go" else move_symbols(tree, target, symbols)


def _move_files(project: Project, paths: Routes) -> tuple[Tree, list[str]]:
    origin, targets = next(iter(paths)), list(paths.values())
    if taken := [new for new in targets if new in project.files or targets.count(new) > 1]:
        raise PatchError(f"{project.scope.title(taken[0])} exists already. Choose another path, or move symbols to it.")
    stubs = {_stub_of(old): _stub_of(new) for old, new in paths.items() if _stub_of(old) in project.files}
    moved = paths | {old: new for old, new in stubs.items() if new}
    tree = Tree(project.finder.resolver, origin, moved, _new_packages(project, targets))
    if family(origin) == "go":
        return tree, GoMove(tree, paths[origin], []).make()
    (move_java if family(origin) == "java" else move_files)(tree)
    return tree, []


def _stub_of(path: str) -> str:
    stem, ending = os.path.splitext(path)
    return stem + _STUBS[ending] if ending in _STUBS else ""


def _new_packages(project: Project, paths: list[str]) -> list[str]:
    """A new folder in a Python package is a package too, or else it might be left out of a wheel."""
    made: list[str] = []
    for path in (path for path in paths if family(path) == "python"):
        for above, folder in pairwise(reversed(folders_above(path))):
            is_new = not any(one.startswith(folder) for one in project.files)
            is_in_package = f"{above}__init__.py" in project.files or f"{above}__init__.py" in made
            made += [f"{folder}__init__.py"] if is_new and is_in_package else []
    return [path for path in dict.fromkeys(made) if path not in paths]


def _require_own_name(tree: Tree, path: str) -> None:
    """A new file must not take the name by which another module is imported."""
    if family(path) not in ("python", "script") or path.endswith((".vue", ".svelte", *_STUBS.values())):
        return
    for other in tree.paths - {path}:
        if _IMPORTED_AS.sub("", other) == _IMPORTED_AS.sub("", path) != other and family(other) == family(path):
            raise PatchError(f"{path} and {other} would be imported by the same name. Choose another path.")
    top = dotted(tree, path)[0] if family(path) == "python" else ""
    if top in sys.stdlib_module_names and top != dotted(tree.before, tree.origin)[0]:
        raise PatchError(f"{path} would hide the standard module {top}. Choose another path.")


def _draft(call: Call, drafts: Drafts, project: Project, module: Module) -> None:
    path, origin = project.scope.folder / module.path, project.snapshot(module.tree.origin)
    model = module.tree.before.module(module.old_path or module.tree.origin)
    if module.family and module.file.root.has_error and not model.file.root.has_error:
        raise PatchError(f"{module.path} would not parse after the move, so it has a form that cannot be handled.")
    if not module.old_path:
        draft = drafts.of(call.workspace.store.unsaved(file_origin(path, Decoding()), b"", Decoding()))
        draft.made_like = Path(origin.origin.source)
        ending = "\r\n" if "\r\n" in origin.text.read(Place(1, 1)) else "\n"
        draft.changes.append(Change(0, 0, module.data.decode().replace("\n", ending)))
        return
    draft = drafts.of(project.snapshot(module.old_path))
    draft.moved_to = path if module.path != module.old_path else None
    module.record(draft)


def _mentions(project: Project, tree: Tree, old: str, new: str, names: list[str]) -> Iterator[Use]:
    """The lines of any file that still spell the old place: docs, manifests, notebooks, strings."""
    file = PurePosixPath(old)
    word = file.parent.name if names and family(old) == "go" else module_name(old)
    stem, folder = re.escape(word), re.escape(file.parent.name)
    if not names:
        is_top_package = family(tree.origin) == "python" and f"{folder_of(old)}__init__.py" not in project.files
        is_renamed = file.name != PurePosixPath(new).name
        forms = [re.escape(file.name)] if is_renamed and (file.suffix or is_top_package) else []
        flat = rf"""(?:from|import|-m) {stem}|["']{stem}[.:]\w+|(?<![^\s"'`(])(?:\./)?{re.escape(file.name)}"""
        if _IMPORTED_AS.sub("", old) != _IMPORTED_AS.sub("", new):
            forms += [
                rf"{folder}\\?[./]{stem}" if folder else flat,
                rf"""(?:import_module|importorskip|__import__)\(["']\.*{stem}["']""",
            ]
        forms = forms or [re.escape(old)]
    elif word and (family(old) != "go" or folder_of(old) != folder_of(new)):
        forms = [rf"{stem}(?:\.\w+#|[.:]| import .*\b){re.escape(name)}" for name in names]
        forms += [rf"""(?:import_module|importorskip|__import__)\(["'][\w.]*\b{stem}["']"""]
    else:
        return
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])")
    for path in sorted(tree.sources.mentioning(word), key=tree.sources.order):
        module, text = tree.modules.get(tree.moved.get(path, path)), tree.sources.text(path)
        for number, line in enumerate(text.whole().split(text.newline), 1):
            found = pattern.search(line) if tree.sources.index.files[path].role != "generated" else None
            if found and (not module or line.strip().encode(errors="replace") in module.data):
                yield Use(project.snapshot(path), number, found.start(), "mention")
