"""One call from the command line, for which a server is started and stopped."""

import sys
from dataclasses import replace
from typing import Any

import anyio
from mcp import MCPError, types

from skimfold.core.errors import SkimError
from skimfold.core.progress import Progress
from skimfold.gateway import results
from skimfold.gateway.calling import call_tool
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.upstream.callers import Caller, unattended
from skimfold.gateway.upstream.pool import Pool


def call_once(directory: Directory, name: str, arguments: dict[str, Any], progress: Progress) -> types.CallToolResult:
    """The whole result. Raises `SkimError`."""
    outcome = anyio.run(_call, directory, _at_terminal(unattended(directory.cwd), progress), name, arguments)
    if isinstance(outcome, SkimError):
        raise outcome
    return results.plain(outcome)


async def _call(
    directory: Directory, caller: Caller, name: str, arguments: dict[str, Any]
) -> types.CallToolResult | SkimError:
    outcome: types.CallToolResult | SkimError  # an error that was raised here would arrive in an exception group
    async with anyio.create_task_group() as group:
        try:
            outcome = await call_tool(Pool(directory, group), caller, name, arguments)
        except SkimError as error:
            outcome = error
        except MCPError as error:
            outcome = UpstreamError(f"{name} failed: {error.message} {error.data or ''}")
        group.cancel_scope.cancel()
    return outcome


def _at_terminal(caller: Caller, show: Progress) -> Caller:
    """A person can answer a question of yes or no. A pipe, which may be an agent's, cannot."""

    async def ask(request: types.InputRequest) -> types.InputResponse:
        form = request.params
        if not isinstance(form, types.ElicitRequestFormParams):
            return await caller.ask(request)
        if form.requested_schema.get("properties") or not sys.stdin.isatty():
            return await caller.ask(request)
        print(f"{form.message}\n[y/N] ", end="", file=sys.stderr, flush=True)
        answer = await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)
        agreed = answer.strip().lower() in ("y", "yes")
        return types.ElicitResult(action="accept", content={}) if agreed else types.ElicitResult(action="decline")

    async def report(progress: float, total: float | None, message: str | None) -> None:
        show(progress, total, message or "Calling")

    return replace(caller, ask=ask, progress=report)
