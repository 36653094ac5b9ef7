"""How a client starts this skimfold, whatever its own PATH and variables are."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from skimfold.store.home import Home


def program() -> list[str]:
    """Symlinks are kept: one in a folder of programs outlives the upgrade that moves its target."""
    running = Path(os.path.abspath(sys.argv[0]))
    if running.name.lower() in ("skimfold", "skimfold.exe") and running.is_file():
        return [str(running)]
    if script := shutil.which(os.path.join(sysconfig.get_path("scripts"), "skimfold")):
        return [script]
    return [sys.executable, "-P", "-m", "skimfold"]  # -P: never a package of that name in the project


def shell_line(*words: object) -> str:
    """A command as this system's shell takes it."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))


def moved_home(home: Home) -> str | None:
    """The state folder, if a variable that the client may not have chose it."""
    return str(home.path) if os.environ.get("SKIM_HOME") or os.environ.get("XDG_DATA_HOME") else None


def program_notes() -> list[str]:
    if any(part.startswith("archive-v") for part in Path(sys.prefix).parts):
        return ["This skimfold runs from uv's cache, which can be emptied. `uv tool install skimfold` makes it stay."]
    return []
