"""Searches without ripgrep: slower, with the same results."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from skimfold.core.matching import compile_pattern
from skimfold.repo.grep.results import MAX_RESULT_BYTES, Collector, Search

_BLOCK_BYTES = 1 << 20
_CLASS_OR_ESCAPE = re.compile(r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\\.")
# ripgrep's classes take in all of Unicode, and RE2's only ASCII.
_MEMBERS = {r"\w": r"\pL\pM\p{Nd}\p{Pc}", r"\d": r"\p{Nd}", r"\s": r"\s\v\pZ"}
_ESCAPES = {
    **{escape: f"[{members}]" for escape, members in _MEMBERS.items()},
    **{escape.upper(): f"[^{members}]" for escape, members in _MEMBERS.items()},
    r"\<": r"\b",
    r"\>": r"\b",
    r"\A": "^",
    r"\z": "$",
}


def search_files(search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError`."""
    # As written first, so that an error quotes the caller's own pattern.
    pattern = compile_pattern(search.pattern, regex=not search.literal, ignore_case=search.ignore_case)
    if not search.literal:
        widened = _CLASS_OR_ESCAPE.sub(_widen, search.pattern)
        pattern = compile_pattern(widened, regex=True, ignore_case=search.ignore_case)
    unreadable: dict[str, str] = {}
    for path in [search.file_name] if search.file_name else search.tree.walk(unreadable, check):
        if collector.begin(path):
            try:
                is_text = _search_file(search.tree.folder / path, pattern, search, collector, check)
                collector.end(is_binary=not is_text)
            except OSError as error:
                unreadable[path] = error.strerror or "unreadable"
    return unreadable


def _widen(found: re.Match[str]) -> str:
    if found[0].startswith("["):
        return re.sub(r"\\.", lambda escape: _MEMBERS.get(escape[0], escape[0]), found[0])
    return _ESCAPES.get(found[0], found[0])


def _search_file(path: Path, pattern: Any, search: Search, collector: Collector, check: Callable[[], None]) -> bool:
    """False for a binary file."""
    before: deque[tuple[int, bytes]] = deque(maxlen=search.context)
    number = shown_until = 0
    with open(path, "rb") as file:
        for block in _blocks(file):
            check()
            if 0 in block and not search.file_name:
                return False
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
    return True


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines, without a byte order mark, and as UTF-8 if the mark says UTF-16."""
    head = file.read(len(codecs.BOM_UTF8))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from filter(None, [(head + file.read()).decode("utf-16", "replace").encode()])
        return
    file.seek(len(head) if head == codecs.BOM_UTF8 else 0)
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(MAX_RESULT_BYTES)
