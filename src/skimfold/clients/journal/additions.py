"""Finds, writes and erases each kind of addition in a document."""

from typing import Any

from skimfold.clients.editing import marked_text
from skimfold.clients.editing.document import Document
from skimfold.clients.journal.records import Addition


def present(document: Document, addition: Addition) -> Any:
    """What stands in an addition's place, or None."""
    match addition.kind:
        case "member":
            return document.table(addition.keys[:-1]).get(addition.keys[-1])
        case "item":
            return None if _position(document, addition) is None else addition.value
        case "paragraph":
            return marked_text.read(document.text)
        case "file":
            return document.text or None


def write(document: Document, addition: Addition, value: Any) -> None:
    """Puts a value in an addition's place. None empties the place."""
    match addition.kind:
        case "member" if value is None:
            document.remove(addition.keys)
        case "member":
            document.put(addition.keys, value)
        case "item" if value is not None:
            document.append_item(addition.keys, value)
        case "item" if (position := _position(document, addition)) is not None:
            document.remove_item(addition.keys, position)
        case "paragraph":
            document.text = (
                marked_text.remove(document.text) if value is None else marked_text.put(document.text, value)
            )
        case "file":
            document.text = value or ""


def _position(document: Document, addition: Addition) -> int | None:
    items = document.items(addition.keys)
    return max((index for index, item in enumerate(items) if _covers(item, addition.value)), default=None)


def _covers(found: Any, written: Any) -> bool:
    """Whether an item is still the one written, though it may have gained keys or had a number, a timeout, tuned."""
    if isinstance(found, dict) and isinstance(written, dict):
        return all(_covers(found.get(key), value) for key, value in written.items())
    if isinstance(found, list) and isinstance(written, list):
        return len(found) == len(written) and all(map(_covers, found, written))
    return isinstance(written, int | float) or bool(found == written)
