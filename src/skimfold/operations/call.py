"""One call to a tool: its reply, its cancellation and progress, and its line in the ledger."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skimfold.core import tokens
from skimfold.core.errors import CancelledError
from skimfold.core.progress import Progress, unreported
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.operations import accounting
from skimfold.operations.workspace import Workspace
from skimfold.store.credits import Claim
from skimfold.store.ledger import Entry

_FIRST_HANDLE = re.compile(r"\[(h[0-9a-f]{6,}) ")


@dataclass(frozen=True)
class Reply:
    text: str
    exit_code: int | None = None  # of the command, for `run`

    @property
    def handle(self) -> str | None:
        """The handle in the first header; None for a reply that is only a note."""
        found = _FIRST_HANDLE.match(self.text)
        return found[1] if found else None

    def __str__(self) -> str:
        return self.text


class Call:
    def __init__(self, workspace: Workspace, progress: Progress | None = None) -> None:
        self.workspace = workspace
        self.progress: Progress = progress or unreported
        self.cancelled = threading.Event()
        # For the ledger.
        self.origin = self.asked = ""
        self.folded = False
        self._claimed: list[tuple[Snapshot, Sequence[Place] | None]] = []

    def check(self) -> None:
        """Slow work calls this now and then."""
        if self.cancelled.is_set():
            raise CancelledError("The call was cancelled.")

    def claim(self, snapshot: Snapshot, places: Sequence[Place] | None = None) -> None:
        """Says that without skimfold these places, or the whole text, would have gone into the context."""
        self._claimed.append((snapshot, places))

    def recorded(self, tool: str, work: Callable[[], Reply]) -> Reply:
        """Does the work, and writes its reply or its error to the ledger."""
        started = time.perf_counter()
        try:
            reply = work()
        except Exception as error:
            self._claimed.clear()
            self._record(tool, Reply(str(error)), "error", started)
            raise
        if self.cancelled.is_set():  # the reply may never arrive, so it saves nothing
            self._claimed.clear()
        self._record(tool, reply, "view" if self.folded else "whole" if self._claimed else "other", started)
        return reply

    def _record(self, tool: str, reply: Reply, outcome: str, started: float) -> None:
        latency_ms = (time.perf_counter() - started) * 1000
        estimated = not tokens.is_warm()
        claims: list[Claim] = []
        for snapshot, places in self._claimed:
            came_whole = places is None and not self.folded  # a sample could turn that small loss into a saving
            claims += accounting.claims(snapshot, [snapshot.text.everything] if came_whole else places)
        source_tokens, tokens_out = sum(claim.tokens for claim in claims), accounting.count(reply.text)
        entry = Entry(
            tool, self.origin, reply.handle or "", self.asked, source_tokens, tokens_out, latency_ms, outcome, estimated
        )
        self.workspace.ledger.record(entry, claims)
