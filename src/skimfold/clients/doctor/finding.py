"""The result of one check."""

import os
import shlex
import subprocess
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]  # a note is something missing that the user may not want
    text: str
    remedy: str = ""


def command(*words: object) -> str:
    """A command line as this system's shell takes it."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))
