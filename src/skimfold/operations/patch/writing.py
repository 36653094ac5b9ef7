"""Writes the drafts of one call, all or none, without losing anyone else's work."""

import contextlib
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import DECLARATION_BYTES, Decoding
from skimfold.core.edits import Change
from skimfold.core.errors import PatchError, SourceError
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import listed
from skimfold.operations.call import Call
from skimfold.operations.patch import drift
from skimfold.operations.patch.draft import UNTOUCHED, Draft
from skimfold.operations.patch.encoding import Encoding
from skimfold.operations.sources import file_origin, read_file
from skimfold.readers.syntax import json_fault
from skimfold.store import unfinished
from skimfold.store.blobs import digest_of
from skimfold.store.files import locked, rename_over, replace_file, staged
from skimfold.store.lineage import Splice, carry
from skimfold.store.snapshots import MAX_COPIED_BYTES

_MAX_LISTED = 10


class Patched(NamedTuple):
    """One file before and after. `drafts` may come from several handles of it."""

    drafts: list[Draft]
    before: Snapshot
    after: Snapshot
    hard_links: int

    @property
    def path(self) -> Path:
        return Path(self.after.origin.source)

    @property
    def differs(self) -> bool:
        return self.before.digest != self.after.digest


class _Placed(NamedTuple):
    start: int  # in bytes
    stop: int
    change: Change
    draft: Draft

    @property
    def name(self) -> str:
        return self.change.name or f"the text at L{self.draft.editor.line_at(self.change.start)}"


def write(call: Call, drafts: Sequence[Draft]) -> list[Patched]:
    by_file: dict[str, list[Draft]] = {}
    for draft in drafts:
        call.workspace.access.check_writable(Path(draft.read.origin.source))
        by_file.setdefault(os.path.normcase(os.path.realpath(draft.read.origin.source)), []).append(draft)
    with locked(call.workspace.home, *map(Path, by_file)):
        files, drifted = [], []
        for group in by_file.values():
            call.check()
            try:
                files.append(_prepare(call, group))
            except drift.DriftError as error:
                drifted.append(error)
        if drifted:  # all of them at once, as a formatter changes many files
            raise drift.refusal(call, drifted)
        _replace_all(call, [file for file in files if file.differs])
    return files


def _prepare(call: Call, drafts: list[Draft]) -> Patched:
    """Checks one file's changes against its present content, and stores the result. The file is not touched."""
    read, store = drafts[0].read, call.workspace.store
    path = Path(read.origin.source)
    if not os.path.lexists(path):
        raise SourceError(
            f"{read.title} was deleted or moved after {read.handle} was made, and skim_patch creates no files. "
            f"{UNTOUCHED} Its earlier text can still be expanded from that handle."
        )
    if len({draft.read.text.decoding.codec for draft in drafts if draft.changes}) > 1:
        raise PatchError(f"The handles of {read.title} differ in their encoding. {UNTOUCHED} Use one of them.")
    data, status = read_file(path, read.title)
    if status.st_size > MAX_COPIED_BYTES:
        raise PatchError(f"{read.title} has grown past {MAX_COPIED_BYTES >> 20} MB since it was read. {UNTOUCHED}")
    before = Snapshot(read.handle, read.origin, read.title, digest_of(data), Text.of(data, read.text.decoding))
    placed = sorted(
        (edit for draft in drafts for edit in _carried(call, draft, before, data)), key=lambda edit: edit[:2]
    )
    for first, second in pairwise(placed):
        if second.start < first.stop or (not data and first.change.kind == "replace"):
            raise PatchError(
                f"The edits to {first.name} and {second.name} overlap in {read.title}. {UNTOUCHED} Merge them."
            )
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise PatchError(f"{read.title} is read-only. {UNTOUCHED} Make it writable first, if that is meant.")
    encoding = Encoding(drafts, data, _new_head(data, placed))
    decoding = encoding.for_new_text()
    new_data, splices = _spliced(data, placed, decoding)
    encoding.check_declaration(new_data, decoding)
    if len(new_data) > MAX_COPIED_BYTES:
        raise PatchError(f"{read.title} would grow past {MAX_COPIED_BYTES >> 20} MB. {UNTOUCHED}")
    # The store comes first: if it fails the file is untouched, and if we are killed older handles still work.
    after = store.save(file_origin(path, decoding), new_data, decoding)
    if path.suffix.lower() == ".ipynb" and (fault := json_fault(after.text.whole())):
        _spare_notebook(before, fault.reason)
    if after.digest != before.digest:
        store.lineage.record(str(path), before.digest, after.digest, splices)
    return Patched(drafts, before, after, status.st_nlink - 1)


