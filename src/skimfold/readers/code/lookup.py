"""Finds a definition by the spellings that are usual in its own language, beside those that every outline takes."""

import re
from collections.abc import Iterator

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import Outline, Symbol
from skimfold.core.text import Text

_ROUTE = re.compile(r"([A-Za-z]+) +(/.*)")
_OBJC_METHOD = re.compile(r"[-+]?\[(\w+) ([\w:]+)\]")
_DATA_LANGUAGES = ("xml", "yaml", "toml")
_MAX_CHARS = 500  # that are read of a decorator or a tag


def look_up(anchor: str, outline: Outline, text: Text, strict: bool) -> list[Symbol]:
    """Every definition that an anchor means. `strict` is for edits, and leaves out near misses."""
    if found := find_symbols(anchor, outline, strict=strict):
        return found
    for spelling in _respellings(anchor, outline.language):
        # As a view spells it, which `find_symbols` refuses for an edit if it ends in a separator: `Cart.add:count:`.
        exact = [
            one for one in outline.symbols if one.name in spelling and f".{one.qualified}".endswith(f".{spelling}")
        ]
        if found := exact or find_symbols(spelling, outline, strict=strict):
            return found
    return [symbol for symbol in outline.symbols if _is_known_as(anchor, symbol, outline.language, text, strict)]


def _respellings(anchor: str, language: str) -> Iterator[str]:
    yield " ".join(anchor.strip("\"'`").split())  # names are kept without quotes and with single spaces
    if route := _ROUTE.fullmatch(anchor):
        yield f"{route[1].upper()}.{route[2]}"
    if method := _OBJC_METHOD.fullmatch(anchor):
        yield f"{method[1]}.{method[2]}"
    if language in _DATA_LANGUAGES and "/" in anchor:
        yield anchor.strip("/").replace("/", ".")
    if language in ("html", "vue", "svelte") and anchor.startswith("#"):  # an id or a slot
        yield anchor[1:]


def _is_known_as(anchor: str, symbol: Symbol, language: str, text: Text, strict: bool) -> bool:
    """`left-pad@1.3.0` by its package, every `plugin` by its tag, or a handler by the path in its decorator."""
    if language in _DATA_LANGUAGES:
        return symbol.owner == anchor or symbol.name.lstrip("/").startswith((f"{anchor}@", f"{anchor}["))
    if symbol.kind == "rule":
        return not strict and anchor in symbol.name.split(", ")
    if language == "html":
        return symbol.kind == "section" and f'id="{anchor.removeprefix("#")}"' in text.line(symbol.line, _MAX_CHARS)
    if language == "objc":
        return not strict and symbol.name.startswith(f"{anchor}:")
    decorators = (text.read(place)[:_MAX_CHARS] for place in symbol.decorators if anchor.startswith("/"))
    return any(f'"{anchor}"' in chars or f"'{anchor}'" in chars for chars in decorators)
