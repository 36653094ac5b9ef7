"""Plans an edit in one file: of an anchor's span, of `old_text` in it, or beside either."""

import json
import re
from collections.abc import Sequence

from skimfold.core.anchors import format_place
from skimfold.core.edits import Change
from skimfold.core.errors import PatchError, UsageError
from skimfold.core.outline import Symbol
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, shorten
from skimfold.operations.patch.draft import Draft, Edit
from skimfold.operations.patch.keeping import with_kept_parts
from skimfold.readers import dispatch
from skimfold.readers.dispatch import Target

_MAX_CANDIDATES = 10
_NESTED_BY_INDENT = ("python", "yaml")
_CELL_SOURCE = re.compile(r"cell[ :#_-]?\d+|/cells/\d+/source", re.IGNORECASE)
_SOURCE_KEY = re.compile(r'\s*(?:"source"\s*:\s*)?')


def plan_anchored(draft: Draft, edit: Edit) -> None:
    read, editor, anchor, new_text = draft.read, draft.editor, edit.anchor.strip(), edit.new_text or ""
    if not (anchor or edit.old_text or edit.where) and editor.chars:
        raise UsageError("Give an anchor, old_text or both, to say what to replace.")
    is_anchored = anchor and (editor.chars or anchor not in ("L1", "L1-"))
    targets = targets_of(anchor, read) if is_anchored else [(read.text.everything, None)]
    if edit.all or not (edit.old_text or edit.where == "before"):  # these rely on where the span ends
        _require_certain_end(targets, read)
    if edit.old_text:
        scope = f"{shorten(anchor)} of {read.title}" if anchor else read.title
        changes = at_old_text(draft, [place for place, _ in targets], edit, scope)
    elif len(targets) > 1:
        raise PatchError(f"{shorten(anchor)!r} has {candidates(targets, read)}. Give one range, or old_text.")
    elif edit.where:
        changes = [editor.insert(editor.bounds(targets[0][0]), edit.where, new_text)]
    else:
        place, symbol = targets[0]
        if symbol:
            _spare_neighbours(read, symbol, new_text)
            _require_indent(read, symbol, new_text)
            new_text = with_kept_parts(draft, symbol, new_text)
        elif read.file_name.lower().endswith(".ipynb") and _CELL_SOURCE.fullmatch(anchor):
            new_text = _as_cell_source(read.text.read(place), new_text)
        changes = [editor.replace_place(place, new_text)]
    draft.changes += [change._replace(name=shorten(anchor)) for change in changes]


def at_old_text(draft: Draft, places: Sequence[Place], edit: Edit, scope: str) -> list[Change]:
    editor, new_text = draft.editor, edit.new_text or ""
    found = editor.occurrences(places, edit.old_text, scope, every=edit.all)
    if edit.where:  # once for a line, however often it holds the text
        return list(dict.fromkeys(editor.insert(extent, edit.where, new_text) for extent in found))
    return [editor.replace_extent(extent, new_text) for extent in found]


def targets_of(anchor: str, read: Snapshot) -> list[Target]:
    """What an anchor names, if it is clear whether it means lines or a name."""
    found = dispatch.resolve(anchor, read, strict=True)
    (lines, first), *others = found
    if not first and any(symbol for _, symbol in others):
        raise PatchError(f"{anchor!r} may mean L{lines.first}-{lines.last}, or {_named(others, read)}. Give one range.")
    return found


def candidates(targets: Sequence[Target], read: Snapshot) -> str:
    return f"{len(targets)} {'definitions' if targets[0][1] else 'places'}: {_named(targets, read)}"


def _named(targets: Sequence[Target], read: Snapshot) -> str:
    names = (f"{symbol.qualified if symbol else ''} {format_place(place, read.text)}" for place, symbol in targets)
    return listed([shorten(name.strip()) for name in names], _MAX_CANDIDATES)


def _require_certain_end(targets: Sequence[Target], read: Snapshot) -> None:
    for place, symbol in targets:
        if symbol and symbol.in_doubt:
            raise PatchError(
                f"{shorten(symbol.qualified)} could not be parsed, so it may not end where "
                f"{format_place(place, read.text)} says. Check its last line, and give lines or one old_text."
            )


def _spare_neighbours(read: Snapshot, symbol: Symbol, new_text: str) -> None:
    """One statement may define several names, as `int low, high;` does. Replacing one must not drop the others."""
    outline = dispatch.outline_of(read)
    for other in outline.symbols if outline else ():
        shares = other.place == symbol.place and other.parent is symbol.parent and other.name != symbol.name
        if shares and not _has_word(new_text, other.name):
            raise PatchError(
                f"The text of {shorten(symbol.name)} also defines {shorten(other.name)}, which new_text drops. "
                f"Use old_text, or {format_place(symbol.place, read.text)} if that is meant."
            )


def _require_indent(read: Snapshot, symbol: Symbol, new_text: str) -> None:
    """Where indentation decides the nesting, a wrong one moves the symbol, and often those after it, elsewhere."""
    outline = dispatch.outline_of(read)
    if not (outline and outline.language in _NESTED_BY_INDENT and symbol.place.whole_lines):
        return
    first = next((line for line in new_text.splitlines() if line.strip()[:1] not in ("", "#", "{")), "")
    old = read.text.line(symbol.line)
    if not first or _indent(first) == _indent(old):
        return
    parent = symbol.parent
    is_alone = not any(other.parent is parent and other is not symbol for other in outline.symbols)
    if not (parent and is_alone and _indent(first) > _indent(read.text.line(parent.line))):
        raise PatchError(
            f"{shorten(symbol.qualified)} is indented by {old[: _indent(old)]!r} and new_text by "
            f"{shorten(first[: _indent(first)])!r}, which would change the nesting. Indent every line as it is to "
            f"stand in the file, or give {format_place(symbol.place, read.text)} if that is meant."
        )


def _as_cell_source(old: str, new_text: str) -> str:
    """A cell's span is JSON, with or without its key and comma. `new_text` may be that too, or the plain source."""
    lead = _lead(old)
    value = new_text[len(_lead(new_text)) :].rstrip().removesuffix(",")
    if not (_is_source_in_json(value) or "source" in _lead(new_text)):
        lines = [json.dumps(line, ensure_ascii=False) for line in re.findall(r"[^\n]*\n|[^\n]+", new_text)]
        margin = lead[: _indent(lead)]
        if lines and "\n" in old.strip():  # as Jupyter writes it
            value = "[\n" + ",\n".join(f"{margin} {line}" for line in lines) + f"\n{margin}]"
        else:
            value = f"[{', '.join(lines)}]"
    return lead + value + "," * old.rstrip().endswith(",")


def _lead(source: str) -> str:
    found = _SOURCE_KEY.match(source)
    return found[0] if found else ""


def _is_source_in_json(text: str) -> bool:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(line, str) for line in value))


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
