"""Searches with ripgrep, reading its JSON output."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterable

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten
from skimfold.repo.folders import tidy_path
from skimfold.repo.grep.results import Collector, Search
from skimfold.repo.ripgrep import RipgrepError, Run

# Most of a message can be its list of matches, of which only the first is needed. No JSON string holds these bytes.
_SUBMATCHES = b',"submatches":['
_START = re.compile(rb'"start":(\d+)')
_LINE_MESSAGES = (b'{"type":"match"', b'{"type":"context"')
_decode = json.JSONDecoder().raw_decode


def search_files(program: str, search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError` and `RipgrepError`."""
    run = Run(program, _arguments(search), search.tree.folder)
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


def _arguments(search: Search) -> list[str]:
    arguments = ["--json", "--crlf", "--no-mmap", f"--context={search.context}", f"--regexp={search.pattern}"]
    arguments += ["--fixed-strings"] * search.literal + ["--ignore-case"] * search.ignore_case
    if search.file_name:
        return [*arguments, "--text", f"./{search.file_name}"]
    if search.selection.names:  # as a type, because ripgrep's own --glob would bring ignored files back
        arguments += [*(f"--type-add=chosen:{name}" for name in search.selection.names), "--type=chosen"]
    return [*arguments, *search.tree.ripgrep_options(), "./"]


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
