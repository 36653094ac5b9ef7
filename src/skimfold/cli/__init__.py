"""The `skimfold` command."""

import gc
import os
import sys


def main() -> int:
    arguments = sys.argv[1:]
    # A hook runs around each of an agent's tool calls, so it must not pay for argparse.
    if arguments[:1] == ["--home"] and len(arguments) > 1:
        os.environ["SKIM_HOME"], arguments = arguments[1], arguments[2:]
    if arguments[:2] in (["hook", "claude-code"], ["hook", "pi"]) and not {"-h", "--help"} & set(arguments):
        _run_hook(arguments[1], arguments[3] if arguments[2:3] == ["--fold-with"] and arguments[3:] else "")
    from skimfold.cli.parser import run

    return run(arguments)


def _run_hook(client: str, fold_with: str) -> None:
    """Ends the process. It lives for a moment, and collecting or freeing its objects is a fifth of that."""
    gc.disable()
    from skimfold.clients import hook

    os._exit(hook.main(client, fold_with))
