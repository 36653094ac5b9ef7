"""skim_run."""

import os
import signal

from skimfold.core.errors import SourceError, StoreError, UsageError
from skimfold.core.regions import Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.snapshot import Origin
from skimfold.core.wording import shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.run.shell import Outcome, run_command
from skimfold.operations.show import label_of, view_output, view_unsaved

_PROGRESS_SECONDS = 2
# As timeout(1) and shells report them.
_STOPPED_CODES = {"timed out": 124, "cancelled": 130}
_SIGNAL_BASE = 128


def run(
    call: Call, command: str, cwd: str = "", timeout: float = 120, query: str = "", budget: int = VIEW_BUDGET
) -> Reply:
    if not command.strip():
        raise UsageError("command is empty.")
    folder = call.workspace.access.locate(cwd) if cwd else call.workspace.cwd
    if not os.path.isdir(folder):
        raise SourceError(f"cwd {shorten(cwd or str(folder), 200)} is not a folder, so the command was not run.")
    reported = 0.0
    with call.workspace.store.spool() as spool:

        def tick(seconds: float) -> None:
            nonlocal reported
            if seconds - reported >= _PROGRESS_SECONDS:
                reported = seconds
                call.progress(round(seconds, 1), None, f"running for {seconds:.0f} s, {spool.size} bytes of output")

        outcome = run_command(command, folder, timeout, spool.write, call.cancelled, tick)
        origin = Origin("output", command, label_of(_result(outcome), outcome.seconds), _notes(outcome, timeout))
        code = _STOPPED_CODES.get(outcome.ending) or (
            outcome.code if outcome.code >= 0 else _SIGNAL_BASE - outcome.code
        )
        request = Request(budget, query=query, failed=code != 0)
        try:
            return view_output(call, origin, spool, request)._replace(exit_code=code)
        except StoreError as error:
            return view_unsaved(call, origin, spool, request, error)._replace(exit_code=code)


def _result(outcome: Outcome) -> str:
    if outcome.ending != "exited":
        return outcome.ending
    if outcome.code >= 0:
        return f"exit {outcome.code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"exit {_SIGNAL_BASE - outcome.code} ({names.get(-outcome.code, f'signal {-outcome.code}')})"


def _notes(outcome: Outcome, timeout: float) -> tuple[str, ...]:
    notes = [f"killed after {timeout:g} s; raise timeout to let it finish"] if outcome.ending == "timed out" else []
    if outcome.left_running:
        notes.append("a background process is still running; what it prints from now on is not kept")
    return tuple(notes)
