"""The hooks file, as it is installed. An extension would save a process for each call, but needs experimental mode."""

import json

from skimfold.adapters.copilot.tools import EDITS, TRIMMED
from skimfold.adapters.installing import Change, Installation, own_file

_TIMEOUT_SECONDS = 10  # after which the client goes on as if there were no hook
# No event announces a rewind, but a prompt always follows one.
_FORGETTING = ("sessionStart", "userPromptSubmitted", "preCompact")


def changes(installation: Installation) -> list[Change]:
    program, *arguments = [*installation.program, "hook", "copilot"]
    hook = {"type": "command", "exec": program, "args": arguments, "timeoutSec": _TIMEOUT_SECONDS}
    hooks = {name: [hook] for name in _FORGETTING} | {
        "postToolUse": [hook | {"matcher": "|".join(TRIMMED + EDITS)}],
        "postToolUseFailure": [hook | {"matcher": "|".join(EDITS)}],
    }
    text = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
    return [own_file(installation.folder / "hooks" / "skimfold.json", text, "the hooks that trim tool results")]
