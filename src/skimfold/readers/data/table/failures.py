"""Records that say they failed: log records of an error level, failed tests, results that hold an error."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from typing import Any

from skimfold.readers.data.quoting import MISSING, quote, step
from skimfold.readers.data.table.batch import Column, Record, label_of

_LEVEL_KEYS = ("level", "lvl", "levelname", "loglevel", "log_level", "log.level", "severity", "severity_text", "@l")
_STATUS_KEYS = ("status", "state", "outcome", "result", "conclusion", "action", "event", "type", "phase")
_SUCCESS_KEYS = ("ok", "success", "passed")
_ERROR_KEYS = ("error", "errors", "err", "exception", "exc_info", "traceback", "failure", "failuremessages")
_MESSAGE_KEYS = ("message", "msg", "@m", "@mt", "event", "text", "reason", "detail", "stack", *_ERROR_KEYS)
_FATAL_WORDS = ("fatal", "critical", "crit", "panic", "emerg", "emergency", "alert")
_FAILING_WORDS = ("error", "err", "errored", "severe", "fail", "failed", "failure", "crashed", "fatal", "panic")
_ERROR_LEVEL, _FATAL_LEVEL = 50, 60  # as pino and bunyan number them
_NO_ERROR: tuple[Any, ...] = (MISSING, "false", "False", "0", "null", "none", "None")

_VARIABLE = re.compile(r"\b[a-f-]*\d[\da-f-]*|\d+")
_FAMILY_WORDS = 7  # failures that start alike are of one family; about half of these are keys and the level
_MAX_FAMILIES = 300
_MAX_KINDS_OF_A_FAMILY = 10
_MAX_QUOTED_KEYS = 4
_MAX_MESSAGE_CHARS = 240


def _one_of(words: Sequence[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


LEVEL_KEY = re.compile(rf'"{_one_of(_LEVEL_KEYS)}"\s*:', re.IGNORECASE)
# The same signs in JSON that has not been decoded, in lower case.
MENTION = re.compile(
    rf'"(?:{_one_of(_LEVEL_KEYS + _STATUS_KEYS)}"\s*:\s*"{_one_of(_FATAL_WORDS + _FAILING_WORDS)}"'
    rf'|{_one_of(_SUCCESS_KEYS)}"\s*:\s*false'
    rf'|{_one_of(_ERROR_KEYS)}"\s*:\s*(?:"[^"]|[\[{{]\s*[^\]}}\s]))'
)


@dataclass
class Failure:
    """The first of the records that fail in the same words."""

    record: Record
    inner: str  # the pointer from the row to the object that failed
    words: str
    fatal: bool
    count: int = 0


class Failures:
    def __init__(self) -> None:
        self.total = 0
        self.is_log = False
        self._families: dict[str, dict[str, Failure]] = {}
        self._family_sizes: Counter[str] = Counter()
        self._seen: set[int] = set()  # the objects of this batch, which may fail by several keys

    def ranked(self) -> list[Failure]:
        """The fatal and the rarest first, and one of each family before a second of any."""
        keyed = [
            ((turn, not failure.fatal, self._family_sizes[family]), failure)
            for family, kinds in self._families.items()
            for turn, failure in enumerate(sorted(kinds.values(), key=lambda failure: failure.count))
        ]
        return [failure for _, failure in sorted(keyed, key=lambda pair: pair[0])]

    def add(self, key: str, values: Sequence[Any], parents: Column, distinct: Iterable[str] | None = None) -> None:
        """`distinct` has every string among the values, where the caller has counted them."""
        batch, is_level = parents.batch, key.lower() in _LEVEL_KEYS
        # Cells that say the same fail in the same way, so only the first such row of a batch is looked at.
        said = [cells for name, cells in zip(batch.header, batch.columns, strict=True) if name.lower() in _MESSAGE_KEYS]
        alike: dict[object, list[int]] = defaultdict(list)
        for position in compress(range(len(values)), _failing(key.lower(), values, distinct)):
            self.is_log |= is_level
            if (parent := position if batch.header else id(parents.values[position])) not in self._seen:
                self._seen.add(parent)
                words = (values[position], *map(itemgetter(position), said))
                alike[words if batch.header and not is_level else position].append(position)
        for first, *others in alike.values():
            self.total += 1 + len(others)
            self._add(key, values[first], parents, first, 1 + len(others))

    def end_batch(self) -> None:
        self._seen.clear()

    def _add(self, key: str, value: Any, parents: Column, position: int, count: int) -> None:
        batch, owner = parents.batch, parents.owners[position]
        row = batch.row(owner)
        parent = row if batch.header else parents.values[position]
        said = {key: value} | {name: what for name, what in parent.items() if name.lower() in _MESSAGE_KEYS and what}
        if len(said) == 1 and key.lower() in _LEVEL_KEYS:  # a log record with its message under some other name
            said["record"] = row
        quoted = [f"{name} {quote(what, _MAX_MESSAGE_CHARS)}" for name, what in list(said.items())[:_MAX_QUOTED_KEYS]]
        fatal = value.lower() in _FATAL_WORDS if isinstance(value, str) else value == _FATAL_LEVEL
        kind = f"{fatal} {_VARIABLE.sub('', ' '.join(quoted))}"
        family = kind if "record" in said else " ".join(kind.split()[:_FAMILY_WORDS])
        if family not in self._families and len(self._families) >= _MAX_FAMILIES * (2 if fatal else 1):
            return
        kinds = self._families.setdefault(family, {})
        self._family_sizes[family] += count
        if kind not in kinds and len(kinds) < _MAX_KINDS_OF_A_FAMILY:
            record = batch.record(owner)
            record = record._replace(label=label_of(parent) or record.label)
            kinds[kind] = Failure(record, _path_to(parent, row) or "", ", ".join(quoted), fatal)
        if kind in kinds:
            kinds[kind].count += count


def _failing(key: str, values: Sequence[Any], distinct: Iterable[str] | None) -> list[bool]:
    if key in _ERROR_KEYS:
        return [value and value not in _NO_ERROR for value in values]
    if key in _SUCCESS_KEYS:
        return [value is False for value in values]
    if key not in _LEVEL_KEYS and key not in _STATUS_KEYS:
        return []
    words = _FAILING_WORDS + _FATAL_WORDS if key in _LEVEL_KEYS else _FAILING_WORDS
    distinct = distinct or set(filter(str.__instancecheck__, values))
    failing: list[Any] = [word for word in distinct if word.strip().lower() in words]
    if key == "level" and all(type(value) is int and value % 10 == 0 for value in values):
        failing += [_ERROR_LEVEL, _FATAL_LEVEL]
    return [value in failing for value in values] if failing else []


def _path_to(wanted: Any, value: Any) -> str | None:
    if value is wanted:
        return ""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if (rest := _path_to(wanted, member)) is not None:
                return step(key) + rest
    return None
