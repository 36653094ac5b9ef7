"""Finds the source text that a JSON Pointer names. A patch replaces exactly that, so any doubt is an error."""

import re
from collections.abc import Iterator, Sequence

from skimfold.core.errors import AnchorError
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.json.scanner import Scanner, Source
from skimfold.readers.data.quoting import step

_BAD_ESCAPE = re.compile(r"~(?![01])")
_OWN_KEY = re.compile(r'[ \t]*(?:"(?:[^"\\]|\\.)*"[ \t]*:[ \t]*)?')
_OWN_COMMA = re.compile(r"[ \t]*,?\s*")
_MAX_MARGIN_CHARS = 2000
_MAX_COMPARED_KEYS = 5000
_SUGGESTED_KEYS = 5

_Found = tuple[int, int] | str  # a value's offsets, or why there is none


def resolve_pointer(pointer: str, source: Source, start: int) -> Place:
    if _BAD_ESCAPE.search(pointer):
        raise AnchorError(f"{shorten(pointer)!r} is not a JSON Pointer: write ~ as ~0 and / as ~1 inside a key.")
    keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
    scanner = Scanner(source, start)
    documents = scanner.documents()
    next(documents, None)
    found = _find(scanner, keys, "")
    if next(documents, None) is not None:  # the first step counts documents
        scanner = Scanner(source, start)
        found = _find_member(scanner, scanner.documents(), keys, "", to_the_end=False)
    if isinstance(found, str):
        raise AnchorError(f"No {shorten(pointer)!r}: {found}")
    return _widened(source.text, source.place(*found))


def _find(scanner: Scanner, keys: Sequence[str], passed: str) -> _Found:
    """Passes the whole value here, whether or not it holds the keys."""
    mark, start = scanner.peek(), scanner.offset
    if keys and mark in ("{", "["):
        return _find_member(scanner, scanner.members(), keys, passed)
    scanner.skip()
    return f"{passed} is a single value, with nothing inside it." if keys else (start, scanner.offset)


def _find_member(
    scanner: Scanner, members: Iterator[str | int], keys: Sequence[str], passed: str, *, to_the_end: bool = True
) -> _Found:
    found: _Found | None = None
    others: list[str] = []
    count, where = 0, passed or "the top level"
    for key in members:
        count += 1
        if str(key) != keys[0]:
            if isinstance(key, str) and len(others) < _MAX_COMPARED_KEYS:
                others.append(key)
            scanner.skip()
        elif found is None:
            found = _find(scanner, keys[1:], passed + step(key))
            if not to_the_end:
                break
        else:
            found = (
                f"{where} has that key twice, again on line {scanner.source.position(scanner.offset)[0]}. Use lines."
            )
            scanner.skip()
    if found is not None:
        return found
    if not others:
        return f"{where} has {plural(count, 'item')}" + (f", {passed}/0 to {passed}/{count - 1}." if count else ".")
    nearest = ", ".join(passed + step(key) for key in _nearest(keys[0], others))
    return f"{where} has {plural(count, 'key')}. Nearest: {nearest}."


def _nearest(wanted: str, keys: list[str]) -> list[str]:
    import difflib

    holding = [key for key in keys if wanted.lower() in key.lower()]
    close = difflib.get_close_matches(wanted[:200], [key for key in keys if len(key) < 200], _SUGGESTED_KEYS, 0.5)
    return list(dict.fromkeys(sorted(holding, key=len) + close or keys))[:_SUGGESTED_KEYS]


def _widened(text: Text, place: Place) -> Place:
    """Whole lines, if the value has them to itself. One of several lines may share them with its key and comma."""
    first, last, start, stop = place
    before = text.read(Place(first, first, 0, start), _MAX_MARGIN_CHARS)
    after = text.read(Place(last, last, stop or 0), _MAX_MARGIN_CHARS)
    if _MAX_MARGIN_CHARS in (len(before), len(after)):
        return place
    alone = not (before + after).strip() or (
        first < last and _OWN_KEY.fullmatch(before) and _OWN_COMMA.fullmatch(after)
    )
    return Place(first, last) if alone else place
