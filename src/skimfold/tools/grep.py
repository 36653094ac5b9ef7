"""skim_grep."""

import contextlib
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from skimfold.core.decoding import Decoding, is_binary, printable
from skimfold.core.errors import SourceError, UsageError
from skimfold.core.paging import Pager
from skimfold.core.regions import Note, Origin, Quote, Request
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.roles import holds_secrets
from skimfold.core.wording import listed, shorten
from skimfold.repo import walk
from skimfold.repo.globs import Selection
from skimfold.repo.grep import Collector, FileHits, Search, search_by_ripgrep, search_in_process
from skimfold.store.files import store_failure
from skimfold.tools.call import Call, Reply
from skimfold.tools.grep_view import grouped_by_file, span_with_owners, view_result
from skimfold.tools.sources import Scope, read_file

_MAX_PATTERN_CHARS = 8000  # Windows takes no command line much longer
_MAX_NAMED_SECRETS = 8
_WITHHELD = "matches not shown in"
_MAX_CONTEXT_LINES = 10_000


def grep(
    call: Call,
    pattern: str,
    path: str = ".",
    glob: str = "",
    ignore_case: bool = False,
    literal: bool = False,
    context: int = 0,
    mode: Literal["auto", "exact"] = "auto",
    max_per_file: int | None = None,
    budget: int = VIEW_BUDGET,
) -> Reply:
    _check_pattern(pattern)
    scope, file_name = _scope(call, path or ".")
    tree = walk.Tree(scope.real_folder, "none") if file_name else walk.Tree.named(scope.real_folder)
    search = Search(pattern, tree, file_name, Selection(glob), literal, ignore_case, min(context, _MAX_CONTEXT_LINES))
    source = f"grep {pattern} {shorten(path, 200)}"
    store = call.workspace.store
    with store.spool() as spool:
        try:
            files, notes = _find(call, search, scope, spool.write)
        except OSError as error:
            raise store_failure(Path(error.filename or "the temporary folder"), error) from error
        if not files and glob and not search.file_name and not _selects_any(call, search, scope):
            nothing = f"the glob {shorten(glob)!r} selects no file in {shorten(path or '.')}, so nothing was searched"
            return Reply(Renderer(budget).note(nothing, "ignored files do not count", *notes), origin=source)
        if not files:
            return Reply(Renderer(budget).note(*_no_match(search, notes)), origin=source)
        # With the place, so that a process that may not look there refuses the handle.
        quotes = (Quote(str(scope.real_folder / file_name)), *(file.quote for file in files))
        origin = Origin("grep", printable(source), "grep", tuple(notes), quotes)
        snapshot = store.save_spool(origin, spool, Decoding())
    renderer = Renderer(budget)
    if mode == "exact":
        caveats = [Note(note) for note in snapshot.origin.notes]
        if whole := renderer.whole(snapshot, caveats):
            return Reply(whole, "whole")
        return Reply(Pager(snapshot, renderer, caveats).page([snapshot.text.everything]), "view")
    if whole := span_with_owners(call, snapshot, files, renderer):
        return Reply(whole, "whole")
    if not max_per_file and (grouped := grouped_by_file(call, snapshot, files, renderer, search.context)):
        return Reply(grouped, "view")
    return view_result(snapshot, files, Request(budget, check=call.check), max_per_file=max_per_file)


def _check_pattern(pattern: str) -> None:
    if not pattern:
        raise UsageError("pattern is empty. Give a regular expression, such as ^ for every line.")
    if len(pattern) > _MAX_PATTERN_CHARS:
        raise UsageError(f"pattern has over {_MAX_PATTERN_CHARS} characters. Search for a part of it.")
    if "\n" in pattern or "\0" in pattern or printable(pattern) != pattern:
        raise UsageError("A pattern is matched within one line of text, so it cannot hold a line break or a raw byte.")


def _scope(call: Call, written: str) -> tuple[Scope, str]:
    """The folder to search, and the name of the one file in it, if a file is meant."""
    path = call.workspace.access.locate(written)
    if os.path.isdir(path):
        return Scope(call.workspace, path), ""
    title = call.workspace.access.title(str(path))
    if not os.path.lexists(path) and any(mark in written for mark in "*?{"):
        raise SourceError(f"{shorten(written, 200)} does not exist. Give a folder as path, and the rest as glob.")
    if is_binary(read_file(path, title)[0]):
        raise SourceError(f"{shorten(title, 200)} is a binary file, so it has no lines to search.")
    return Scope(call.workspace, path.parent), path.name


def _find(call: Call, search: Search, scope: Scope, write: Callable[[bytes], None]) -> tuple[list[FileHits], list[str]]:
    """Prints the exact result, and gives its files and what has to be announced."""

    def title_of(path: str) -> str | None:
        title = scope.title(path)
        wanted = search.file_name or (search.selection.takes(path, title) and scope.allows(path))
        return title if wanted else None

    def run(engine: Callable[[Collector], dict[str, str]]) -> tuple[list[FileHits], list[str]]:
        with contextlib.closing(Collector(search, title_of)) as collector:
            unreadable = engine(collector)
            secret = collector.withhold(lambda file: not search.file_name and holds_secrets(file.path.as_posix()))
            return collector.print_sorted(write), [*_secret_notes(secret), *scope.unreadable_notes(unreadable)]

    why = "it is not installed"
    if program := walk.find_ripgrep():
        try:
            return run(lambda collector: search_by_ripgrep(program, search, collector, call.check))
        except walk.RipgrepError as error:
            why = str(error)
    files, notes = run(lambda collector: search_in_process(search, collector, call.check))
    return files, [*notes, f"searched without ripgrep ({why}), which is slower"]


def _secret_notes(files: list[FileHits]) -> list[str]:
    names = listed([shorten(file.title, 200) for file in files], _MAX_NAMED_SECRETS)
    return [f"{_WITHHELD} {names}, which may hold secrets: name one as path to see them"] if files else []


def _selects_any(call: Call, search: Search, scope: Scope) -> bool:
    paths = itertools.chain(search.tree.walk({}, call.check), search.tree.tracked_but_ignored())
    return any(search.selection.takes(path, scope.title(path)) and scope.allows(path) for path in paths)


def _no_match(search: Search, notes: list[str]) -> list[str]:
    words = ["no match", *notes]
    if notes and notes[0].startswith(_WITHHELD):
        return [*notes, "no other match"]
    if not search.file_name:
        words.append("binary, linked and ignored files were not searched")
    if not search.literal and "\\|" in search.pattern:
        words.append("alternatives are written a|b, without a backslash")
    return words
