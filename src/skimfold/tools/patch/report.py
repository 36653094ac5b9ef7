"""What a patch reports: the new handles, the lines that changed, and anything that may not have been meant."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from skimfold.core.decoding import Decoding
from skimfold.core.edits import Hunk, moved_line
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Origin, Part, Snapshot, View, clipped_row
from skimfold.core.render import VIEW_BUDGET, Rendered, Renderer
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers import dispatch
from skimfold.readers.syntax import syntax_warning
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Draft
from skimfold.tools.patch.writing import Patched, changed_rows, differences, more_changes

_WORD = re.compile(r"\w+")
_MAX_WARNINGS = 8
_MAX_MOVED = 5

_MAX_ROWS = VIEW_BUDGET // 2  # no row takes less than two tokens
_MAX_HEADERS = 40  # beyond these a file gets one only for a warning, as its path serves as a handle too
_MAX_NAMED_FILES = 10
_MAX_KEPT = 4
_MAX_MENTIONS = 3  # files, and lines in each: they break nothing, and the handle has them all


class Use(NamedTuple):
    """A line that was left as it was, for the caller to decide."""

    snapshot: Snapshot  # from before the patch
    line: int
    column: int
    kind: str  # a noun for its header, such as "possible use"


class Plan(NamedTuple):
    """What a rename, a move or a deletion has to say."""

    done: str  # such as "renamed total to gross"
    left: list[Use]  # the kinds that matter most come first
    why: str  # what is true of those lines, such as "may need the new name"
    notes: list[str]


class _LeftUses:
    """One view for each file and kind, as skim_find groups them, in the text as it is after the patch."""

    def __init__(self, call: Call, plans: Sequence[Plan], patched: list[Patched]) -> None:
        kinds: dict[str, dict[str, list[Use]]] = {}
        lines: dict[tuple[str, int], str] = {}
        for use in _after_patch([use for plan in plans for use in plan.left], patched):
            if (use.snapshot.title, use.line) not in lines:
                lines[use.snapshot.title, use.line] = use.snapshot.text.line(use.line)
                kinds.setdefault(use.kind, {}).setdefault(use.snapshot.title, []).append(use)
        self._total, mentions = len(lines), [uses[:_MAX_MENTIONS] for uses in kinds.get("mention", {}).values()]
        self._mentions = sum(map(len, kinds.pop("mention", {}).values()))
        self._groups = [*(uses for files in kinds.values() for uses in files.values()), *mentions[:_MAX_MENTIONS]]
        self._why = " or ".join(dict.fromkeys(plan.why for plan in plans if plan.left))
        self.count = len(self._groups)
        # So that all of them can be read, however many they are, and changed in one more call.
        printed = "".join(f"{title}:{line}:{chars}\n" for (title, line), chars in sorted(lines.items()))
        origin, data = Origin("grep", "lines that a patch left", "grep"), printed.encode("utf-8", "surrogateescape")
        self._handle = call.workspace.store.save(origin, data, Decoding()).handle if lines else ""

    def parts(self, count: int) -> list[Part]:
        """The first `count` groups, under a note that accounts for all."""
        if not self._groups:
            return []
        total, shown = self._total, sum(map(len, self._groups[:count]))
        lead = f"left {plural(total, 'line')} that {self._why}"
        if shown < total:
            lead += f" ({self._mentions} in comments, strings or docs)" if self._mentions else ""
            lead += f", {shown} shown"
        way_on = f"{self._handle} lists them as a grep would: expand it, or patch it with old_text"
        return [Note(f"{lead}; {way_on}" if total > 1 or not shown else lead), *map(_view, self._groups[:count])]


def _view(uses: list[Use]) -> View:
    snapshot, _, _, kind = uses[0]
    rows = [clipped_row(snapshot.text, use.line, MAX_ROW_CHARS, use.column) for use in uses]
    return View(snapshot, plural(len(uses), kind), sorted(rows, key=lambda row: row.line))


def _after_patch(uses: list[Use], patched: list[Patched]) -> Iterator[Use]:
    """In the new text of their files. One is dropped if the patch deleted its line, or took its word out of it."""
    wanted = {use.snapshot.title for use in uses}
    files = {file.before.title: file for file in patched if file.before.title in wanted}
    changes = {title: differences(file.before, file.after) for title, file in files.items()}
    for use in uses:
        if not (file := files.get(use.snapshot.title)):
            yield use
            continue
        changed = changes[use.snapshot.title]
        if line := moved_line(use.line, changed):
            yield use._replace(snapshot=file.after, line=line)
            continue
        hunk = changed[bisect_left(changed, use.line, key=lambda hunk: hunk.old_stop)]
        word = _WORD.match(use.snapshot.text.line(use.line), use.column)
        same_place = hunk.start + use.line - hunk.old_start
        for line in sorted(range(hunk.start + 1, hunk.stop + 1), key=lambda line: abs(line - same_place)):
            if not word or word[0] in file.after.text.line(line):
                yield use._replace(snapshot=file.after, line=line)
                break
        else:  # it may have gone with moved code, whose new file leads the patch
            lines, chars = patched[0].after.text.whole().splitlines(), use.snapshot.text.line(use.line)
            if file is not patched[0] and chars in lines:
                yield use._replace(snapshot=patched[0].after, line=lines.index(chars) + 1)


def _warnings_for(file: Patched, changed: list[Hunk], is_planned: bool) -> list[str]:
    if not file.differs:
        return []
    found = [*filter(None, [syntax_warning(file.before, file.after, changed)])]
    if not is_planned:
        found += [*_moved(file), *(part for draft in file.drafts for part in _removed_parts(draft))]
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
        if not any(one.place.first <= symbol.line <= one.place.last for one in draft.deleted)
    }
    for change in changes:
        first, last = editor.line_at(change.start), editor.line_at(change.stop)
        old, new = (" ".join(text.split()) for text in (editor.chars[change.start : change.stop], change.new))
        for place, what, symbol in (parts[line] for line in range(first, last + 1) if line in parts):
            words = " ".join(draft.read.text.read(place).split()) if place.last <= last else ""
            if words and words in old and words not in new:
                yield f"removed or changed the {what} of {symbol.qualified}: {shorten(words)}"


class _File:
    def __init__(self, patched: Patched, max_rows: int) -> None:
        before, self.after = patched.before, patched.after
        self._changed = differences(before, self.after)
        self.line_count = sum(max(hunk.stop - hunk.start, hunk.old_stop - hunk.old_start) for hunk in self._changed)
        self.rows = list(islice(changed_rows(before, self.after, self._changed), max_rows))
        self.warnings = _warnings_for(patched, self._changed, is_planned=not max_rows)
        kept = [part for draft in patched.drafts for part in draft.kept]
        self._notes = [f"kept {listed(kept, _MAX_KEPT)}; to remove any, use old_text"] if kept else []
        self._shift = self.after.text.line_count - before.text.line_count
        self._differs = patched.differs
        self._verb = "created" if patched.is_new else "moved" if patched.is_moved else "patched"

    def view(self, count: int) -> Part:
        items: list[Item] = [Note(note) for note in [*self.warnings, *self._notes, *self.after.origin.notes]]
        if not self._differs:
            return View(self.after, "unchanged, as the new text equals the old", items)
        if not (count and self.rows):
            changed = f"{plural(self.line_count, 'line')} changed"
            size = changed if self._verb == "patched" else plural(self.after.text.line_count, "line")
            return View(self.after, f"{self._verb}, {size}", items)
        items += [*(item for _, item in self.rows[:count]), *more_changes(self._changed, self.rows[:count])]
        shift = f" ({self._shift:+})" if self._shift else ""
        return View(self.after, f"patched, {plural(self.after.text.line_count, 'line')}{shift}", items)


def describe(call: Call, patched: list[Patched], notes: list[str], plans: Sequence[Plan], brief: bool) -> Rendered:
    """`brief` is for renames and moves, whose changed lines and files say nothing new.

    The budget goes to the first header and the warnings, then the lines that were left, the other headers, the rows.
    """
    max_rows = 0 if brief else max(1, _MAX_ROWS // min(len(patched), _MAX_HEADERS))
    first, *others = (_File(file, max_rows) for file in patched)
    others.sort(key=lambda file: not file.warnings)
    warned = sum(bool(file.warnings) for file in others)
    max_headers = min(len(others), max(warned, 0 if brief else _MAX_HEADERS))
    left = _LeftUses(call, plans, patched)
    if others or brief:
        lines = first.line_count + sum(file.line_count for file in others)
        lead = f"{listed([plan.done for plan in plans], _MAX_KEPT)}:" if brief else "in all,"
        notes = [f"{lead} {plural(lines, 'line')} changed in {plural(len(patched), 'file')}", *notes]
    closing = [Note(note) for note in dict.fromkeys([*notes, *(note for plan in plans for note in plan.notes)])]

    def parts(level: int) -> list[Part]:
        use_files = max(0, min(level - warned, left.count))
        headers = min(level - use_files, max_headers)
        rows = level - use_files - headers
        views = [file.view(rows) for file in [first, *others[:headers]]]
        return [*views, *_unlisted(others[headers : warned if brief else None]), *closing, *left.parts(use_files)]

    levels = max_headers + left.count + max(len(file.rows) for file in [first, *others])
    return Renderer(VIEW_BUDGET).fit(levels, parts)


def _unlisted(files: list[_File]) -> list[Part]:
    if not files:
        return []
    warned = sum(bool(file.warnings) for file in files)
    titles = listed([file.after.title for file in files], _MAX_NAMED_FILES)
    return [Note(f"also patched: {titles}" + (f"; the first {warned} may be broken, so check them" if warned else ""))]
