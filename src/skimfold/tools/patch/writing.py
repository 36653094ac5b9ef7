"""Writes the drafts of one call, all or none, without losing anyone else's work."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import DECLARATION_BYTES, Decoding, declared_codec, detect_file, printable
from skimfold.core.edits import Change, Hunk, hunks, moved_line, spare_blanks
from skimfold.core.errors import PatchError, SourceError
from skimfold.core.outline import line_range
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Part, Row, Snapshot, View, clipped_row
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.text import Text
from skimfold.core.wording import listed, plural
from skimfold.readers.code.languages import language_for
from skimfold.readers.syntax import json_fault
from skimfold.store.blobs import digest_of
from skimfold.store.files import locked, rename_over, replace_file, staged
from skimfold.store.snapshots import MAX_COPIED_BYTES, Splice, carry
from skimfold.tools.call import Call
from skimfold.tools.interrupted import Intent, recorded
from skimfold.tools.patch.draft import UNTOUCHED, Draft
from skimfold.tools.sources import capture, file_origin, read_file

_MAX_FILES = 20
_MAX_ROWS = 40  # of one file: a formatter may touch every line, and those far from the edit do not matter to it
_MAX_DRIFTED = 5
_MESSAGE_TOKENS = 300

_MAX_LISTED = 10
_GAP_BYTES = 4096  # enough for the empty lines beside a symbol, and a line beyond them


def differences(before: Snapshot, after: Snapshot) -> list[Hunk]:
    return hunks(_lines(before.text), _lines(after.text))


def changed_rows(before: Snapshot, after: Snapshot, changed: list[Hunk]) -> Iterator[tuple[int, Item]]:
    """Each new line, and a note for each deletion, with its line number."""
    for old_start, old_stop, start, stop in changed:
        if start == stop:
            yield start, Note(f"{plural(old_stop - old_start, 'line')} deleted after line {start}")
        for line in range(start + 1, stop + 1):
            old_line, column = old_start + line - start, 0
            if after.text.width(line) > MAX_ROW_CHARS and old_line <= old_stop:  # show the piece that changed
                column = len(os.path.commonprefix([before.text.line(old_line), after.text.line(line)]))  # noqa: RUF071
            yield line, clipped_row(after.text, line, MAX_ROW_CHARS, column)


def more_changes(changed: list[Hunk], shown: list[tuple[int, Item]]) -> list[Item]:
    """A note for the changes that are not among those shown."""
    seen = {(line, isinstance(item, Row)) for line, item in shown}

    def unseen(order: int) -> Iterator[int]:
        for _, _, start, stop in changed[::order]:
            lines = range(start + 1, stop + 1) or range(start, start + 1)
            yield from (max(1, line) for line in lines[::order] if (line, start < stop) not in seen)

    first = next(unseen(1), None)
    return [] if first is None else [Note(f"more changes in L{line_range(first, next(unseen(-1)))}")]


def _lines(text: Text) -> list[str]:
    return text.whole().split(text.newline)[: text.line_count]


class _DriftError(PatchError):
    def __init__(self, draft: Draft, cause: str) -> None:
        super().__init__(cause)
        self.draft = draft


def _refusal(call: Call, errors: Sequence[_DriftError]) -> PatchError:
    """For files that changed after they were read. It shows the change, so the next call can be the patch."""
    files = [_Drifted(call, error.draft) for error in errors[:_MAX_FILES]]
    shown = Renderer(VIEW_BUDGET - _MESSAGE_TOKENS).fit(_MAX_ROWS, lambda rows: [file.view(rows) for file in files])
    others = f" {plural(len(errors) - 1, 'other file')} changed too." if len(errors) > 1 else ""
    return PatchError(f"{errors[0]}{others} {UNTOUCHED} Check what changed, and use the new handle:\n{shown.text}")


class _Drifted:
    def __init__(self, call: Call, draft: Draft) -> None:
        read, editor = draft.read, draft.editor
        decoding = read.text.decoding
        was_named = not (decoding.guessed or decoding.bom or decoding.codec == "utf-8")
        self._present = capture(call, Path(read.origin.source), decoding.codec if was_named else "")
        self._changed = differences(read, self._present)
        extents = [(change.start, max(change.start, change.stop - 1)) for change in draft.changes[:_MAX_DRIFTED]]
        edited = [(editor.line_at(start), editor.line_at(end)) for start, end in extents]

        def distance(hunk: Hunk) -> int:
            return min((max(0, first - hunk.old_stop, hunk.old_start - last) for first, last in edited), default=0)

        self._rows = list(islice(changed_rows(read, self._present, sorted(self._changed, key=distance)), _MAX_ROWS))
        self._notes = [Note(note) for note in self._present.origin.notes]
        if fates := [self._fate(*lines) for lines in dict.fromkeys(edited) if lines[1] <= read.text.line_count]:
            self._notes.append(Note(f"what the patch meant: {listed(fates, _MAX_DRIFTED)}"))

    def view(self, count: int) -> Part:
        shown = sorted(self._rows[:count], key=lambda row: row[0])
        items: list[Item] = [*(item for _, item in shown), *more_changes(self._changed, shown)]
        summary = f"{plural(self._present.text.line_count, 'line')}, changed here"
        return View(self._present, summary, [*items, *(self._notes if count or not items else ())])

    def _fate(self, first: int, last: int) -> str:
        lines = f"L{line_range(first, last)}"
        if any(hunk.old_start < last and first <= hunk.old_stop for hunk in self._changed):
            return f"{lines} has changed"
        shift = (moved_line(first, self._changed) or first) - first
        return f"{lines} is the same" + (f" but now L{line_range(first + shift, last + shift)}" if shift else "")


class _Encoding:
    """Decides which encoding new text is written in, and refuses it if readers would take it for other text."""

    def __init__(self, drafts: Sequence[Draft], data: bytes, new_head: str) -> None:
        """`data` is the file's present content, and `new_head` the start of its patched text."""
        self._drafts, self._data, self._added = drafts, data, _added_letters(drafts)
        read = drafts[0].read
        self._title, self._shown = read.title, read.text.decoding
        language = language_for(read.file_name, new_head.partition("\n")[0])
        file_type = language.name if language else read.file_name.rpartition(".")[2].lower()
        self._was_declared = self._declared = None
        if not (self._shown.bom or self._shown.wide):  # a mark overrules a declaration
            self._was_declared = declared_codec(data[:DECLARATION_BYTES].decode("latin-1"), file_type)
            self._declared = declared_codec(new_head, file_type) or (self._was_declared and "utf-8")

    def for_new_text(self) -> Decoding:
        decoding, declared, title = self._settled(), self._declared, self._title
        # A character that the file holds is written as the same bytes again, so it is right even if the guess is not.
        is_guess = decoding.guessed and decoding.codec != declared
        if is_guess and (unheld := self._added.difference(*(draft.editor.chars for draft in self._drafts))):
            raise PatchError(
                f"{title} was read as {decoding.codec}, which is a guess, so {min(unheld)!r} might be written as the "
                f"wrong bytes. {UNTOUCHED} Give skim_open the file's encoding, and patch with that handle."
            )
        for letter in sorted(self._added):
            if not (written := letter.encode(decoding.codec, "ignore")):
                raise PatchError(
                    f"{title} is in {decoding.codec}, which cannot hold {letter!r}. {UNTOUCHED} "
                    "Write it as an escape, or convert the file to UTF-8 first."
                )
            if declared and letter.encode(declared, "ignore") != written:
                raise PatchError(
                    f"{title} declares {declared} but is in {decoding.codec}, so {letter!r} would be misread. "
                    f"{UNTOUCHED} Write it as an escape, or correct the declaration in the same patch."
                )
        return decoding

    def check_declaration(self, new_data: bytes, decoding: Decoding) -> None:
        """A patch that changes or removes the declaration does not convert the rest of the file."""
        if not self._declared or self._declared == self._was_declared:
            return
        text = Decoding(self._declared).decode(new_data)
        corrects_guess = decoding.guessed and decoding.codec != self._was_declared and printable(text) == text
        if text != decoding.decode(new_data) and not corrects_guess:
            raise PatchError(
                f"{self._title} is in {decoding.codec}, and after this change to its declaration it would be misread "
                f"as {self._declared}. {UNTOUCHED} Convert the file first, with a command such as iconv."
            )

    def _settled(self) -> Decoding:
        """What was shown holds, though a guess might differ by now. But text that was all ASCII fits any encoding."""
        shown, declared = self._shown, self._declared
        draft = next((draft for draft in self._drafts if draft.editor.chars.isascii()), None)
        if not draft or shown.wide:
            return shown
        if self._data.isascii():
            if self._added and declared and shown == Decoding():
                return Decoding(declared, guessed=declared != "utf-8")  # as it will be read from now on
            return shown
        present = detect_file(self._data) or shown  # a patch through another handle has chosen one
        if present.codec == self._was_declared and shown == Decoding():
            return present
        if self._added and (present.codec == "utf-8") != (shown.codec == "utf-8"):
            raise _DriftError(draft, f"{self._title} is no longer in {shown.codec}.")
        return shown


