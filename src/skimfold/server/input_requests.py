"""Relays input requests (elicitation, sampling, roots) to the client, as its protocol version requires."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold.gateway.pool import Caller
from skimfold.server.protocol import Context

T = TypeVar("T")

_MAX_SUSPENDED_SECONDS = 3600  # a client that gives up on a question does not say so
_ANSWER_TYPES: dict[type, Any] = {
    types.ElicitRequest: types.ElicitResult,
    types.ListRootsRequest: types.ListRootsResult,
    types.CreateMessageRequest: types.CreateMessageResultWithTools,
}


@dataclass
class _Question:
    request: types.InputRequest
    answered: anyio.Event = field(default_factory=anyio.Event)
    answer: types.InputResponse | None = None


class _Task:
    """Work that spans requests: a modern client gets questions in a result, and repeats the request with answers."""

    def __init__(self, subject: object, context: Context) -> None:
        self.subject, self.context = subject, context
        self.scope, self.changed = anyio.CancelScope(), anyio.Event()
        self.questions: dict[str, _Question] = {}
        self.finished = False
        self.result: Any = None
        self.error: Exception | None = None

    async def perform(self, work: Callable[[Caller], Awaitable[Any]]) -> None:
        capabilities = self.context.session.client_capabilities or types.ClientCapabilities()
        try:
            with self.scope:
                self.result = await work(Caller(capabilities, self._ask, self._progress, modern=True))
        except Exception as error:
            self.error = error
        finally:
            self.finished = True
            self.changed.set()
            for question in self.questions.values():
                question.answered.set()

    async def _progress(self, progress: float, total: float | None, message: str | None) -> None:
        await self.context.session.report_progress(progress, total, message)

    async def _ask(self, request: types.InputRequest) -> types.InputResponse:
        key, question = secrets.token_hex(4), _Question(request)
        if not self.finished:
            self.questions[key] = question
            self.changed.set()
            try:
                await question.answered.wait()
            finally:
                self.questions.pop(key, None)
        if question.answer is None:
            raise MCPError(types.INVALID_REQUEST, "The client gave no answer.")
        return question.answer


class InputRelay:
    def __init__(self, group: TaskGroup) -> None:
        self._group = group
        self._suspended: dict[str, tuple[_Task, list[str]]] = {}

    async def run(
        self, context: Context, params: Any, subject: object, work: Callable[[Caller], Awaitable[T]]
    ) -> T | types.InputRequiredResult:
        """Does the work of a request, or goes on with it if `params` answer its questions.

        `subject` says what was requested, so that the answer for one request cannot be used for another.
        """
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await work(direct_caller(context))
        if params.request_state is None:
            task = _Task(subject, context)
            self._group.start_soon(task.perform, work)
        else:
            task = self._resume(context, params, subject)
        try:
            while not task.finished and not task.questions:
                task.changed = anyio.Event()
                await task.changed.wait()
        except anyio.get_cancelled_exc_class():
            task.scope.cancel()
            raise
        if not task.finished:
            return self._suspend(task)
        if task.error:
            raise task.error
        result: T = task.result
        return result

    def _suspend(self, task: _Task) -> types.InputRequiredResult:
        now, state = anyio.current_time(), secrets.token_urlsafe(18)
        self._suspended = {key: entry for key, entry in self._suspended.items() if entry[0].scope.deadline > now}
        self._suspended[state] = task, list(task.questions)
        task.scope.deadline = now + _MAX_SUSPENDED_SECONDS
        requests = {key: question.request for key, question in task.questions.items()}
        return types.InputRequiredResult(input_requests=requests, request_state=state)

    def _resume(self, context: Context, params: Any, subject: object) -> _Task:
        task, asked = self._suspended.get(params.request_state, (None, []))
        if not task or task.subject != subject or task.scope.deadline <= anyio.current_time():
            raise MCPError(types.INVALID_PARAMS, "This requestState has expired or is another request's. Start anew.")
        del self._suspended[params.request_state]
        task.context, task.scope.deadline = context, float("inf")
        for key in asked:
            if question := task.questions.pop(key, None):
                question.answer = (params.input_responses or {}).get(key)
                question.answered.set()
        return task


def direct_caller(context: Context) -> Caller:
    """Sends input requests straight to the client, which only the protocol versions before 2026 allow."""
    session = context.session

    async def ask(request: types.InputRequest) -> types.InputResponse:
        try:
            answer: types.InputResponse = await session.send_request(request, _ANSWER_TYPES[type(request)])
        except ValueError:
            raise MCPError(types.INTERNAL_ERROR, "The client gave a malformed answer.") from None
        return answer

    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return Caller(session.client_capabilities or types.ClientCapabilities(), ask, session.report_progress, modern)
