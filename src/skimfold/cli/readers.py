"""The reader tools as commands, and `fold`."""

import argparse
import contextlib
import functools
import os
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import warn
from skimfold.cli.progress import progress_bar
from skimfold.core.errors import UsageError
from skimfold.operations import fold
from skimfold.operations.call import Call
from skimfold.operations.parameters import Param
from skimfold.operations.tools import TOOLS, Tool
from skimfold.operations.workspace import Workspace, working_folder
from skimfold.store.blobs import Blobs
from skimfold.store.home import Home
from skimfold.store.spool import Spool

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_METAVARS = {"integer": "N", "number": "N", "objects": "JSON"}


def register(commands: Commands) -> None:
    for tool in TOOLS.values():
        parser = add_command(commands, tool.name, tool.summary)
        _add_params(parser, tool.params)
        if tool.name == "patch":
            parser.add_argument("--stdin", action="store_true", help="read the new text from standard input")
        parser.add_argument("--root", type=Path, metavar="DIR", help="refuse files outside this folder")
        parser.set_defaults(handler=functools.partial(_call_tool, tool))
    parser = add_command(commands, "fold", "fold standard input: pytest 2>&1 | skimfold fold")
    _add_params(parser, fold.PARAMS)
    parser.set_defaults(handler=_fold)


def _add_params(parser: argparse.ArgumentParser, params: Sequence[Param]) -> None:
    for param in params:
        flag = f"--{param.name.replace('_', '-')}"
        if param.kind == "strings":
            parser.add_argument(param.name, nargs="+", metavar=param.name.upper().removesuffix("S"), help=param.help)
        elif param.required:
            parser.add_argument(param.name, metavar=param.name.upper(), help=param.help)
        elif param.positional:
            parser.add_argument(f"{param.name}_in_order", nargs="?", metavar=param.name.upper(), help=param.help)
            parser.add_argument(flag, help=f"the same as {param.name.upper()}")
        elif param.kind == "boolean":
            parser.add_argument(flag, action="store_true", help=param.help)
        else:
            parser.add_argument(flag, choices=param.choices or None, metavar=_METAVARS.get(param.kind), help=param.help)


def _arguments(params: Sequence[Param], options: argparse.Namespace) -> dict[str, Any]:
    arguments = {}
    for param in params:
        named, in_order = getattr(options, param.name), getattr(options, f"{param.name}_in_order", None)
        if named is not None and in_order is not None:
            raise UsageError(f"{param.name} is given twice.")
        arguments[param.name] = in_order if named is None else named
    return arguments


def _workspace(root: Path | None = None) -> Workspace:
    """Commands of one day in one folder are one session, so that a file read twice is not counted as saved twice."""
    name = os.environ.get("SKIM_SESSION_LABEL") or working_folder()
    return Workspace(root=root, session=f"command line {time.strftime('%Y-%m-%d')} {name}")


def _call_tool(tool: Tool, options: argparse.Namespace) -> int:
    arguments = _arguments(tool.params, options)
    if getattr(options, "stdin", False):
        if arguments["new_text"] is not None:
            raise UsageError("new_text is given twice.")
        arguments["new_text"] = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
        if not arguments["new_text"]:  # more likely a failed command before the pipe than a wish to delete
            raise UsageError('Standard input is empty. Nothing was written. To delete, give "" as NEW_TEXT.')
    with contextlib.closing(_workspace(options.root)) as workspace, progress_bar() as progress:
        call = Call(workspace, progress)
        if tool.name == "run":  # the command is in a session of its own, so only we can stop it
            for number in _STOP_SIGNALS:
                signal.signal(number, lambda *_: call.cancelled.set())
        reply = tool.invoke(call, arguments)
    sys.stdout.write(reply.text)
    return reply.exit_code or 0


def _fold(options: argparse.Namespace) -> int:
    # A client that times a pipeline out signals all of it, and the output so far is what explains the hang.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Spool(Blobs(Home.find().blobs)) as spool:
        notes: tuple[str, ...] = ()
        try:
            while data := os.read(sys.stdin.fileno(), 1 << 20):
                spool.write(data)
        except KeyboardInterrupt:
            notes = ("interrupted before the input ended",)
        try:
            with contextlib.closing(_workspace()) as workspace:
                view = fold.fold(Call(workspace), spool, _arguments(fold.PARAMS, options), notes).text
        except Exception as error:  # whatever went wrong, this is the only copy of the input
            for note in (f"not folded: {error}", *notes, *spool.notes):
                warn(note)
            sys.stdout.buffer.writelines(spool.chunks())
        else:
            sys.stdout.write(view)
    return 0
