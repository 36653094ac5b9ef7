"""Edits the tables of a TOML file statement by statement, so that all other statements keep their bytes.

tomlkit writes single values. Left to rewrite the document, it changes line endings and empty lines.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

from skimfold.install.editing import line_start, replaced, with_paragraph, without_paragraph
from skimfold.permissions.config import Keys, find, parse

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_KEY_PART = re.compile(rf"{_QUOTED}|[\w-]+")
_KEY = rf"(?:{_KEY_PART.pattern})(?:[ \t]*\.[ \t]*(?:{_KEY_PART.pattern}))*"
_GAP = re.compile(r"(?:\s|#[^\n]*)*+")
_HEAD = re.compile(rf"\[\[?[ \t]*(?P<table>{_KEY})[ \t]*\]\]?|(?P<key>{_KEY})[ \t]*=[ \t]*")
_TOKEN = re.compile(rf"""\"{{3}}(?:[^\\]|\\.)*?\"{{3,5}}|'{{3}}.*?'{{3,5}}|{_QUOTED}|#[^\n]*|\n|\S""", re.DOTALL)


class _Statement(NamedTuple):
    path: tuple[str, ...]  # from the root
    table: tuple[str, ...]  # of the header that it is, or stands under
    is_header: bool
    start: int  # of its first line
    value_start: int
    value_end: int
    end: int  # after its last line

    def is_within(self, keys: Keys) -> bool:
        return self.path[: len(keys)] == tuple(keys)

    def holds_inline(self, keys: Keys) -> bool:
        return not self.is_header and len(self.path) < len(keys) and tuple(keys[: len(self.path)]) == self.path


def line_of(text: str, keys: Keys) -> int:
    found = next(each for each in _statements(text) if each.is_within(keys) or each.holds_inline(keys))
    return text.count("\n", 0, found.start) + 1


def source_of(text: str, keys: Keys) -> str:
    """The sections of a table, if they can stand anywhere in a file; otherwise nothing."""
    spans = _spans(text, keys)
    if not all(first.is_header for first, _ in spans):
        return ""
    return "\n".join(text[first.start : end] for first, end in spans)


def put(text: str, keys: Keys, value: Any, source: str = "", after: str | None = None) -> str:
    """Sets a table. A new one goes after its sibling `after`, or else after its last sibling."""
    statements = list(_statements(text))
    if holder := next((each for each in statements if each.holds_inline(keys)), None):
        return _rewrite_inline(text, holder, keys, value)
    if any(each.is_within(keys) for each in statements):
        siblings = list(find(parse(text, "toml"), keys[:-1]))
        position = siblings.index(keys[-1])
        return put(remove(text, keys), keys, value, after=siblings[position - 1] if position else None)
    lines = [f"[{'.'.join(map(_key, keys))}]", *(f"{_key(key)} = {_inline(item)}" for key, item in value.items())]
    offset = _section_end(statements, [*keys[:-1], after or ""]) or _section_end(statements, keys[:-1]) or len(text)
    return with_paragraph(text, offset, source or "\n".join(lines))


def remove(text: str, keys: Keys) -> str:
    if holder := next((each for each in _statements(text) if each.holds_inline(keys)), None):
        return _rewrite_inline(text, holder, keys, None)
    for first, end in reversed(_spans(text, keys)):
        text = without_paragraph(text, first.start, end) if first.is_header else text[: first.start] + text[end:]
    return text


def _statements(text: str) -> Iterator[_Statement]:
    table: tuple[str, ...] = ()
    offset = 0
    while (gap := _GAP.match(text, offset)) and (head := _HEAD.match(text, gap.end())):
        parts = tuple(map(_unquoted, _KEY_PART.findall(head["table"] or head["key"])))
        is_header = bool(head["table"])
        table = parts if is_header else table
        value_end, offset = _value_end(text, head.end())
        path = table if is_header else table + parts
        yield _Statement(path, table, is_header, line_start(text, head.start()), head.end(), value_end, offset)


def _unquoted(part: str) -> str:
    return next(iter(parse(f"{part} = 0", "toml"))) if part[0] in "\"'" else part


def _value_end(text: str, start: int) -> tuple[int, int]:
    """Where a value ends, and where its last line does."""
    depth, end = 0, start
    for token in _TOKEN.finditer(text, start):
        if token[0] == "\n" and not depth:
            return end, token.end()
        depth += (token[0] in "[{") - (token[0] in "]}")
        end = end if token[0][0] in "#\n" else token.end()
    return end, len(text)


def _spans(text: str, keys: Keys) -> list[tuple[_Statement, int]]:
    """The first statement and the end of each stretch that defines a table. A section has its comments with it."""
    spans: list[tuple[_Statement, int]] = []
    for statement in _statements(text):
        if not statement.is_within(keys):
            continue
        if not statement.is_header and len(statement.table) >= len(keys):
            spans[-1] = (spans[-1][0], statement.end)
        else:
            spans.append((statement, statement.end))
    return spans


def _section_end(statements: list[_Statement], keys: Keys) -> int:
    """The end of the last section at or below a path, or 0 if there is none."""
    return max((each.end for each in statements if each.table[: len(keys)] == tuple(keys)), default=0)


def _rewrite_inline(text: str, holder: _Statement, keys: Keys, value: Any) -> str:
    table = replaced(find(parse(text, "toml"), holder.path), keys[len(holder.path) :], value)
    return text[: holder.value_start] + _inline(table) + text[holder.value_end :]


def _key(key: str) -> str:
    return tomlkit.key(key).as_string()


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_key(key)} = {_inline(item)}" for key, item in value.items()) + " }" if value else "{}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return str(tomlkit.item(value).as_string())
