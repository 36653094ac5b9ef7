"""skim_patch."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.errors import AnchorError, PatchError, SkimError, SourceError, UsageError
from skimfold.core.outline import format_place, parse_place, split_ranges
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten, stub_refusal
from skimfold.store.snapshots import HANDLE, MAX_COPIED_BYTES
from skimfold.tools.call import Call, Reply
from skimfold.tools.expand import NAME, defined_in, reached_from
from skimfold.tools.patch import report
from skimfold.tools.patch.draft import UNTOUCHED, Draft, Drafts, Edit, at_old_text, plan_anchored
from skimfold.tools.patch.report import Plan
from skimfold.tools.patch.writing import write
from skimfold.tools.sources import capture, snapshot_of

_AFTER_PATH = re.compile(r"(?=(([:-])(\d{1,9})\2))")  # `:12:` for a match, `-12-` for a line of context
_PATH_AND_LINES = re.compile(r"(.+?)(?:[:#]L?(\d{1,9})(?:-(\d{1,9}))?)?")
_MAX_PATH_CHARS = 1024
_MAX_LISTED = 5

_MAX_EDITS = 200


class _Match(NamedTuple):
    row: int  # in the result
    path: str
    line: int
    text: str


def _plan_matches(call: Call, drafts: Drafts, result: Snapshot, edit: Edit) -> list[str]:
    """An edit of a grep's result changes the matched lines in their files. Gives the notes for the reply."""
    if not edit.old_text or "\n" in edit.old_text:
        raise UsageError(f"{result.handle} is a search result: give old_text, within one line, to say what changes.")
    if result.text.size > MAX_COPIED_BYTES:
        raise PatchError(f"{result.handle} is over {MAX_COPIED_BYTES >> 20} MB. Narrow the search.")
    if not edit.anchor and any(call.workspace.access.denies_quoting(quote.path) for quote in result.origin.quotes):
        raise PatchError(f"{result.handle} has matches in a file that is now denied. Search again, or pick by anchor.")
    picked = _picked(list(_matches(call, result)), edit.anchor.strip(), result)
    by_path: dict[str, list[_Match]] = {}
    for match in picked:
        if edit.old_text in match.text:
            by_path.setdefault(match.path, []).append(match)
    if not by_path:
        raise PatchError(f"old_text {shorten(edit.old_text)!r} is in none of the matched lines. It is not a pattern.")
    changed: list[str] = []
    for path, matches in by_path.items():
        call.check()
        draft = drafts.of(capture(call, call.workspace.access.locate(path)))
        for match in matches:
            if not _is_unchanged(match, draft.read.text):
                changed.append(f"{path}:{match.line}")
            elif not changed:
                draft.changes += at_old_text(draft, [Place(match.line, match.line)], edit, f"{path}:{match.line}")
    if changed:
        raise PatchError(
            f"{plural(len(changed), 'matched line')} changed or moved after {result.handle} was made: "
            f"{listed(changed, _MAX_LISTED)}. Search again, and patch with the new handle."
        )
    left = [f"{match.path}:{match.line}" for match in picked if edit.old_text not in match.text]
    return [f"left {plural(len(left), 'matched line')} without old_text: {listed(left, _MAX_LISTED)}"] if left else []


def _matches(call: Call, result: Snapshot) -> Iterator[_Match]:
    is_file = functools.cache(lambda path: os.path.isfile(call.workspace.cwd / path))
    for row in range(1, result.text.line_count + 1):
        chars = result.text.line(row)
        if (mark := _end_of_path(chars, is_file)) and mark[2] == ":":
            yield _Match(row, chars[: mark.start()], int(mark[3]), chars[mark.end(1) :])


def _end_of_path(chars: str, is_file: Callable[[str], bool]) -> re.Match[str] | None:
    """Names hold colons and dashes too, so the disk decides. A file that is gone is reported when it is opened."""
    marks = list(_AFTER_PATH.finditer(chars, 1, _MAX_PATH_CHARS))
    existing = (mark for mark in reversed(marks) if is_file(chars[: mark.start()]))
    return next(existing, None) or next((mark for mark in marks if mark[2] == ":"), None)


def _picked(matches: list[_Match], anchor: str, result: Snapshot) -> list[_Match]:
    """An anchor lists rows of the result (`L2-5`), or files, folders and their lines (`lib/cart.py:41`)."""
    if not matches:
        raise PatchError(f"{result.handle} has no path:line:text lines. Search with skim_grep, and use its handle.")
    if not anchor:
        return matches
    is_one_path = any(match.path == anchor for match in matches)
    rows: set[int] = set()
    for part in [anchor] if is_one_path else re.split(r",\s*", ",".join(split_ranges(anchor))):
        if place := parse_place(part, result.text, clamp=False):
            found = {match.row for match in matches if place.first <= match.row <= place.last}
        else:
            found = {match.row for match in matches if _is_at(match, part)}
        if not found:
            raise PatchError(
                f"{shorten(part)!r} picks no matched line. "
                f"Give rows of {result.handle} (L2-5), a path, or path:line, with commas between several."
            )
        rows |= found
    return [match for match in matches if match.row in rows]


def _is_at(match: _Match, place: str) -> bool:
    if not (found := _PATH_AND_LINES.fullmatch(place)):
        return False
    if found[2]:
        return match.path == found[1] and int(found[2]) <= match.line <= int(found[3] or found[2])
    return f"{match.path}/".startswith(f"{place.removesuffix('/')}/")


