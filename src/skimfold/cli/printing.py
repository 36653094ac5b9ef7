"""Text for the person at the terminal."""

import sys


def warn(message: object) -> None:
    print(f"skimfold: {message}", file=sys.stderr)


def plain(line: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def plain_lines(text: str, indent: int) -> str:
    """The lines after the first are indented."""
    return f"\n{' ' * indent}".join(map(plain, text.splitlines()))
