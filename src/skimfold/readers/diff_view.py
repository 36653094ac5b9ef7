"""The view of a diff: files are named first, and then each shows a few changed lines in turn."""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from skimfold.core.matching import compile_pattern, find_matches
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Request, Row, Snapshot, clipped_row
from skimfold.core.roles import is_generated, is_lock_file, role_of
from skimfold.core.terms import best_lines, phrase_and_terms
from skimfold.core.text import Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.hunks import MAX_DIFF_LINES, Diff, File, read_diff
from skimfold.readers.windows import unshown_matches

_TURN_LINES = 10  # changed lines that a file shows before the next file has its turn
_TOKENS_PER_NAME = 35  # of the budget, for each file or commit that is named before any change is shown
_COMMIT_WEIGHT = 3  # a hash and a subject cost about as much as three file names
_NEAR_LINES = 2
_MAX_REMOVED = 5
_MAX_GROUPS = 4
_NO_MATCH = Note("no line matches the query")

# The stages in which lines join the view.
_MATCHES, _FIRST_NAMES, _CHANGES, _SECONDARY_CHANGES, _OTHER_NAMES, _CONTEXT, _REPEATS = range(7)

_Step = tuple[int, int, int, int]  # stage, commit, turn, line


class _DiffMatches(NamedTuple):
    best: list[int]  # in order of merit; a file's title line stands for a match in its path
    weaker: int
    columns: dict[int, int]  # where each line matches


def _find_in_diff(text: Text, diff: Diff, request: Request) -> _DiffMatches:
    holders: dict[str, set[int]] = {}
    columns: dict[int, int] = {}
    for term in phrase_and_terms(request.query):
        holders[term] = set()
        for match in find_matches(text, compile_pattern(term, ignore_case=True), MAX_DIFF_LINES, request.check).kept:
            file = diff.file_at(match.line)
            is_header = file and (not file.hunks or match.line < file.hunks[0].first)
            holders[term].add(line := file.title if file and is_header else match.line)
            columns.setdefault(line, match.column)
    files = {line: diff.file_at(line) for line in columns}
    for lines in holders.values():  # a word in a file's path holds for its lines too, as in "timeout in config.py"
        lines.update([line for line, file in files.items() if file and file.title in lines])
    best = best_lines(holders, text.line_count)
    best.sort(key=lambda line: _is_machine_made(files[line]))
    return _DiffMatches(best, len(columns) - len(best), columns)


def _is_machine_made(file: File | None) -> bool:
    return bool(file and (is_lock_file(file.path) or is_generated(file.path)))


def fold_diff(snapshot: Snapshot, request: Request) -> Folding | None:
    text, file_name = snapshot.text, snapshot.file_name
    if not (diff := read_diff(text, request.check)):
        return None
    view = _DiffView(text, diff, request)
    counts = _counts(diff.files)
    commits = f"{plural(len(diff.commits), 'commit')}, " if diff.commits else ""
    paths = plural(len({file.path for file in diff.files}), "file")
    summary = f"{plural(text.line_count, 'line')}, diff of {commits}{paths}, {counts}"
    if file_name and view.lacks_query and text.line_count <= MAX_DIFF_LINES:
        return Folding(summary, 0, lambda _: [_NO_MATCH])
    return Folding(summary, len(view.order), view.items, "screen" if diff.coloured or not file_name else "exact")


def _counts(files: Sequence[File]) -> str:
    return f"+{sum(file.count(b'+') for file in files)} -{sum(file.count(b'-') for file in files)}"


def _folder(file: File) -> str:
    return file.path[: file.path.rfind("/") + 1]


def _is_secondary(file: File) -> bool:
    """Tests and docs follow from the change to the source, so a reader wants that first."""
    return role_of(file.path) in ("test", "docs", "example")


def _reasons_to_fold(files: Sequence[File]) -> dict[int, str]:
    """By each file's first line, why its changes are not worth rows; empty where they are."""
    reasons: dict[int, str] = {}
    first_like: dict[frozenset[int], File] = {}
    for file in files:
        like = first_like.setdefault(frozenset(hunk.signature for hunk in file.hunks), file)
        if is_lock_file(file.path):
            reasons[file.first] = "lock file"
        elif file.marked_generated or is_generated(file.path):
            reasons[file.first] = "generated"
        else:
            reasons[file.first] = f"same as L{like.first}-{like.last}" if file.hunks and like is not file else ""
    return dict.fromkeys(reasons, "") if all(reasons.values()) else reasons


