"""skim_patch: places edits on the text that was read, and writes them without losing anyone's work."""

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from skimfold.core.anchors import format_place
from skimfold.core.decoding import Decoding
from skimfold.core.edits import Change, Editor
from skimfold.core.errors import PatchError, SkimError, UsageError
from skimfold.core.outline import Symbol
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.patch import report
from skimfold.operations.sources import file_origin, read_file, snapshot_of
from skimfold.readers import dispatch
from skimfold.store.blobs import digest_of
from skimfold.store.files import locked, replace_file
from skimfold.store.lineage import Splice, carry
from skimfold.store.snapshots import HANDLE, MAX_COPIED_BYTES

MAX_EDITS = 200
_MAX_CANDIDATES = 10
_UNTOUCHED = "Nothing was written."


class _Edit(NamedTuple):
    name: str  # for messages
    start: int  # in bytes
    stop: int
    new: str


def patch(call: Call, handle: str, edits: list[dict[str, str]] | None = None, **edit: str) -> Reply:
    if edits and any(edit.values()):
        raise UsageError("Give either edits, or anchor, new_text and old_text; not both.")
    edits = edits or [edit]
    if len(edits) > MAX_EDITS:
        raise UsageError(f"One call takes at most {MAX_EDITS} edits.")
    if not HANDLE.fullmatch(handle.strip()):
        raise UsageError(
            f"skim_patch needs a handle, not a path such as {shorten(handle)!r}: the handle proves what was read. "
            "Open or expand the file, and give the first word of that reply's header."
        )
    read = snapshot_of(call, handle)
    editor = _editor_for(read, handle)
    changes = [_plan(read, editor, edit, f"Edit {number}: " * (len(edits) > 1)) for number, edit in enumerate(edits, 1)]
    placed = _in_bytes(read, editor, changes)
    path = Path(read.origin.source)
    with locked(call.workspace.home, path):
        before, status = read_file(path, read.title)
        placed = _carried(call, read, before, placed)
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise PatchError(f"{read.title} is read-only. {_UNTOUCHED} Make it writable first, if that is meant.")
        earlier, result, splices = _write(call, read, before, placed)
    warnings = report.removed_parts(read, editor, [change for _, change in changes])
    if status.st_nlink > 1 and splices:
        warnings.append("the file had other hard links, which keep the old text")
    asked = " ".join(edit.get("anchor", "") for edit in edits)
    return Reply(report.describe(earlier, result, splices, warnings), asked=asked)


def _editor_for(read: Snapshot, handle: str) -> Editor:
    text = read.text
    if read.handle != handle.strip() or read.origin.kind != "file":
        what = {"archive": "a gzip file's content", "grep": "a search result"}.get(read.origin.kind, "saved output")
        raise PatchError(f"{handle} is {what}, not a file that can be patched. Open the file itself for its handle.")
    if text.size > MAX_COPIED_BYTES:
        raise PatchError(f"{read.title} is over {MAX_COPIED_BYTES >> 20} MB, which is too large to patch.")
    editor = Editor(text)
    if text.decoding.mark + text.decoding.encode(editor.chars) != text.read_bytes(0, text.size):
        raise PatchError(f"{read.title} is not valid {text.decoding.codec}, so it cannot be patched safely.")
    return editor


def _plan(read: Snapshot, editor: Editor, edit: dict[str, str], label: str) -> tuple[str, Change]:
    """The edit's name for messages, and what it changes in the text that was read."""
    anchor, old_text, new_text = edit.get("anchor", "").strip(), edit.get("old_text", ""), edit.get("new_text")
    try:
        if new_text is None:
            raise UsageError('new_text is missing. To delete, give "".')
        if not anchor and not old_text and editor.chars:
            raise UsageError("Give an anchor, old_text or both, to say what to replace.")
        place = read.text.everything
        if anchor and (editor.chars or anchor not in ("L1", "L1-")):
            place, symbol = _target(anchor, read)
            if symbol and not old_text:
                _spare_neighbours(read, symbol, new_text)
        if old_text:
            change = editor.replace_occurrence(place, old_text, new_text, shorten(anchor) or read.title)
        else:
            change = editor.replace_place(place, new_text)
    except SkimError as error:
        raise type(error)(f"{label}{error} {_UNTOUCHED}") from None
    return shorten(anchor) or f"the text at L{editor.line_at(change.start)}", change


def _target(anchor: str, read: Snapshot) -> tuple[Place, Symbol | None]:
    found = dispatch.resolve(anchor, read, strict=True)
    if len(found) == 1:
        return found[0]
    names = [f"{symbol.qualified} {format_place(place, read.text)}" for place, symbol in found if symbol]
    listed = ", ".join(shorten(name) for name in names[:_MAX_CANDIDATES])
    lines, symbol = found[0]
    if not symbol:
        raise PatchError(f"{anchor!r} may mean L{lines.first}-{lines.last}, or {listed}. Give one range.")
    raise PatchError(f"{shorten(anchor)!r} has {len(found)} definitions: {listed}. Give one range.")


