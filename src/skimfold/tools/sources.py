"""Turns a path or a handle into a snapshot or a folder, and tells whether its file has changed since."""

import os
import stat
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from skimfold.core.decoding import Decoding, detect_file, named_decoding, whole_characters
from skimfold.core.errors import HandleError, SourceError
from skimfold.core.regions import Kind, Note, Origin, Snapshot
from skimfold.core.wording import listed, plural, shorten
from skimfold.store.blobs import CHUNK_BYTES, digest_of
from skimfold.store.snapshots import HANDLE, MAX_COPIED_BYTES
from skimfold.tools.access import Access, real_path, refused
from skimfold.tools.call import Call, Workspace

_GZIP_MAGIC = b"\x1f\x8b\x08"
_MAX_UNPACKED_BYTES = 4 << 30
_NOT_FILES = {
    stat.S_IFDIR: "a folder. Search it with skim_grep, or map it with skim_repo",
    stat.S_IFIFO: "a named pipe, not a file. Read it with a command",
    stat.S_IFSOCK: "a socket, not a file",
}

_MAX_NAMED = 3
# Checking a path against the deny globs costs more than listing it, so a session caches the answers.
_verdicts: WeakKeyDictionary[Access, dict[tuple[Path, Path], dict[str, bool]]] = WeakKeyDictionary()


def snapshot_of(call: Call, handle_or_path: str, encoding: str = "") -> Snapshot:
    """The snapshot that a handle names, or a fresh one of a path. `encoding` overrules how either is decoded."""
    workspace, handle = call.workspace, handle_or_path.strip()
    if not HANDLE.fullmatch(handle):
        return capture(call, workspace.access.locate(handle_or_path), encoding)
    try:
        snapshot = workspace.store.load(handle)
    except HandleError:
        if not (workspace.cwd / handle).is_file():
            raise
        return capture(call, workspace.access.locate(handle), encoding)
    # The store is shared with processes that have other rules.
    origin = snapshot.origin
    searched = [quote.path for quote in origin.quotes if origin.kind == "grep" and not quote.first]
    for path in [origin.source] if origin.on_disk or origin.kind == "read" else searched:
        if reason := workspace.access.refusal(Path(path), is_approved=origin.kind == "read"):
            raise refused(f"What {handle} searched" if searched else f"The file of {handle}", reason)
    snapshot = _without_denied(workspace, snapshot)
    return _decoded_again(call, snapshot, encoding) if encoding else snapshot


def _without_denied(workspace: Workspace, snapshot: Snapshot) -> Snapshot:
    """A rule may be newer than a result. The lines that it covers turn blank, so that the others keep their numbers."""
    origin, access = snapshot.origin, workspace.access
    if not (denied := [quote for quote in origin.quotes if access.denies_quoting(quote.path)]):
        return snapshot
    names = listed(sorted({access.title(quote.path) for quote in denied}), _MAX_NAMED)
    if not all(quote.first for quote in denied):
        raise refused(f"{snapshot.handle} may hold text of {names}, which", "is now denied by the user's rules")
    lines = snapshot.text.read_bytes(0, snapshot.text.size).split(b"\n")
    for _, first, last in denied:
        lines[first - 1 : last] = [b""] * (last - first + 1)
    origin = origin._replace(notes=(*origin.notes, f"lines from {names} are blank: the user's rules now deny them"))
    return replace(workspace.store.unsaved(origin, b"\n".join(lines), Decoding()), handle=snapshot.handle)


def _decoded_again(call: Call, snapshot: Snapshot, encoding: str) -> Snapshot:
    if snapshot.origin.on_disk:
        return capture(call, Path(snapshot.origin.source), encoding)
    with call.workspace.store.spool() as spool:
        for start in range(0, snapshot.text.size, CHUNK_BYTES):
            spool.write(snapshot.text.read_bytes(start, min(snapshot.text.size, start + CHUNK_BYTES)))
        return call.workspace.store.save_spool(snapshot.origin, spool, named_decoding(encoding, spool.head))


def capture(call: Call, path: Path, encoding: str = "") -> Snapshot:
    """Saves a file as it is now. The caller has checked that the path may be used."""
    store = call.workspace.store
    title = call.workspace.access.title(str(path))
    data, status = read_file(path, title)
    if data.startswith(_GZIP_MAGIC):
        return _unpack(call, path, title, _stamp(status), encoding)
    if status.st_size <= MAX_COPIED_BYTES:
        decoding = _decoding(data, title, status.st_size, encoding)
        return store.save(file_origin(path, decoding), data, decoding)
    decoding = _decoding(whole_characters(data), title, status.st_size, encoding)
    return store.save_in_place(file_origin(path, decoding), status.st_size, decoding, _stamp(status), call.check)


def file_origin(path: Path, decoding: Decoding, kind: Kind = "file") -> Origin:
    return Origin(kind, str(path), notes=decoding.notes)


def read_file(path: Path, title: str) -> tuple[bytes, os.stat_result]:
    """All of a file, or only its start if it is too large to copy. Raises `SourceError`."""
    title = shorten(title, 200)
    try:
        _require_file(path.stat(), title)  # before opening, which for a device may have effects
        with open(path, "rb", opener=_open_without_waiting) as file:
            _require_file(status := os.fstat(file.fileno()), title)
            if status.st_size > MAX_COPIED_BYTES:
                return file.read(CHUNK_BYTES), status
            # Files that the kernel makes up claim a size of 0, and a log may have grown just now.
            data = file.read(status.st_size + 1) or b""
            if len(data) > status.st_size:
                data += file.read(MAX_COPIED_BYTES) or b""
    except FileNotFoundError:
        if path.is_symlink():
            raise SourceError(f"{title} does not exist. It is a symlink whose target is gone.") from None
        raise SourceError(f"{title} does not exist. Check the path, or find the file with skim_repo.") from None
    except OSError as error:
        raise SourceError(f"Cannot read {title}: {error.strerror}.") from None
    if len(data) > MAX_COPIED_BYTES:
        raise SourceError(f"{title} keeps growing as it is read. Try again, or read part of it with a command.")
    return data, status


