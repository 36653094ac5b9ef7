"""Edits JSON with comments by splicing, so that everything around a change keeps its bytes."""

import functools
import json
import re
from typing import Any, NamedTuple

from skimfold.core import jsonc
from skimfold.install.editing import indent_at, indent_step, line_start, newline_of, with_paragraph
from skimfold.permissions.config import Keys, nested

_GAP = re.compile(r"(?:\s|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]|//[^\r\n]*|/\*[^\r\n]*?\*/)*+(?=\r?\n)")
_BLANK_REST = re.compile(r"[ \t]*\r?\n")
_SURROGATE = re.compile("[\ud800-\udfff]")  # no encoding can hold one
_DECODER = json.JSONDecoder()
_blanked = functools.lru_cache(maxsize=1)(jsonc.blank_extras)


class _Child(NamedTuple):
    key: str | None  # None in a list
    start: int
    value_start: int
    end: int
    comma: int | None


class _Container(NamedTuple):
    opening: int
    closing: int
    children: list[_Child]

    def position(self, key: str | None) -> int | None:
        """Of a key that is given twice, the last counts, as in every client."""
        return max((index for index, child in enumerate(self.children) if child.key == key), default=None)


def line_of(text: str, keys: Keys) -> int:
    return text.count("\n", 0, _member(text, keys).start) + 1


def source_of(text: str, keys: Keys) -> str:
    member = _member(text, keys)
    return text[member.value_start : member.end]


def put(text: str, keys: Keys, value: Any, source: str = "", after: str | None = None) -> str:
    """Sets a key, making the objects above it. A new key goes after the key `after` ("": first), or else last.

    `source` is the value as it was once written, comments included.
    """
    if _skip(text, 0) == len(text):
        text = with_paragraph(text, len(text), "{}")
    container, missing = _descend(text, keys[:-1])
    if missing:
        return _insert(text, container, len(container.children), missing[0], nested([*missing[1:], keys[-1]], value))
    if (position := container.position(keys[-1])) is not None:
        old = container.children[position]
        indent = indent_at(text, old.start) if _is_spread(text, container) else None
        return text[: old.value_start] + _render(text, value, indent) + text[old.end :]
    previous = -1 if after == "" else container.position(after)
    return _insert(
        text, container, len(container.children) if previous is None else previous + 1, keys[-1], value, source
    )


def remove(text: str, keys: Keys) -> str:
    """Removes each key of that name, since an earlier one would otherwise come into force."""
    for _ in [child for child in _descend(text, keys[:-1])[0].children if child.key == keys[-1]]:
        container = _descend(text, keys[:-1])[0]
        text = _cut(text, container, container.position(keys[-1]) or 0)
    return text


def append_item(text: str, keys: Keys, item: Any) -> str:
    container, _ = _descend(text, keys)
    return _insert(text, container, len(container.children), None, item)


def remove_item(text: str, keys: Keys, position: int) -> str:
    return _cut(text, _descend(text, keys)[0], position)


def _decode(text: str, offset: int) -> tuple[Any, int]:
    """The value at an offset, and its end."""
    try:
        return _DECODER.raw_decode(text, offset)  # far quicker than blanking, and Claude Code's file can be megabytes
    except json.JSONDecodeError:
        return _DECODER.raw_decode(_blanked(text), offset)


def _skip(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset


@functools.lru_cache(maxsize=8)
def _read(text: str, opening: int) -> _Container:
    children = []
    offset = _skip(text, opening + 1)
    while text[offset] not in "}]":
        key, value_start = None, offset
        if text[opening] == "{":
            key, key_end = _decode(text, offset)
            value_start = _skip(text, _skip(text, key_end) + 1)
        end = _decode(text, value_start)[1]
        following = _skip(text, end)
        comma = following if text[following] == "," else None
        children.append(_Child(key, offset, value_start, end, comma))
        offset = following if comma is None else _skip(text, comma + 1)
    return _Container(opening, offset, children)


def _descend(text: str, keys: Keys) -> tuple[_Container, Keys]:
    """The deepest container on a path, and the keys below it that do not exist."""
    container = _read(text, _skip(text, 0))
    for depth, key in enumerate(keys):
        if (position := container.position(key)) is None:
            return container, keys[depth:]
        container = _read(text, container.children[position].value_start)
    return container, ()


def _member(text: str, keys: Keys) -> _Child:
    container, _ = _descend(text, keys[:-1])
    return [child for child in container.children if child.key == keys[-1]][-1]


def _is_spread(text: str, container: _Container) -> bool:
    """Whether the children stand on lines of their own, or would if there were any."""
    if container.children:
        return "\n" in text[container.opening : container.children[0].start]
    return "\n" in text.strip() or container.opening == _skip(text, 0)


def _render(text: str, value: Any, indent: str | None) -> str:
    rendered = json.dumps(value, ensure_ascii=False, indent=None if indent is None else indent_step(text))
    rendered = _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", rendered)
    return rendered.replace("\n", newline_of(text) + (indent or ""))


def _insert(text: str, container: _Container, position: int, key: str | None, value: Any, source: str = "") -> str:
    children, newline = container.children, newline_of(text)
    outer = indent_at(text, container.opening)
    indent = None
    if _is_spread(text, container):
        indent = indent_at(text, children[0].start) if children else outer + indent_step(text)
    piece = ("" if key is None else f"{_render(text, key, None)}: ") + (source or _render(text, value, indent))

    previous = children[position - 1] if position else None
    if position < len(children) or (previous and previous.comma is not None):
        piece += ","
    offset = container.opening + 1
    if previous:
        if previous.comma is None:
            text = f"{text[: previous.end]},{text[previous.end :]}"
        offset = (previous.comma or previous.end) + 1

    if indent is None:
        spaced = f" {piece}" if previous else f"{piece} " if children else piece
        return text[:offset] + spaced + text[offset:]
    if rest := _REST_OF_LINE.match(text, offset):  # a comment at the end of a line stays with that line
        offset = rest.end()
    elif not children:
        piece += newline + outer
    return text[:offset] + newline + indent + piece + text[offset:]


def _cut(text: str, container: _Container, position: int) -> str:
    child = container.children[position]
    start = child.start
    head, tail = text[:start], text[child.end :]
    if child.comma is not None:
        tail = text[child.end : child.comma] + text[child.comma + 1 :]
    if not head[line_start(text, start) :].strip():
        blank = _BLANK_REST.match(tail)
        head, tail = (head.rstrip(" \t"), tail[blank.end() :]) if blank else (head, tail.lstrip(" \t"))
    elif position:
        head = head.rstrip(" \t")
    else:
        tail = tail.lstrip(" \t")
    if child.comma is None and position and (comma := container.children[position - 1].comma):
        head = head[:comma] + head[comma + 1 :]
    if len(head.rstrip()) == container.opening + 1 and tail.lstrip()[0] in "}]":
        return head.rstrip() + tail.lstrip()
    return head + tail
