"""Folds a text that is JSON but for a few lines around it."""

from skimfold.core.regions import Folding, Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.text import Place
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.entries import Entry, Rank, assemble, note, stray_entries
from skimfold.readers.data.extent import partial_entry, partial_summary
from skimfold.readers.data.json.document import Document, Member
from skimfold.readers.data.json.matches_view import Finder
from skimfold.readers.data.json.scanner import MalformedError, Scanner, Source
from skimfold.readers.data.json.sniff import MAX_STRAY_LINES, is_series
from skimfold.readers.data.json.tree_view import TreeView
from skimfold.readers.data.table.failures import LEVEL_KEY
from skimfold.readers.errors import UnreadableError

_MAX_LOG_BYTES = 32 << 20  # the log reader finds a longer one's errors in a tenth of the time
_NO_MATCH_BUDGET = 400
_FIRST_CHARS = 10_000  # that tell whether the JSON is a log
_MIN_JSON_CHARS = 2000  # less than this, with more text than itself after it, is JSON quoted in a log


def fold_json(source: Source, start: int, request: Request, *, is_output: bool) -> Folding | None:
    """None if the JSON is the smaller part of the text."""
    text, scanner, document = source.text, Scanner(source, start), Document(source)
    is_long = text.size > _MAX_LOG_BYTES and text.line_count > 1
    if is_long and scanner.peek() and LEVEL_KEY.search(scanner.ahead(_FIRST_CHARS)):
        raise UnreadableError(f"line 1 starts a JSON log of over {_MAX_LOG_BYTES >> 20} MB")
    finder = Finder(source, request, is_output=is_output)
    if finder.matches.query and (answer := _answer(finder, source, start)):
        return answer
    documents = document.read(scanner, scanner.documents(), is_object=False)
    if _is_quoted(scanner, start):
        return None
    if documents.count == 1:
        root = documents.members[0]
        root = root._replace(node=document.open(root))
    else:
        root = Member("", start, scanner.offset, "", node=documents)
    view, node = TreeView(document, request), root.node or documents
    entries = [*finder.matches.no_answer("record"), *view.entries(root, by_line=documents.count > 1)]
    kind = _kind(node.count, "{" if node.is_object else "[" if documents.count == 1 else "", bool(node.table))
    # That a file lacks what was asked for is itself the answer, so only a short summary follows it.
    is_answered = finder.matches.absent and not is_output and request.budget <= VIEW_BUDGET
    return _framed(scanner, start, kind, entries, document.stopped, _NO_MATCH_BUDGET if is_answered else view.ceiling)


def _answer(finder: Finder, source: Source, start: int) -> Folding | None:
    scanner = Scanner(source, start)
    opening = "" if is_series(source, start) else scanner.peek()
    count = finder.read(scanner, scanner.members() if opening else scanner.documents())
    if _is_quoted(scanner, start) or not (entries := finder.entries()):
        return None
    return _framed(scanner, start, _kind(count, opening), entries, finder.stopped, None)


def _is_quoted(scanner: Scanner, start: int) -> bool:
    """Whether the JSON that has been read is only a small part of some other text."""
    is_small = scanner.offset - start < min(_MIN_JSON_CHARS, scanner.source.text.size / 2)
    return is_small and bool(scanner.peek())


def _kind(count: int, opening: str, is_table: bool = False) -> str:
    if opening == "{":
        return f"JSON object of {plural(count, 'key')}"
    return f"JSON array of {plural(count, 'row' if is_table else 'item')}" if opening else f"{count} JSON values"


def _framed(
    scanner: Scanner, start: int, kind: str, entries: list[Entry], stopped: bool, ceiling: int | None
) -> Folding:
    """Adds the lines before and after the JSON, which `scanner` has passed."""
    source, text = scanner.source, scanner.source.text
    before = _before(source, start)
    after = [partial_entry(text, *source.position(scanner.offset))] if stopped else _after(source, scanner)
    summary = f"{plural(text.line_count, 'line')}, {kind}{', comments folded' if source.commented else ''}"
    summary = partial_summary(summary) if stopped else summary
    return assemble(summary, [*before, *entries, *after], None if before or after else ceiling)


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
