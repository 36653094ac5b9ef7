"""Plans a rename: of a definition, its family and their uses. What syntax cannot decide is left, and listed."""

import keyword
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skimfold.core.edits import Change
from skimfold.core.errors import AnchorError, PatchError, SkimError, UsageError
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, shorten
from skimfold.readers import dispatch
from skimfold.readers.code.languages import language_for
from skimfold.readers.code.source import Source
from skimfold.references.conflicts import Conflicts
from skimfold.references.finder import Definition, Site
from skimfold.references.renaming import Renaming, renaming
from skimfold.references.syntax import word_pattern
from skimfold.repo.walk import Tree, checkout_of
from skimfold.tools.access import real_path
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Drafts, Edit, targets_of
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, with_project_of
from skimfold.tools.sources import capture, read_file

_MAX_LISTED = 5
_MAX_LINKED_FILES = 2000  # behind one link
_LEFT_KINDS = {"related": "related use", "possible": "possible use", "mention": "mention"}  # in the order of showing
_SCRIPTS = ("javascript", "typescript", "tsx", "vue", "svelte")
_C_WORDS = "break case const continue default else for goto if return switch"
_CLASS_WORDS = f"{_C_WORDS} catch class do enum false finally interface new null private protected public static this"
_CLASS_WORDS += " throw true try void while"
_RESERVED = {
    "python": " ".join(keyword.kwlist),
    "go": f"{_C_WORDS} chan defer fallthrough func go import interface map package range select struct type var _",
    "rust": "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod "
    "move mut pub ref return self Self static struct super trait true type unsafe use where while yield _",
    "java": f"{_CLASS_WORDS} abstract assert boolean byte char double extends final float implements import instanceof "
    "int long native package short super synchronized throws transient volatile _",
    "csharp": f"{_CLASS_WORDS} abstract as base bool byte char checked decimal delegate double event explicit extern "
    "fixed float foreach implicit in int internal is lock long namespace object operator out override params readonly "
    "ref sbyte sealed short sizeof string struct typeof uint ulong unchecked unsafe ushort using virtual volatile",
    **dict.fromkeys(
        _SCRIPTS,
        f"{_CLASS_WORDS} await debugger delete export extends function implements import in instanceof let package "
        "super typeof var with yield",
    ),
}
# What a name may hold beside letters, digits and underscores.
_EXTRA_MARKS = {
    **dict.fromkeys((*_SCRIPTS, "java", "dart", "scala"), r"\$"),
    **dict.fromkeys(("ruby", "elixir"), r"[?!]$"),
    **dict.fromkeys(("shell", "powershell", "scss"), r"(?<=\w)-"),
    "haskell": r"(?<=\w)'",
    "r": r"\.",
}


class _Planned(NamedTuple):
    plan: Plan
    old: str
    sites: list[tuple[Snapshot, Site]]
    named_file: Snapshot | None  # Java's, which is named for its class


def plan_rename(call: Call, drafts: Drafts, read: Snapshot, edit: Edit) -> Plan:
    drafts.of(read)  # it leads the reply, and the writer refuses it if it has drifted
    anchor, new = edit.anchor.strip() or edit.old_text.strip(), (edit.rename or "").strip()
    if not anchor:
        raise UsageError("rename needs an anchor: the symbol to rename, such as Cart.total.")

    def look_up(project: Project, path: str) -> _Planned:
        return _plan(call, project, _definition(project, path, read, anchor, edit.old_text.strip()), new)

    if not (planned := with_project_of(call, Path(read.origin.source), look_up)):
        raise PatchError(
            f"{read.title} is ignored, too large or not code, so its uses are not known. "
            "Search with skim_grep, and patch that handle with old_text."
        )
    plan, old, sites, named_file = planned
    for snapshot, site in sites:
        draft = drafts.of(snapshot)
        start, stop = draft.editor.bounds(Place(site.line, site.line, site.start, site.stop))
        if draft.editor.chars[start:stop] != site.spell(old):
            raise PatchError(f"{snapshot.title}:{site.line} does not read {old} where it should. Use old_text.")
        draft.changes.append(Change(start, stop, site.renamed(new), name=f"{old} at L{site.line}"))
    if named_file:
        drafts.of(named_file).moved_to = Path(named_file.origin.source).with_stem(new)
    return plan


def _plan(call: Call, project: Project, definition: Definition, new: str) -> _Planned:
    outline = dispatch.outline_of(project.snapshot(definition.path))
    old, language = definition.name, outline.language if outline else ""
    _check_name(definition, language, new)
    found = renaming(project.finder, definition)
    conflicts = Conflicts(project.finder, found, new)
    _refuse_conflicts(found, conflicts, new)
    left = [Use(project.snapshot(site.path), site.line, site.start, _LEFT_KINDS[site.kind]) for site in found.left]
    notes = [*_remarks(project, found, conflicts), *project.gaps(definition, found.references)]
    linked = list(_behind_links(call, project, definition, notes))
    folder = project.scope.folder
    if folder != call.workspace.cwd or checkout_of(folder) not in (None, folder):
        notes.append(f"uses were looked for only in {folder.as_posix()}")
    has_its_file = language == "java" and Path(definition.path).stem == definition.qualified
    notes += [f"its file is now {new}.java"] if has_its_file else []
    left = sorted([*left, *linked], key=lambda use: list(_LEFT_KINDS.values()).index(use.kind))
    plan = Plan(f"renamed {old} to {new}", left, "may need the new name", notes)
    sites = [(project.snapshot(site.path), site) for site in found.changed]
    return _Planned(plan, old, sites, project.snapshot(definition.path) if has_its_file else None)


