"""Finds the JSON in a text, allowing for comments in it and a few other lines around it, and folds it."""

import re
from collections.abc import Callable
from typing import TypeVar

from skimfold.core.errors import shorten
from skimfold.core.regions import Folding, Request, plural
from skimfold.core.text import Place, Text
from skimfold.readers.data.document import Document, Member, Node
from skimfold.readers.data.entries import Entry, Rank, assemble, note, stray_entries
from skimfold.readers.data.extent import partial_entry, partial_summary
from skimfold.readers.data.query import Query
from skimfold.readers.data.scanner import OPENING, MalformedError, Scanner
from skimfold.readers.data.source import Source
from skimfold.readers.data.tree_view import TreeView
from skimfold.readers.errors import UnreadableError

_Result = TypeVar("_Result")

_MAX_STRAY_LINES = 20  # before the JSON, and again after it; with more, the text is a log
_MIN_JSON_CHARS = 2000  # less than this, with more text than itself after it, is JSON quoted in a log
_LEADING_COMMENTS = re.compile(r"(?:\s|//[^\r\n]*|/\*(?:[^*]|\*(?!/))*\*/)*")
_LINE_START = re.compile(r"(?<=[\r\n])[\[{]")


def json_start(head: str, newline: str) -> int | None:
    """The offset at which JSON seems to start."""
    comments = _LEADING_COMMENTS.match(head)
    if comments and OPENING.match(head, comments.end()):
        return comments.end()
    for found in _LINE_START.finditer(head):
        if head.count(newline, 0, found.start()) > _MAX_STRAY_LINES:
            break
        if OPENING.match(head, found.start()):
            return found.start()
    return None


def with_or_without_comments(text: Text, check: Callable[[], None], read: Callable[[Source], _Result]) -> _Result:
    try:
        return read(Source(text, check))
    except MalformedError as error:
        if not error.found.startswith(("//", "/*", "]", "}")):
            raise
        if len(text.blocks) > 1:
            raise UnreadableError(f"{error} (comments and trailing commas are read only up to 1 MB)") from None
        return read(Source(text, check, commented=True))


def fold_json(source: Source, start: int, request: Request) -> Folding | None:
    """None if the JSON is the smaller part of the text."""
    text, scanner, document = source.text, Scanner(source, start), Document(source, Query(request.query))
    documents = document.read(scanner, scanner.documents(), is_object=False)
    stop = scanner.offset
    if not documents.count or (scanner.peek() and stop - start < min(_MIN_JSON_CHARS, text.size / 2)):
        return None
    before = _before(source, start)
    after = [partial_entry(text, source.position(stop)[0])] if document.stopped else _after(source, scanner)
    if documents.count == 1:
        root = documents.members[0]
        root = root._replace(node=document.open(root))
    else:
        root = Member("", start, stop, "", node=documents)
    view = TreeView(document, request)
    entries = [*before, *view.entries(root, by_line=documents.count > 1), *after]
    summary = f"{plural(text.line_count, 'line')}, {_kind(documents, root.node or documents)}"
    summary = partial_summary(summary) if document.stopped else summary
    return assemble(summary, entries, None if before or after else view.ceiling)


def _kind(documents: Node, root: Node) -> str:
    if documents.count > 1:
        return f"{documents.count} JSON values"
    if root.is_object:
        return f"JSON object of {plural(root.count, 'key')}"
    return f"JSON array of {plural(root.count, 'row' if root.table else 'item')}"


def _before(source: Source, start: int) -> list[Entry]:
    line, column = source.position(start)
    lines = [Place(each, each) for each in range(1, line + bool(source.read(start - column, start).strip()))]
    return stray_entries(source.text, [place for place in lines if source.text.line(place.first, 200).strip()])


def _after(source: Source, scanner: Scanner) -> list[Entry]:
    if not scanner.peek():
        return []
    text, (line, column) = source.text, source.position(scanner.offset)
    if text.line_count - line >= _MAX_STRAY_LINES:
        found = scanner.ahead(200).partition(text.newline)[0].rstrip()
        raise MalformedError(f"line {line} is not JSON: {shorten(found, 200)}", scanner.offset, found)
    rest = [Place(each, each) for each in range(line + 1, text.line_count + 1) if text.line(each, 200).strip()]
    heading = note(Rank.STRAY, "warning", f"line {line} is not JSON:", -1)
    return [heading, *stray_entries(text, [Place(line, line, column), *rest])]
