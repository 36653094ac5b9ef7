"""Learns the project from the client's roots, for a server that was started outside any."""

import contextlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import anyio
from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold.operations.workspace import Workspace, may_be_project
from skimfold.server.protocol import Context

_KEY = "skimfold-roots"
_WAIT_SECONDS = 5  # a client may declare roots and never answer


class ProjectFinder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._is_settled = workspace.access.has_project
        self._asking = anyio.Lock()

    async def settle(self, context: Context, params: types.CallToolRequestParams) -> types.InputRequiredResult | None:
        """Asks once. Since 2026 the question is a result, and the client repeats its call with the answer."""
        capabilities = context.session.client_capabilities
        if self._is_settled or not capabilities or capabilities.roots is None:
            return None
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            if params.input_responses is None:
                return types.InputRequiredResult(input_requests={_KEY: types.ListRootsRequest()})
            self._enter(params.input_responses.get(_KEY))
            return None
        async with self._asking:
            if not self._is_settled:
                answer = None
                with anyio.move_on_after(_WAIT_SECONDS), contextlib.suppress(MCPError, ValueError):
                    answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
                self._enter(answer)
        return None

    def _enter(self, answer: object) -> None:
        from urllib.request import url2pathname

        for root in answer.roots if isinstance(answer, types.ListRootsResult) else ():
            url = urlsplit(str(root.uri))
            host = f"//{url.netloc}" if url.netloc not in ("", "localhost") else ""
            folder = Path(url2pathname(host + url.path.replace("%3A", ":")))  # VS Code escapes a drive's colon
            if os.path.isdir(folder) and may_be_project(folder):
                self._workspace.enter(folder, self._workspace.settings_in(folder))
                break
        self._is_settled = True
