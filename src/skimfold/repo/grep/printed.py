"""Reads the matches back from what another grep printed."""

import functools
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skimfold.repo.grep.results import FileHits

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_AFTER_PATH = re.compile(rb":(\d{1,9}):|-\d{1,9}-|[:-]")
_MAX_PATH_BYTES = 1024
_MAX_TRIED_ENDS = 24
# A few lines may be grep's own words, such as "Binary file x matches". More, and this is some other output.
_MAX_STRAY_SHARE, _STRAY_ALLOWANCE = 0.1, 3


class Printed(NamedTuple):
    files: list[FileHits]
    stray_rows: list[int]  # lines that belong to no file


def parse_printed(data: bytes, base: Path) -> Printed | None:
    """None unless nearly every line starts with the path of a file, from `base`."""
    is_file = functools.cache(lambda name: os.path.isfile(base / os.fsdecode(name)))
    lines = _COLOUR.sub(b"", data).removesuffix(b"\n").split(b"\n")
    files: dict[bytes, FileHits] = {}
    stray, name = [], b""
    for row, line in enumerate(lines, 1):
        if line.strip() in (b"--", b""):
            continue
        if not (name and line.startswith(name + b":")) and not (name := _path_in(line, is_file)):
            stray.append(row)
            if len(stray) > _STRAY_ALLOWANCE + len(lines) * _MAX_STRAY_SHARE:
                return None
            continue
        if name not in files:
            files[name] = FileHits(os.fsdecode(name).replace(os.sep, "/"), base / os.fsdecode(name), row)
        file = files[name]
        file.row_count = row - file.first_row + 1
        if (after := _AFTER_PATH.match(line, len(name))) and after[0].startswith(b":"):
            file.add(int(after[1] or 0), line, 0)
    matched = sorted((file for file in files.values() if file.count), key=lambda file: file.title)
    return Printed(matched, stray) if matched else None


def _path_in(line: bytes, is_file: Callable[[bytes], bool]) -> bytes:
    """Names hold colons and dashes too, so the disk decides. The longest wins: `run-all.sh` may lie beside `run`."""
    ends = [found.start() for found in itertools.islice(re.finditer(rb"[:-]", line[:_MAX_PATH_BYTES]), _MAX_TRIED_ENDS)]
    found = b""
    for end in ends:
        if is_file(line[:end]):
            found = line[:end]
            if line[end : end + 1] == b":" or re.match(rb"-\d+-\s", line[end:]):
                break
    return found