def _added_letters(drafts: Sequence[Draft]) -> set[str]:
    return {
        char
        for draft in drafts
        for change in draft.changes
        if not change.new.isascii()
        for char in set(change.new).difference(draft.editor.chars[change.start : change.stop])
        if not char.isascii()
    }


class Patched(NamedTuple):
    """One file before and after. `drafts` may come from several handles of it."""

    drafts: list[Draft]
    before: Snapshot
    after: Snapshot
    hard_links: int

    @property
    def is_new(self) -> bool:
        return bool(self.drafts[0].made_like)

    @property
    def is_moved(self) -> bool:
        return self.before.origin.source != self.after.origin.source

    @property
    def differs(self) -> bool:
        return self.is_new or self.is_moved or self.before.digest != self.after.digest


class _Swap(NamedTuple):
    """What one path holds before and after. None is no file, so a move is two of these."""

    path: Path
    title: str
    before: Snapshot | None
    after: Snapshot | None
    file: Patched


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
    destinations = [draft.moved_to for draft in drafts if draft.moved_to]
    for path in destinations:
        call.workspace.access.check_writable(path)
    with locked(call.workspace.home, *map(Path, by_file), *destinations):
        files, drifted = [], []
        for group in by_file.values():
            call.check()
            try:
                files.append(_prepare(call, group))
            except _DriftError as error:
                drifted.append(error)
        if drifted:  # all of them at once, as a formatter changes many files
            raise _refusal(call, drifted)
        _swap_all(call, _swaps([file for file in files if file.differs]))
    return files


