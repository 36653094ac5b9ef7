"""What a patch did that its author may not have meant."""

from collections.abc import Iterator

from skimfold.core.linediff import Hunk
from skimfold.core.wording import listed, shorten
from skimfold.operations.patch.draft import Draft
from skimfold.operations.patch.writing import Patched
from skimfold.readers import dispatch
from skimfold.readers.syntax import syntax_warning

_MAX_WARNINGS = 8
_MAX_MOVED = 5


def warnings_for(file: Patched, changed: list[Hunk]) -> list[str]:
    if not file.differs:
        return []
    found = [*filter(None, [syntax_warning(file.before, file.after, changed)]), *_moved(file)]
    for draft in file.drafts:
        found += _removed_parts(draft)
    if file.hard_links:
        found.append("the file had other hard links, which keep the old text")
    if len(found) > _MAX_WARNINGS:
        found[_MAX_WARNINGS:] = [f"and {len(found) - _MAX_WARNINGS} more warnings"]
    return found


def _moved(file: Patched) -> Iterator[str]:
    """Definitions that left a parent which is still there, as they do when new text lacks its indentation."""
    before, after = dispatch.outline_of(file.before), dispatch.outline_of(file.after)
    if not before or not after or len(after.error_lines) > len(before.error_lines):
        return
    old, new = ({symbol.qualified: symbol for symbol in outline.symbols} for outline in (before, after))
    arrived = {symbol.name: name for name, symbol in new.items() if name not in old}
    moves = []
    for name, symbol in old.items():
        if name not in new and (not symbol.parent or symbol.parent.qualified in new) and symbol.kind != "section":
            now = arrived.get(symbol.name)
            if now and not symbol.owner and not new[now].owner:
                moves.append(f"{shorten(name)} is now {shorten(now)}{'' if new[now].parent else ', at the top level'}")
    if moves:
        yield f"{listed(moves, _MAX_MOVED)}; if that was not meant, check the indentation or the brackets"


def _removed_parts(draft: Draft) -> Iterator[str]:
    """A symbol's span takes in its decorators and doc comment, which a caller who saw only a signature may forget."""
    outline, editor = dispatch.outline_of(draft.read), draft.editor
    # A change that is no longer than a word cannot hold a whole one, and a rename makes thousands of those.
    changes = [change for change in draft.changes if not editor.chars[change.start : change.stop].isidentifier()]
    if not outline or not changes:
        return
    parts = {
        place.first: (place, what, symbol)
        for symbol in outline.symbols
        for what, places in (("decorator", symbol.decorators), ("doc comment", [symbol.doc]))
        for place in places
        if place and symbol.kind != "section"  # a section's doc is just its first paragraph
    }
    for change in changes:
        first, last = editor.line_at(change.start), editor.line_at(change.stop)
        old, new = (" ".join(text.split()) for text in (editor.chars[change.start : change.stop], change.new))
        for place, what, symbol in (parts[line] for line in range(first, last + 1) if line in parts):
            words = " ".join(draft.read.text.read(place).split()) if place.last <= last else ""
            if words and words in old and words not in new:
                yield f"removed or changed the {what} of {symbol.qualified}: {shorten(words)}"
