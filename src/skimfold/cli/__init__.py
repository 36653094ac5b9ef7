"""The `skimfold` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # A hook runs around each of an agent's tool calls, so it must not pay for argparse.
    if arguments == ["hook", "claude-code"]:
        from skimfold.clients.hook import main as run_hook

        return run_hook()
    from skimfold.cli.parser import run

    return run(arguments)
