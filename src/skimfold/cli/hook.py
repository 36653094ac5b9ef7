"""`skimfold hook`. The forms that clients use are answered before argparse, by `skimfold.cli.main`."""

from skimfold.cli.parser import Commands, add_command
from skimfold.clients import hook
from skimfold.clients.descriptions.known import CLIENTS


def register(commands: Commands) -> None:
    parser = add_command(commands, "hook", "answer one event from a client, given as JSON on standard input")
    parser.add_argument("client", choices=[name for name in CLIENTS if CLIENTS[name].hooks], help="who sent the event")
    parser.add_argument(
        "--fold-with", default="", metavar="COMMAND", help="pipe Claude Code's test and build commands through this"
    )
    parser.add_argument("--nudge", default="", metavar="VALUE", help="what SKIM_NUDGE is, unless it is set")
    parser.add_argument("--stream", action="store_true", help="answer each line of the input with one line")
    parser.set_defaults(handler=lambda given: hook.main(given.client, given.fold_with, given.nudge, given.stream))
