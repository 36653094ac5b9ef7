"""skim_find."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.errors import SourceError, UsageError
from skimfold.core.regions import MAX_ROW_CHARS
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import MAX_COMMAND_CHARS, Call, Reply
from skimfold.operations.find.layout import Answer, Listing, lay_out
from skimfold.operations.find.project import Project, project_around, with_project
from skimfold.repo.references.finder import Definition, Site

MAX_NAMES = 20
_MAX_NAME_CHARS = 1000
_MAX_CALLEE_CHARS = 200
_MAX_ANSWERED = 3  # definitions of one name; answering for a few costs less than a second call
# The `#` of `Cart.#total` starts a private name, and that of `Cart#total` follows no file.
_FILE_AND_NAME = re.compile(r"(.*?[^.#])#(.+)")


class _Query(NamedTuple):
    written: str
    name: str
    file: Path | None


def find(call: Call, names: list[str], path: str = ".", body: bool = False, budget: int = VIEW_BUDGET) -> Reply:
    access, wanted = call.workspace.access, list(dict.fromkeys(filter(None, map(str.strip, names))))
    if not 0 < len(wanted) <= MAX_NAMES or max(map(len, wanted)) > _MAX_NAME_CHARS:
        raise UsageError(f"Give 1 to {MAX_NAMES} names, such as total, Cart.total or lib/cart.py#Cart.total.")
    place = access.locate(path or ".")
    if not os.path.exists(place):
        raise SourceError(f"{shorten(access.title(str(place)), 200)} does not exist. Give a folder as path.")
    folder, file = (place, None) if os.path.isdir(place) else (place.parent, place)
    queries = [_query(call, name, folder, file) for name in wanted]
    tokens.warm()  # it loads while the files are listed and parsed

    def reply(project: Project) -> Reply | None:
        within = "" if file else _relative(project, folder)
        if project.scope.folder != folder and not any(
            one.startswith(_relative(project, folder)) for one in project.files
        ):
            return None  # the folder is ignored by the project around it
        found = [one for query in queries for one in _answers(project, query, within, body)]
        shown, printed = lay_out(project, found, budget), _as_grep_prints(project, found)
        origin = access.title(str(folder))
        return Reply(shown, "whole" if printed else "other", origin=origin, printed=printed)

    root = project_around(call, folder)
    answer = with_project(call, root, reply) or with_project(call, folder, reply)
    assert answer
    return answer


def _as_grep_prints(project: Project, found: list[Answer | Listing]) -> str:
    """For the ledger. It is a lower bound, since grep would also print namesakes, comments and strings."""
    lines = []
    for answer in (one for one in found if isinstance(one, Answer)):
        lines += [(answer.definition.path, answer.definition.line), *((site.path, site.line) for site in answer.sites)]
    printed = ""
    for path, line in dict.fromkeys(lines):
        printed += f"{project.scope.title(path)}:{line}:{project.finder.text(path).line(line, MAX_ROW_CHARS)}\n"
        if len(printed) > MAX_COMMAND_CHARS:
            break
    return printed


def _query(call: Call, written: str, folder: Path, file: Path | None) -> _Query:
    parts = _FILE_AND_NAME.fullmatch(written)
    if not parts:
        return _Query(written, written, file)
    for base in (call.workspace.cwd, folder):
        if os.path.isfile(base / parts[1]):
            return _Query(written, parts[2], call.workspace.access.locate(str(base / parts[1])))
    if re.search(r"[/\\]|\.[a-z]+$", parts[1]):
        call.workspace.access.locate(parts[1])  # a denied path gets one answer, whether or not it exists
        raise SourceError(f"{shorten(parts[1], 200)} is not a file. Check the path, or give the name alone.")
    return _Query(written, written, file)


def _relative(project: Project, folder: Path) -> str:
    return "" if folder == project.scope.folder else f"{folder.relative_to(project.scope.folder).as_posix()}/"


def _answers(project: Project, query: _Query, within: str, body: bool) -> list[Answer | Listing]:
    finder, path, shown = project.finder, "", repr(shorten(query.written, 200))
    if query.file:
        real = Path(os.path.realpath(query.file))
        path = (
            real.relative_to(project.scope.real_folder).as_posix()
            if real.is_relative_to(project.scope.real_folder)
            else ""
        )
        if path not in project.files:
            why = "its file is outside the folder, ignored, too large, binary or of a kind that holds secrets"
            return [Listing([], f"cannot search for {shown}: {why}; give that file's folder as path, or use skim_grep")]
    found = finder.definitions(query.name, path)
    found = [one for one in found if one.path.startswith(within)] or found
    if not found:
        near = finder.nearest(query.name, path) or finder.nearest(query.name)
        advice = f"nearest: {', '.join(near)}" if near else "nothing is spelled like it"
        advice += "; for a library's name or plain text, use skim_grep"
        return [Listing([], f"no definition of {shown}{project.denied_note()}; {advice}")]
    count = f"{shown} has {plural(len(found), 'definition')}"
    if len(found) > _MAX_ANSWERED:
        example = f"{project.scope.title(found[0].path)}#{found[0].qualified}"
        return [Listing(found, f"{count}; for one's uses, name it like {example}")]
    answers: list[Answer | Listing] = []
    listed: set[Site] = set()
    for number, definition in enumerate(found, 1):
        answer = _answer(project, definition, within, body, listed)
        answer.facts.extend([f"{count}; this is number {number}"] if len(found) > 1 else [])
        answers.append(answer)
    return answers


def _answer(project: Project, definition: Definition, within: str, body: bool, listed: set[Site]) -> Answer:
    """`listed` has the possible uses of the name's earlier definitions, which need not come twice."""
    finder = project.finder
    references = finder.references(definition, within)
    sites = [site for site in references.sites if site.role != "definition"]
    fresh = [site for site in sites if site not in listed]
    listed.update(site for site in fresh if site.kind == "possible")
    notes = project.gaps(definition, references)
    if within:
        notes.append(f"only {project.scope.title(within)} was searched for uses")
    if repeated := len(sites) - len(fresh):
        notes.append(f"{repeated} of the possible uses above may also mean this definition")
    if not definition.resolved:
        notes.append("uses are matched by name alone here, so all are only possible")
    elif definition.name == definition.bindings[0].file.dialect.constructor:
        notes.append("calls of the class use this too: find the class's name for those")
    relatives = {
        "calls": finder.relations.callees(definition),
        "subtypes": finder.relations.subtypes(definition),
        "overrides or is overridden by": references.overrides,
        "also declared at": finder.relations.other_parts(definition),
    }
    unsure = finder.relations.possible_callees(definition)
    facts = [f"may call: {shorten(' '.join(unsure), _MAX_CALLEE_CHARS)}"] if unsure else []
    return Answer(definition, body, facts, {label: found for label, found in relatives.items() if found}, fresh, notes)
