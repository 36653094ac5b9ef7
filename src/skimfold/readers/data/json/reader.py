"""Folds a text that is JSON but for a few lines around it."""

from skimfold.core.regions import Folding, Request
from skimfold.core.text import Place
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.entries import Entry, Rank, assemble, note, stray_entries
from skimfold.readers.data.extent import partial_entry, partial_summary
from skimfold.readers.data.json.document import Document, Member, Node
from skimfold.readers.data.json.scanner import MalformedError, Scanner, Source
from skimfold.readers.data.json.sniff import MAX_STRAY_LINES
from skimfold.readers.data.json.tree_view import TreeView
from skimfold.readers.data.table.failures import LEVEL_KEY
from skimfold.readers.data.table.query import Query
from skimfold.readers.errors import UnreadableError

_MAX_LOG_BYTES = 32 << 20  # the log reader finds a longer one's errors in a tenth of the time
_FIRST_CHARS = 10_000  # that tell whether the JSON is a log
_MIN_JSON_CHARS = 2000  # less than this, with more text than itself after it, is JSON quoted in a log


def fold_json(source: Source, start: int, request: Request) -> Folding | None:
    """None if the JSON is the smaller part of the text."""
    text, scanner, document = source.text, Scanner(source, start), Document(source, Query(request.query))
    is_long = text.size > _MAX_LOG_BYTES and text.line_count > 1
    if is_long and scanner.peek() and LEVEL_KEY.search(scanner.ahead(_FIRST_CHARS)):
        raise UnreadableError(f"line 1 starts a JSON log of over {_MAX_LOG_BYTES >> 20} MB")
    documents = document.read(scanner, scanner.documents(), is_object=False)
    stop = scanner.offset
    if scanner.peek() and stop - start < min(_MIN_JSON_CHARS, text.size / 2):
        return None
    before = _before(source, start)
    after = [partial_entry(text, *source.position(stop))] if document.stopped else _after(source, scanner)
    if documents.count == 1:
        root = documents.members[0]
        root = root._replace(node=document.open(root))
    else:
        root = Member("", start, stop, "", node=documents)
    view = TreeView(document, request)
    entries = [*before, *view.entries(root, by_line=documents.count > 1), *after]
    summary = f"{plural(text.line_count, 'line')}, {_kind(documents, root.node or documents)}"
    summary += ", comments folded" if source.commented else ""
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
    if text.line_count - line >= MAX_STRAY_LINES:
        found = scanner.ahead(200).partition(text.newline)[0].rstrip()
        raise MalformedError(f"line {line} is not JSON: {shorten(found, 200)}", scanner.offset, found)
    rest = [Place(each, each) for each in range(line + 1, text.line_count + 1) if text.line(each, 200).strip()]
    heading = note(Rank.STRAY, "warning", f"line {line} is not JSON:", -1)
    return [heading, *stray_entries(text, [Place(line, line, column), *rest])]
