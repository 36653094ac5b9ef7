"""What the editors of clients' files share: their errors, looking into values, a file's habits, and merging edits."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from skimfold.core.edits import hunks
from skimfold.core.errors import SkimError

# --- What can go wrong while a client is set up.


class ConfigError(SkimError):
    """A client's file cannot be read, understood or written. It is left as it was."""


class ChangedMeanwhileError(ConfigError):
    """Another program wrote a file between our reading and our writing it."""


class UnmovableError(SkimError):
    """A server would lose something behind the gateway. The message completes "left in place: ..."."""


class ParseError(SkimError):
    """Text is not valid in its format."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")


# --- Looks into parsed config files, whose every level may be missing or of the wrong type.

Keys = Sequence[str]


def find(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    found = find(value, keys)
    return found if isinstance(found, dict) else {}


def strings_at(value: Any, *keys: str) -> list[str]:
    found = find(value, keys)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def all_strings(value: Any) -> Iterator[str]:
    """Every key and string, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from value
        yield from all_strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from all_strings(item)


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def replaced(table: dict[str, Any], keys: Keys, value: Any) -> dict[str, Any]:
    """A copy with a value set, or removed if it is None."""
    inner = replaced(table.get(keys[0]) or {}, keys[1:], value) if keys[1:] else value
    if inner is None:
        return {key: item for key, item in table.items() if key != keys[0]}
    return {**table, keys[0]: inner}


def merged(weaker: dict[str, Any], stronger: dict[str, Any]) -> dict[str, Any]:
    """Two layers of settings as one: tables are joined key by key, and any other value is replaced."""
    both = (key for key in stronger if isinstance(weaker.get(key), dict) and isinstance(stronger[key], dict))
    return weaker | stronger | {key: merged(weaker[key], stronger[key]) for key in both}


# --- The habits of a file that new text should follow.

_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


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


# --- skimfold's marked paragraph in a rules file.

_BEGIN, _END = "<!-- skimfold:begin -->", "<!-- skimfold:end -->"
# A beginning whose end was deleted must not claim the user's text up to the next end.
_BLOCK = re.compile(rf"^{_BEGIN}[ \t]*\r?\n((?:(?!{_BEGIN}).)*?)\s*^{_END}[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def read(text: str) -> str | None:
    block = _BLOCK.search(text)
    return block[1].replace("\r\n", "\n") if block else None


def put(text: str, body: str) -> str:
    if block := _BLOCK.search(text):
        return text[: block.start(1)] + body.replace("\n", newline_of(text)) + text[block.end(1) :]
    return with_paragraph(text, len(text), f"{_BEGIN}\n{body}\n{_END}")


def remove(text: str) -> str:
    block = _BLOCK.search(text)
    return without_paragraph(text, *block.span()) if block else text


# --- Carries somebody else's edits over to an earlier version of a file.


_Hunk = tuple[int, int, tuple[str, ...]]  # these lines of the common version, and what takes their place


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
