"""`skimfold store`."""

import argparse
import contextlib

from skimfold.cli.parser import Commands, add_command
from skimfold.store.expiry import Limits
from skimfold.store.home import Home
from skimfold.store.snapshots import Store


def register(commands: Commands) -> None:
    parser = add_command(commands, "store", "find or empty the store of snapshots and indexes")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add_command(actions, "path", "print the folder of the store").set_defaults(handler=_path)
    summary = "delete all snapshots and indexes; settings, logins, backups and the ledger stay"
    add_command(actions, "purge", summary).set_defaults(handler=_purge)


def _path(_: argparse.Namespace) -> int:
    print(Home.find().store)
    return 0


def _purge(_: argparse.Namespace) -> int:
    with contextlib.closing(Store(Home.find(), Limits(), str)) as store:
        print(f"Purged {store.purge() / 1e6:.1f} MB. Earlier handles no longer work.")
    return 0
