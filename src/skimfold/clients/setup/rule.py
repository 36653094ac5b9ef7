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
When the skimfold tools are available, use them to keep large output out of your context:
- `skim_open` for a large file, log or data file, then `skim_expand` for the parts you need, before relying on them.
- `skim_repo` to find your way in unfamiliar code, and `skim_grep` for broad searches.
- `skim_run`, if it is listed, for tests and builds.
Small files and exact ranges are fine with the built-in tools."""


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
