"""How a tool is declared, and how the arguments that callers send are checked against it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten

Kind = Literal["string", "integer", "number", "boolean", "strings", "objects"]

_EXPECTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "strings": "a list of strings",
    "objects": "a list of objects",
}


@dataclass(frozen=True)
class Param:
    name: str
    kind: Kind
    help: str  # for the command line; the tool list is paid for in every session, so it has no room for this
    required: bool = False
    positional: bool = False
    choices: tuple[str, ...] = ()
    minimum: float = 0
    ceiling: int = 2**32  # a larger number counts as this one
    fields: tuple["Param", ...] = ()  # of each object in a list

    @property
    def schema(self) -> dict[str, Any]:
        if self.kind == "strings":
            return {"type": "array", "items": {"type": "string"}}
        if self.kind == "objects":
            return {"type": "array", "items": object_schema(self.fields)}
        return {"type": self.kind, "enum": list(self.choices)} if self.choices else {"type": self.kind}


def object_schema(params: Sequence[Param]) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "object", "properties": {param.name: param.schema for param in params}}
    if required := [param.name for param in params if param.required]:
        schema["required"] = required
    return schema


def checked(params: Sequence[Param], arguments: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The arguments in their declared types, without nulls. Raises `UsageError`."""
    by_name = {param.name: param for param in params}
    given = {name: value for name, value in arguments.items() if value is not None}
    takes = f"It takes {', '.join(by_name)}."
    if unknown := [name for name in given if name not in by_name]:
        raise UsageError(f"{owner} has no argument {shorten(unknown[0])!r}. {takes}")
    if missing := [param.name for param in params if param.required and param.name not in given]:
        raise UsageError(f"{owner} needs {' and '.join(missing)}. {takes}")
    return {name: _checked_value(by_name[name], value) for name, value in given.items()}


def _checked_value(param: Param, value: Any) -> Any:
    converted = _convert(param, _unquoted(value) if param.kind != "string" else value)
    if converted is None and param.kind == "strings":  # one name that happens to be JSON, such as the heading 1.5
        converted = _convert(param, value)
    if converted is None:
        raise UsageError(f"{param.name} must be {_EXPECTED[param.kind]}, not {shorten(repr(value))}.")
    if param.choices and converted not in param.choices:
        raise UsageError(f"{param.name} must be one of {', '.join(param.choices)}, not {shorten(repr(value))}.")
    if param.kind not in ("integer", "number"):
        return converted
    if converted < param.minimum:
        raise UsageError(f"{param.name} must be at least {param.minimum:g}, not {shorten(repr(value))}.")
    return min(converted, param.ceiling)


def _unquoted(value: Any) -> Any:
    """Models often send a number, a flag or a list as its JSON text. Refusing that would only cost a call."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def _convert(param: Param, value: Any) -> Any:
    """None if the value cannot be of the parameter's kind."""
    items = value if isinstance(value, list | tuple) else [value]
    is_number = type(value) is int or (type(value) is float and math.isfinite(value))
    match param.kind:
        case "string":
            return value if isinstance(value, str) else None
        case "boolean":
            return value if isinstance(value, bool) else None
        case "number":
            return value if is_number else None
        case "integer":
            return int(value) if is_number and value == int(value) else None
        case "strings":
            return [str(item) for item in items] if all(type(item) in (str, int) for item in items) else None
        case "objects":
            if not all(isinstance(item, Mapping) for item in items):
                return None
            return [checked(param.fields, item, f"An item of {param.name}") for item in items]
