"""Plans the moves of one call: some symbols of one file to another, or whole files."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from skimfold.core.decoding import Decoding
from skimfold.core.edits import Change, hunks
from skimfold.core.errors import PatchError, UsageError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers import dispatch
from skimfold.references.finder import Definition, References
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Drafts, Edit, candidates, targets_of, with_comments
from skimfold.tools.patch.move.modules import module_name, move_files
from skimfold.tools.patch.move.packages import GoMove, move_java
from skimfold.tools.patch.move.rewriting import Module, Tree, family
from skimfold.tools.patch.move.spelling import dotted
from skimfold.tools.patch.move.symbols import SymbolMove, is_program
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, with_project_of
from skimfold.tools.sources import file_origin

_MAX_LISTED = 5
_IMPORTED_AS = re.compile(r"(?:/__init__|/index)?\.(?:py|[jt]sx?)$")
_STUBS = {".py": ".pyi", ".js": ".d.ts", ".mjs": ".d.mts", ".cjs": ".d.cts"}


def plan_moves(call: Call, drafts: Drafts, moves: Sequence[tuple[Snapshot, Edit]]) -> Plan:
    first = moves[0][0]
    routes = {Path(read.origin.source): _destination(call, read, edit) for read, edit in moves}
    asked = [_symbols(read, edit.anchor.strip() or edit.old_text.strip()) for read, edit in moves]
    is_one_route = len({(read.digest, read.title, edit.move) for read, edit in moves}) == 1
    if not (all(asked) and is_one_route if any(asked) else len(routes) == len(moves)):
        raise UsageError("One call moves whole files, each once, or else symbols of one file to one other file.")
    if {family(path.name) for route in routes.items() for path in route} != {family(first.file_name) or None}:
        raise PatchError(
            "move mends the imports of Python, JavaScript, TypeScript, Go and Java, one language at a time. "
            "Give the new path with its ending, or move the file with a command."
        )
    symbols = list({symbol.place: symbol for each in asked for symbol in each}.values())

    def plan(project: Project, origin: str) -> Plan:
        paths = {_in_project(project, old): _in_project(project, new) for old, new in routes.items()}
        if symbols and first.digest != project.snapshot(origin).digest:
            raise PatchError(f"{first.title} has changed since {first.handle} was made. Give its path as the handle.")
        tree, notes = _move_symbols(project, paths, symbols) if symbols else _move_files(project, paths)
        names = list(dict.fromkeys(each[0].name for each in asked if each))
        # The file that gains the code is written first, and leads the reply.
        for module in sorted(tree.modules.values(), key=lambda module: module.path not in paths.values()):
            if module.path != module.old_path:
                _require_own_name(tree, module.path)
            if module.is_changed:
                _draft(call, drafts, project, module)
        what, where = listed(names, _MAX_LISTED) or first.title, project.scope.title(paths[origin])
        done = f"moved {what} to {where}" if len(routes) == 1 else f"moved {plural(len(routes), 'file')}"
        left = [Use(project.snapshot(path), line, column, "possible use") for path, line, column in sorted(tree.doubts)]
        left += [use for old, new in paths.items() for use in _mentions(project, tree, old, new, names)]
        notes += project.gaps(Definition(origin, 1, "", "", "file", []), References([], [], sorted(tree.unparsed), []))
        return Plan(done, left, "may depend on the old place", notes)

    if not (found := with_project_of(call, Path(first.origin.source), plan)):
        raise PatchError(f"{first.title} is ignored or too large, so what imports it is not known.")
    return found


def _symbols(read: Snapshot, anchor: str) -> list[Symbol]:
    """A name's definitions, such as its overloads, and the methods that Go declares beside a type."""
    if not anchor or f"{anchor.rpartition('.')[2]}.java" == os.path.basename(
        read.file_name
    ):  # a Java class moves as its file
        return []
    targets = targets_of(anchor, read)
    symbols = [symbol for _, symbol in targets if symbol]
    if not (symbols := [symbol for symbol in symbols if symbol.qualified == anchor] or symbols):
        raise UsageError("move takes a symbol as its anchor, and not lines. For several symbols, use edits.")
    if len({symbol.qualified for symbol in symbols}) > 1:
        raise PatchError(f"{shorten(anchor)!r} has {candidates(targets, read)}. Name one.")
    if family(read.file_name) == "go" and (outline := dispatch.outline_of(read)):
        symbols += [one for one in outline.symbols if one.owner == symbols[0].qualified]
    for symbol in symbols:
        if symbol.parent or (symbol.owner and family(read.file_name) != "go" and not symbol.owner.endswith("exports")):
            raise PatchError(f"{symbol.qualified} is part of something else. Only a top-level symbol can move.")
        if symbol.in_doubt or not symbol.place.whole_lines:
            raise PatchError(f"{symbol.name} could not be parsed, or shares a line with other code.")
    return [with_comments(read, symbol) for symbol in symbols]


def _destination(call: Call, read: Snapshot, edit: Edit) -> Path:
    if read.origin.kind != "file":
        raise PatchError(f"{read.handle} is not a file, so nothing can move out of it. Give a path as the handle.")
    written = (edit.move or "").strip()
    path = call.workspace.access.locate(written)
    if os.path.isdir(path) or written.endswith(("/", os.sep)):
        path /= Path(read.origin.source).name
    call.workspace.access.check_writable(path)
    if os.path.realpath(path) == os.path.realpath(read.origin.source):
        raise PatchError(f"That is in {read.title} already.")
    return path


