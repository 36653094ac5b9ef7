"""The extension, as it is installed."""

import json
from importlib import resources

from skimfold.clients.hooks.claude_code.registration import with_home
from skimfold.clients.journal.records import Addition

_DEFAULT_PROGRAM = 'const PROGRAM = ["skimfold"];'


def additions(program: list[str], skim_home: str | None, _fold_commands: bool) -> list[Addition]:
    source = resources.files(__package__).joinpath("skimfold.ts").read_text(encoding="utf-8")
    source = source.replace(_DEFAULT_PROGRAM, f"const PROGRAM = {json.dumps(with_home(program, skim_home))};", 1)
    return [Addition("file", [], source, "the extension that takes over read, grep and long bash output")]
