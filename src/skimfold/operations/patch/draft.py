"""An edit as the caller gives it, and the changes that edits make to one snapshot."""

from dataclasses import dataclass

from skimfold.core.edits import Change, Editor, Where
from skimfold.core.errors import PatchError, UsageError
from skimfold.core.snapshot import Snapshot
from skimfold.store.snapshots import MAX_COPIED_BYTES

UNTOUCHED = "Nothing was written."
MAX_FILES = 2000
MAX_TOTAL_BYTES = 128 << 20  # a patch holds each file in memory about four times


@dataclass(frozen=True)
class Edit:
    handle: str
    anchor: str = ""
    new_text: str | None = None
    old_text: str = ""
    all: bool = False
    where: Where | None = None
    rename: str | None = None

    def check(self) -> None:
        """Raises `UsageError` for arguments that do not go together."""
        if self.rename is not None:
            if self.new_text or self.where:
                raise UsageError("rename takes an anchor and the new name, and no new_text or where.")
        elif self.new_text is None:
            raise UsageError('new_text is missing. To delete, give "".')
        elif self.where and not self.new_text:
            raise UsageError("new_text is empty, so there is nothing to insert.")
        elif self.all and not self.old_text:
            raise UsageError("all needs old_text, whose every occurrence it replaces.")


class Draft:
    def __init__(self, read: Snapshot) -> None:
        text = read.text
        if text.size > MAX_COPIED_BYTES:
            raise PatchError(f"{read.title} is over {MAX_COPIED_BYTES >> 20} MB, which is too large to patch.")
        self.read, self.editor = read, Editor(text)
        if text.decoding.mark + text.decoding.encode(self.editor.chars) != text.read_bytes(0, text.size):
            raise PatchError(f"{read.title} is not valid {text.decoding.codec}, so it cannot be patched safely.")
        self.changes: list[Change] = []
        self.kept: list[str] = []  # decorators and doc comments that new text came without


class Drafts(dict[str, Draft]):
    """The drafts of one call by handle, in the order that they were asked for."""

    _total_bytes = 0

    def of(self, read: Snapshot) -> Draft:
        if read.origin.kind != "file":
            what = {"archive": "a gzip file's content", "grep": "a search result"}.get(read.origin.kind, "saved output")
            raise PatchError(f"{read.handle} is {what}, not a file that can be patched. Give the file's own handle.")
        if read.handle not in self:
            self[read.handle] = Draft(read)
            self._total_bytes += read.text.size
            if len(self) > MAX_FILES or self._total_bytes > MAX_TOTAL_BYTES:
                raise PatchError(f"One call patches at most {MAX_FILES} files and {MAX_TOTAL_BYTES >> 20} MB.")
        return self[read.handle]
