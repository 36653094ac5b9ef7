"""Learns the project and its extra folders from the client's roots."""

import contextlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import anyio
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold.operations.access import may_be_project
from skimfold.server.protocol import Context
from skimfold.server.reloading import Reloader

_KEY = "skimfold-roots"
_WAIT_SECONDS = 5  # a client may declare roots and never answer


class Roots:
    """The client is asked only if the server has no project, or would refuse a path as outside it."""

    def __init__(self, reloader: Reloader) -> None:
        self._reloader = reloader
        self.are_known = self._is_mute = False
        self._asking = anyio.Lock()

    def can_ask(self, context: Context, params: types.CallToolRequestParams) -> bool:
        capabilities = context.session.client_capabilities
        has_roots = capabilities is not None and capabilities.roots is not None
        return has_roots and not self._is_mute and params.input_responses is None

    async def ask(self, context: Context) -> types.InputRequiredResult | None:
        """Since 2026 the question is a result, and the client repeats its call with the answer."""
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return types.InputRequiredResult(input_requests={_KEY: types.ListRootsRequest()})
        async with self._asking:
            answer = None
            if not self._is_mute:
                with anyio.move_on_after(_WAIT_SECONDS), contextlib.suppress(MCPError, ValueError):
                    answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            self._take(answer)
        return None

    def take_answer(self, params: types.CallToolRequestParams) -> None:
        if params.input_responses is not None:
            self._take(params.input_responses.get(_KEY))

    def forget(self) -> None:
        self._reloader.roots, self.are_known, self._is_mute = [], False, False

    def _take(self, answer: object) -> None:
        from urllib.request import url2pathname

        folders = []
        for root in answer.roots if isinstance(answer, types.ListRootsResult) else ():
            url = urlsplit(str(root.uri))
            host = f"//{url.netloc}" if url.netloc not in ("", "localhost") else ""
            folders.append(Path(url2pathname(host + url.path.replace("%3A", ":"))))  # VS Code escapes a drive's colon
        self._reloader.roots = [folder for folder in folders if os.path.isdir(folder) and may_be_project(folder)]
        self.are_known, self._is_mute = True, not isinstance(answer, types.ListRootsResult)
        self._reloader.refresh()
