"""Looks into parsed config files, whose every level may be missing or of the wrong type."""

from collections.abc import Iterator, Sequence
from typing import Any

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