def _carried(call: Call, draft: Draft, present: Snapshot, data: bytes) -> list[_Placed]:
    """The draft's changes in the present bytes, moved across skimfold's own patches since its handle was made."""
    read, placed = draft.read, _in_bytes(draft)
    if read.digest == present.digest:
        return placed
    patches = call.workspace.store.lineage.between(read.origin.source, read.digest, present.digest)
    if patches is None:
        raise drift.DriftError(draft, f"{read.title} was changed outside skimfold after {read.handle} was made.")
    moved = []
    for edit, bounds in zip(placed, carry([(edit.start, edit.stop) for edit in placed], patches), strict=True):
        if not bounds or not _is_same_spot(edit, read.text, data, *bounds):
            raise drift.DriftError(draft, f"A patch since {read.handle} was made overlaps {edit.name} in {read.title}.")
        moved.append(edit._replace(start=bounds[0], stop=bounds[1]))
    return moved


def _in_bytes(draft: Draft) -> list[_Placed]:
    decoding, chars = draft.read.text.decoding, draft.editor.chars
    placed, start, done = [], len(decoding.mark), 0
    for change in draft.editor.in_order(draft.changes):
        start, done = start + len(decoding.encode(chars[done : change.start])), change.start
        placed.append(_Placed(start, start + len(decoding.encode(chars[done : change.stop])), change, draft))
    return placed


def _is_same_spot(edit: _Placed, read: Text, data: bytes, start: int, stop: int) -> bool:
    if edit.start < edit.stop:
        return data[start:stop] == read.read_bytes(edit.start, edit.stop)
    if not read.line_count:
        return False
    # An insertion has no text to compare, but it must still lie between lines, or after an unended last one.
    newline = read.decoding.encode(read.newline)
    starts_line = start == len(read.decoding.mark) or data.endswith(newline, 0, start)
    is_appended = edit.start == read.size and read.read_bytes(read.size - len(newline), read.size) != newline
    return start == len(data) and not starts_line if is_appended else starts_line


def _new_head(data: bytes, placed: list[_Placed]) -> str:
    """The start of the patched text, well enough decoded to read a declaration in it."""
    head, done = b"", 0
    for start, stop, change, _ in placed:
        if len(head) >= DECLARATION_BYTES:
            break
        head, done = head + data[done:start] + change.new.encode("ascii", "replace"), stop
    return (head + data[done : done + DECLARATION_BYTES])[:DECLARATION_BYTES].decode("latin-1")


def _spliced(data: bytes, placed: list[_Placed], decoding: Decoding) -> tuple[bytes, list[Splice]]:
    pieces, splices, done = [], [], 0
    for start, stop, change, _ in placed:
        if (new := decoding.encode(change.new)) != data[start:stop]:
            pieces += [data[done:start], new]
            splices.append(Splice(start, stop, len(new)))
            done = stop
    return b"".join([*pieces, data[done:]]), splices


def _spare_notebook(before: Snapshot, reason: str) -> None:
    """Other files may be broken on the way to a change, but Jupyter cannot even open this one to mend it."""
    if not json_fault(before.text.whole()):
        raise PatchError(
            f"{before.title} would no longer be valid JSON ({reason}). {UNTOUCHED} "
            'Escape new_text as in a JSON string, or replace all of "cell N" with plain source.'
        )


def _replace_all(call: Call, files: list[Patched]) -> None:
    """Every new text is on the disk before the first file is swapped, so a full disk changes nothing."""
    intents = [unfinished.Intent(str(f.path), f.before.digest, f.after.digest, f.after.handle) for f in files]
    swapped: list[Patched] = []
    with contextlib.ExitStack() as stack:
        tag = stack.enter_context(unfinished.recorded(call.workspace.home, intents)) if len(files) > 1 else ""
        try:
            swaps = []
            for file in files:
                call.check()
                swaps.append(stack.enter_context(staged(file.path, _content(file.after), tag)))
            call.check()
            for file, swap in zip(files, swaps, strict=True):
                if file.path.read_bytes() != _content(file.before):  # editors do not take our lock
                    raise PatchError(f"{file.after.title} was changed outside skimfold during the patch.")
                rename_over(*swap)
                swapped.append(file)
        except BaseException as error:
            outcome = _put_back(swapped)
            if isinstance(error, OSError):
                raise PatchError(f"Cannot write {file.after.title}: {error.strerror}. {outcome}") from None
            if isinstance(error, PatchError):
                raise PatchError(f"{error} {outcome} Open it again.") from None
            raise
    if again := [file.after.title for file in files if not _holds(file.path, file.after)]:
        raise PatchError(
            f"The patch was written, but something changed {listed(again, _MAX_LISTED)} again at once. "
            "Open that to see its text."
        )


def _put_back(swapped: list[Patched]) -> str:
    """Says what state the files are in."""
    kept = []
    for file in swapped:
        with contextlib.suppress(OSError):
            if _holds(file.path, file.after):
                replace_file(file.path, _content(file.before))
                continue
        kept.append(f"{file.after.title} (it was read as {file.before.handle})")
    if kept:
        return f"These were patched and could not be put back: {listed(kept, _MAX_LISTED)}. The rest are as they were."
    return "The other files were put back, so all are as they were." if swapped else UNTOUCHED


def _holds(path: Path, snapshot: Snapshot) -> bool:
    try:
        return path.read_bytes() == _content(snapshot)
    except OSError:
        return False


def _content(snapshot: Snapshot) -> bytes:
    return snapshot.text.read_bytes(0, snapshot.text.size)
