"""How notes spell values and pointers."""

import json
from itertools import islice
from typing import Any

from skimfold.core.wording import plural, shorten

MISSING: Any = type("Missing", (), {})()  # the value of a key that an object lacks
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_MIN_MEMBER_CHARS = 12
_MAX_EXACT_CHARS = 16  # a float keeps 15 digits


class Spelled(float):
    """A JSON number that Python would spell differently, such as 3.10."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __repr__(self) -> str:
        return self._spelling


def parse_float(spelling: str) -> float:
    is_usual = len(spelling) <= _MAX_EXACT_CHARS and (spelling[-1] != "0" or spelling[-2] == ".")
    return float(spelling) if is_usual else Spelled(spelling)


def quote(value: Any, max_chars: int = 100) -> str:
    """A value as compact JSON. An ellipsis marks each cut."""
    if isinstance(value, str):
        return _encode(shorten(value, max_chars))
    if not isinstance(value, dict | list):
        return "" if value is MISSING else shorten(repr(value) if type(value) is Spelled else _encode(value), max_chars)
    parts, room = [], max_chars
    for member in islice(value, max_chars):
        if room < _MIN_MEMBER_CHARS:
            break
        key = f"{quote(member, room)}:" if isinstance(value, dict) else ""
        parts.append(key + quote(value[member] if key else member, max(room - len(key), _MIN_MEMBER_CHARS) - 2))
        room -= len(parts[-1]) + 1
    inside = ",".join(parts if len(parts) == len(value) else [*parts, "…"])
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def size_of(is_object: bool, count: int) -> str:
    return f"{{{plural(count, 'key')}}}" if is_object else f"[{plural(count, 'item')}]"


def name_of(key: str | int) -> str:
    """A key, bare when it cannot be misread."""
    name = str(key)
    return shorten(name, 60) if name and name == name.strip() and "," not in name else quote(name, 60)


def step(key: str | int) -> str:
    """One step of a JSON Pointer."""
    return "/" + shorten(str(key), 200).replace("~", "~0").replace("/", "~1")
