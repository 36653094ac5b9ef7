"""What follows from deleting symbols: the imports that only they used go, and the uses that break are listed."""

import contextlib
from pathlib import Path

from skimfold.core.errors import PatchError, SourceError
from skimfold.core.text import Place
from skimfold.core.wording import listed
from skimfold.repo.extract import UNNAMED_KINDS
from skimfold.tools.call import Call
from skimfold.tools.patch.draft import Draft, Drafts
from skimfold.tools.patch.move.modules import prune
from skimfold.tools.patch.move.packages import prune_go
from skimfold.tools.patch.move.rewriting import WORD, Tree, family
from skimfold.tools.patch.report import Plan, Use
from skimfold.tools.project import Project, with_project_of

_MAX_LISTED = 8
_KINDS = {"certain": "use", "related": "use by an interface", "possible": "possible use"}


def plan_deletion(call: Call, drafts: Drafts, draft: Draft) -> Plan | None:
    if not (names := [symbol.qualified for symbol in draft.deleted if symbol.kind not in UNNAMED_KINDS]):
        return None

    def look_up(project: Project, path: str) -> Plan:
        left, notes = [], []
        for definition in (one for name in names for one in project.finder.definitions(name, path)):
            references = project.finder.references(definition)
            notes += project.gaps(definition, references)
            for site in references.sites:
                # Elsewhere, a base class may still have the method.
                if site.role != "definition" and (site.kind != "related" or family(path) == "go"):
                    left.append(Use(project.snapshot(site.path), site.line, site.start, _KINDS[site.kind]))
        with contextlib.suppress(PatchError):  # an import that cannot be dropped is no reason to refuse
            notes += _drop_imports(project, path, drafts, draft) if family(path) else []
        return Plan("", sorted(left, key=lambda use: use.kind != "use"), "the deletion may break", notes)

    try:
        return with_project_of(call, Path(draft.read.origin.source), look_up)
    except SourceError as error:  # nor is a tree that is too large to index
        return Plan("", [], "", [f"uses were not looked for: {error}"])


def _drop_imports(project: Project, path: str, drafts: Drafts, deleting: Draft) -> list[str]:
    """From the present text, since the caller's handle may be older. Those that other edits name are spared."""
    tree, present, edited = Tree(project.finder.resolver, path, {}), project.snapshot(path), ""
    for draft in (one for one in drafts.values() if one.read.title == present.title):
        for change in (one for one in draft.changes if not (one.is_tidied and one.name)):
            first, last = map(draft.editor.line_at, (change.start, max(change.start, change.stop - 1)))
            edited += f"{draft.read.text.read(Place(first, last))} {change.new} "
    deleted = {(one.qualified, deleting.read.text.read(one.place)) for one in deleting.deleted}
    module, symbols = tree.module(path), tree.sources.outline(path).symbols
    code = module.cut([one.place for one in symbols if (one.qualified, present.text.read(one.place)) in deleted])
    had, spared = module.imports, set(WORD.findall(edited))
    if module.file.root.has_error or spared & {"import", "require"}:  # its changes might overlap ours
        return []
    prune(module, WORD.findall(code.decode())) if module.family != "go" else prune_go(module)
    gone = [one for one in had if one.local not in spared and not module.find(one)]
    if not gone or module.system != module.before.system:  # a script with no import or export is not a module
        return []
    tree.undo()
    for one in gone:
        module.drop(one)
    module.record(drafts.of(present), is_tidied=True)
    return [f"dropped imports that nothing else used: {listed(sorted({one.local for one in gone}), _MAX_LISTED)}"]
