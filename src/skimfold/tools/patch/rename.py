"""Plans a rename: of a definition, its imports and its certain uses. The doubtful ones are left, and listed."""

import keyword
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skimfold.core.edits import Change
from skimfold.core.errors import AnchorError, PatchError, UsageError
from skimfold.core.outline import Outline
from skimfold.core.regions import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import listed, shorten
from skimfold.readers import dispatch
from skimfold.references.finder import Definition, References, Site
from skimfold.repo.walk import checkout_of
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Drafts, Edit, targets_of
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, with_project_of

_MAX_LISTED = 5
_BARE_BASES = ("object", "Object", "Generic", "Protocol", "ABC")  # these expect no ordinary name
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


def plan_rename(call: Call, drafts: Drafts, read: Snapshot, edit: Edit) -> Plan:
    drafts.of(read)  # it leads the reply, and the writer refuses it if it has drifted
    anchor, new = edit.anchor.strip() or edit.old_text.strip(), (edit.rename or "").strip()
    if not anchor:
        raise UsageError("rename needs an anchor: the symbol to rename, such as Cart.total.")

    def look_up(project: Project, path: str) -> tuple[Plan, str, list[tuple[Snapshot, Site]]]:
        definition = _definition(project, path, read, anchor, edit.old_text.strip())
        language = _outline(project, definition).language
        _check_name(definition, language, new)
        references = project.finder.references(definition)
        if taken := _conflict(project, definition, references, new):
            raise PatchError(f"The name {new} is taken, at {project.scope.title(taken)}. Choose another.")
        sites = [site for site in references.sites if site.kind == "certain" and not site.aliased]
        sites += [] if definition.resolved else _heads(project, definition)
        notes = [*_remarks(project, definition, references, language, new), *project.gaps(definition, references)]
        folder = project.scope.folder
        if folder != call.workspace.cwd or checkout_of(folder) not in (None, folder):
            notes.append(f"uses were looked for only in {folder.as_posix()}")
        left = sorted(_left(project, definition, references), key=lambda use: use.kind != "related use")
        plan = Plan(f"renamed {definition.name} to {new}", left, "may need the new name", notes)
        return plan, definition.name, [(project.snapshot(site.path), site) for site in sites]

    if not (found := with_project_of(call, Path(read.origin.source), look_up)):
        raise PatchError(
            f"{read.title} is ignored, too large or not code, so its uses are not known. "
            "Search with skim_grep, and patch that handle with old_text."
        )
    plan, old, sites = found
    for snapshot, site in sites:
        draft = drafts.of(snapshot)
        start, stop = draft.editor.bounds(Place(site.line, site.line, site.start, site.stop))
        if draft.editor.chars[start:stop] != old:
            raise PatchError(f"{snapshot.title}:{site.line} does not read {old} where it should. Use old_text.")
        draft.changes.append(Change(start, stop, site.renamed(new), name=f"{old} at L{site.line}"))
    return plan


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
    if not found:
        raise PatchError(f"{shorten(anchor)!r} is no function, type or variable that can be renamed. Use old_text.")
    if len(found) > 1:
        named = listed([f"{one.qualified} @{one.line}" for one in found], _MAX_LISTED)
        raise PatchError(f"{shorten(anchor)!r} has {len(found)} definitions: {named}. Name one.")
    if old_text not in ("", found[0].name, found[0].qualified, anchor):
        raise PatchError(f"With rename, old_text must be the present name, {found[0].name}.")
    return found[0]


def _outline(project: Project, definition: Definition) -> Outline:
    return dispatch.outline_of(project.snapshot(definition.path)) or Outline("", [])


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


def _conflict(project: Project, definition: Definition, references: References, new: str) -> str | None:
    if definition.resolved:
        return project.finder.conflict(definition, references, new)
    sibling = definition.qualified.removesuffix(definition.name) + new
    symbols = _outline(project, definition).symbols
    return next((f"{definition.path}:{symbol.line}" for symbol in symbols if symbol.qualified == sibling), None)


def _heads(project: Project, definition: Definition) -> list[Site]:
    """The name in each head of a definition, for a language whose uses are not resolved."""
    text, word = project.finder.text(definition.path), re.compile(rf"(?<!\w){re.escape(definition.name)}(?!\w)")
    sites = []
    for symbol in _outline(project, definition).symbols:
        if symbol.qualified == definition.qualified:
            lines = range(symbol.line, max(symbol.line, symbol.signature_end) + 1)
            named = [(line, found) for line in lines for found in word.finditer(text.line(line))]
            # In `struct node *node(void)`, only the bracket tells which word is the name.
            called = [(line, found) for line, found in named if found.string[found.end() :].lstrip().startswith("(")]
            sites += [Site(definition.path, line, *found.span(), "certain") for line, found in (called or named)[:1]]
    return sites


def _left(project: Project, definition: Definition, references: References) -> Iterator[Use]:
    for site in references.sites:
        if site.kind != "certain" and not site.aliased:
            yield Use(project.snapshot(site.path), site.line, site.start, f"{site.kind} use")
    for other in references.overrides:
        yield Use(project.snapshot(other.path), other.line, 0, "related use")
    if not definition.resolved:  # a namesake may be its prototype or an override
        for other in project.finder.definitions(definition.name):
            if other != definition and project.finder.languages(other) & project.finder.languages(definition):
                yield Use(project.snapshot(other.path), other.line, 0, "possible use")


def _remarks(
    project: Project, definition: Definition, references: References, language: str, new: str
) -> Iterator[str]:
    old = definition.name
    if overrides := [one.qualified for one in references.overrides]:
        yield f"overrides, or what it overrides, keep the old name {old}: {listed(overrides, _MAX_LISTED)}"
    if bases := [
        name
        for name in project.finder.relations.outside_bases(definition)
        if name.rpartition(".")[2] not in _BARE_BASES
    ]:
        yield f"its type extends {listed(bases, _MAX_LISTED)}, from outside the tree, which may expect the old name"
    if not definition.resolved:
        yield "its uses could be matched by name alone, so only the definition was renamed"
    if language == "java" and PurePosixPath(definition.path).stem == definition.qualified:
        yield f"Java wants the file renamed too, to {new}.java"
    if language == "go" and old[0].isupper() and not new[0].isupper():
        yield f"{new} is not exported, so other packages can no longer use it"