def source_notes(call: Call, snapshot: Snapshot, reference: str = "") -> list[Note]:
    """What every reply about a snapshot must say. If `reference` is its handle, that includes whether it is stale."""
    notes = [Note(note) for note in snapshot.origin.notes]
    if reference.strip() == snapshot.handle and snapshot.origin.on_disk and (change := _change(call, snapshot)):
        notes.append(Note(f"stale: {change}"))
    return notes


def _change(call: Call, snapshot: Snapshot) -> str | None:
    path = Path(snapshot.origin.source)
    try:
        if stamp := call.workspace.store.stamp(snapshot.handle):
            same = stamp == _stamp(path.stat())
        else:
            same = (
                path.stat().st_size in (snapshot.text.size, 0) and digest_of(read_file(path, "")[0]) == snapshot.digest
            )
    except (OSError, SourceError):
        return "the file is gone or cannot be read; this is its earlier text"
    return None if same else "the file has changed since this handle was made; give its path for the present text"


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _require_file(status: os.stat_result, title: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise SourceError(f"{title} is {_NOT_FILES.get(stat.S_IFMT(status.st_mode), 'a device, not a file')}.")


def _decoding(data: bytes, title: str, size: int, encoding: str) -> Decoding:
    if decoding := named_decoding(encoding, data) if encoding else detect_file(data):
        return decoding
    raise SourceError(
        f"{shorten(title, 200)} looks like a binary file ({size} bytes). "
        "If it is text, give skim_open its encoding, such as utf-8 or utf-16-le."
    )


def _unpack(call: Call, path: Path, title: str, stamp: str, encoding: str) -> Snapshot:
    import gzip

    store = call.workspace.store
    problem: tuple[str, ...] = ()
    with store.spool() as spool:
        try:
            with gzip.open(path) as file:
                while data := file.read1(CHUNK_BYTES):
                    call.check()
                    first = not spool.size
                    spool.write(data)
                    if first:  # refuse a packed binary before unpacking all of it
                        _decoding(whole_characters(data), title, path.stat().st_size, encoding)
                    if spool.size > _MAX_UNPACKED_BYTES:
                        raise SourceError(f"{title} unpacks to over {_MAX_UNPACKED_BYTES >> 30} GB. Unpack it first.")
        except (OSError, EOFError, zlib.error) as error:
            if not spool.size:
                raise SourceError(f"{title} is a damaged gzip file: {error}.") from None
            problem = (f"the gzip file is cut short or damaged ({error}); this is what could be unpacked",)
        decoding = _decoding(whole_characters(spool.head) if spool.path else spool.tail(), title, spool.size, encoding)
        origin = file_origin(path, decoding, "archive")
        return store.save_spool(origin._replace(notes=origin.notes + problem), spool, decoding, stamp)


class Scope:
    """A folder as a workspace may see it. Paths are relative to it, and come from a walk that follows no symlink."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.folder, self.real_folder = folder, Path(os.path.realpath(folder))
        self._access = workspace.access
        title = self._access.title(str(folder))
        self._prefix = "" if title == "." else title.removesuffix("/") + "/"
        self._holds_cwd = bool(self._prefix) and workspace.cwd.is_relative_to(folder)
        # The state folder holds copies of files, and of earlier results.
        state = Path(os.path.realpath(workspace.home.path))
        inside = state.is_relative_to(self.real_folder)
        self._state = f"{state.relative_to(self.real_folder).as_posix()}/" if inside else "/"
        self._forms: dict[str, set[str]] = {}
        self._verdicts = _verdicts.setdefault(self._access, {}).setdefault((folder, self.real_folder), {})

    def title(self, path: str) -> str:
        return self._access.title(str(self.folder / path)) if self._holds_cwd else self._prefix + path

    def allows(self, path: str) -> bool:
        """The folder is inside the root, so all that is below it is too."""
        if path.startswith(self._state):
            return False
        if not self._access.has_denials:
            return True
        if path not in self._verdicts:
            parent, _, name = path.rpartition("/")
            self._verdicts[path] = not any(self._access.denies_file(form + name) for form in self._forms_of(parent))
        return self._verdicts[path]

    def _forms_of(self, parent: str) -> set[str]:
        """A folder as it is written and as its symlinks resolve, which is slow to ask of each file."""
        if parent not in self._forms:
            folder = self.folder / parent
            self._forms[parent] = {form.as_posix().rstrip("/") + "/" for form in (folder, real_path(folder))}
        return self._forms[parent]

    def unreadable_notes(self, reasons: dict[str, str]) -> list[str]:
        paths = list(filter(self.allows, reasons))
        named = self.name_some(paths, lambda path: f" ({reasons[path]})")
        return [f"{plural(len(paths), 'path')} could not be read: {named}"] if paths else []

    def name_some(self, paths: Collection[str], remark: Callable[[str], str] = lambda path: "") -> str:
        named = ", ".join(shorten(self.title(path)) + remark(path) for path in sorted(paths)[:_MAX_NAMED])
        return f"{named} …" if len(paths) > _MAX_NAMED else named