class _DiffView:
    def __init__(self, text: Text, diff: Diff, request: Request) -> None:
        self._text, self._diff, self._request = text, diff, request
        self._why_folded = _reasons_to_fold(diff.files)
        self._matches = _find_in_diff(text, diff, request)
        self.lacks_query = bool(request.query.strip()) and not self._matches.best
        steps = heapq.nsmallest(request.budget, self._steps())  # no row takes less than a token
        self.order = list(dict.fromkeys(line for *_, line in steps))

    def items(self, level: int) -> list[Item]:
        files = self._diff.files
        entries: dict[int, File | None] = {}  # by first line; None for a line outside any file
        shown: dict[int, list[int]] = defaultdict(list)
        for line in sorted(self.order[:level]):
            file = self._diff.file_at(line)
            entries[file.first if file else line] = file
            if file and file.hunks and line > file.hunks[0].first:
                shown[file.first].append(line)

        def folded_in(first: int) -> str | None:
            file = entries[first]
            return _folder(file) if file and file.hunks and first not in shown else None

        items: list[Item] = []
        for folder, firsts in groupby(entries, folded_in):
            if folder is not None:
                names = "; ".join(self._name(file, folder) for first in firsts if (file := entries[first]))
                items.append(Note(f"folded{f' in {folder}' if folder else ''}: {names}"))
                continue
            for first in firsts:
                file = entries[first]
                items += self._file_items(file, shown[first]) if file else [self._row(first)]
        if self._matches.best:
            items += unshown_matches(sorted(set(self._matches.best) - set(self.order[:level])), self._matches.weaker)
        return [*items, *self._closing_notes([file for file in files if file.first not in entries])]

    def _name(self, file: File, folder: str) -> str:
        why = f" ({why})" if (why := self._why_folded[file.first]) else ""
        return f"{shorten(file.path.removeprefix(folder))} L{file.first}-{file.last} {_counts([file])}{why}"

    def _file_items(self, file: File, lines: list[int]) -> Iterator[Item]:
        for line in sorted({file.title, *file.facts}):
            yield self._row(line, file.last if line == file.title else None)
        hidden = 0
        for hunk in file.hunks:
            inside = lines[bisect_right(lines, hunk.first) : bisect_right(lines, hunk.last)]
            left = hunk.changes - sum(hunk.marks[line - hunk.first - 1] != ord(" ") for line in inside)
            if inside:
                yield self._row(hunk.first, hunk.last if left else None)
                yield from map(self._row, inside)
            hidden += left
        if hidden:
            yield Note(f"{plural(hidden, 'more changed line')} in this file ({_counts([file])} in all)")

    def _closing_notes(self, unnamed: list[File]) -> Iterator[Note]:
        if unnamed:
            groups = Counter(self._why_folded[file.first] or f"in {shorten(_folder(file)) or './'}" for file in unnamed)
            listed = ", ".join(f"{count} {group}" for group, count in groups.most_common(_MAX_GROUPS))
            more = ", …" if len(groups) > _MAX_GROUPS else ""
            yield Note(
                f"{plural(len(unnamed), 'more file')} from L{unnamed[0].first} ({listed}{more}); a path expands one"
            )
        if self.lacks_query:
            yield _NO_MATCH
        if self._text.line_count > MAX_DIFF_LINES:
            yield Note(f"the diff was read up to L{MAX_DIFF_LINES}; the counts leave out the rest")

    def _row(self, line: int, end: int | None = None) -> Row:
        return clipped_row(self._text, line, MAX_ROW_CHARS, self._matches.columns.get(line, 0), end)

    def _steps(self) -> Iterator[_Step]:
        diff = self._diff
        yield from ((_FIRST_NAMES, 0, 0, line) for line in diff.stray)
        if self._matches.best:
            yield from self._match_steps()
            return
        # Commits are named first, then source files, then the others, and last those that repeat another's change.
        names = [(0, commit.first, commit.subject or commit.first) for commit in diff.commits]
        # The few files that go altogether lead too: in a preview of a deployment, each is an object that is deleted.
        removed = [file for file in diff.files if len(file.hunks) == 1 and set(file.hunks[0].marks) == {ord("-")}]
        for file in diff.files:
            order = 3 if self._why_folded[file.first].startswith("same") else 1 + _is_secondary(file)
            order = 0 if len(removed) <= _MAX_REMOVED and file in removed else order
            names.append((order, file.title, file.title))
        spent = 0
        for rank, (_, line, subject) in enumerate(sorted(names)):
            spent += _TOKENS_PER_NAME * (_COMMIT_WEIGHT if subject != line else 1)
            stage = _FIRST_NAMES if spent <= self._request.budget or not rank else _OTHER_NAMES
            yield from ((stage, 0, rank, line), (stage, 0, rank, subject))
        for number, commit in enumerate(diff.commits, 1):
            yield from ((_CHANGES, number, 0, line) for line in (commit.first, commit.subject or commit.first))
            yield from ((_CHANGES, number, turn // _TURN_LINES, line) for turn, line in enumerate(commit.details))
        for file in diff.files:
            if not self._why_folded[file.first]:
                yield from self._file_steps(file, _SECONDARY_CHANGES if _is_secondary(file) else _CHANGES)

    def _match_steps(self) -> Iterator[_Step]:
        """Each match with its commit, and then the lines around it. A match in a path stands for the whole file."""
        for rank, line in enumerate(self._matches.best[: self._request.budget]):
            file = self._diff.file_at(line)
            for commit in self._diff.commits[file.commit - 1 : file.commit] if file else ():
                yield from ((_MATCHES, 0, rank, other) for other in (commit.first, commit.subject or commit.first))
            yield _MATCHES, 0, rank, line
            if file and line == file.title:
                yield from self._file_steps(file, _CHANGES)
                continue
            first, last = (file.first, file.last) if file else (line, line)
            for other in range(max(first, line - _NEAR_LINES), min(last, line + _NEAR_LINES) + 1):
                yield _CHANGES, abs(other - line), rank, other

    def _file_steps(self, file: File, first_stage: int) -> Iterator[_Step]:
        """No more steps than a view could hold. A change that the file has already made waits for the others."""
        count, seen = 0, set()
        for hunk in file.hunks:
            stage = _REPEATS if hunk.signature in seen else first_stage
            seen.add(hunk.signature)
            for line, mark in enumerate(hunk.marks, hunk.first + 1):
                is_change = mark != ord(" ")
                yield stage if is_change else max(stage, _CONTEXT), file.commit, count // _TURN_LINES, line
                count += is_change and stage == first_stage
                if count > self._request.budget:
                    return
