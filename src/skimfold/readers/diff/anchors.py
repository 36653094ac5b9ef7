"""A diff's files as anchors."""

from collections.abc import Sequence

from skimfold.core.errors import AnchorError
from skimfold.core.outline import Symbol
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, shorten
from skimfold.readers.diff.hunks import File, read_diff

_SUGGESTIONS = 5


def resolve_in_diff(snapshot: Snapshot, anchor: str, _strict: bool) -> list[tuple[Place, Symbol | None]] | None:
    """A file by its path or the end of it, once for each commit that changes it; or all files of a folder."""
    if not (diff := read_diff(snapshot.text, lambda: None)):
        return None
    name = anchor.replace("\\", "/").strip('"').removeprefix("./")
    readings = [name, name[2:]] if name.startswith(("a/", "b/")) else [name]
    for matches in (str.__eq__, _ends_in, _lies_in):
        for reading in readings:
            if files := [file for file in diff.files if matches(file.path, reading) or matches(file.old_path, reading)]:
                return [(symbol.place, symbol) for symbol in map(_symbol, files)]
    import difflib

    paths = list(dict.fromkeys(file.path for file in diff.files))
    near = [path for path in paths if name.casefold() in path.casefold()]
    near = near or difflib.get_close_matches(name[:200], paths[:5000], _SUGGESTIONS, 0.5)
    hint = f"{'Nearest' if near else 'It has'}: {listed([shorten(path) for path in near or paths], _SUGGESTIONS)}"
    raise AnchorError(f"No file {shorten(anchor)!r} in the diff. {hint}.")


def locate_in_diff(snapshot: Snapshot, positions: Sequence[tuple[int, int]]) -> list[Symbol | None] | None:
    if not (diff := read_diff(snapshot.text, lambda: None)):
        return None
    files = [diff.file_at(line) for line, _ in positions]
    symbols = {file.first: _symbol(file) for file in files if file}
    return [symbols[file.first] if file else None for file in files]


def _symbol(file: File) -> Symbol:
    return Symbol(file.path, "file", Place(file.first, file.last), file.title, file.title)


def _ends_in(path: str, name: str) -> bool:
    return path.endswith(f"/{name}")


def _lies_in(path: str, folder: str) -> bool:
    return f"/{folder.rstrip('/')}/" in f"/{path}"
