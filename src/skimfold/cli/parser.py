"""Builds the argument parser from the command modules, and turns errors into exit codes."""

import argparse
import contextlib
import importlib
import io
import os
import shlex
import sys
from typing import TypeAlias

from skimfold import __version__
from skimfold.cli.terminal import warn
from skimfold.core.errors import SkimError, UsageError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

# Each has `register(commands)`, which adds parsers whose `handler` default takes the options and gives an exit code.
# All are imported for every command, so they import what is slow inside their handlers.
_MODULES = ("readers", "trim", "serve", "gateway", "config", "install", "meter")
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skimfold",
        description="Small, verbatim views of large files, repositories, command output and tool catalogs.",
    )
    parser.add_argument("--version", action="version", version=f"skimfold {__version__}")
    parser.add_argument("--home", metavar="DIR", help="keep state in this folder, as SKIM_HOME does")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _MODULES:
        importlib.import_module(f"skimfold.cli.{name}").register(commands)
    return parser


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")


def _parse(arguments: list[str]) -> argparse.Namespace:
    if arguments[:1] == ["run"] and "--" in arguments[:-2]:  # one word after it is a whole command already
        start = arguments.index("--") + 1
        arguments = [*arguments[:start], shlex.join(arguments[start:])]
    try:
        return build_parser().parse_args(arguments or ["--help"])
    except SystemExit as stop:
        # A mistyped option must not cost `fold` the only copy of its input.
        if stop.code and arguments[0] == "fold" and sys.stdin and not sys.stdin.isatty():
            sys.stdout.buffer.writelines(sys.stdin.buffer)
        raise


def run(arguments: list[str]) -> int:
    # UTF-8 and untranslated line endings on every system, since replies are exact.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="")
    options = _parse(arguments)
    if options.home:
        os.environ["SKIM_HOME"] = options.home
    try:
        code: int = options.handler(options)
        sys.stdout.flush()
    except SkimError as error:
        warn(error)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # It may be standard output that failed, and the flush at exit would then complain again.
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # as in `skimfold open FILE | head`
            return _BROKEN_PIPE
        warn(error)
        return 1
    return code
