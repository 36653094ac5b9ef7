"""Writes to the ledger after the reply has gone, and before the process ends."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp import types

from skimfold.core import tokens
from skimfold.core.render import Rendered
from skimfold.operations.call import Reply, record
from skimfold.operations.workspace import Workspace
from skimfold.server.protocol import AFTER_REPLY_SECONDS
from skimfold.store.ledger import Outcome
from skimfold.store.ledger_schema import LISTING_TOOL, SCHEMAS_TOOL


class Bookkeeper:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread = ThreadPoolExecutor(1, "ledger")

    def listing(self, tools: list[types.Tool], instructions: str) -> None:
        shown = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
        ]
        self._later(LISTING_TOOL, Reply(Rendered(json.dumps(shown, separators=(",", ":")) + instructions)))

    def schemas(self, source_tokens: int) -> None:
        self._later(SCHEMAS_TOOL, Reply(Rendered("")), source_tokens=source_tokens)

    def reply(self, tool: str, origin: str, text: str, started: float, outcome: Outcome) -> None:
        """A reply that is `whole` would have cost just as much without us. Any other is our own cost."""
        self._later(tool, Reply(Rendered(text), outcome, origin=origin), time.perf_counter() - started)

    def close(self) -> None:
        self._thread.shutdown()

    def _later(self, tool: str, reply: Reply, seconds: float = 0, **known: Any) -> None:
        due = time.monotonic() + AFTER_REPLY_SECONDS

        def when_due() -> None:
            time.sleep(max(0, due - time.monotonic()))
            tokens.warm()
            record(self._workspace.ledger, tool, reply, seconds, **known)

        self._thread.submit(when_due)
