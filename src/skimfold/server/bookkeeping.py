"""Writes to the ledger after the reply has gone, and before the process does."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from mcp import types

from skimfold.core import tokens
from skimfold.operations import accounting
from skimfold.operations.call import Call, Reply
from skimfold.operations.workspace import Workspace
from skimfold.server.protocol import AFTER_REPLY_SECONDS
from skimfold.store.credits import Claim
from skimfold.store.ledger import Entry
from skimfold.store.ledger_schema import LISTING_TOOL, SCHEMAS_TOOL


class Bookkeeper:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread = ThreadPoolExecutor(1, "ledger")

    def listing(self, tools: list[types.Tool], instructions: str) -> None:
        def record() -> None:
            tokens.warm()
            shown = [
                {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
            ]
            reply = Reply(json.dumps(shown, separators=(",", ":")) + instructions)
            Call(self._workspace).recorded(LISTING_TOOL, lambda: reply)

        self._later(record)

    def schemas(self, source_tokens: int) -> None:
        entry = Entry(SCHEMAS_TOOL, "", "", "", source_tokens, 0, 0, "other", estimated=False)
        self._later(lambda: self._workspace.ledger.record(entry))

    def reply(self, tool: str, origin: str, text: str, started: float, outcome: str) -> None:
        """A reply that is `whole` would have cost just as much without us. Any other is our own cost."""
        latency_ms = (time.perf_counter() - started) * 1000

        def record() -> None:
            count = accounting.count(text)
            claims = [Claim(f"{origin} {os.urandom(8).hex()}", 1, 1, count, count)] if outcome == "whole" else []
            entry = Entry(tool, origin, "", "", count * len(claims), count, latency_ms, outcome, not tokens.is_warm())
            self._workspace.ledger.record(entry, claims)

        self._later(record)

    def close(self) -> None:
        self._thread.shutdown()

    def _later(self, record: Callable[[], None]) -> None:
        due = time.monotonic() + AFTER_REPLY_SECONDS

        def when_due() -> None:
            time.sleep(max(0, due - time.monotonic()))
            record()

        self._thread.submit(when_due)
