"""A client's file in memory: its encoding, its text and what the text means."""

import json
import os
import stat
from pathlib import Path
from typing import Any, Literal, Protocol

from skimfold.core.decoding import detect_stream, is_binary
from skimfold.install import json_text
from skimfold.install.editing import ConfigError, Keys, ParseError, find, replaced

Format = Literal["json", "toml", "text"]

MAX_FILE_BYTES = 64 << 20


class _Syntax(Protocol):
    def parse(self, text: str) -> dict[str, Any]: ...
    def line_of(self, text: str, keys: Keys) -> int: ...
    def source_of(self, text: str, keys: Keys) -> str: ...
    def put(self, text: str, keys: Keys, value: Any, source: str = "", after: str | None = None) -> str: ...
    def remove(self, text: str, keys: Keys) -> str: ...


def read_bytes(path: Path) -> bytes | None:
    """None for a file that does not exist."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ConfigError(f"{path} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large for a config file.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None


class Document:
    """Each edit is made twice, to `text` and to `value`, so that `check` can tell if a splice went wrong."""

    def __init__(self, path: Path, format: Format) -> None:
        self.path = path
        self.format = format
        self.original = read_bytes(path)
        data = self.original or b""
        # UTF-8 with escapes gives any bytes back, so nothing is guessed: only a byte order mark counts.
        self._decoding = detect_stream(data)
        self.text = self._decoding.decode(data[len(self._decoding.mark) :])
        if is_binary(data) or self.encoded() != data:
            raise ConfigError(f"{path}, line 1: not a text file. It was left as it is.")
        try:
            self.value = self._parse(self.text)
        except ParseError as error:
            raise ConfigError(f"{path}, {error}. It was left as it is; mend it and try again.") from None

    @property
    def real_path(self) -> Path:
        return Path(os.path.realpath(self.path))

    def encoded(self) -> bytes:
        return self._decoding.mark + self._decoding.encode(self.text)

    def table(self, keys: Keys) -> dict[str, Any]:
        """The table at a path, empty if there is none. Anything else in its place is an error."""
        for depth in range(1, len(keys) + 1):
            self._expect(keys[:depth], dict, "an object")
        return find(self.value, keys) or {}

    def items(self, keys: Keys) -> list[Any]:
        self.table(keys[:-1])
        self._expect(keys, list, "a list")
        return find(self.value, keys) or []

    def source_of(self, keys: Keys) -> str:
        return self._syntax.source_of(self.text, keys)

    def put(self, keys: Keys, value: Any, source: str = "", after: str | None = None) -> None:
        self.table(keys[:-1])
        self.text = self._syntax.put(self.text, keys, value, source, after)
        self.value = replaced(self.value, keys, value)

    def remove(self, keys: Keys) -> None:
        if keys[-1] in self.table(keys[:-1]):
            self.text = self._syntax.remove(self.text, keys)
            self.value = replaced(self.value, keys, None)

    def append_item(self, keys: Keys, item: Any) -> None:
        items = [*self.items(keys), item]
        if find(self.value, keys) is None:
            self.put(keys, items)
        else:
            self.text = json_text.append_item(self.text, keys, item)
            self.value = replaced(self.value, keys, items)

    def remove_item(self, keys: Keys, position: int) -> None:
        items = self.items(keys)
        self.text = json_text.remove_item(self.text, keys, position)
        self.value = replaced(self.value, keys, items[:position] + items[position + 1 :])

    def means_the_same(self, text: str) -> bool:
        """Whether another text differs from this one in layout alone."""
        if self.format == "text":
            return text.split() == self.text.split()
        try:
            return _canonical(self._parse(text)) == _canonical(self._parse(self.text))
        except ParseError:
            return False

    def check(self) -> None:
        try:
            spliced, meant = map(_without_empty_tables, (self._parse(self.text), self.value))
            holds = _canonical(spliced) == _canonical(meant)
        except ParseError:
            holds = False
        if not holds:
            raise ConfigError(
                f"{self.path} is laid out in a way that skimfold cannot edit safely. It was left as it is."
            )

    @property
    def _syntax(self) -> _Syntax:
        if self.format == "toml":
            from skimfold.install import toml_text

            return toml_text
        return json_text

    def _parse(self, text: str) -> dict[str, Any]:
        return {} if self.format == "text" else self._syntax.parse(text)

    def _expect(self, keys: Keys, kind: type, named: str) -> None:
        parent = find(self.value, keys[:-1]) or {}
        if keys[-1] in parent and not isinstance(parent[keys[-1]], kind):
            line = self._syntax.line_of(self.text, keys)
            raise ConfigError(f"{self.path}, line {line}: {'.'.join(keys)} must be {named}. It was left as it is.")


def read_config(path: Path) -> dict[str, Any]:
    """What a file means, in the format that its name suggests."""
    return Document(path, "toml" if path.suffix.lower() == ".toml" else "json").value


def _canonical(value: dict[str, Any]) -> str:
    """Unlike `==`, this tells 1 from true, and finds a NaN equal to itself."""
    return json.dumps(value, sort_keys=True, default=str)


def _without_empty_tables(value: Any) -> Any:
    """TOML need not write them."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := _without_empty_tables(item)) != {}}
