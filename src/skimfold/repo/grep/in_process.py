"""Searches without ripgrep: slower, with the same results."""

import codecs
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from skimfold.core.decoding import is_binary
from skimfold.core.matching import compile_pattern
from skimfold.repo.grep.results import MAX_RESULT_BYTES, Collector, Search

_BLOCK_BYTES = 1 << 20


def search_files(search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError`."""
    pattern = compile_pattern(search.pattern, regex=not search.literal, ignore_case=search.ignore_case)
    unreadable: dict[str, str] = {}
    tree = search.tree
    for path in (
        [search.file_name] if search.file_name else {*tree.walk(unreadable, check), *tree.tracked_but_ignored()}
    ):
        if collector.begin(path):
            try:
                _search_file(tree.folder / path, pattern, search, collector, check)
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
    """Whole lines, without a byte order mark, and as UTF-8 if the mark says UTF-16."""
    head = file.read(len(codecs.BOM_UTF8))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from filter(None, [(head + file.read()).decode("utf-16", "replace").encode()])
        return
    file.seek(len(head) if head == codecs.BOM_UTF8 else 0)
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(MAX_RESULT_BYTES)
