"""`skimfold trim`."""

import argparse
import contextlib
import json
import sys

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import warn


def register(commands: Commands) -> None:
    parser = add_command(commands, "trim", "trim tool results: one JSON event a line in, one answer a line out")
    parser.add_argument("--client", default="", metavar="NAME", help="the agent's name, for the meter and its rules")
    parser.add_argument("--persist", action="store_true", help="keep memory on disk, if each event has its own process")
    parser.set_defaults(handler=_trim)


def _trim(options: argparse.Namespace) -> int:
    from skimfold.trim.engine import Trimmer

    with Trimmer(options.client, persist=options.persist) as trimmer:
        for line in sys.stdin.buffer:
            message = None
            with contextlib.suppress(ValueError, RecursionError):
                message = json.loads(line.decode("utf-8-sig", "surrogateescape"))
            print(json.dumps(trimmer.answer(message, warn)), flush=True)
    return 0
