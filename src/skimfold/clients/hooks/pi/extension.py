"""The extension's source, as it is installed."""

import json
from importlib import resources

from skimfold.clients.hooks.claude_code.registration import with_home

_DEFAULT_PROGRAM = 'const PROGRAM = ["skimfold"];'


def extension_source(program: list[str], skim_home: str | None) -> str:
    """The TypeScript file for pi's extensions folder. `program` is the command that starts skimfold."""
    source = resources.files(__package__).joinpath("skimfold.ts").read_text(encoding="utf-8")
    return source.replace(_DEFAULT_PROGRAM, f"const PROGRAM = {json.dumps(with_home(program, skim_home))};", 1)
