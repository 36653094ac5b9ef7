"""An edit as the caller gives it, and the changes that it makes to one snapshot."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.edits import Change, Editor, Where, indent_of
from skimfold.core.errors import PatchError, UnreadableError, UsageError
from skimfold.core.outline import Outline, Symbol, format_place
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, shorten
from skimfold.readers import dispatch
from skimfold.readers.dispatch import Target
from skimfold.store.snapshots import MAX_COPIED_BYTES

UNTOUCHED = "Nothing was written."
MAX_FILES = 2000
_MAX_TOTAL_BYTES = 128 << 20  # a patch holds each file in memory about four times

_MAX_CANDIDATES = 10
_NESTED_BY_INDENT = ("python", "yaml")
_CELL_SOURCE = re.compile(r"cell[ :#_-]?\d+|/cells/\d+/source", re.IGNORECASE)
_SOURCE_KEY = re.compile(r'\s*(?:"source"\s*:\s*)?')

_TEMPLATE = re.compile(r"\btemplate\s*<")
_DIRECTIVE = re.compile(r"\s*//(?:go:|export |nolint| ?\+\w)")  # Go's decorators are comments
_DOC_MARK = re.compile(r"""\s*(?:/\*[*!]|//[/!]|---|-- \||\{- ?\||#'|<#|@doc\b|")""")  # more than a plain comment


@dataclass(frozen=True)
class Edit:
    handle: str
    anchor: str = ""
    new_text: str | None = None
    old_text: str = ""
    all: bool = False
    where: Where | None = None
    rename: str | None = None
    move: str | None = None

    def check(self) -> None:
        """Raises `UsageError` for arguments that do not go together."""
        if self.move is not None:
            if self.new_text or self.where or self.rename is not None:
                raise UsageError("move takes a path and an anchor, if any, and no new_text, where or rename.")
        elif self.rename is not None:
            if self.new_text or self.where:
                raise UsageError("rename takes an anchor and the new name, and no new_text or where.")
        elif self.new_text is None:
            raise UsageError('new_text is missing. To delete, give "".')
        elif self.where and not self.new_text:
            raise UsageError("new_text is empty, so there is nothing to insert.")
        elif self.all and not self.old_text:
            raise UsageError("all needs old_text, whose every occurrence it replaces.")


class Draft:
    def __init__(self, read: Snapshot) -> None:
        text = read.text
        if text.size > MAX_COPIED_BYTES:
            raise PatchError(f"{read.title} is over {MAX_COPIED_BYTES >> 20} MB, which is too large to patch.")
        self.read, self.editor = read, Editor(text)
        if text.decoding.mark + text.decoding.encode(self.editor.chars) != text.read_bytes(0, text.size):
            raise PatchError(f"{read.title} is not valid {text.decoding.codec}, so it cannot be patched safely.")
        self.changes: list[Change] = []
        self.kept: list[str] = []  # decorators and doc comments that new text came without
        self.deleted: list[Symbol] = []
        self.moved_to: Path | None = None
        self.made_like: Path | None = None  # for a file that is to be created: the one whose mode and owner it gets


class Drafts(dict[str, Draft]):
    """The drafts of one call by handle, in the order that they were asked for."""

    _total_bytes = 0

    def of(self, read: Snapshot) -> Draft:
        if read.origin.kind != "file":
            what = {"archive": "a gzip file's content", "grep": "a search result"}.get(read.origin.kind, "saved output")
            raise PatchError(f"{read.handle} is {what}, not a file that can be patched. Give the file's own handle.")
        if read.handle not in self:
            self[read.handle] = Draft(read)
            self._total_bytes += read.text.size
            if len(self) > MAX_FILES or self._total_bytes > _MAX_TOTAL_BYTES:
                raise PatchError(f"One call patches at most {MAX_FILES} files and {_MAX_TOTAL_BYTES >> 20} MB.")
        return self[read.handle]


def plan_anchored(draft: Draft, edit: Edit) -> None:
    """An edit in one file: of an anchor's span, of `old_text` in it, or beside either."""
    read, editor, anchor, new_text = draft.read, draft.editor, edit.anchor.strip(), edit.new_text or ""
    if not (anchor or edit.old_text or edit.where) and editor.chars:
        raise UsageError("Give an anchor, old_text or both, to say what to replace.")
    is_anchored = anchor and (editor.chars or anchor not in ("L1", "L1-"))
    targets = targets_of(anchor, read) if is_anchored else [(read.text.everything, None)]
    if edit.all or not (edit.old_text or edit.where == "before"):  # these rely on where the span ends
        _require_certain_end(targets, read)
    if edit.old_text:
        scope = f"{shorten(anchor)} of {read.title}" if anchor else read.title
        inner = [one.place for _, symbol in targets if symbol for one in dispatch.subtables(read, symbol.qualified)]
        changes = at_old_text(draft, [*(place for place, _ in targets), *inner], edit, scope)
    elif len(targets) > 1:
        raise PatchError(f"{shorten(anchor)!r} has {candidates(targets, read)}. Give one range, or old_text.")
    elif edit.where:
        changes = [editor.insert(editor.bounds(targets[0][0]), edit.where, new_text)]
    else:
        place, symbol = targets[0]
        if symbol:
            _spare_neighbours(read, symbol, new_text)
            _require_indent(read, symbol, new_text)
            new_text = _with_kept_parts(draft, symbol, new_text)
            place = place if new_text.strip() else with_comments(read.text, read.file_name, symbol).place
        elif read.file_name.lower().endswith(".ipynb") and _CELL_SOURCE.fullmatch(anchor):
            new_text = _as_cell_source(read.text.read(place), new_text)
        changes = [editor.replace_place(place, new_text)]
        if symbol and not new_text.strip():
            draft.deleted.append(symbol)
            changes = [changes[0]._replace(is_tidied=changes[0].kind == "delete lines")]
        elif symbol:  # an expansion shows a table with its subtables, so they may come back with it
            given = {line.strip() for line in new_text.splitlines()}
            repeated = [
                one for one in dispatch.subtables(read, symbol.qualified) if read.text.line(one.line).strip() in given
            ]
            changes += [editor.replace_place(one.place, "")._replace(is_tidied=True) for one in repeated]
    draft.changes += [change._replace(name=shorten(anchor)) for change in changes]


def with_comments(text: Text, file_name: str, symbol: Symbol) -> Symbol:
    """In Python, those above a definition are not part of its span."""
    first, margin = symbol.place.first, _margin(text.line(symbol.place.first))
    is_own = re.compile(rf"(?i){margin}#(?!!|.*(?:coding[:=]|copyright|spdx|---|===|###|%%))").match
    while first > 1 and file_name.endswith(".py") and symbol.place.whole_lines and is_own(text.line(first - 1)):
        first -= 1
    return replace(symbol, place=symbol.place._replace(first=first))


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
    if not first or indent_of(first) == indent_of(old):
        return
    parent = symbol.parent
    is_alone = not any(other.parent is parent and other is not symbol for other in outline.symbols)
    if not (parent and is_alone and indent_of(first) > indent_of(read.text.line(parent.line))):
        raise PatchError(
            f"{shorten(symbol.qualified)} is indented by {old[: indent_of(old)]!r} and new_text by "
            f"{shorten(first[: indent_of(first)])!r}, which would change the nesting. Indent every line as it is to "
            f"stand in the file, or give {format_place(symbol.place, read.text)} if that is meant."
        )


def _as_cell_source(old: str, new_text: str) -> str:
    """A cell's span is JSON, with or without its key and comma. `new_text` may be that too, or the plain source."""
    lead = _lead(old)
    value = new_text[len(_lead(new_text)) :].rstrip().removesuffix(",")
    if not (_is_source_in_json(value) or "source" in _lead(new_text)):
        lines = [json.dumps(line, ensure_ascii=False) for line in re.findall(r"[^\n]*\n|[^\n]+", new_text)]
        margin = lead[: indent_of(lead)]
        if lines and "\n" in old.strip():  # as Jupyter writes it
            value = "[\n" + ",\n".join(f"{margin} {line}" for line in lines) + f"\n{margin}]"
        else:
            value = f"[{', '.join(lines)}]"
    return lead + value + ("," if old.rstrip().endswith(",") else "")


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


class _Lead(NamedTuple):
    """What stands before a signature, in its symbol's span."""

    start: int  # in the whole text
    signature_at: int
    lines: list[tuple[str, bool]]  # each with its ending, and whether it is of a decorator or else of a comment
    margin: str  # of the signature's line
    inline: tuple[str, bool]  # between that and the signature

    def part(self, *, decorators: bool) -> list[str]:
        pieces = [*self.lines, self.inline]
        return [chars for chars, is_decorator in pieces if is_decorator == decorators and chars.strip()]


def _with_kept_parts(draft: Draft, symbol: Symbol, new_text: str) -> str:
    """Adds the symbol's decorators and doc comment, unless `new_text` brings its own.

    Both lie in the symbol's span, though a caller who saw only its name or signature does not know of them.
    """
    read, editor = draft.read, draft.editor
    outline = dispatch.outline_of(read)
    if outline and outline.language == "cpp" and new_text.strip() and not _TEMPLATE.search(new_text):
        _refuse_lost_template(draft, symbol)
    if not (outline and new_text.strip() and (symbol.decorators or symbol.doc)) or symbol.kind == "section":
        return new_text  # a section's doc is just its first paragraph
    change = editor.replace_place(symbol.place, new_text)
    text = Text.of(printable(editor.chars[: change.start] + change.new + editor.chars[change.stop :]))
    try:
        patched = dispatch.read_outline(text, read.file_name) or Outline(outline.language, [])
    except UnreadableError as error:
        raise _unsure(draft, symbol, f"the patched file could not be outlined ({error})") from None
    after, old = Editor(text), _symbol_lead(editor, read.text, symbol, outline.language)
    first, last = after.line_at(change.start), after.line_at(change.start + len(change.new) - 1)
    heir = _heir(draft, symbol, [one for one in patched.symbols if first <= one.line <= last], after, change.start)
    if not heir:
        if len(patched.error_lines) > len(outline.error_lines) and old.start < old.signature_at - len(old.margin):
            raise _unsure(draft, symbol, "the syntax of new_text could not be followed")
        return new_text  # no definition is left to hold them, and the reply says that they went
    new = _symbol_lead(after, text, heir, outline.language)
    additions = _missing_lead(draft, symbol, old, new, keep_decorators=_takes_decorators(symbol, heir, outline))
    if outline.language == "python":
        additions += _missing_docstring(draft, symbol, heir, after, text, change.start + len(change.new))
    merged = change.new
    for offset, chars in reversed(additions):
        at = max(0, offset - change.start)
        merged = merged[:at] + chars + merged[at:]
    return merged if additions else new_text


def _refuse_lost_template(draft: Draft, symbol: Symbol) -> None:
    """Its head, and the attributes after that, are neither safe to drop unseen nor sure to suit the new text."""
    if _TEMPLATE.match(draft.read.text.line(symbol.line), symbol.column):
        raise PatchError(
            f"{shorten(symbol.qualified)} is a template, and new_text is not. Start it with `template <...>`, "
            f"or expand {format_place(symbol.place, draft.read.text)} and replace those lines."
        )


def _heir(draft: Draft, symbol: Symbol, found: list[Symbol], after: Editor, start: int) -> Symbol | None:
    """The new definition of the same name, or else the only one that could be the old one renamed."""
    found = [one for one in found if _signature_at(after, one) >= start]
    among = set(found)
    outermost = [one for one in found if one.parent not in among]
    if namesakes := [one for one in [*outermost, *found] if one.name == symbol.name]:
        return namesakes[0]
    alike = [one for one in outermost if one.is_value == symbol.is_value] or outermost
    if len(alike) > 1 and symbol.decorators and not any(one.decorators for one in alike):
        raise _unsure(draft, symbol, "new_text has several definitions and none of that name")
    return next((one for one in alike if one.decorators), alike[0] if alike else None)


def _unsure(draft: Draft, symbol: Symbol, cause: str) -> PatchError:
    part = "decorators" if symbol.decorators else "doc comment"
    return PatchError(
        f"It is not clear where the {part} of {shorten(symbol.qualified)} should go, as {cause}. "
        f"Correct new_text, or expand {format_place(symbol.place, draft.read.text)} and replace those lines."
    )


def _takes_decorators(symbol: Symbol, heir: Symbol, outline: Outline) -> bool:
    return outline.language != "python" or symbol.is_value == heir.is_value  # an assignment cannot have one


def _signature_at(editor: Editor, symbol: Symbol) -> int:
    return editor.bounds(Place(symbol.line, symbol.line, symbol.column))[0]


def _symbol_lead(editor: Editor, text: Text, symbol: Symbol, language: str) -> _Lead:
    start, signature_at = editor.bounds(symbol.place)[0], _signature_at(editor, symbol)
    *lines, last = editor.chars[start:signature_at].split(text.newline)

    def marked(number: int, chars: str) -> tuple[str, bool]:
        # In Python a comment is in the span only among decorators.
        is_decorator = language == "python" or any(one.first <= number <= one.last for one in symbol.decorators)
        return chars, is_decorator or (language == "go" and bool(_DIRECTIVE.match(chars)))

    above = [marked(number, chars + text.newline) for number, chars in enumerate(lines, symbol.place.first)]
    return _Lead(start, signature_at, above, _margin(last), marked(symbol.line, last.lstrip(" \t")))


def _missing_lead(
    draft: Draft, symbol: Symbol, old: _Lead, new: _Lead, *, keep_decorators: bool
) -> list[tuple[int, str]]:
    """What to insert, and where in the patched text, in order."""
    decorators, doc = old.part(decorators=True), old.part(decorators=False)
    keeps = {
        True: keep_decorators and bool(decorators) and not new.part(decorators=True),
        False: bool(doc) and not _replaces_doc(new.part(decorators=False), doc),
    }
    if keeps[True]:
        draft.kept.append(f"{shorten(' '.join(''.join(decorators).split()))} on {shorten(symbol.name)}")
    if keeps[False]:
        draft.kept.append(f"the doc comment of {shorten(symbol.name)}")
    above = "".join(_moved(chars, old.margin, new.margin) for chars, is_decorator in old.lines if keeps[is_decorator])
    # A doc comment goes on top, and decorators alone go below the new one.
    line_start = new.signature_at - len(new.inline[0]) - len(new.margin)
    inline, is_decorator = old.inline
    additions = [
        (new.start if keeps[False] else line_start, above),
        (new.signature_at, inline if keeps[is_decorator] else ""),
    ]
    return [(offset, chars) for offset, chars in additions if chars]


def _replaces_doc(comments: list[str], doc: list[str]) -> bool:
    """A plain comment, such as a TODO, does not stand in for one that documentation tools read."""
    return bool(comments) and (any(map(_DOC_MARK.match, comments)) or not any(map(_DOC_MARK.match, doc)))


def _missing_docstring(
    draft: Draft, symbol: Symbol, heir: Symbol, after: Editor, text: Text, stop: int
) -> list[tuple[int, str]]:
    source, doc = draft.read.text, symbol.doc
    if not doc or doc.first <= symbol.signature_end or heir.is_value or (heir.doc and heir.doc.first >= heir.line):
        return []
    body = (text.line(number) for number in range(heir.signature_end + 1, heir.place.last + 1))
    statement = next((line for line in body if line.strip() and not line.lstrip().startswith("#")), None)
    offset = after.bounds(Place(heir.signature_end, heir.signature_end))[1]
    lines = [source.line(number) + source.newline for number in range(doc.first, doc.last + 1)]
    if statement is None or offset >= stop or not lines[-1].rstrip().endswith(("'", '"')):
        return []  # the body or the docstring shares a line with other code
    draft.kept.append(f"the docstring of {shorten(symbol.name)}")
    return [(offset, "".join(_moved(line, _margin(lines[0]), _margin(statement)) for line in lines))]


def _margin(line: str) -> str:
    return line[: indent_of(line)]


def _moved(line: str, old_margin: str, new_margin: str) -> str:
    return new_margin + line.removeprefix(old_margin) if line.strip() and line.startswith(old_margin) else line
