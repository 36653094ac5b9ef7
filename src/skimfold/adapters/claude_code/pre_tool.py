"""Claude Code's Read, before it runs."""

import os
from pathlib import Path
from typing import Any

from skimfold.adapters.claude_code.events import CLIENT, project_of
from skimfold.adapters.nudge import WholeRead, outline_once

_ADVICE = "or skim_expand a name; repeat the same Read for all of it"


def nudge(event: dict[str, Any]) -> dict[str, Any] | None:
    project, cwd = project_of(event), Path(event["cwd"])
    file = Path(os.path.abspath(cwd / os.path.expanduser(event["tool_input"]["file_path"])))

    def may_show() -> bool:
        from skimfold.adapters.others import hooks_on
        from skimfold.install.clients import CLIENTS
        from skimfold.permissions import command_line
        from skimfold.permissions.claude import ReadRules, patterns_for

        options = command_line.with_its_files(CLIENTS[CLIENT], command_line.of(CLIENTS[CLIENT]), [], project)
        if any(list(patterns_for(["Read"], each)) for each in options):
            return False
        is_inside = all(form(file).is_relative_to(form(project)) for form in (Path.absolute, Path.resolve))
        return is_inside and not ReadRules(project, cwd).cover(file) and not hooks_on("read", CLIENT, cwd)

    read = WholeRead(CLIENT, "hook Read", event["session_id"], event.get("agent_id") or "", project, file, _ADVICE)
    outline = outline_once(read, may_show)
    return {"permissionDecision": "deny", "permissionDecisionReason": f"\n{outline}"} if outline else None
