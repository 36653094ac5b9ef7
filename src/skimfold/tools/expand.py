"""skim_expand. The index and the resolver load only for a name that is not in the handle's own text."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.core.errors import AccessError, AnchorError, NothingAroundError, SourceError, UsageError
from skimfold.core.outline import FUNCTION_KINDS, name_parts, parse_around, split_ranges
from skimfold.core.paging import Pager
from skimfold.core.regions import Folding, Note, Snapshot, Span
from skimfold.core.render import EXPANSION_BUDGET, MIN_BUDGET, Rendered, Renderer
from skimfold.core.text import Place
from skimfold.core.wording import listed, shorten
from skimfold.readers import dispatch
from skimfold.readers.data.pointer import fold_values
from skimfold.store.snapshots import HANDLE
from skimfold.tools.call import Call, Reply
from skimfold.tools.sources import capture, snapshot_of, source_notes

if TYPE_CHECKING:
    from skimfold.references.finder import Definition
    from skimfold.tools.project import Project


NAME = re.compile(r"(?!L?\d+$)[\w$]{1,200}(?:(?:\.#?|::|#)[\w$]{1,200}){0,8}[?!]?")  # and not lines or a heading
_MAX_EXPANDED = 8  # definitions of one name; more are a choice to make, not an answer
_MAX_LISTED = 12
_SHARING_PACKAGES = ("go", "java", "csharp")  # their files see the names of their neighbours without an import

_MAX_ANCHORS = 200
_MAX_FAILURE_NOTES = 3
_NEARBY_LINES = 10
_RANGE_IN_A_FILE = r"(.+?#L[\d:-]+)(?:,?\s+|$)"
_LATER_VALUES = re.compile(r"(/.*\*.*) after (\d{1,9})")  # as the "continue with" note of a pointer with `*` has it
_MAX_PATH_CHARS = 4096


def defined_in(call: Call, folder: Path, name: str, most: int = _MAX_EXPANDED) -> list[tuple[Snapshot, Definition]]:
    """Every definition of a name in a tree. Raises `AnchorError` for none, or for too many."""
    from skimfold.tools.project import with_project

    def look_up(project: Project) -> list[tuple[Snapshot, Definition]]:
        found = project.finder.definitions(name)
        if not found:
            near = project.finder.nearest(name)
            advice = f"Nearest: {', '.join(near)}." if near else "For a heading or a key, give path#anchor."
            where = project.scope.title("") or "the working folder"
            raise AnchorError(f"No definition of {shorten(name)!r} in {where}{project.denied_note()}. {advice}")
        if len(found) > most:
            some = "some" if most > 1 else "one"
            named = listed([f"{project.scope.title(one.path)}#{one.qualified}" for one in found], _MAX_LISTED)
            raise AnchorError(f"{shorten(name)!r} has {len(found)} definitions. Give {some} of: {named}.")
        return [(project.snapshot(one.path), one) for one in found]

    return with_project(call, folder, look_up)


def reached_from(call: Call, file: Snapshot, name: str) -> list[Span]:
    """The definitions that a file imports or inherits under a name."""
    if not _may_reach(file, name):
        return []  # a mistyped name is not worth indexing a tree for
    from skimfold.tools.project import with_project_of

    def look_up(project: Project, path: str) -> list[Span]:
        found = project.finder.definitions(name, path)
        # A handle means its own snapshot, and not what its file has gained since.
        found = [one for one in found if one.path != path or project.snapshot(path).digest == file.digest]
        return [Span(project.snapshot(one.path), place) for one in found for place in one.places]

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


def expand(
    call: Call,
    handle: str,
    anchors: list[str],
    numbered: bool = False,
    budget: int = EXPANSION_BUDGET,
    in_bytes: bool = False,
) -> Reply:
    anchors = [part for anchor in anchors for part in _split(anchor)]
    if not 0 < len(anchors) <= _MAX_ANCHORS:
        raise UsageError(f"Give from 1 to {_MAX_ANCHORS} anchors, such as L120-180 or a symbol's name.")
    found = _Found(call, handle, budget)
    snapshot = found.snapshot
    if snapshot and not snapshot.text.line_count and (empty := Renderer(budget, in_bytes).whole(snapshot, found.notes)):
        return Reply(empty)
    failures = []
    for anchor in anchors:
        call.check()
        try:
            found.add(anchor.strip())
        except (AnchorError, SourceError, AccessError) as failure:
            failures.append(failure)
    if not found.spans and not found.starred:
        raise failures[0]
    # The anchors that were found still come, which saves the caller a call.
    notes = list(dict.fromkeys(found.notes))
    notes += [Note(shorten(str(failure), budget // _MAX_FAILURE_NOTES)) for failure in failures[:_MAX_FAILURE_NOTES]]
    if len(failures) > _MAX_FAILURE_NOTES:
        notes.append(Note(f"{len(failures) - _MAX_FAILURE_NOTES} more anchors were not found"))
    page = _page(found, notes, numbered, budget, in_bytes)
    places = page.places if found.starred else [span.place for span in found.spans if span.snapshot is page.snapshot]
    # A handle's source was counted when the handle was made.
    is_first_read = page.snapshot and handle.strip() != page.snapshot.handle
    asked = " ".join(f"L{place.first}-{place.last}" for place in places)  # a name or a key may be a secret
    return Reply(page, "whole" if is_first_read else "other", places, asked=asked)


def _page(found: _Found, notes: list[Note], numbered: bool, budget: int, in_bytes: bool) -> Rendered:
    spans, starred, renderer = list(found.spans), found.starred, Renderer(budget, in_bytes)
    if budget < (needed := MIN_BUDGET * (len(starred) + bool(spans))):
        raise UsageError(f"So many pointers with * need a budget of at least {needed}.")
    pages: list[Rendered] = []
    for done, (snapshot, values) in enumerate(starred):  # each takes its share, and leaves what it does not need
        share = Renderer(renderer.budget // (len(starred) - done + bool(spans)), in_bytes)
        pages.append(share.view(snapshot, values, notes))
        notes, renderer = [], Renderer(renderer.budget - share.cost(pages[-1].parts), in_bytes)
    if spans:
        with_paths = any(span.snapshot is not found.snapshot for span in spans)
        pages.append(Pager(spans[0].snapshot, renderer, notes, numbered).page_across(spans, with_paths=with_paths))
    return Rendered("".join(page.text for page in pages), [part for page in pages for part in page.parts])


def _split(anchor: str) -> list[str]:
    """A "continue with" note may list several places, and come back as one anchor."""
    if "#L" in anchor and len(anchor) < _MAX_PATH_CHARS:
        places = re.findall(_RANGE_IN_A_FILE, anchor)
        if places and anchor.rstrip().endswith(places[-1]):
            return places
    return split_ranges(anchor)


class _Found:
    """What anchors name in a handle's snapshot, or in the files of a folder."""

    def __init__(self, call: Call, handle: str, budget: int) -> None:
        self._call, self._access, self._budget = call, call.workspace.access, budget
        self._folder = call.workspace.cwd
        self._snapshots: dict[str, Snapshot] = {}
        self.snapshot: Snapshot | None = None  # None for a folder
        self.spans: dict[Span, None] = {}  # in order, without repeats
        self.starred: list[tuple[Snapshot, Folding]] = []  # a list of values for each pointer with `*`
        self.notes: list[Note] = []
        if not HANDLE.fullmatch(handle.strip()) and os.path.isdir(folder := self._access.locate(handle)):
            self._folder = folder
        else:
            self.snapshot = snapshot_of(call, handle)
            self._snapshots[self.snapshot.handle] = self.snapshot
            self.notes = source_notes(call, self.snapshot, handle)

    def add(self, anchor: str) -> None:
        if not self.snapshot:
            if not self._add_by_path(anchor):
                self._add_by_name(anchor)
            return
        try:
            self._add_in(self.snapshot, anchor)
        except AnchorError:
            # A page that showed another file's definition goes on with `path#anchor`.
            if not (self.snapshot.origin.on_disk and "#" in anchor and self._add_by_path(anchor)):
                raise

    def _add_by_path(self, anchor: str) -> bool:
        """`path#anchor`, or a path alone. It counts from the folder, or else from where replies count paths."""
        marks = [mark.start() for mark in re.finditer("#", anchor[:_MAX_PATH_CHARS]) if mark.start()]
        for end in [*marks, len(anchor)]:
            for base in (self._folder, self._call.workspace.cwd):
                if os.path.isfile(path := base / os.path.expanduser(anchor[:end])):
                    snapshot = capture(self._call, self._access.locate(self._access.title(str(path))))
                    self._add_in(self._known(snapshot), anchor[end + 1 :] or "L1-")
                    return True
        return False

    def _add_in(self, snapshot: Snapshot, anchor: str) -> None:
        later = _LATER_VALUES.fullmatch(anchor)
        anchor, skipped = (later[1], int(later[2])) if later else (anchor, 0)
        try:
            targets = dispatch.resolve(anchor, snapshot)
        except NothingAroundError:
            line, end = parse_around(anchor, snapshot.text) or 1, snapshot.text.line_count
            self.notes.append(Note(f"no definition holds line {line} of {snapshot.title}; these are the lines near it"))
            targets = [(Place(max(1, line - _NEARBY_LINES), min(end, line + _NEARBY_LINES)), None)]
        except AnchorError:
            if self._add_reached_from(snapshot, anchor):
                return
            if not (targets := [(one.place, None) for one in dispatch.subtables(snapshot, anchor)]):
                raise  # or else it is a table that has no header of its own
        if any(symbol and symbol.in_doubt for _, symbol in targets):
            self.notes.append(Note(f"{shorten(anchor)} could not be parsed to its end, so it may go on past this span"))
        if values := [symbol for _, symbol in targets if symbol and symbol.kind == "value"]:
            self.starred.append((snapshot, fold_values(snapshot.text, anchor, values, skipped, self._budget)))
        else:
            for place, symbol in targets:
                inner = dispatch.subtables(snapshot, symbol.qualified) if symbol else []
                places = [place, *(one.place for one in inner)]
                self.spans |= dict.fromkeys(Span(snapshot, one) for one in places)

    def _add_by_name(self, name: str) -> None:
        if not NAME.fullmatch(name):
            self._access.locate(name.partition("#")[0] or ".")  # a denied path is refused whether or not it exists
            raise AnchorError(f"{shorten(name)!r} is no file or symbol. With a folder as the handle, give path#anchor.")
        found = defined_in(self._call, self._folder, name)
        self._add_spans([Span(snapshot, place) for snapshot, one in found for place in one.places])

    def _add_reached_from(self, snapshot: Snapshot, name: str) -> bool:
        """A name that a file lacks may be one that it imports or inherits."""
        spans = reached_from(self._call, snapshot, name)
        if elsewhere := [
            *dict.fromkeys(span.snapshot.title for span in spans if span.snapshot.title != snapshot.title)
        ]:
            self.notes.append(Note(f"{name} is not defined in {snapshot.title}, but in {listed(elsewhere, 3)}"))
        self._add_spans(spans)
        return bool(spans)

    def _add_spans(self, spans: list[Span]) -> None:
        for snapshot, place in spans:
            self.spans[Span(self._known(snapshot), place)] = None

    def _known(self, snapshot: Snapshot) -> Snapshot:
        """One object for each handle, so that equal spans are seen to be equal."""
        if snapshot.handle not in self._snapshots:
            self._snapshots[snapshot.handle] = snapshot
            self.notes += [Note(f"{snapshot.title}: {note}") for note in snapshot.origin.notes]
        return self._snapshots[snapshot.handle]
