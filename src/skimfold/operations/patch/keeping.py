"""Carries a symbol's decorators and doc comment over to the text that replaces it, unless that brings its own.

Both lie in the symbol's span, though a caller who saw only its name or signature does not know of them.
"""

import re
from typing import NamedTuple

from skimfold.core.anchors import format_place
from skimfold.core.decoding import printable
from skimfold.core.edits import Editor
from skimfold.core.errors import PatchError
from skimfold.core.outline import Outline, Symbol
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten
from skimfold.operations.patch.draft import Draft
from skimfold.readers import dispatch
from skimfold.readers.errors import UnreadableError

_DIRECTIVE = re.compile(r"\s*//(?:go:|export |nolint| ?\+\w)")  # Go's decorators are comments
_DOC_MARK = re.compile(r"""\s*(?:/\*[*!]|//[/!]|---|-- \||\{- ?\||#'|<#|@doc\b|")""")  # more than a plain comment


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


def with_kept_parts(draft: Draft, symbol: Symbol, new_text: str) -> str:
    read, editor = draft.read, draft.editor
    outline = dispatch.outline_of(read)
    if not (outline and new_text.strip() and (symbol.decorators or symbol.doc)) or symbol.kind == "section":
        return new_text  # a section's doc is just its first paragraph
    change = editor.replace_place(symbol.place, new_text)
    text = Text.of(printable(editor.chars[: change.start] + change.new + editor.chars[change.stop :]))
    try:
        patched = dispatch.read_outline(text, read.file_name) or Outline(outline.language, [])
    except UnreadableError as error:
        raise _unsure(draft, symbol, f"the patched file could not be outlined ({error})") from None
    after, old = Editor(text), _lead(editor, read.text, symbol, outline.language)
    first, last = after.line_at(change.start), after.line_at(change.start + len(change.new) - 1)
    heir = _heir(draft, symbol, [one for one in patched.symbols if first <= one.line <= last], after, change.start)
    if not heir:
        if len(patched.error_lines) > len(outline.error_lines) and old.start < old.signature_at - len(old.margin):
            raise _unsure(draft, symbol, "the syntax of new_text could not be followed")
        return new_text  # no definition is left to hold them, and the reply says that they went
    new = _lead(after, text, heir, outline.language)
    additions = _missing_lead(draft, symbol, old, new, keep_decorators=_takes_decorators(symbol, heir, outline))
    if outline.language == "python":
        additions += _missing_docstring(draft, symbol, heir, after, text, change.start + len(change.new))
    merged = change.new
    for offset, chars in reversed(additions):
        at = max(0, offset - change.start)
        merged = merged[:at] + chars + merged[at:]
    return merged if additions else new_text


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


def _lead(editor: Editor, text: Text, symbol: Symbol, language: str) -> _Lead:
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
    return line[: len(line) - len(line.lstrip(" \t"))]


def _moved(line: str, old_margin: str, new_margin: str) -> str:
    return new_margin + line.removeprefix(old_margin) if line.strip() and line.startswith(old_margin) else line
