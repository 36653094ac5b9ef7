"""Edits to a file's text that keep its habits: paragraphs, skimfold's marked one, and merging others' edits."""

import re
from itertools import pairwise
from typing import Any

from skimfold.core.edits import hunks
from skimfold.permissions.config import Keys

_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_BEGIN, _END = "<!-- skimfold:begin -->", "<!-- skimfold:end -->"
# A beginning whose end was deleted must not claim the user's text up to the next end.
_BLOCK = re.compile(rf"^{_BEGIN}[ \t]*\r?\n((?:(?!{_BEGIN}).)*?)\s*^{_END}[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_Hunk = tuple[int, int, tuple[str, ...]]  # these lines of the common version, and what takes their place


def replaced(table: dict[str, Any], keys: Keys, value: Any) -> dict[str, Any]:
    """A copy with a value set, or removed if it is None."""
    inner = replaced(table.get(keys[0]) or {}, keys[1:], value) if keys[1:] else value
    if inner is None:
        return {key: item for key, item in table.items() if key != keys[0]}
    return {**table, keys[0]: inner}


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def indent_step(text: str) -> str:
    found = _FIRST_INDENT.search(text)
    return found[0] if found else "  "


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def indent_at(text: str, offset: int) -> str:
    """The indentation of the line that holds an offset."""
    head = text[line_start(text, offset) : offset]
    return head[: len(head) - len(head.lstrip(" \t"))]


def with_paragraph(text: str, offset: int, paragraph: str) -> str:
    """Inserts lines at a line's start or the end of the text, after an empty line."""
    newline = newline_of(text)
    before = text[:offset]
    if before:
        before += newline if before.endswith("\n") else newline * 2
    return before + newline.join(re.split(r"\r?\n", paragraph.rstrip("\r\n"))) + newline + text[offset:]


def without_paragraph(text: str, start: int, end: int) -> str:
    """Cuts whole lines out, with the empty line before them."""
    return re.sub(r"(?<=\n)\r?\n\Z", "", text[:start]) + text[end:]


def read_marked(text: str) -> str | None:
    block = _BLOCK.search(text)
    return block[1].replace("\r\n", "\n") if block else None


def put_marked(text: str, body: str) -> str:
    if block := _BLOCK.search(text):
        return text[: block.start(1)] + body.replace("\n", newline_of(text)) + text[block.end(1) :]
    return with_paragraph(text, len(text), f"{_BEGIN}\n{body}\n{_END}")


def remove_marked(text: str) -> str:
    block = _BLOCK.search(text)
    return without_paragraph(text, *block.span()) if block else text


def merge(common: str, ours: str, theirs: str) -> str | None:
    """Both sets of changes to a common version, or None where they touch the same lines."""
    if common in (ours, theirs):
        return theirs if common == ours else ours
    lines = common.splitlines(keepends=True)
    changes = sorted(_hunks(lines, ours) | _hunks(lines, theirs))
    if any(later[0] < earlier[1] for earlier, later in pairwise(changes)):
        return None
    for start, stop, new in reversed(changes):
        lines[start:stop] = new
    return "".join(lines)


def _hunks(old: list[str], text: str) -> set[_Hunk]:
    new = text.splitlines(keepends=True)
    return {(hunk.old_start, hunk.old_stop, tuple(new[hunk.start : hunk.stop])) for hunk in hunks(old, new)}
