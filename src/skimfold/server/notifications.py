"""Tells the client that a list or a resource has changed."""

from collections.abc import Callable
from typing import Any

from mcp import types
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import event_from_wire
from mcp.types.version import MODERN_PROTOCOL_VERSIONS


class Notifier:
    def __init__(self) -> None:
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self.session: ServerSession | None = None
        self._shown: dict[Callable[[], Any], tuple[Any, types.ServerNotification]] = {}

    def track(self, current: Callable[[], Any], notification: types.ServerNotification) -> Any:
        """Returns `current()` and remembers it, so that `check` reports changes only to lists that the client has."""
        self._shown[current] = (shown := current()), notification
        return shown

    async def check(self) -> None:
        for current, (shown, notification) in list(self._shown.items()):
            if current() != shown and self._shown.pop(current, None):
                await self.notify(notification)

    async def notify(self, notification: types.ServerNotification) -> None:
        if self.session and self.session.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self.session.send_notification(notification)
        elif event := event_from_wire(notification.method, notification.model_dump(by_alias=True).get("params")):
            await self._bus.publish(event)
