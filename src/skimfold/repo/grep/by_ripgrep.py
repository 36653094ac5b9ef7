"""Searches with ripgrep, reading its JSON output."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from skimfold.core.decoding import SNIFF_BYTES, is_binary
from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten
from skimfold.repo.folders import tidy_path
from skimfold.repo.grep import in_process
from skimfold.repo.grep.results import Collector, Search
from skimfold.repo.ripgrep import RipgrepError, Run

# Most of a message can be its list of matches, of which only the first is needed. No JSON string holds these bytes.
_SUBMATCHES = b',"submatches":['
_START = re.compile(rb'"start":(\d+)')
_LINE_MESSAGES = (b'{"type":"match"', b'{"type":"context"')
_decode = json.JSONDecoder().raw_decode
_MAX_RECHECKED_BYTES = 4 << 20  # a larger file with a NUL is hardly source, and may be a model of many gigabytes
_NOT_UTF8 = r"(?-u)(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0-\xFF](?:$|[^\x80-\xBF])|[\xE0-\xFF].(?:$|[^\x80-\xBF])"
_PATHS_PER_RUN = 80  # with the pattern, they must fit a command line on Windows


def search_files(program: str, search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError` and `RipgrepError`."""
    if search.file_name:
        where = ["--text", f"./{search.file_name}"]
        unreadable = _search_other_encodings(program, search, where, collector, check)
        return unreadable | _search(program, search, where, collector, check)
    # As a type, because ripgrep's own --glob would bring ignored files back.
    types = [f"--type-add=chosen:{name}" for name in search.selection.names]
    in_folder = [*types, *["--type=chosen"] * bool(types), *search.tree.ripgrep_options(), "./"]
    unreadable = _search_other_encodings(program, search, in_folder, collector, check)
    # ripgrep gives a file up at its first NUL, in silence. So a second run, beside the first, lists what it would miss.
    listing = ["--files-with-matches", "--null", "--text", f"--max-filesize={_MAX_RECHECKED_BYTES}"]
    with Run(program, [*_pattern_options(search), *listing, *in_folder], search.tree.folder).output(check) as output:
        unreadable |= _search(program, search, in_folder, collector, check)
        matching = map(tidy_path, os.fsdecode(output.read()).split("\0")[:-1])
    missed = {*matching, *collector.given_up, *search.tree.tracked_but_ignored()} - collector.finished
    paths = [f"./{path}" for path in sorted(missed) if _is_text(search.tree.folder / path)]
    for start in range(0, len(paths), _PATHS_PER_RUN):
        unreadable |= _search(program, search, ["--text", *paths[start : start + _PATHS_PER_RUN]], collector, check)
    return unreadable


def _search_other_encodings(
    program: str, search: Search, where: list[str], collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    """ripgrep finds no letter beyond ASCII in a file that is not Unicode, so we search those files ourselves."""
    if search.pattern.isascii():
        return {}
    listing = ["--files-with-matches", "--null", "--no-mmap", f"--regexp={_NOT_UTF8}", *where]
    with Run(program, listing, search.tree.folder).output(check) as output:
        paths = [tidy_path(path) for path in os.fsdecode(output.read()).split("\0")[:-1]]
    paths = [path for path in paths if _is_text(search.tree.folder / path)]
    if not paths:
        return {}
    try:
        return in_process.search_paths(paths, search, collector, check)
    except UsageError:  # syntax that only ripgrep has
        return dict.fromkeys(paths, "not UTF-8, so it needs a pattern that RE2 takes")


def _search(
    program: str, search: Search, where: list[str], collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    run = Run(program, ["--json", f"--context={search.context}", *_pattern_options(search), *where], search.tree.folder)
    with run.output(check) as output:
        finished = _collect(output, collector)
    if finished:
        return run.unreadable()
    if re.search("regex|is not allowed", run.errors):
        reason = re.search(r"^error: (.*)", run.errors, re.MULTILINE) or re.search(r"(?:rg: )?(.*)", run.errors)
        raise UsageError(
            f"Bad regular expression {shorten(search.pattern)!r}: {shorten(reason[1] if reason else '', 200)}. "
            "Escape its special characters, or set literal."
        )
    raise RipgrepError(shorten(run.errors.strip().partition("\n")[0]) or f"it ended with code {run.code}")


def _pattern_options(search: Search) -> list[str]:
    options = ["--crlf", "--no-mmap", f"--regexp={search.pattern}"]
    return options + ["--fixed-strings"] * search.literal + ["--ignore-case"] * search.ignore_case


def _is_text(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return not is_binary(file.read(SNIFF_BYTES))
    except OSError:
        return False


def _collect(messages: Iterable[bytes], collector: Collector) -> bool:
    """Whether the search ran to its end."""
    wanted = False
    for message in messages:
        if not message.endswith(b"\n"):
            return False
        if message.startswith(_LINE_MESSAGES):
            if wanted:
                cut = message.rfind(_SUBMATCHES)
                data = _decode(message[:cut].decode() + "}}")[0]["data"]
                offset = None
                if message.startswith(_LINE_MESSAGES[0]):
                    offset = int(start[1]) if (start := _START.search(message, cut)) else 0
                collector.add(data["line_number"], _bytes(data["lines"]), offset)
            continue
        event = json.loads(message)
        if event["type"] == "begin":
            wanted = collector.begin(tidy_path(os.fsdecode(_bytes(event["data"]["path"]))))
        elif event["type"] == "end":
            collector.end(is_binary=event["data"]["binary_offset"] is not None)
        elif event["type"] == "summary":
            return True
    return False


def _bytes(value: dict[str, str]) -> bytes:
    return value["text"].encode() if "text" in value else base64.b64decode(value["bytes"])
