"""skim_find. The budget goes to definitions and totals first, then bodies, then subtypes, then the uses."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from skimfold.core import tokens
from skimfold.core.errors import SourceError, UsageError
from skimfold.core.outline import FUNCTION_KINDS
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Part, Span, View, clipped_row
from skimfold.core.render import MIN_BUDGET, VIEW_BUDGET, Rendered, Renderer, one_line
from skimfold.core.wording import plural, shorten
from skimfold.readers.windows import in_test, short_name
from skimfold.references.finder import Definition, References, Site
from skimfold.references.hierarchy import CERTAINTIES, NOT_TYPES, Branch, Hierarchy, Relation, uses_among
from skimfold.tools.call import MAX_COMMAND_CHARS, Call, Reply
from skimfold.tools.grep import grep
from skimfold.tools.project import Project, project_around, with_project

_KINDS = {"certain": "use", "related": "related use", "possible": "possible use"}
_MAX_SIGNATURE_LINES = 6
_MAX_SIGNATURES = 4  # of overloads
_MAX_LISTED_LINES = 10
# Lower bounds on cost, to stop before reading files that cannot be shown.
_MAX_CHARS_PER_TOKEN, _MIN_HEADER_TOKENS, _MIN_BRANCH_TOKENS = 7, 12, 4
# A list in a note gets an entry for so many tokens of the budget. An entry takes about ten.
_TOKENS_PER_RELATIVE, _TOKENS_PER_UNSHOWN_FILE = 70, 60
_BODY_SHARE = 0.6  # of the budget, when there are uses to show as well

_MAX_NAMES = 20
_MAX_NAME_CHARS = 1000
_MAX_CALLEE_CHARS, _MAX_BRANCH_CHARS = 200, 120
_MAX_ANSWERED = 3  # definitions of one name; answering for a few costs less than a second call
# The `#` of `Cart.#total` starts a private name, and that of `Cart#total` follows no file.
_FILE_AND_NAME = re.compile(r"(.*?[^.#])#(.+)")
_PLAIN_NAME = re.compile(r"\w+(?:(?:\.|::)\w+)*")


class _Answer(NamedTuple):
    definition: Definition
    wants_body: bool
    facts: list[str]
    relatives: dict[str, list[Definition]]
    subtypes: Hierarchy
    sites: list[Site]
    shared: list[Site]  # those that are listed for another definition
    notes: list[str]


class _Tree(NamedTuple):
    definition: Definition
    relation: Relation
    hierarchy: Hierarchy
    notes: list[str]


class _Listing(NamedTuple):
    """For a name with no definition, or with too many."""

    definitions: list[Definition]
    note: str


_Found = _Answer | _Tree | _Listing


def _lay_out(project: Project, found: Sequence[_Found], budget: int) -> Rendered:
    renderer = Renderer(budget)
    found = sorted(found, key=lambda one: isinstance(one, _Listing) and not one.definitions)  # a header comes first
    for share in (budget // len(found), budget // len(found) // 4, 0):
        sections = [_section(project, one, renderer, share) for one in found]
        turns = _turns(sections, budget)

        def parts(level: int, sections: list[_Section] = sections, turns: list[int] = turns) -> list[Part]:
            counts = Counter(turns[:level])
            return [part for number, section in enumerate(sections) for part in section.parts(counts[number])]

        if rendered := renderer.best(len(turns), parts):
            return rendered

    def first_ones(level: int) -> list[Part]:
        left = Note(f"{len(sections) - level} more did not fit: raise budget, or give fewer names")
        return [*(part for section in sections[:level] for part in section.parts(0)), left]

    return renderer.fit(len(sections) - 1, first_ones)


def _section(project: Project, found: _Found, renderer: Renderer, share: int) -> "_Section":
    if isinstance(found, _Answer):
        return _Uses(project, found, renderer, share)
    return _Branches(project, found) if isinstance(found, _Tree) else _Definitions(project, found)


def _turns(sections: Sequence["_Section"], budget: int) -> list[int]:
    """Which section gets each further row. They take turns, so that one name cannot crowd out the others."""
    leading = [zip(itertools.repeat(number), [1] * one.subtypes) for number, one in enumerate(sections)]
    following = [zip(itertools.repeat(number), one.costs()) for number, one in enumerate(sections)]
    rounds = itertools.chain(itertools.zip_longest(*leading), itertools.zip_longest(*following))
    turns, spent = [], 0
    for number, cost in filter(None, itertools.chain.from_iterable(rounds)):
        if (spent := spent + cost) > budget:
            break
        turns.append(number)
    return turns


def _signature(project: Project, definition: Definition, max_lines: int) -> list[Item]:
    text, symbols = project.finder.text(definition.path), project.finder.outline(definition.path).symbols
    starts = {one.place: (one.line, one.signature_end) for one in symbols if one.name == definition.name}
    rows: list[Item] = []
    for place in definition.places[: _MAX_SIGNATURES if max_lines > 1 else 1]:
        first, last = starts.get(place, (place.first, place.first))
        rows.append(clipped_row(text, first, MAX_ROW_CHARS, end=place.last))
        rest = range(first + 1, last + 1) if last - first < max_lines and len(definition.places) == 1 else ()
        rows += [clipped_row(text, line, MAX_ROW_CHARS) for line in rest]
    return rows


class _Section(Protocol):
    """The part of a reply for one definition or name. It grows by its subtypes, and then by a row for each cost."""

    subtypes: int = 0

    def costs(self) -> Iterator[int]: ...

    def parts(self, count: int) -> list[Part]: ...


class _Branches(_Section):
    def __init__(self, project: Project, tree: _Tree) -> None:
        self._project, self._tree = project, tree

    def costs(self) -> Iterator[int]:
        return (_MIN_BRANCH_TOKENS for _ in self._tree.hierarchy.branches)

    def parts(self, count: int) -> list[Part]:
        definition, relation, hierarchy, notes = self._tree
        branches, lines, last = hierarchy.branches, [], self._project.scope.title(definition.path)
        certainties = {branch.certainty for branch in branches}
        shared = certainties.pop() if len(certainties) == 1 else "certain"  # which the header says for all
        for branch in sorted(branches[:count], key=lambda branch: branch.position):
            title = self._project.scope.title(branch.path) if branch.path else last
            place = f" {_after(last, title)}:{_some_lines(branch.lines, ',')}" if branch.path else ""
            remarks = [branch.certainty] if branch.certainty != shared else []
            remarks += ["repeated"] if branch.is_repeated else []
            name = "  " * (len(branch.position) - 1) + shorten(branch.name, _MAX_BRANCH_CHARS)
            lines.append(f"{name}{place} ({', '.join(remarks)})" if remarks else name + place)
            last = title
        if count < len(branches) or not hierarchy.is_complete:
            lines.append(f"{_left_out(hierarchy, count)}, the deepest first: raise budget, or narrow path or depth")
        noun = relation[:-1] if shared == "certain" else f"{shared} {relation[:-1]}"
        total = plural(len(branches), noun) if hierarchy.is_complete else f"{len(branches)} or more {noun}s"
        summary = f"{definition.kind} {definition.qualified} {definition.line}, {total}"
        return [View(self._project.snapshot(definition.path), summary, [*map(Note, [*lines, *notes])])]


def _after(last: str, title: str) -> str:
    """A path without what it shares with the one before: nothing for the same file, and `…/` for its folder."""
    folder, _, name = title.rpartition("/")
    return "" if title == last else f"…/{name}" if "/" in folder and folder == last.rpartition("/")[0] else title


def _some_lines(lines: Sequence[int], separator: str) -> str:
    return separator.join([*map(str, lines[:_MAX_LISTED_LINES]), *(["…"] if lines[_MAX_LISTED_LINES:] else [])])


def _left_out(hierarchy: Hierarchy, count: int) -> str:
    left = len(hierarchy.branches) - count
    return f"{left} left out" if hierarchy.is_complete else f"{left} or more left out" if left else "more may exist"


class _Definitions(_Section):
    def __init__(self, project: Project, listing: _Listing) -> None:
        self._project, self._listing = project, listing

    def costs(self) -> Iterator[int]:
        return (_MIN_HEADER_TOKENS // 2 for _ in self._listing.definitions)

    def parts(self, count: int) -> list[Part]:
        parts: list[Part] = []
        for path, group in itertools.groupby(self._listing.definitions[:count], lambda one: one.path):
            definitions = list(group)
            rows = [row for one in definitions for row in _signature(self._project, one, 1)]
            parts.append(View(self._project.snapshot(path), " ".join(one.qualified for one in definitions), rows))
        left = len(self._listing.definitions) - count
        return [*parts, Note(self._listing.note + (f"; {left} not shown: give a folder as path" if left else ""))]


class _Uses(_Section):
    def __init__(self, project: Project, answer: _Answer, renderer: Renderer, share: int) -> None:
        self._project, self._answer, self._share = project, answer, share
        # An import is worth a row only in a file that does nothing else with the name.
        using = {site.path for site in answer.sites if site.role == "use"}
        self._imports = {(site.path, site.line) for site in answer.sites if site.role != "use" and site.path in using}
        lines: dict[tuple[str, int], Site] = {}
        for site in sorted(answer.sites, key=lambda site: CERTAINTIES.index(site.kind)):
            if site.role == "use" or site.path not in using:
                lines.setdefault((site.path, site.line), site)
        self._groups: dict[tuple[str, str], list[Site]] = defaultdict(list)
        for site in lines.values():
            self._groups[site.kind, site.path].append(site)
        self._bodies = self._fitting_bodies(renderer)
        self.subtypes = len(answer.subtypes.branches)
        # Within a kind and a role, every file gets its first row before any gets a second.
        ranks = {
            site: (CERTAINTIES.index(kind), project.finder.order(path)[0], number)
            for (kind, path), sites in self._groups.items()
            for number, site in enumerate(sites)
        }
        self._order = sorted(ranks, key=ranks.__getitem__)

    def costs(self) -> Iterator[int]:
        for site in self._order:
            width = min(MAX_ROW_CHARS, len(self._project.finder.text(site.path).line(site.line, MAX_ROW_CHARS).strip()))
            is_first = site is self._groups[site.kind, site.path][0]
            yield 1 + width // _MAX_CHARS_PER_TOKEN + (_MIN_HEADER_TOKENS if is_first else 0)

    def parts(self, count: int) -> list[Part]:
        shown = Counter[tuple[str, str]](
            (site.kind, site.path) for site in self._order[: max(0, count - self.subtypes)]
        )
        views = [self._view(key, shown[key]) for key in self._groups if key in shown]
        room = self._share // _TOKENS_PER_UNSHOWN_FILE if count > self.subtypes or not self.subtypes else 0
        return [*self._definition(count), *views, *self._unshown(shown, room), *map(Note, self._answer.notes)]

    def _fitting_bodies(self, renderer: Renderer) -> list[Span]:
        definition = self._answer.definition
        snapshot, places = self._project.snapshot(definition.path), definition.places if self._answer.wants_body else []
        bodies = [Span(snapshot, snapshot.text.everything._replace(first=one.first, last=one.last)) for one in places]
        return bodies if renderer.cost(bodies) <= self._share * (_BODY_SHARE if self._groups else 1) else []

    def _definition(self, count: int) -> list[Part]:
        answer, definition, most = self._answer, self._answer.definition, self._share // _TOKENS_PER_RELATIVE
        words = []
        for label, found in answer.relatives.items():
            rest = [f"{len(found) - most} {'more' if most else 'in all'}"] if len(found) > most else []
            words.append(f"{label}: {'; '.join([*self._located([*map(Branch.of, found[:most])]), *rest])}")
        if subtypes := answer.subtypes.branches:
            label = "subtypes" if definition.resolved else "possible subtypes"
            is_cut = count < len(subtypes) or not answer.subtypes.is_complete
            rest = [f"{_left_out(answer.subtypes, min(count, len(subtypes)))}: raise budget"] if is_cut else []
            words.insert(0, f"{label}: {'; '.join([*self._located(subtypes[:count]), *rest])}")
        notes = [*map(Note, (*words, *answer.facts, self._totals()))]
        if self._bodies:
            return [*self._bodies, *notes]
        if answer.wants_body:
            notes.insert(0, Note(f"the body does not fit: expand {definition.qualified}, or raise budget"))
        rows = _signature(self._project, definition, _MAX_SIGNATURE_LINES if self._share else 1)
        return [
            View(self._project.snapshot(definition.path), f"{definition.kind} {definition.qualified}", [*rows, *notes])
        ]

    def _located(self, found: list[Branch]) -> list[str]:
        """Names with their lines, for each file."""
        by_path, groups, last, own = defaultdict(list), [], "", self._answer.definition
        for one in found:
            remark = " (possible)" if one.certainty == "possible" and own.resolved else ""
            by_path[one.path].append(f"{one.name} {one.lines[0]}{remark}")
        for path, names in by_path.items():
            if path == own.path:
                groups.append(f"{', '.join(names)} here")
            else:
                groups.append(f"{', '.join(names)} in {_after(last, last := self._project.scope.title(path))}")
        return groups

    def _totals(self) -> str:
        counts = Counter(kind for (kind, _), sites in self._groups.items() for _ in sites)
        moved = len(self._answer.shared)
        shared = f"{plural(moved, 'use')} listed for another definition may reach this one" if moved else ""
        if not counts:
            return shared or "no uses found"
        totals = ", ".join(plural(counts[kind], word) for kind, word in _KINDS.items() if counts[kind])
        imports = f", and {plural(len(self._imports), 'import')}" if self._imports else ""
        totals += f" in {plural(len({path for _, path in self._groups}), 'file')}{imports}"
        totals += "" if self._answer.definition.resolved else ", by name alone"
        return f"{totals}; {shared} too" if shared else totals

    def _view(self, key: tuple[str, str], count: int) -> View:
        (kind, path), sites = key, self._groups[key]
        text, outline = self._project.finder.text(path), self._project.finder.outline(path)
        items: list[Item] = []
        last = ""
        for site in sites[:count]:
            symbol = in_test(outline.enclosing(site.line, site.start))
            owner = short_name(symbol, path) if symbol else ""
            # A definition's own first line names it, and carries its range.
            end = symbol.place.last if symbol and symbol.line == site.line < symbol.place.last else None
            if owner != last and not end:
                items.append(Note(f"in {owner}" if owner else "at top level"))
            items.append(clipped_row(text, site.line, MAX_ROW_CHARS, site.start, end))
            last = owner
        if rest := [site.line for site in sites[count:]]:
            items.append(Note(f"{len(rest)} more at {_some_lines(rest, ' ')}"))
        return View(self._project.snapshot(path), plural(len(sites), _KINDS[kind]), items)

    def _unshown(self, shown: Counter[tuple[str, str]], room: int) -> Iterator[Note]:
        for kind, word in _KINDS.items():
            left = [
                (path, len(sites))
                for (one, path), sites in self._groups.items()
                if one == kind and (one, path) not in shown
            ]
            if left:
                named = ", ".join(f"{self._project.scope.title(path)} {count}" for path, count in left[:room])
                total = f"{plural(sum(count for _, count in left), word)} in {plural(len(left), 'more file')}"
                yield Note(f"{total}: {named}{' …' if len(left) > room else ''}" if named else total)
                room = max(0, room - len(left))
        if shown.total() < len(self._order):
            yield Note("for the rest, raise budget or give a folder as path")


class _Query(NamedTuple):
    written: str
    name: str
    file: Path | None


def find(
    call: Call,
    names: list[str],
    path: str = ".",
    body: bool = False,
    only: Relation | None = None,
    depth: int | None = None,
    budget: int = VIEW_BUDGET,
) -> Reply:
    if (depth and not only) or (body and only):
        raise UsageError("depth needs only (subtypes, callers or callees), and that tree has no body.")
    access, wanted = call.workspace.access, list(dict.fromkeys(filter(None, map(str.strip, names))))
    if not 0 < len(wanted) <= _MAX_NAMES or max(map(len, wanted)) > _MAX_NAME_CHARS:
        raise UsageError(f"Give 1 to {_MAX_NAMES} names, such as total, Cart.total or lib/cart.py#Cart.total.")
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

        def answer(definition: Definition) -> _Answer | _Tree:
            if only:
                return _tree(project, definition, only, within, depth, budget)
            return _answer(project, definition, within, body, budget)

        found = [one for query in queries for one in _answers(project, query, within, only, answer)]
        if len(found) == 1 and not only and (mentions := _mentions(call, found[0], queries[0], place, budget)):
            return mentions
        _list_once([one for one in found if isinstance(one, _Answer)])
        shown, printed = _lay_out(project, found, budget), _as_grep_prints(project, found)
        origin = access.title(str(folder))
        return Reply(shown, "whole" if printed else "other", origin=origin, printed=printed)

    root = project_around(call, folder)
    answer = with_project(call, root, reply) or with_project(call, folder, reply)
    assert answer
    return answer


def _mentions(call: Call, found: _Found, query: _Query, place: Path, budget: int) -> Reply | None:
    """For a name that nothing here defines, such as a library's or a key, the search that would be the next call."""
    if not isinstance(found, _Listing) or found.definitions or not _PLAIN_NAME.fullmatch(query.written):
        return None
    note = f"~ {one_line(found.note)}\n"
    if (room := budget - tokens.count(note) - 1) < MIN_BUDGET:
        return None
    reply = grep(call, rf"\b{re.escape(query.name)}\b", str(place), budget=room)
    return reply._replace(shown=reply.shown._replace(text=reply.text + note)) if reply.shown.snapshot else None