def _spare_neighbours(read: Snapshot, symbol: Symbol, new_text: str) -> None:
    """One statement may define several names, as `int low, high;` does. Replacing one must not drop the others."""
    outline = dispatch.outline_of(read)
    for other in outline.symbols if outline else ():
        shares = other.place == symbol.place and other.parent is symbol.parent and other.name != symbol.name
        if shares and not re.search(rf"(?<!\w){re.escape(other.name)}(?!\w)", new_text):
            raise PatchError(
                f"The text of {shorten(symbol.name)} also defines {shorten(other.name)}, which new_text drops. "
                f"Use old_text, or {format_place(symbol.place, read.text)} if that is meant."
            )


def _in_bytes(read: Snapshot, editor: Editor, changes: list[tuple[str, Change]]) -> list[_Edit]:
    """The changes in file order, with byte offsets."""
    decoding, ordered = read.text.decoding, sorted(changes, key=lambda named: named[1][:2])
    for (first_name, first), (second_name, second) in pairwise(ordered):
        if second.start < first.stop or second[:2] == first[:2]:
            raise PatchError(f"The edits to {first_name} and {second_name} overlap. {_UNTOUCHED} Merge them.")
    edits, offset, done = [], len(decoding.mark), 0
    for name, change in ordered:
        start = offset + len(decoding.encode(editor.chars[done : change.start]))
        offset, done = start + len(decoding.encode(editor.chars[change.start : change.stop])), change.stop
        edits.append(_Edit(name, start, offset, change.new))
    return edits


def _carried(call: Call, read: Snapshot, present: bytes, edits: list[_Edit]) -> list[_Edit]:
    """The edits moved across skimfold's own patches since the handle was made."""
    again = f"{_UNTOUCHED} Open or expand it by its path, check the present text, and patch with the new handle."
    patches = call.workspace.store.lineage.between(read.origin.source, read.digest, digest_of(present))
    if patches is None:
        raise PatchError(f"{read.title} was changed outside skimfold after {read.handle} was made. {again}")
    moved = []
    for edit in edits:
        bounds = carry(edit.start, edit.stop, patches)
        if not bounds or present[slice(*bounds)] != read.text.read_bytes(edit.start, edit.stop):
            raise PatchError(f"A patch since {read.handle} was made overlaps {edit.name} in {read.title}. {again}")
        moved.append(edit._replace(start=bounds[0], stop=bounds[1]))
    return moved


def _write(call: Call, read: Snapshot, before: bytes, edits: list[_Edit]) -> tuple[Snapshot, Snapshot, list[Splice]]:
    """Gives the file before and after, and the splices between them. The caller holds the lock."""
    store, path = call.workspace.store, Path(read.origin.source)
    decoding = read.text.decoding  # the one that was shown holds, though a guess might now differ
    earlier = Snapshot(read.handle, read.origin, read.title, digest_of(before), Text.of(before, decoding))
    pieces, splices, done = [], [], 0
    for edit in edits:
        new = _encoded(edit.new, decoding, read.title)
        if new != before[edit.start : edit.stop]:
            pieces += [before[done : edit.start], new]
            splices.append(Splice(edit.start, edit.stop, len(new)))
            done = edit.stop
    after = b"".join([*pieces, before[done:]])
    if len(after) > MAX_COPIED_BYTES:
        raise PatchError(f"{read.title} would grow past {MAX_COPIED_BYTES >> 20} MB. {_UNTOUCHED}")
    # The store comes first: if it fails the file is untouched, and if we are killed older handles still work.
    result = store.save(file_origin(path, decoding), after, decoding)
    if splices:
        store.lineage.record(str(path), earlier.digest, result.digest, splices)
        _replace(call, path, read.title, before, after)
    return earlier, result, splices


def _encoded(text: str, decoding: Decoding, title: str) -> bytes:
    try:
        return text.encode(decoding.codec)
    except UnicodeEncodeError as error:
        raise PatchError(
            f"{title} is in {decoding.codec}, which cannot hold {text[error.start]!r}. {_UNTOUCHED} "
            "Write it as an escape, or convert the file to UTF-8 first."
        ) from None


def _replace(call: Call, path: Path, title: str, before: bytes, after: bytes) -> None:
    def last_check() -> None:
        call.check()
        if path.read_bytes() != before:  # editors do not take our lock
            raise PatchError(f"{title} was changed outside skimfold during the patch. {_UNTOUCHED} Open it again.")

    try:
        replace_file(path, after, last_check)
    except OSError as error:
        raise PatchError(f"Cannot write {title}: {error.strerror}. The file is as it was.") from None
    if read_file(path, title)[0] != after:
        raise PatchError(f"{title} was patched, but something changed it again at once. Open it to see its text.")
