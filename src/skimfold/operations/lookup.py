"""Finds the text of a name's definitions in other files. The index and the resolver load only if it comes to that."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.core.anchors import name_parts
from skimfold.core.errors import AnchorError, SourceError
from skimfold.core.outline import FUNCTION_KINDS
from skimfold.core.regions import Span
from skimfold.core.snapshot import Snapshot
from skimfold.core.wording import listed, shorten
from skimfold.operations.call import Call
from skimfold.readers import dispatch

if TYPE_CHECKING:
    from skimfold.operations.find.project import Project
    from skimfold.repo.references.finder import Definition

NAME = re.compile(r"(?!L?\d+$)[\w$]{1,200}(?:(?:\.#?|::|#)[\w$]{1,200}){0,8}[?!]?")  # and not lines or a heading
_MAX_EXPANDED = 8  # definitions of one name; more are a choice to make, not an answer
_MAX_LISTED = 12
_SHARING_PACKAGES = ("go", "java", "csharp")  # their files see the names of their neighbours without an import


def defined_in(call: Call, folder: Path, name: str) -> list[Span]:
    """Every definition of a name in a tree. Raises `AnchorError` for none, or for too many."""
    from skimfold.operations.find.project import with_project

    def look_up(project: Project) -> list[Span]:
        found = project.finder.definitions(name)
        if not found:
            near = project.finder.nearest(name)
            advice = f"Nearest: {', '.join(near)}." if near else "For a heading or a key, give path#anchor."
            where = project.scope.title("") or "the working folder"
            raise AnchorError(f"No definition of {shorten(name)!r} in {where}{project.denied_note()}. {advice}")
        if len(found) > _MAX_EXPANDED:
            named = listed([f"{project.scope.title(one.path)}#{one.qualified}" for one in found], _MAX_LISTED)
            raise AnchorError(f"{shorten(name)!r} has {len(found)} definitions. Give some of: {named}.")
        return _spans(project, found)

    return with_project(call, folder, look_up)


def reached_from(call: Call, file: Snapshot, name: str) -> list[Span]:
    """The definitions that a file imports or inherits under a name."""
    if not _may_reach(file, name):
        return []  # a mistyped name is not worth indexing a tree for
    from skimfold.operations.find.project import with_project_of

    def look_up(project: Project, path: str) -> list[Span]:
        found = project.finder.definitions(name, path)
        # A handle means its own snapshot, and not what its file has gained since.
        return _spans(
            project, [one for one in found if one.path != path or project.snapshot(path).digest == file.digest]
        )

    try:
        return with_project_of(call, Path(file.origin.source), look_up) or []
    except SourceError:  # the tree is too large to index, which is no answer to what was asked
        return []


def _may_reach(file: Snapshot, name: str) -> bool:
    if file.origin.kind != "file" or not NAME.fullmatch(name) or not (outline := dispatch.outline_of(file)):
        return False
    imports = "".join(map(file.text.read, outline.imports))
    has_heirs = bool(imports) and any(symbol.kind not in FUNCTION_KINDS for symbol in outline.definitions)
    is_spelled = name_parts(name)[0] in file.text.whole()
    return is_spelled or has_heirs or "*" in imports or outline.language in _SHARING_PACKAGES


def _spans(project: Project, found: list[Definition]) -> list[Span]:
    return [Span(project.snapshot(one.path), place) for one in found for place in one.places]
