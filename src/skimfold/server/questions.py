"""Puts an upstream server's questions, and the gateway's own, to the client in the way of the client's era."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold.gateway.upstream.callers import Caller
from skimfold.server.protocol import Context

T = TypeVar("T")

_MAX_PARKED_SECONDS = 3600  # a client that gives up on a question does not say so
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


class _Exchange:
    """Work that outlasts its request: a newer client is asked by a reply, and answers by repeating the request."""

    def __init__(self, subject: object, context: Context) -> None:
        self.subject, self.context = subject, context
        self.scope, self.news = anyio.CancelScope(), anyio.Event()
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
            self.news.set()
            for question in self.questions.values():
                question.answered.set()

    async def _progress(self, progress: float, total: float | None, message: str | None) -> None:
        await self.context.session.report_progress(progress, total, message)

    async def _ask(self, request: types.InputRequest) -> types.InputResponse:
        key, question = secrets.token_hex(4), _Question(request)
        if not self.finished:
            self.questions[key] = question
            self.news.set()
            try:
                await question.answered.wait()
            finally:
                self.questions.pop(key, None)
        if question.answer is None:
            raise MCPError(types.INVALID_REQUEST, "The client gave no answer.")
        return question.answer


class Questions:
    def __init__(self, group: TaskGroup) -> None:
        self._group = group
        self._parked: dict[str, tuple[_Exchange, list[str]]] = {}

    async def run(
        self, context: Context, params: Any, subject: object, work: Callable[[Caller], Awaitable[T]]
    ) -> T | types.InputRequiredResult:
        """Does the work of a request, or goes on with it if `params` answer its questions.

        `subject` says what was requested, so that the answer for one request cannot be spent on another.
        """
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await work(direct_caller(context))
        if params.request_state is None:
            exchange = _Exchange(subject, context)
            self._group.start_soon(exchange.perform, work)
        else:
            exchange = self._resume(context, params, subject)
        try:
            while not exchange.finished and not exchange.questions:
                exchange.news = anyio.Event()
                await exchange.news.wait()
        except anyio.get_cancelled_exc_class():
            exchange.scope.cancel()
            raise
        if not exchange.finished:
            return self._park(exchange)
        if exchange.error:
            raise exchange.error
        result: T = exchange.result
        return result

    def _park(self, exchange: _Exchange) -> types.InputRequiredResult:
        now, state = anyio.current_time(), secrets.token_urlsafe(18)
        self._parked = {key: parked for key, parked in self._parked.items() if parked[0].scope.deadline > now}
        self._parked[state] = exchange, list(exchange.questions)
        exchange.scope.deadline = now + _MAX_PARKED_SECONDS
        requests = {key: question.request for key, question in exchange.questions.items()}
        return types.InputRequiredResult(input_requests=requests, request_state=state)

    def _resume(self, context: Context, params: Any, subject: object) -> _Exchange:
        exchange, asked = self._parked.get(params.request_state, (None, []))
        if not exchange or exchange.subject != subject or exchange.scope.deadline <= anyio.current_time():
            raise MCPError(types.INVALID_PARAMS, "This requestState has expired or is another request's. Start anew.")
        del self._parked[params.request_state]
        exchange.context, exchange.scope.deadline = context, float("inf")
        for key in asked:
            if question := exchange.questions.pop(key, None):
                question.answer = (params.input_responses or {}).get(key)
                question.answered.set()
        return exchange


def direct_caller(context: Context) -> Caller:
    """An older client can be asked at any time. A newer one cannot be asked through this caller at all."""
    session = context.session

    async def ask(request: types.InputRequest) -> types.InputResponse:
        try:
            answer: types.InputResponse = await session.send_request(request, _ANSWER_TYPES[type(request)])
        except ValueError:
            raise MCPError(types.INTERNAL_ERROR, "The client gave a malformed answer.") from None
        return answer

    modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return Caller(session.client_capabilities or types.ClientCapabilities(), ask, session.report_progress, modern)
