"""Writes docs/cli.md from the command's own help. A test fails while that page is out of date."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from skimfold.cli.parser import build_parser

INTRODUCTION = """\
# Command line

Generated from the command's help by `python docs/generate_cli.py`.

Replies go to standard output as UTF-8, and errors to standard error. The exit code is 0 for success, 1 for a
failure and 2 for bad arguments; `run` exits with its command's code. Put `--` before an argument that starts with `-`.
"""


def sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    yield f"{'#' * max(2, len(parser.prog.split()))} {parser.prog}\n\n```\n{parser.format_help()}```\n"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from sections(command)


def page() -> str:
    return "\n".join([INTRODUCTION, *sections(build_parser())])


if __name__ == "__main__":
    os.environ.update(COLUMNS="112", NO_COLOR="1")
    Path(__file__).with_name("cli.md").write_text(page(), encoding="utf-8", newline="\n")
