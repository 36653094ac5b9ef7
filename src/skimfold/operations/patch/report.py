"""What a patch reports: the new handle, the lines that changed, and anything that may not have been meant."""

from typing import NamedTuple

from skimfold.core.anchors import line_range
from skimfold.core.edits import Change, Editor
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Row, clipped_row
from skimfold.core.render import VIEW_BUDGET, Rendered, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import plural, shorten
from skimfold.readers import dispatch
from skimfold.readers.syntax import new_syntax_error
from skimfold.store.lineage import Splice

_MAX_WARNINGS = 8


class _Difference(NamedTuple):
    """New lines `first` to `last`, which is none for a deletion, stand where `removed` old ones stood."""

    first: int
    last: int
    column: int
    removed: int


def removed_parts(read: Snapshot, editor: Editor, changes: list[Change]) -> list[str]:
    """A symbol's span takes in its decorators and doc comment, which a caller who saw only a signature may forget."""
    outline = dispatch.outline_of(read)
    warnings = []
    for change in changes if outline else ():
        first, last = editor.line_at(change.start), editor.line_at(change.stop)
        old, new = (" ".join(text.split()) for text in (editor.chars[change.start : change.stop], change.new))
        for symbol in outline.symbols if outline else ():
            parts = [("decorator", place) for place in symbol.decorators]
            doc = None if symbol.kind == "section" else symbol.doc  # a section's is just its first paragraph
            for what, place in [*parts, ("doc comment", doc)]:
                if place and first <= place.first and place.last <= last:
                    words = " ".join(read.text.read(place).split())
                    if words in old and words not in new:
                        warnings.append(f"removed or changed the {what} of {symbol.qualified}: {shorten(words)}")
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS} more decorators or doc comments"]
    return warnings


def describe(before: Snapshot, after: Snapshot, splices: list[Splice], warnings: list[str]) -> Rendered:
    text, differences = after.text, _differences(before.text, after.text, splices)
    notes = [Note(note) for note in [*after.origin.notes, *warnings]]
    if differences and (fault := new_syntax_error(before, after, differences[0].first)):
        line, reason = fault
        notes.insert(0, Note(f"the patch was written, and left a syntax error at line {line}{reason and ': '}{reason}"))
    steps: list[Item] = []
    for first, last, column, removed in differences:
        if last < first:
            steps.append(Note(f"{plural(removed, 'line')} deleted after line {first - 1}"))
        for line in range(first, min(last, first + VIEW_BUDGET, text.line_count) + 1):
            steps.append(clipped_row(text, line, MAX_ROW_CHARS, column if line == first else 0))
    steps = list(dict.fromkeys(steps))

    def items(level: int) -> list[Item]:
        rest = [step.line for step in steps[level:] if isinstance(step, Row)]
        more = [Note(f"more changes in L{line_range(rest[0], max(rest[0], differences[-1].last))}")] if rest else []
        return [*steps[:level], *more]

    shift = text.line_count - before.text.line_count
    summary = f"patched, {plural(text.line_count, 'line')}{f' ({shift:+})' if shift else ''}"
    if not splices:
        summary = "unchanged, as the new text equals the old"
    return Renderer(VIEW_BUDGET).view(after, Folding(summary, len(steps), items), notes)


def _differences(before: Text, after: Text, splices: list[Splice]) -> list[_Difference]:
    """Each splice without the lines at its start and end that stayed the same."""
    decode, newline = before.decoding.decode, after.newline
    differences, line, column, done, shift = [], 1, 0, len(before.decoding.mark), 0
    for start, stop, length in splices:
        passed = decode(after.read_bytes(done, start + shift))
        line += passed.count(newline)
        column = len(passed) - passed.rfind(newline) - 1 + (0 if newline in passed else column)
        done = start + shift
        old, new = decode(before.read_bytes(start, stop)), decode(after.read_bytes(done, done + length))
        shift += length - (stop - start)
        old_lines, new_lines = old.split(newline), new.split(newline)
        same_start = min(_common_length(old_lines, new_lines), len(old_lines) - 1, len(new_lines) - 1)
        old_lines, new_lines = old_lines[same_start:], new_lines[same_start:]
        same_end = _common_length(old_lines[::-1], new_lines[::-1])
        if column and not same_start:  # the first line has other text on it, so it remains, changed
            same_end = min(same_end, len(new_lines) - 1)
        first = line + same_start
        last = first + len(new_lines) - same_end - 1
        differences.append(_Difference(first, last, 0 if same_start else column, len(old_lines) - same_end))
    return differences


def _common_length(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(old), len(new)))