def _definition(project: Project, path: str, read: Snapshot, anchor: str, old_text: str) -> Definition:
    """The one that an anchor names in the text that was read, or that the file imports or inherits."""
    try:
        targets = targets_of(anchor, read)
    except AnchorError:
        if not (found := project.finder.definitions(anchor, path)):
            raise
    else:
        outline, lines = dispatch.outline_of(read), targets[0][0]
        symbols = [symbol for _, symbol in targets if symbol] or [
            symbol
            for symbol in (outline.symbols if outline else ())
            if lines.first <= symbol.line <= lines.last and old_text in ("", symbol.name)
        ]
        names = dict.fromkeys(symbol.qualified for symbol in symbols)
        found = list(dict.fromkeys(one for name in names for one in project.finder.definitions(name, path)))
        found = [one for one in found if any(symbol.place in one.places for symbol in symbols)] or found
    found = [one for one in found if one.qualified == anchor] or found  # `parse` is not `Parser.parse`
    if not found:
        raise PatchError(f"{shorten(anchor)!r} is no function, type or variable that can be renamed. Use old_text.")
    if len(found) > 1:
        named = listed([f"{one.qualified} @{one.line}" for one in found], _MAX_LISTED)
        raise PatchError(f"{shorten(anchor)!r} has {len(found)} definitions: {named}. Name one.")
    if old_text not in ("", found[0].name, found[0].qualified, anchor):
        raise PatchError(f"With rename, old_text must be the present name, {found[0].name}.")
    return found[0]


def _check_name(definition: Definition, language: str, new: str) -> None:
    is_private = definition.name.startswith("#")  # JavaScript's
    bare = re.sub(_EXTRA_MARKS.get(language, "_"), "_", new.removeprefix("#") if is_private else new)
    is_property = language in _SCRIPTS and definition.bindings and definition.bindings[0].is_member
    if not bare.isidentifier():
        raise PatchError(f"{shorten(new)!r} is not an identifier in {language}. Give the bare new name.")
    if new in _RESERVED.get(language, "").split() and not is_property:
        raise PatchError(f"{new} is a keyword in {language}, not an identifier. Choose another name.")
    if new == definition.name:
        raise PatchError(f"{definition.qualified} has that name already.")


def _refuse_conflicts(plan: Renaming, conflicts: Conflicts, new: str) -> None:
    definition, by_hand = plan.definition, "To do it all the same, patch the handle of a skim_grep with old_text."
    if unsearched := plan.references.unsearched:
        raise PatchError(f"{len(unsearched)} files with the name are past what one call can search. {by_hand}")
    if owner := conflicts.owner():
        raise PatchError(f"{definition.qualified} cannot become {new}: {owner}. {by_hand}")
    if taken := conflicts.taken():
        raise PatchError(f"The name {new} is taken, {taken}. Choose another.")
    if hidden := conflicts.hidden():
        raise PatchError(f"{definition.qualified} cannot become {new}: {hidden}. Choose another name.")


def _behind_links(call: Call, project: Project, definition: Definition, notes: list[str]) -> Iterator[Use]:
    """A link may lead to another project, so what has the name there is listed and not changed."""
    scope, access, languages = project.scope, call.workspace.access, project.finder.languages(definition)
    word, skipped = word_pattern(definition.name), []

    def could_use(path: Path) -> bool:
        return bool((language := language_for(path.name)) and language.name in languages)

    for link in Tree.named(scope.folder).links():
        real = real_path(link)
        is_searched = real.is_relative_to(scope.real_folder) or scope.real_folder.is_relative_to(real)
        if is_searched or not (link.is_dir() or could_use(link)) or access.denies_file(link.as_posix()):
            continue
        inner = () if access.refusal(link) or not link.is_dir() else Tree.named(link).walk({}, call.check)
        paths = [link / path for path in islice(inner, _MAX_LINKED_FILES)] if link.is_dir() else [link]
        is_whole = len(paths) < _MAX_LINKED_FILES and not access.refusal(link)
        for path in filter(could_use, paths):
            try:
                if word.search(read_file(access.locate(str(path)), "")[0]):
                    snapshot = capture(call, path)
                    source = Source(snapshot.text, "")
                    for at in (found.start() for found in word.finditer(source.data)):
                        yield Use(snapshot, source.line_at(at), source.column_at(at), "possible use")
            except SkimError:
                is_whole = False
        skipped += [] if is_whole else [access.title(str(link))]
    if skipped:
        notes.append(
            f"what lies behind these links was not searched, and may hold uses: {listed(skipped, _MAX_LISTED)}"
        )


def _remarks(project: Project, plan: Renaming, conflicts: Conflicts) -> Iterator[str]:
    if presumed := list(dict.fromkeys(f"{project.scope.title(site.path)}:{site.line}" for site in plan.presumed)):
        yield f"renamed where the type is not certain, as nothing else fits: {listed(presumed, _MAX_LISTED)}"
    elif not plan.definition.resolved:
        yield "its uses could be matched by name alone, so only the definition was renamed"
    if bases := conflicts.unknown_bases():
        yield f"its type extends {listed(bases, _MAX_LISTED)}, from outside the tree, which may expect the old name"
