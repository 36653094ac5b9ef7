"""Input schemas, which are untrusted: they may be circular, very deep or huge. No `$ref` is ever expanded."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

CUT = "…"

# Far beyond any schema that a model could use, and well within what the SDK can serialise.
_MAX_DEPTH = 40
_MAX_STORED_CHARS = 200_000
_MAX_ALTERNATIVES = 8
_UNLIMITED = 1 << 30
# Limits on depth, on the length of prose and on the items of one list or object, each tighter than the one before.
_TRIMS = (
    (_MAX_DEPTH, _UNLIMITED, _UNLIMITED),
    (_MAX_DEPTH, 200, 200),
    (12, 80, 100),
    (8, 0, 60),
    (5, 0, 60),
    (3, 0, 60),
    (3, 0, 12),
    (1, 0, 12),
)
_PROSE = ("description", "title", "$comment")
_PYTHON_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": int | float,
    "boolean": bool,
    "array": list,
    "object": dict,
    "null": type(None),
}


class Parameter(NamedTuple):
    name: str
    required: bool
    schema: Mapping[str, Any]

    @property
    def description(self) -> str:
        text = self.schema.get("description")
        return text if isinstance(text, str) else ""

    @property
    def choices(self) -> list[Any]:
        choices = self.schema.get("enum")
        return choices if isinstance(choices, list) else []

    @property
    def types(self) -> list[str]:
        """Empty when the schema does not name them directly."""
        options = self.schema.get("anyOf") or self.schema.get("oneOf") or [self.schema]
        if not isinstance(options, list) or len(options) > _MAX_ALTERNATIVES:
            return []
        named = [option.get("type") if isinstance(option, dict) else None for option in options]
        flat = [kind for kinds in named for kind in (kinds if isinstance(kinds, list) else [kinds])]
        known = all(isinstance(kind, str) and kind in _PYTHON_TYPES for kind in flat)
        return list(dict.fromkeys(map(str, flat))) if known else []


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parameters(schema: Mapping[str, Any]) -> list[Parameter]:
    properties, required = schema.get("properties"), schema.get("required")
    properties = properties if isinstance(properties, dict) else {}
    needed = dict.fromkeys(name for name in required if isinstance(name, str)) if isinstance(required, list) else {}
    return [
        Parameter(name, name in needed, inner if isinstance(inner, dict) else {})
        for name, inner in (needed | properties).items()
    ]


def shortened_versions(schema: Mapping[str, Any]) -> Iterator[Any]:
    """The schema, and then ever smaller versions of it."""
    for limits in _TRIMS:
        yield _trimmed(schema, *limits)


def storable(schema: Mapping[str, Any]) -> dict[str, Any]:
    fitting = (version for version in shortened_versions(schema) if len(compact(version)) <= _MAX_STORED_CHARS)
    return dict(next(fitting, {}))


def missing_arguments(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[str]:
    """Some generators call a parameter with a default required, though the server does without it."""
    needed = (param.name for param in parameters(schema) if param.required and "default" not in param.schema)
    return [name for name in needed if name not in arguments]


def has_doubtful_arguments(schema: Mapping[str, Any], arguments: Mapping[str, Any]) -> bool:
    """A shallow check. A full one would run the server's own patterns, and refuse what lenient servers accept."""
    by_name = {param.name: param for param in parameters(schema)}
    return any(name not in by_name or not _accepts(by_name[name], value) for name, value in arguments.items())


def _accepts(param: Parameter, value: Any) -> bool:
    if param.choices:
        return value in param.choices
    return not param.types or any(isinstance(value, _PYTHON_TYPES[kind]) for kind in param.types)


def _trimmed(value: Any, depth: int, prose_chars: int, width: int) -> Any:
    if isinstance(value, list):
        kept = [_trimmed(item, depth - 1, prose_chars, width) for item in value[: width if depth > 0 else 0]]
        return kept if len(kept) == len(value) else [*kept, CUT]
    if not isinstance(value, Mapping):
        return value
    trimmed: dict[str, Any] = {}
    for key, item in value.items():
        if depth <= 0 or len(trimmed) == width:
            return trimmed | {CUT: {}}
        if key not in _PROSE or not isinstance(item, str):
            trimmed[key] = _trimmed(item, depth - 1, prose_chars, width)
        elif prose_chars:
            trimmed[key] = item if len(item) <= prose_chars else item[:prose_chars] + CUT
    return trimmed
