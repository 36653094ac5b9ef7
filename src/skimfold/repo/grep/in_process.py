"""Searches without ripgrep: slower, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from skimfold.core.decoding import detect_file, detect_stream, is_binary
from skimfold.core.matching import compile_pattern
from skimfold.repo.grep.results import MAX_RESULT_BYTES, Collector, Search

_BLOCK_BYTES = 1 << 20


def search_files(search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError`."""
    unreadable: dict[str, str] = {}
    tree = search.tree
    paths = {search.file_name} if search.file_name else {*tree.walk(unreadable, check), *tree.tracked_but_ignored()}
    return search_paths(paths, search, collector, check) | unreadable


def search_paths(
    paths: Iterable[str], search: Search, collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    pattern = compile_pattern(search.pattern, regex=not search.literal, ignore_case=search.ignore_case)
    unreadable = {}
    for path in paths:
        if collector.begin(path):
            try:
                _search_file(search.tree.folder / path, pattern, search, collector, check)
                collector.end()
            except OSError as error:
                unreadable[path] = error.strerror or "unreadable"
    return unreadable


def _search_file(path: Path, pattern: Any, search: Search, collector: Collector, check: Callable[[], None]) -> None:
    before: deque[tuple[int, bytes]] = deque(maxlen=search.context)
    number = shown_until = 0
    with open(path, "rb") as file:
        for block in _blocks(file):
            check()
            if not number and 0 in block and not search.file_name and is_binary(block):
                return
            if not search.pattern.isascii():
                block = _as_utf8(block)
            lines = block.removesuffix(b"\n").split(b"\n")
            any_match = pattern.search(block.decode("utf-8", "replace").replace("\r\n", "\n"))
            if not any_match and not search.context:
                number += len(lines)
                continue
            for line in lines:
                number += 1
                if any_match and (found := pattern.search(chars := line.decode("utf-8", "replace").removesuffix("\r"))):
                    while before:
                        collector.add(*before.popleft(), None)
                    collector.add(number, line, len(chars[: found.start()].encode()))
                    shown_until = number + search.context
                elif number <= shown_until:
                    collector.add(number, line, None)
                else:
                    before.append((number, line))


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines, without a byte order mark, and as UTF-8 if the mark says UTF-16 or UTF-32."""
    marked = detect_stream(file.read(4))
    file.seek(len(marked.mark))
    if marked.wide:
        yield from filter(None, [file.read().decode(marked.codec, "replace").encode()])
        return
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(MAX_RESULT_BYTES)


def _as_utf8(block: bytes) -> bytes:
    """A line that is UTF-8 stays, so that one stray byte in a file hides none of its other matches."""
    decoding = detect_file(block)
    if not decoding or decoding.codec == "utf-8":
        return block
    lines = block.split(b"\n")
    return b"\n".join(
        line if line.decode("utf-8", "ignore").encode() == line else line.decode(decoding.codec, "replace").encode()
        for line in lines
    )
