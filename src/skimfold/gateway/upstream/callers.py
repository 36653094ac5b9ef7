"""Whoever a request is made for, and how an upstream server's questions reach them."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.shared.dispatcher import ProgressFnT

Ask = Callable[[types.InputRequest], Awaitable[types.InputResponse]]  # raises `MCPError` when there is no answer


@dataclass(frozen=True)
class Caller:
    capabilities: types.ClientCapabilities
    ask: Ask
    progress: ProgressFnT
    modern: bool = False  # speaks the newer protocol, in which a server can ask only within a client's request


def can_confirm(capabilities: types.ClientCapabilities) -> bool:
    modes = capabilities.elicitation
    return modes is not None and (modes.form is not None or modes.url is None)


class PendingRequest:
    """A request in flight. Its timeout restarts at each progress report, and is paused while the user is asked."""

    def __init__(self, caller: Caller, seconds: float) -> None:
        self.caller, self._seconds = caller, seconds
        self.scope = anyio.CancelScope()
        self.questions = 0

    def restart_timeout(self) -> None:
        self.scope.deadline = math.inf if self.questions else anyio.current_time() + self._seconds

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.restart_timeout()
        await self.caller.progress(progress, total, message)

    async def ask(self, request: types.InputRequest) -> types.InputResponse:
        self.questions += 1
        self.restart_timeout()
        try:
            return await self.caller.ask(request)
        finally:
            self.questions -= 1
            self.restart_timeout()


def unattended(cwd: Path) -> Caller:
    """For indexing and commands. It claims every capability, since servers hide tools from clients that lack one."""

    async def ask(request: types.InputRequest) -> types.InputResponse:
        if isinstance(request, types.ListRootsRequest):
            return types.ListRootsResult.model_validate({"roots": [{"uri": cwd.absolute().as_uri()}]})
        raise MCPError(types.INVALID_REQUEST, "No user or model is here to answer.")

    async def ignore(progress: float, total: float | None, message: str | None) -> None:
        return

    everything: dict[str, Any] = {"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
    return Caller(types.ClientCapabilities.model_validate(everything), ask, ignore)


def client_callbacks(capabilities: types.ClientCapabilities, ask: Ask) -> dict[str, Any]:
    """Arguments for the SDK's client, so that a server is promised just what the user's client can do."""

    async def answer(request: types.InputRequest) -> types.InputResponse | types.ErrorData:
        try:
            return await ask(request)
        except MCPError as error:
            return error.error

    callbacks: dict[str, Any] = {}
    if capabilities.elicitation is not None:
        callbacks["elicitation_callback"] = lambda _, params: answer(types.ElicitRequest(params=params))
        callbacks["elicitation_capabilities"] = capabilities.elicitation
    if capabilities.sampling is not None:
        callbacks["sampling_callback"] = lambda _, params: answer(types.CreateMessageRequest(params=params))
        callbacks["sampling_capabilities"] = capabilities.sampling
    if capabilities.roots is not None:
        callbacks["list_roots_callback"] = lambda _: answer(types.ListRootsRequest())
    return callbacks
