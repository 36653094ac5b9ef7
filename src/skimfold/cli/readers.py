"""The reader tools as commands, with `fold` and `verify`."""

import argparse
import contextlib
import functools
import gc
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import progress_bar, warn
from skimfold.core.errors import AccessError, SourceError, UsageError
from skimfold.core.wording import plural
from skimfold.store.blobs import Blobs, Spool
from skimfold.store.home import Home
from skimfold.tools.call import Call, Workspace, working_folder
from skimfold.tools.open import FOLD_PARAMS, fold
from skimfold.tools.table import TOOLS, Param, Tool

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_OBJECTS_PER_COLLECTION = 1_000_000  # an index is many objects and no cycles, in a process that is soon over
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
    _add_params(parser, FOLD_PARAMS)
    parser.set_defaults(handler=_fold)

    parser = add_command(commands, "verify", "check skimfold's promises on your own files; exits 1 if one is broken")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, or a folder for the text files in it")
    parser.set_defaults(handler=_verify)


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
        elif param.name == "glob":
            parser.add_argument(flag, action="append", help=param.help)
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
        if param.name == "glob" and named:
            named = ",".join(named)
        arguments[param.name] = in_order if named is None else named
    return arguments


def _workspace(root: Path | None = None) -> Workspace:
    """Commands of one day in one folder are one session, so that a file read twice is not counted as saved twice."""
    name = os.environ.get("SKIM_SESSION_LABEL") or working_folder()
    return Workspace(root=root, session=f"command line {time.strftime('%Y-%m-%d')} {name}")


def _call_tool(tool: Tool, options: argparse.Namespace) -> int:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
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
    gc.freeze()  # or Python would look through everything for cycles as it exits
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
                view = fold(Call(workspace), spool, _arguments(FOLD_PARAMS, options), notes).text
        except Exception as error:  # whatever went wrong, this is the only copy of the input
            for note in (f"not folded: {error}", *notes, *spool.notes):
                warn(note)
            sys.stdout.buffer.writelines(spool.chunks())
        else:
            sys.stdout.write(view)
    return 0


def _verify(options: argparse.Namespace) -> int:
    from skimfold.tools.verify import verify_file

    checked = failed = skipped = before = after = 0
    with contextlib.closing(Workspace()) as workspace:
        for path, named in _files(options.paths):
            try:
                verdict = verify_file(workspace, path)
            except (SourceError, AccessError) as error:
                print(f"{'FAIL' if named else 'skip'} {error}")
                failed, skipped = failed + named, skipped + (not named)
                continue
            mark = "ok  " if verdict.ok else "FAIL"
            print(f"{mark} {verdict.path}: {verdict.tokens_before} -> {verdict.tokens_after} tokens")
            for problem in verdict.problems:
                print(f"     {problem}")
            checked, failed = checked + 1, failed + (not verdict.ok)
            before, after = before + verdict.tokens_before, after + verdict.tokens_after
    print(f"{plural(checked, 'file')} checked, {failed} failed, {skipped} skipped: {before} -> {after} tokens")
    return 1 if failed or not checked else 0


def _files(paths: list[str]) -> Iterator[tuple[str, bool]]:
    """Each file, and whether the user named it."""
    for path in paths:
        if not os.path.isdir(path):
            yield path, True
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if name != ".git")
            yield from ((os.path.join(folder, name), False) for name in sorted(names))
