"""Records that say they failed: log records of an error level, failed tests, results that hold an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from skimfold.readers.data.batch import Column, Record, label_of
from skimfold.readers.data.quoting import MISSING, quote, step

_LEVEL_KEYS = ("level", "lvl", "levelname", "loglevel", "log_level", "log.level", "severity", "severity_text", "@l")
_STATUS_KEYS = ("status", "state", "outcome", "result", "conclusion", "action", "event", "type", "phase")
_SUCCESS_KEYS = ("ok", "success", "passed")
_ERROR_KEYS = ("error", "errors", "err", "exception", "exc_info", "traceback", "failure", "failuremessages")
_MESSAGE_KEYS = ("message", "msg", "@m", "@mt", "event", "text", "reason", "detail", "stack", *_ERROR_KEYS)
_GRAVE_WORDS = ("fatal", "critical", "crit", "panic", "emerg", "emergency", "alert")
_FAILING_WORDS = ("error", "err", "errored", "severe", "fail", "failed", "failure", "crashed")
_ERROR_LEVELS = (50, 60)  # as pino and bunyan number them
_NO_ERROR = (MISSING, None, False, "", [], {}, "false", "False", "0", "null", "none", "None")

# For JSON that is not decoded, in lower case.
MENTION = re.compile(
    rf'"(?:(?:{"|".join(map(re.escape, _LEVEL_KEYS + _STATUS_KEYS))})"\s*:\s*"(?:{"|".join(_GRAVE_WORDS + _FAILING_WORDS)})"'
    rf'|(?:{"|".join(_SUCCESS_KEYS)})"\s*:\s*false|(?:{"|".join(_ERROR_KEYS)})"\s*:\s*(?:"[^"]|[\[{{]\s*[^\]}}\s]))'
)

_VARIABLE = re.compile(r"[\da-f-]*\d[\da-f-]*")
_MAX_KINDS = 500
_MAX_MESSAGE_CHARS = 240


@dataclass
class Failure:
    """The first of the records that fail in the same words."""

    record: Record
    inner: str  # the pointer from the row to the object that failed
    words: str
    grave: bool
    count: int = 0


class Failures:
    def __init__(self) -> None:
        self.total = 0
        self.is_log = False
        self._kinds: dict[str, Failure] = {}
        self._batch: object = None
        self._seen: set[int] = set()  # the objects of this batch, which may fail by several keys

    def ranked(self) -> list[Failure]:
        return sorted(self._kinds.values(), key=lambda failure: (not failure.grave, failure.count))

    def add(self, key: str, values: Sequence[Any], parents: Column) -> None:
        flags = _failing(key.lower(), values)
        if flags and parents.batch is not self._batch:
            self._batch, self._seen = parents.batch, set()
        for position in compress(range(len(values)), flags):
            self.is_log |= key.lower() in _LEVEL_KEYS
            if id(parents.values[position]) not in self._seen:
                self._seen.add(id(parents.values[position]))
                self._add(key, values[position], parents, position)

    def _add(self, key: str, value: Any, parents: Column, position: int) -> None:
        batch, owner = parents.batch, parents.owners[position]
        parent = batch.row(owner) if batch.header else parents.values[position]
        said = [(key, value)]
        said += [pair for pair in parent.items() if pair[0].lower() in _MESSAGE_KEYS and pair[0] != key and pair[1]]
        words = ", ".join(f"{name} {quote(what, _MAX_MESSAGE_CHARS)}" for name, what in said[:3])
        kind, grave = _VARIABLE.sub("", words), str(value).lower() in (*_GRAVE_WORDS, "60")
        self.total += 1
        if kind not in self._kinds:
            if len(self._kinds) >= _MAX_KINDS * (2 if grave else 1):
                return
            inner = "" if batch.header else _path_to(parent, batch.rows[owner]) or ""
            record = batch.record(owner)
            self._kinds[kind] = Failure(record._replace(label=label_of(parent) or record.label), inner, words, grave)
        self._kinds[kind].count += 1


def _failing(key: str, values: Sequence[Any]) -> list[bool]:
    if key in _ERROR_KEYS:
        return [value not in _NO_ERROR for value in values]
    if key in _SUCCESS_KEYS:
        return [value is False for value in values]
    if key not in _LEVEL_KEYS and key not in _STATUS_KEYS:
        return []
    words = _FAILING_WORDS + _GRAVE_WORDS if key in _LEVEL_KEYS else (*_FAILING_WORDS, "fatal", "panic")
    failing: list[Any] = [word for word in set(filter(str.__instancecheck__, values)) if word.strip().lower() in words]
    if key == "level" and all(type(value) is int and value % 10 == 0 for value in values):
        failing += _ERROR_LEVELS
    return [value in failing for value in values] if failing else []


def _path_to(wanted: Any, value: Any) -> str | None:
    if value is wanted:
        return ""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if (rest := _path_to(wanted, member)) is not None:
                return step(key) + rest
    return None