def _prepare(call: Call, drafts: list[Draft]) -> Patched:
    """Checks one file's changes against its present content, and stores the result. The file is not touched."""
    read, store = drafts[0].read, call.workspace.store
    path = Path(read.origin.source)
    is_new, moved_to = drafts[0].made_like, next((draft.moved_to for draft in drafts if draft.moved_to), None)
    if (fresh := path if is_new else moved_to) and os.path.lexists(fresh):
        raise PatchError(f"{call.workspace.access.title(str(fresh))} exists already. {UNTOUCHED} Choose another path.")
    if moved_to and path.is_symlink():
        raise PatchError(f"{read.title} is a symlink. {UNTOUCHED} Move the file that it leads to.")
    if not is_new and not os.path.lexists(path):
        raise SourceError(
            f"{read.title} was deleted or moved after {read.handle} was made, and only a move creates files. "
            f"{UNTOUCHED} Its earlier text can still be expanded from that handle."
        )
    if len({draft.read.text.decoding.codec for draft in drafts if draft.changes}) > 1:
        raise PatchError(f"The handles of {read.title} differ in their encoding. {UNTOUCHED} Use one of them.")
    data, status = (b"", None) if is_new else read_file(path, read.title)
    if status and status.st_size > MAX_COPIED_BYTES:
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
    if status and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PatchError(f"{read.title} is read-only. {UNTOUCHED} Make it writable first, if that is meant.")
    encoding = _Encoding(drafts, data, _new_head(data, placed))
    decoding = encoding.for_new_text()
    new_data, splices = _spliced(data, _tidied(placed, data, decoding), decoding)
    encoding.check_declaration(new_data, decoding)
    if len(new_data) > MAX_COPIED_BYTES:
        raise PatchError(f"{read.title} would grow past {MAX_COPIED_BYTES >> 20} MB. {UNTOUCHED}")
    # The store comes first: if it fails the file is untouched, and if we are killed older handles still work.
    after = store.save(file_origin(moved_to or path, decoding), new_data, decoding)
    if path.suffix.lower() == ".ipynb" and (fault := json_fault(after.text.whole())):
        _spare_notebook(before, fault.reason)
    if after.digest != before.digest and not fresh:
        store.lineage.record(str(path), before.digest, after.digest, splices)
    return Patched(drafts, before, after, status.st_nlink - 1 if status else 0)


def _carried(call: Call, draft: Draft, present: Snapshot, data: bytes) -> list[_Placed]:
    """The draft's changes in the present bytes, moved across skimfold's own patches since its handle was made."""
    read, placed = draft.read, _in_bytes(draft)
    if read.digest == present.digest:
        return placed
    patches = call.workspace.store.lineage.between(read.origin.source, read.digest, present.digest)
    if patches is None:
        raise _DriftError(draft, f"{read.title} was changed outside skimfold after {read.handle} was made.")
    moved = []
    for edit, bounds in zip(placed, carry([(edit.start, edit.stop) for edit in placed], patches), strict=True):
        if not bounds or not _is_same_spot(edit, read.text, data, *bounds):
            raise _DriftError(draft, f"A patch since {read.handle} was made overlaps {edit.name} in {read.title}.")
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


