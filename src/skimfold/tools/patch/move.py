"""Plans the moves of one call: some symbols of one file to another, or whole files."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from skimfold.core.decoding import Decoding
from skimfold.core.edits import Change, hunks
from skimfold.core.errors import PatchError, UsageError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers import dispatch
from skimfold.references.finder import Definition, References
from skimfold.references.rewriting import Module, Tree, family
from skimfold.repo.folders import folders_above
from skimfold.tools.call import Call
from skimfold.tools.patch import move_modules, move_packages
from skimfold.tools.patch.draft import Draft, Drafts, Edit, candidates, targets_of
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, with_project_of
from skimfold.tools.sources import file_origin

_MAX_LISTED = 5
_STUBS = {".py": ".pyi", ".js": ".d.ts", ".mjs": ".d.mts", ".cjs": ".d.cts"}


def plan_moves(call: Call, drafts: Drafts, moves: Sequence[tuple[Snapshot, Edit]]) -> Plan:
    first = moves[0][0]
    symbols = [
        symbol for read, edit in moves for symbol in _symbols(read, edit.anchor.strip() or edit.old_text.strip())
    ]
    routes = {Path(Drafts().of(read).read.origin.source): _destination(call, read, edit) for read, edit in moves}
    if symbols and (len(symbols) < len(moves) or len({(read.title, edit.move) for read, edit in moves}) > 1):
        raise UsageError("One call moves whole files, or else symbols of one file to one other file.")
    if {family(path.name) for route in routes.items() for path in route} != {family(first.file_name) or None}:
        raise PatchError(
            "move mends the imports of Python, JavaScript, TypeScript, Go and Java, one language at a time, "
            "and cannot turn one into another. Give the new path with its ending, or move the file with a command."
        )

    def plan(project: Project, origin: str) -> Plan:
        paths = {_in_project(project, old): _in_project(project, new) for old, new in routes.items()}
        tree, notes = (_move_symbols if symbols else _move_files)(project, paths, symbols)
        for read, _ in moves:
            if read.digest != project.snapshot(_in_project(project, Path(read.origin.source))).digest and symbols:
                raise PatchError(f"{read.title} has changed since {read.handle} was made. Give its path as the handle.")
        # The file that gains the code is written first, and leads the reply.
        for module in sorted(tree.modules.values(), key=lambda module: module.path not in paths.values()):
            if module.is_changed:
                _draft(call, drafts, project, module)
        names = list(
            dict.fromkeys(symbol.name for symbol in symbols if not symbol.owner) or [symbols[0].name] if symbols else []
        )
        what = listed(names, _MAX_LISTED) or (first.title if len(routes) == 1 else plural(len(routes), "file"))
        done = f"moved {what}" + (f" to {project.scope.title(paths[origin])}" if len(routes) == 1 else "")
        left = list(_left(project, tree, paths, names))
        return Plan(done, left, "may depend on the old place", [*notes, *_denied(project, origin)])

    if not (found := with_project_of(call, Path(first.origin.source), plan)):
        raise PatchError(f"{first.title} is ignored or too large, so what imports it is not known.")
    return found


def _symbols(read: Snapshot, anchor: str) -> list[Symbol]:
    """A name's definitions, such as its overloads."""
    targets = targets_of(anchor, read) if anchor else []
    symbols = [symbol for _, symbol in targets if symbol]
    symbols = [symbol for symbol in symbols if symbol.qualified == anchor] or symbols
    if targets and not symbols:
        raise UsageError("move takes a symbol as its anchor, and not lines. For several symbols, use edits.")
    if len({symbol.qualified for symbol in symbols}) > 1:
        raise PatchError(f"{shorten(anchor)!r} has {candidates(targets, read)}. Name one.")
    for symbol in symbols:
        if symbol.parent:
            raise PatchError(
                f"{symbol.qualified} is part of {symbol.parent.qualified}. Only a top-level symbol can move."
            )
        if symbol.in_doubt or not symbol.place.whole_lines:
            raise PatchError(f"{symbol.name} could not be parsed, or shares a line with other code.")
    outline = dispatch.outline_of(read)
    symbols = [_with_comments(read, symbol) for symbol in symbols]
    return symbols + [
        one for one in (outline.symbols if outline and symbols else ()) if one.owner == symbols[0].qualified
    ]


def _with_comments(read: Snapshot, symbol: Symbol) -> Symbol:
    """In Python, those above a definition are not part of its span."""
    first = symbol.place.first
    while first > 1 and re.match(r"#(?!!|.*coding[:=])", read.text.line(first - 1)):
        first -= 1
    return dataclasses.replace(symbol, place=symbol.place._replace(first=first))


def _destination(call: Call, read: Snapshot, edit: Edit) -> Path:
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
        raise PatchError(f"{project.scope.title(inside)} is ignored, too large or behind a symlink.")
    return inside


def _move_symbols(project: Project, paths: dict[str, str], symbols: list[Symbol]) -> tuple[Tree, list[str]]:
    ((origin, target),) = paths.items()
    if family(origin) == "java":
        raise PatchError("In Java only whole files move: leave out the anchor.")
    if _stub(project, origin):
        raise PatchError(f"{origin} has the stub {_stub(project, origin)}, in which symbols cannot be moved.")
    made = [*_new_packages(project, [target]), target] if target not in project.files else []
    tree = Tree(project.finder.sources, origin, {}, made)
    mover = move_packages.move_go if family(origin) == "go" else move_modules.move_symbols
    return tree, mover(project.finder.resolver, tree, target, symbols)