def _is_unchanged(match: _Match, text: Text) -> bool:
    if not 1 <= match.line <= text.line_count:
        return False
    line = text.line(match.line)
    # A search prints UTF-16 as text, and any other encoding as its own bytes.
    printed = match.text.removeprefix("\ufeff") if match.line == 1 else match.text
    return line == printed or text.decoding.encode(line) == printed.encode("utf-8", "surrogateescape")


def patch(call: Call, handle: str, edits: list[dict[str, Any]] | None = None, **single: Any) -> Reply:
    if edits and any(single.values()):
        given = next(name for name, value in single.items() if value)
        raise UsageError(f"Give either edits or {given}, not both: each item of edits takes its own {given}.")
    if len(edits or ()) > _MAX_EDITS:
        raise UsageError(f"One call takes at most {_MAX_EDITS} edits.")
    wanted = [Edit(**{**item, "handle": item.get("handle") or handle}) for item in edits or [single]]
    if refusal := next(filter(None, (stub_refusal(edit.new_text or "") for edit in wanted)), ""):
        raise PatchError(refusal)
    moves: list[tuple[Snapshot, Edit]] = []
    if 0 < sum(edit.move is not None for edit in wanted) < len(wanted):  # it could not mend what the others add
        raise UsageError(f"A move cannot share a call with other kinds of edit. {UNTOUCHED}")
    drafts, notes = Drafts(), []
    plans: list[Plan] = []
    snapshots: dict[str, Snapshot] = {}
    for number, edit in enumerate(wanted, 1):
        with _nothing_written(f"Edit {number}: " if len(wanted) > 1 else ""):
            call.check()
            edit.check()
            if edit.move and len(wanted) == 1 and not (edit.anchor or edit.old_text) and _folder(call, edit):
                from skimfold.tools.patch.move.plan import plan_folder_move

                plans.append(plan_folder_move(call, drafts, edit))
                continue
            edit = _in_one_file(call, edit)
            read = snapshots[edit.handle] = snapshots.get(edit.handle) or _snapshot(call, edit.handle)
            if edit.move is not None:
                moves.append((read, edit))
            elif edit.rename is not None:
                from skimfold.tools.patch.rename import plan_rename  # it brings the index and the resolver

                plans.append(plan_rename(call, drafts, read, edit))
            elif read.handle != edit.handle.strip() and not (edit.old_text or edit.where):
                raise UsageError(
                    f"With a path such as {shorten(edit.handle)!r}, give old_text (the text to change) to prove what "
                    "was read. Without that, skim_patch needs a handle: the first word of a header from open, expand "
                    "or find."
                )
            elif read.origin.kind == "grep":
                notes += _plan_matches(call, drafts, read, edit)
            else:
                _plan_in_file(call, drafts.of(read), edit)
    with _nothing_written(""):
        if moves:
            from skimfold.tools.patch.move.plan import plan_moves

            plans.append(plan_moves(call, drafts, moves))
        for draft in [one for one in drafts.values() if one.deleted]:
            from skimfold.tools.patch.delete import plan_deletion

            plans += filter(None, [plan_deletion(call, drafts, draft)])
    patched = write(call, list(drafts.values()))
    brief = all(edit.rename is not None or edit.move is not None for edit in wanted)
    return Reply(report.describe(call, patched, notes, plans, brief), asked=" ".join(edit.anchor for edit in wanted))


@contextlib.contextmanager
def _nothing_written(lead: str) -> Iterator[None]:
    try:
        yield
    except SkimError as error:
        raise type(error)(f"{lead}{error} {UNTOUCHED}") from None


def _folder(call: Call, edit: Edit) -> Path | None:
    path = None if HANDLE.fullmatch(edit.handle.strip()) else call.workspace.access.locate(edit.handle)
    return path if path and os.path.isdir(path) else None


def _in_one_file(call: Call, edit: Edit) -> Edit:
    """With a folder as the handle, the anchor says which file is meant."""
    access, anchor = call.workspace.access, edit.anchor.strip()
    if not (folder := _folder(call, edit)):
        return edit
    anchor = anchor or (edit.old_text.strip() if edit.rename else "")
    path, _, inner = anchor.partition("#")
    for base in (folder, call.workspace.cwd) if path else ():
        if os.path.isfile(base / path):
            return dataclasses.replace(edit, handle=access.title(str(base / path)), anchor=inner)
    if edit.move and not anchor:
        raise UsageError(f"{shorten(edit.handle)} is a folder, which moves in a call of its own.")
    if not NAME.fullmatch(anchor):
        raise UsageError(f"{shorten(edit.handle)} is a folder, so the anchor must be a symbol or path#anchor.")
    ((snapshot, definition),) = defined_in(call, folder, anchor, most=1)
    return dataclasses.replace(edit, handle=snapshot.title, anchor=definition.qualified)


def _plan_in_file(call: Call, draft: Draft, edit: Edit) -> None:
    try:
        plan_anchored(draft, edit)
    except AnchorError as error:
        if not (spans := reached_from(call, draft.read, edit.anchor.strip())):
            raise
        snapshot, place = spans[0]
        raise AnchorError(f"{error} It is defined in {snapshot.title} {format_place(place, snapshot.text)}.") from None


def _snapshot(call: Call, handle: str) -> Snapshot:
    if not HANDLE.fullmatch(handle.strip()) and not os.path.lexists(call.workspace.access.locate(handle)):
        raise SourceError(
            f"{shorten(handle, 200)} does not exist, and only a move creates files. "
            "Check the path, or create the file with your own write tool or a command."
        )
    return snapshot_of(call, handle)