def _tidied(placed: list[_Placed], data: bytes, decoding: Decoding) -> list[_Placed]:
    """Widens deleted symbols over spare empty lines. That is done on the present text, as a neighbour may have gone."""
    joined: list[_Placed] = []
    for edit in placed:
        are_both = joined and joined[-1].change.is_tidied and edit.change.is_tidied
        if are_both and not decoding.decode(data[joined[-1].stop : edit.start]).strip():
            edit = edit._replace(start=joined.pop().start)
        joined.append(edit)
    for number, edit in enumerate(joined):
        if edit.change.is_tidied:
            low = joined[number - 1].stop if number else len(decoding.mark)
            high = joined[number + 1].start if number + 1 < len(joined) else len(data)
            cuts = (max(len(decoding.mark), edit.start - _GAP_BYTES), edit.start, edit.stop, edit.stop + _GAP_BYTES)
            before, deleted, after = (decoding.decode(data[start:stop]) for start, stop in pairwise(cuts))
            above, below = spare_blanks(before, deleted, after)
            start = edit.start - len(decoding.encode(before[len(before) - above :]))
            stop = edit.stop + len(decoding.encode(after[:below]))
            if low <= start and stop <= high:
                joined[number] = edit._replace(start=start, stop=stop)
    return joined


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


def _swaps(files: list[Patched]) -> list[_Swap]:
    """New files come first and old ones go last, so that after a kill no text is only in the store."""
    swaps = []
    for file in files:
        before, after = file.before, file.after
        old = None if file.is_new or file.is_moved else before
        swaps.append(_Swap(Path(after.origin.source), after.title, old, after, file))
        if file.is_moved:
            swaps.append(_Swap(Path(before.origin.source), before.title, before, None, file))
    return sorted(swaps, key=lambda swap: (not swap.after, bool(swap.before)))


def _swap_all(call: Call, swaps: list[_Swap]) -> None:
    """Every new text is on the disk before the first file is swapped, so a full disk changes nothing."""
    intents = [
        Intent(str(path), old.digest if old else "", new.digest if new else "", new.handle if new else "removed")
        for path, _, old, new, _ in swaps
    ]
    done: list[tuple[_Swap, Path]] = []
    with contextlib.ExitStack() as stack:
        tag = stack.enter_context(recorded(call.workspace.home, intents)) if len(swaps) > 1 else ""
        try:
            copies = []
            for swap in swaps:
                call.check()
                copies.append(_stage(swap, tag, stack))
            call.check()
            for swap, (copy, target) in zip(swaps, copies, strict=True):
                if not _holds(swap.path, swap.before):  # editors do not take our lock
                    raise PatchError(f"{swap.title} was changed outside skimfold during the patch.")
                if swap.after:
                    rename_over(copy, target)
                else:
                    target.unlink()
                done.append((swap, copy))
        except BaseException as error:
            outcome = _put_back(done)
            if isinstance(error, OSError):
                raise PatchError(f"Cannot write {swap.title}: {error.strerror}. {outcome}") from None
            if isinstance(error, PatchError):
                raise PatchError(f"{error} {outcome} Open it again.") from None
            raise
    for swap in (one for one in swaps if not one.after):
        with contextlib.suppress(OSError):
            os.removedirs(swap.path.parent)  # if the move has left it empty
    if again := [swap.title for swap in swaps if not _holds(swap.path, swap.after)]:
        raise PatchError(
            f"The patch was written, but something changed {listed(again, _MAX_LISTED)} again at once. "
            "Open that to see its text."
        )


def _stage(swap: _Swap, tag: str, stack: contextlib.ExitStack) -> tuple[Path, Path]:
    """For a file that is to go, the copy is of its old text: that can be put back with its mode and owner."""
    for folder in reversed(swap.path.parents):
        if not os.path.lexists(folder):
            folder.mkdir()
            stack.callback(_remove_if_empty, folder)
    file = swap.file
    like = None if swap.before else file.drafts[0].made_like or Path(file.before.origin.source)
    copy, target = stack.enter_context(staged(swap.path, _content(swap.after or file.before), tag, like))
    if file.is_new:
        copy.chmod(copy.stat().st_mode & 0o666)
    return copy, target


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _put_back(done: list[tuple[_Swap, Path]]) -> str:
    """Says what state the files are in."""
    kept: list[str] = []
    for swap, copy in reversed(done):
        with contextlib.suppress(OSError):
            if _holds(swap.path, swap.after):
                if not swap.before:
                    swap.path.unlink()
                elif swap.after:
                    replace_file(swap.path, _content(swap.before))
                else:
                    rename_over(copy, swap.path)
                continue
        kept.insert(0, f"{swap.title} (it was read as {swap.before.handle})" if swap.before else swap.title)
    if kept:
        return f"These were patched and could not be put back: {listed(kept, _MAX_LISTED)}. The rest are as they were."
    return "The other files were put back, so all are as they were." if done else UNTOUCHED


def _holds(path: Path, snapshot: Snapshot | None) -> bool:
    try:
        return path.read_bytes() == _content(snapshot) if snapshot else not os.path.lexists(path)
    except OSError:
        return False


def _content(snapshot: Snapshot) -> bytes:
    return snapshot.text.read_bytes(0, snapshot.text.size)