def _in_project(project: Project, path: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(project.scope.real_folder):
        raise PatchError(f"{path} is outside {project.scope.folder}, the project in which imports are mended.")
    inside = real.relative_to(project.scope.real_folder).as_posix()
    if os.path.lexists(path) and (inside not in project.files or path.is_symlink()):
        raise PatchError(f"{path.name} is ignored, too large or a symlink, so what imports it is not known.")
    return inside


def _move_symbols(project: Project, paths: dict[str, str], symbols: list[Symbol]) -> tuple[Tree, list[str]]:
    ((origin, target),) = paths.items()
    if family(origin) == "java":
        raise PatchError("In Java only whole files move: leave out the anchor.")
    if _stub_of(origin) in project.files:
        raise PatchError(f"{origin} has the stub {_stub_of(origin)}, in which symbols cannot be moved.")
    made = [*_new_packages(project, [target]), target] if target not in project.files else []
    tree = Tree(project.finder.resolver, origin, {}, made)
    if family(origin) == "go":
        return tree, GoMove(tree, target, symbols).make()
    more = _needs(project.snapshot(origin), tree.module(origin), symbols) if is_program(tree.module(origin)) else []
    more = [one for one in more if one.name not in tree.module(target).file.module.names]  # such as its logger
    notes = (
        [f"{listed([one.name for one in more], _MAX_LISTED)} moved too, as an import would run {origin}"]
        if more
        else []
    )
    return tree, notes + SymbolMove(tree, target, [*symbols, *more]).make()


def _needs(read: Snapshot, module: Module, symbols: list[Symbol]) -> list[Symbol]:
    """The other definitions that some use, but no value that is worked out from others, as it may be too early."""
    top = [one for one in outline.symbols if not one.parent] if (outline := dispatch.outline_of(read)) else []
    rows = {one: [node.start_point.row + 1 for node in module.uses(one.name)] for one in top}

    def used_by(user: Symbol) -> list[Symbol]:
        return [one for one in top if any(user.place.first <= row <= user.place.last for row in rows[one])]

    found = list(symbols)
    for user in found:  # the list grows
        fresh = [one for one in used_by(user) if all(one.name != other.name for other in found)]
        is_plain = (one for one in fresh if not (one.is_value and "(" in read.text.read(one.place) and used_by(one)))
        found += [with_comments(read, one) for one in is_plain if one.place.whole_lines]
    return found[len(symbols) :]


def _move_files(project: Project, paths: dict[str, str]) -> tuple[Tree, list[str]]:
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
    """Turns a module's new text into changes of whole lines, so that all others keep their bytes."""
    path, origin = project.scope.folder / module.path, project.snapshot(module.tree.origin)
    model = module.tree.before.module(module.old_path or module.tree.origin)
    if module.file.root.has_error and not model.file.root.has_error:
        raise PatchError(f"{module.path} would not parse after the move, so it has a form that cannot be handled.")
    if not module.old_path:
        draft = drafts.of(call.workspace.store.unsaved(file_origin(path, Decoding()), b"", Decoding()))
        draft.made_like = Path(origin.origin.source)
        ending = "\r\n" if "\r\n" in origin.text.read(Place(1, 1)) else "\n"
        draft.changes.append(Change(0, 0, module.data.decode().replace("\n", ending)))
        return
    draft = drafts.of(project.snapshot(module.old_path))
    draft.moved_to = path if module.path != module.old_path else None
    editor, old, new = draft.editor, *(data.decode().split("\n")[:-1] for data in (module.old_data, module.data))
    for old_start, old_stop, start, stop in hunks(old, new):
        # The parser's copy has lost any stray bytes and carriage returns.
        if any(draft.read.text.line(number + 1) != old[number] for number in range(old_start, old_stop)):
            raise PatchError(f"{draft.read.title} has bytes that are not valid text near L{old_start + 1}.")
        text, beside = "".join(f"{line}\n" for line in new[start:stop]), Place(max(1, old_start), max(1, old_start))
        if old_start < old_stop:
            draft.changes.append(editor.replace_place(Place(old_start + 1, old_stop), text))
        else:
            draft.changes.append(editor.insert(editor.bounds(beside), "after" if old_start else "before", text))


def _mentions(project: Project, tree: Tree, old: str, new: str, names: list[str]) -> Iterator[Use]:
    """The lines of any file that still spell the old place: docs, manifests, notebooks, strings."""
    file = PurePosixPath(old)
    word = file.parent.name if names and family(old) == "go" else module_name(old)
    stem, folder = re.escape(word), re.escape(file.parent.name)
    if not names:
        forms = [re.escape(file.name)] if file.name != PurePosixPath(new).name else []
        flat = rf"""(?:from|import|-m) {stem}|["']{stem}[.:]\w+|(?<![^\s"'`(])(?:\./)?{re.escape(file.name)}"""
        if _IMPORTED_AS.sub("", old) != _IMPORTED_AS.sub("", new):
            forms += [
                f"{folder}[./]{stem}" if folder else flat,
                rf"""(?:import_module|__import__)\(["']\.*{stem}["']""",
            ]
        forms = forms or [re.escape(old)]
    elif word and (family(old) != "go" or folder_of(old) != folder_of(new)):
        forms = [rf"{stem}(?:\.\w+#|[.:]| import .*\b){re.escape(name)}" for name in names]
        forms += [rf"""(?:import_module|__import__)\(["'][\w.]*\b{stem}["']"""]
    else:
        return
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])")
    for path in sorted(tree.sources.mentioning(word), key=tree.sources.order):
        module, text = tree.modules.get(tree.moved.get(path, path)), tree.sources.text(path)
        for number, line in enumerate(text.whole().split(text.newline), 1):
            found = pattern.search(line) if tree.sources.index.files[path].role != "generated" else None
            if found and (not module or line.strip().encode(errors="replace") in module.data):
                yield Use(project.snapshot(path), number, found.start(), "mention")
