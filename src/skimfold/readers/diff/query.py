"""The lines of a diff that a query means."""

from typing import NamedTuple

from skimfold.core.matching import compile_pattern, find_matches
from skimfold.core.regions import Request
from skimfold.core.roles import is_generated, is_lock_file
from skimfold.core.terms import best_lines, phrase_and_terms
from skimfold.core.text import Text
from skimfold.readers.diff.hunks import MAX_DIFF_LINES, Diff, File


class DiffMatches(NamedTuple):
    best: list[int]  # in order of merit; a file's title line stands for a match in its path
    weaker: int
    columns: dict[int, int]  # where each line matches


def find_in_diff(text: Text, diff: Diff, request: Request) -> DiffMatches:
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
    return DiffMatches(best, len(columns) - len(best), columns)


def _is_machine_made(file: File | None) -> bool:
    return bool(file and (is_lock_file(file.path) or is_generated(file.path)))
