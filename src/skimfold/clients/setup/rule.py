"""The short rule that tells an agent when to reach for skimfold."""

import os
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places
from skimfold.clients.editing import marked_text
from skimfold.clients.editing.values import all_strings, find
from skimfold.clients.journal.records import Addition

RULE = """\
When the skimfold tools are available, each of these jobs takes one call:
- Who calls or implements a symbol: `skim_find`. Its code: `skim_expand` with handle `.` and its name.
- Rename it everywhere: `skim_patch` with `rename`. Edit several files: `skim_patch` with `edits`.
- A question about a large file, log or data file: `skim_open` with `query`. About unfamiliar code: `skim_repo`.
- Why tests or a build fail: `skim_run`, if it is listed.
Expand folded text before relying on it. Small files and narrow searches are fine with the built-in tools."""


def rules_file(client: Client, project: Path | None, held: list[Path], config: dict[str, Any]) -> Path | None:
    """Where the rule goes, for one project or for all. `held` are the files that have it already."""
    paths = [project / name for name in client.rules.project] if project else Places().paths(client.rules.user)
    if names := list(all_strings(find(config, client.rules.renamed_by.split(".")))):
        paths = [paths[0].parent / Path(name).name for name in (*names, names[0])]
    held_files = set(map(os.path.realpath, held))
    chosen = [path for path in paths if os.path.realpath(path) in held_files] or list(filter(os.path.isfile, paths))
    return next(iter(chosen or paths[-1:]), None)


def rule_for(client: Client, path: Path) -> Addition:
    if front_matter := client.rules.front_matter.get(path.name):
        return Addition("file", [], f"---\n{front_matter}\n---\n\n{marked_text.put('', RULE)}", "the skimfold rule")
    return Addition("paragraph", [], RULE, "the skimfold rule, between two marker lines")
