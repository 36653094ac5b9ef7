"""`skimfold doctor`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold import __version__
from skimfold.cli.changes import add_client_option
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import plain, plain_lines
from skimfold.core.wording import plural
from skimfold.store.home import Home

if TYPE_CHECKING:
    from skimfold.clients.doctor.finding import Finding


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", "check what is set up and what works, and say how to mend the rest")
    add_client_option(parser)
    parser.set_defaults(handler=_doctor)


def _doctor(options: argparse.Namespace) -> int:
    from skimfold.clients.doctor.client import check_client
    from skimfold.clients.doctor.system import check_system
    from skimfold.clients.setup.targets import chosen_setups, recorded_setups

    home, cwd = Home.find(), Path.cwd()
    faults = _report(f"skimfold {__version__}", check_system(home, cwd))
    setups = {
        each.profile: each for each in chosen_setups(home, options.client) + recorded_setups(home, options.client)
    }
    for setup in setups.values():
        faults += _report(setup.title, check_client(home, setup, cwd))
    if not setups:
        print("No agent client was found. `skimfold install --client NAME` sets one up.")
    print(f"{plural(faults, 'fault')}." if faults else "No faults.")
    return 1 if faults else 0


def _report(heading: str, findings: "Iterable[Finding]") -> int:
    """Prints each finding as it comes, and counts the faults."""
    faults = 0
    print(plain(heading))
    for state, text, remedy in findings:
        faults += state == "fault"
        print(f"  {state:<5}", plain_lines(text, indent=8), flush=True)
        if remedy:
            print(f"        -> {plain(remedy)}")
    print()
    return faults
