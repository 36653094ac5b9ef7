"""Answers the extension. A request names the tool and its input; for `grep` and `bash` it has their output too."""

import os
from pathlib import Path
from typing import Any

from skimfold.adapters.nudge import WholeRead, outline_once
from skimfold.adapters.others import hooks_on
from skimfold.core.errors import AccessError, AnchorError, SourceError, UsageError

_CLIENT = "pi"
_DEFAULT_MAX_BYTES = 8000
_ADVICE = "or with action symbol; repeat the same read for all of it"


def answer(request: dict[str, Any]) -> dict[str, str] | None:
    """`text` for the model, an `error` that the model can mend, or None to let the built-in tool answer."""
    folder, arguments = Path(request["cwd"]), request["input"]
    path = Path(os.path.abspath(folder / os.path.expanduser(arguments.get("path") or ".")))
    # Our answers open other files than the one that a hook was asked about, and store text before one can mask it.
    if hooks_on("run" if request["tool"] == "bash" else "read", _CLIENT, folder):
        return None
    if request["tool"] == "read" and not arguments.get("action"):
        text = outline_once(WholeRead(_CLIENT, "pi read", request["session"], "", folder, path, _ADVICE))
    elif request["tool"] == "read" and not path.is_file():  # pi has its own guesses and words for that
        return None
    else:
        try:
            text = _perform(request, folder, path)
        except (AccessError, AnchorError, SourceError, UsageError) as error:
            return {"error": str(error)}
    return {"text": text} if text else None


def _perform(request: dict[str, Any], folder: Path, path: Path) -> str | None:
    from skimfold.adapters.session import open_workspace, recorded
    from skimfold.tools.call import Call, Reply

    tool, max_bytes = request["tool"], request["input"].get("maxBytes") or _DEFAULT_MAX_BYTES

    def work(call: Call) -> Reply | None:
        if tool == "read":
            from skimfold.adapters.pi.reading import read

            return read(call, path, request["input"], max_bytes)
        from skimfold.adapters.pi.printed import fold_bash, index_grep

        return index_grep(call, request, path, max_bytes) if tool == "grep" else fold_bash(call, request)

    with open_workspace(_CLIENT, request["session"], folder) as workspace:
        return recorded(workspace, f"pi {tool}", work, str(path))
