"""The `skimfold` command."""

import gc
import os
import sys


def main() -> int:
    arguments = sys.argv[1:]
    if not arguments and not (sys.stdin and sys.stdin.isatty()):
        # Cursor and VS Code run Claude Code's hooks without their `args`, and Cursor blocks a tool on any prose.
        print("skimfold: no command was given. `skimfold --help` lists them.", file=sys.stderr)
        return 0
    # A hook runs around each of an agent's tool calls, so it must not pay for argparse.
    if arguments[:1] == ["--home"] and len(arguments) > 1:
        os.environ["SKIM_HOME"], arguments = arguments[1], arguments[2:]
    if arguments[:1] == ["hook"] and arguments[1:] and not {"-h", "--help"} & set(arguments):
        _run_hook(arguments[1], arguments[2:])
    from skimfold.cli.parser import run

    return run(arguments)


def _run_hook(client: str, options: list[str]) -> None:
    """Ends the process, unless the client has no adapter: argparse then says which have."""
    from skimfold.adapters import hook

    if client not in hook.CLIENT_NAMES:
        return
    values = {name: options[index + 1] for index, name in enumerate(options[:-1])}
    if "--stream" not in options:
        gc.disable()  # the process lives for a moment, and collecting or freeing its objects is a fifth of that
    os._exit(hook.main(client, values.get("--fold-with", ""), values.get("--nudge", ""), "--stream" in options))