def _move_files(project: Project, paths: dict[str, str], symbols: list[Symbol]) -> tuple[Tree, list[str]]:
    if taken := [new for new in paths.values() if new in project.files or list(paths.values()).count(new) > 1]:
        raise PatchError(f"{project.scope.title(taken[0])} exists already. Choose another path, or move symbols to it.")
    stubs = {stub: _stub_of(new) for old, new in paths.items() if (stub := _stub(project, old)) and _stub_of(new)}
    origin = next(iter(paths))
    tree = Tree(project.finder.sources, origin, stubs | paths, _new_packages(project, list(paths.values())))
    for path in tree.moved:
        tree.module(path)
    if family(origin) == "go":
        return tree, move_packages.move_go(project.finder.resolver, tree, paths[origin], [])
    mover = move_packages.move_java if family(origin) == "java" else move_modules.move_files
    return tree, mover(project.finder.resolver, tree)


def _stub_of(path: str) -> str:
    stem, ending = os.path.splitext(path)
    return stem + _STUBS[ending] if ending in _STUBS else ""


def _stub(project: Project, path: str) -> str:
    return stub if (stub := _stub_of(path)) in project.files else ""


def _new_packages(project: Project, paths: list[str]) -> list[str]:
    """A new folder in a Python package is a package too, or else it might be left out of a wheel."""
    made: list[str] = []
    for path in (path for path in paths if family(path) == "python"):
        for above, folder in pairwise(reversed(folders_above(path))):
            is_new = not os.path.lexists(project.scope.folder / folder)
            if is_new and (f"{above}__init__.py" in project.files or f"{above}__init__.py" in made):
                made.append(f"{folder}__init__.py")
    return [path for path in dict.fromkeys(made) if path not in paths]


def _draft(call: Call, drafts: Drafts, project: Project, module: Module) -> None:
    """Turns a module's new text into changes of whole lines, so that all others keep their bytes."""
    path, origin = project.scope.folder / module.path, project.snapshot(module.tree.origin)
    if (
        module.tokens.root.has_error
        and not module.tree.before.module(module.old_path or module.tree.origin).tokens.root.has_error
    ):
        raise PatchError(f"{module.path} would not parse after the move, so it has a form that cannot be handled.")
    if not module.old_path:
        draft = drafts.of(call.workspace.store.unsaved(file_origin(path, Decoding()), b"", Decoding()))
        draft.made_like = Path(origin.origin.source)
        ending = "\r\n" if "\r\n" in origin.text.read(Place(1, 1)) else "\n"
        draft.changes.append(Change(0, 0, module.data.decode().replace("\n", ending)))
        return
    draft = drafts.of(project.snapshot(module.old_path))
    draft.moved_to = path if module.path != module.old_path else None
    _require_plain_text(draft, module)
    old, new = (data.decode().split("\n")[:-1] for data in (module.old_data, module.data))
    for old_start, old_stop, start, stop in hunks(old, new):
        editor, text = draft.editor, "".join(f"{line}\n" for line in new[start:stop])
        if old_start < old_stop:
            draft.changes.append(editor.replace_place(Place(old_start + 1, old_stop), text))
        else:
            line = max(1, old_start)
            draft.changes.append(
                editor.insert(editor.bounds(Place(line, line)), "after" if old_start else "before", text)
            )


def _require_plain_text(draft: Draft, module: Module) -> None:
    """The parser's copy has lost stray bytes and carriage returns, which a move must not."""
    chars = draft.editor.chars.replace("\r\n" if draft.read.text.newline == "\n" else "\r", "\n")
    if module.data != module.old_data and chars.removesuffix("\n") != module.old_data.decode().removesuffix("\n"):
        raise PatchError(f"{draft.read.title} holds bytes that are not valid text, so it cannot be rewritten safely.")


def _denied(project: Project, origin: str) -> list[str]:
    return project.gaps(Definition(origin, 1, "", "", "file", []), References([], [], [], []))


def _left(project: Project, tree: Tree, paths: dict[str, str], names: list[str]) -> Iterator[Use]:
    """What the mover was unsure of, and the lines of any file that still spell the old place."""
    for path, line, column in sorted(tree.doubts):
        yield Use(project.snapshot(path), line, column, "possible use")
    for old, new in paths.items():
        folder, stem = Path(old).parent.name, move_modules.module_name(old)
        if names:
            qualifier = folder if family(old) == "go" else stem
            if family(old) == "go" and Path(old).parent == Path(new).parent:
                continue
            word, form = (
                qualifier,
                rf"{re.escape(qualifier)}(?:\.\w+#|[.:]| import .*\b)(?:{'|'.join(map(re.escape, names))})",
            )
        else:
            forms = [Path(old).name] if Path(old).name != Path(new).name else []
            forms += [f"{folder}{mark}{stem}" for mark in "./"] if folder else []
            word, form = stem, "|".join(map(re.escape, forms)) or "(?!)"
        pattern = re.compile(rf"(?<![\w-])(?:{form})(?![\w-])")
        for path in sorted(tree.sources.mentioning(word), key=tree.sources.order):
            module, lines = tree.modules.get(tree.moved.get(path, path)), tree.sources.text(path).whole().split("\n")
            for number, chars in enumerate(lines, 1):
                if (found := pattern.search(chars)) and (
                    not module or chars.strip().encode(errors="replace") in module.data
                ):
                    yield Use(project.snapshot(path), number, found.start(), "mention")
