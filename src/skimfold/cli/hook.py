"""`skimfold hook`. The forms that clients use are answered before argparse, by `skimfold.cli.main`."""

from skimfold.cli.parser import Commands, add_command
from skimfold.clients import hook


def register(commands: Commands) -> None:
    parser = add_command(commands, "hook", "answer one event from a client, given as JSON on standard input")
    parser.add_argument("client", choices=("claude-code", "pi"), help="who sent the event")
    parser.add_argument(
        "--fold-with", default="", metavar="COMMAND", help="pipe Claude Code's test and build commands through this"
    )
    parser.set_defaults(handler=lambda options: hook.main(options.client, options.fold_with))