def _as_grep_prints(project: Project, found: list[_Found]) -> str:
    """For the ledger. It is a lower bound, since grep would also print namesakes, comments and strings."""
    lines = []
    for answer in (one for one in found if isinstance(one, _Answer)):
        lines += [(answer.definition.path, answer.definition.line), *((site.path, site.line) for site in answer.sites)]
    for tree in (one for one in found if isinstance(one, _Tree)):
        lines += [(branch.path, line) for branch in tree.hierarchy.branches for line in branch.lines]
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


def _answers(
    project: Project, query: _Query, within: str, only: Relation | None, answer: Callable[[Definition], _Answer | _Tree]
) -> list[_Found]:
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
            return [
                _Listing([], f"cannot search for {shown}: {why}; give that file's folder as path, or use skim_grep")
            ]
    found = finder.definitions(query.name, path)
    found = [one for one in found if one.path.startswith(within)] or found
    if only == "subtypes":
        found = [one for one in found if one.kind not in NOT_TYPES] or found
    if not found:
        near = finder.nearest(query.name, path) or finder.nearest(query.name)
        advice = f"; nearest: {', '.join(near)}" if near else ""
        return [_Listing([], f"no definition of {shown}{project.denied_note()}{advice}")]
    if len(found) > _MAX_ANSWERED:
        example = f"{project.scope.title(found[0].path)}#{found[0].qualified}"
        return [_Listing(found, f"{shown} has {len(found)} definitions; for one's uses, name it like {example}")]
    return [*map(answer, found)]


