"""What all of Claude Code's events share."""

import os
from pathlib import Path
from typing import Any

CLIENT = "claude-code"


def project_of(event: dict[str, Any]) -> Path:
    """Where the session started, and its server runs. An event's own `cwd` follows the shell."""
    return Path(os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]))
