"""`skimfold verify`."""

import argparse
import contextlib
import os
from collections.abc import Iterator

from skimfold.cli.parser import Commands, add_command
from skimfold.core.errors import AccessError, SourceError
from skimfold.core.wording import plural
from skimfold.operations.workspace import Workspace


def register(commands: Commands) -> None:
    parser = add_command(commands, "verify", "check skimfold's promises on your own files; exits 1 if one is broken")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, or a folder for the text files in it")
    parser.set_defaults(handler=_verify)


def _verify(options: argparse.Namespace) -> int:
    from skimfold.operations.verify import verify_file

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