def _list_once(answers: list[_Answer]) -> None:
    """A use of one method is a related or possible use of its namesakes. It stays where it is surest."""
    claims = [(site, answer) for answer in answers for site in answer.sites]
    homes: dict[tuple[str, int], _Answer] = {}
    for site, answer in sorted(claims, key=lambda claim: CERTAINTIES.index(claim[0].kind)):
        homes.setdefault((site.path, site.offset), answer)
    for answer in answers:
        answer.shared[:] = [site for site in answer.sites if homes[site.path, site.offset] is not answer]
        answer.sites[:] = [site for site in answer.sites if homes[site.path, site.offset] is answer]


def _caveats(project: Project, definition: Definition, references: References, within: str) -> list[str]:
    notes = project.gaps(definition, references)
    if within:
        notes.append(f"only {project.scope.title(within)} was searched")
    if definition.resolved and definition.name == definition.bindings[0].file.dialect.constructor:
        notes.append("calls of the class use this too: find the class's name for those")
    return notes


def _tree(
    project: Project, definition: Definition, relation: Relation, within: str, depth: int | None, budget: int
) -> _Tree:
    depth = depth or (None if relation == "subtypes" else 1)
    hierarchy = Hierarchy(project.finder, definition, relation, within, depth, budget // _MIN_BRANCH_TOKENS)
    skipped = References([], [], list(hierarchy.unparsed), list(hierarchy.unsearched))
    notes = [] if relation == "callees" else _caveats(project, definition, skipped, within)
    return _Tree(definition, relation, hierarchy, notes)


def _answer(project: Project, definition: Definition, within: str, body: bool, budget: int) -> _Answer:
    finder = project.finder
    references = finder.references(definition, within)
    notes = _caveats(project, definition, references, within)
    limit = 0 if definition.kind in FUNCTION_KINDS else budget // _MIN_BRANCH_TOKENS  # overrides have their own note
    subtypes = Hierarchy(finder, definition, "subtypes", within, None, limit)
    relatives = {
        "calls": finder.relations.callees(definition),
        "overrides or is overridden by": references.overrides,
        "also declared at": finder.relations.other_parts(definition),
    }
    unsure = finder.relations.possible_callees(definition)
    facts = [f"may call: {shorten(' '.join(unsure), _MAX_CALLEE_CHARS)}"] if unsure else []
    relatives = {label: found for label, found in relatives.items() if found}
    sites = uses_among(finder, definition, references.sites)
    return _Answer(definition, body, facts, relatives, subtypes, sites, [], notes)
