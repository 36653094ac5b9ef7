"""MCP servers made with the SDK, and an authorization server, on loopback in this process."""

import base64
import contextlib
import hashlib
import secrets
import socket
import threading
import time
from urllib.parse import urlencode

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated, ToolsListChanged
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

COLOUR = {"type": "object", "properties": {"colour": {"type": "string"}}}
AUDIO = types.AudioContent(type="audio", data="UklGRg==", mime_type="audio/wav")


def sdk_app():
    """A server whose `survey` asks by `input_required`, which only the newer era has."""
    names, bus = ["era", "survey", "hum", "grow", "touch"], InMemorySubscriptionBus()

    async def list_tools(context, params):
        return types.ListToolsResult(tools=[types.Tool(name=name, input_schema={"type": "object"}) for name in names])

    async def call_tool(context, params):
        said = context.protocol_version
        if params.name == "hum":
            return types.CallToolResult(content=[AUDIO])
        if params.name == "survey":
            if not params.input_responses:
                form = types.ElicitRequestFormParams(message="Which colour?", requested_schema=COLOUR)
                return types.InputRequiredResult(
                    input_requests={"q": types.ElicitRequest(params=form)}, request_state="7"
                )
            said = f"{params.input_responses['q'].content['colour']} {params.request_state}"
        if params.name == "grow":
            names.append("sprout")
            await bus.publish(ToolsListChanged())
        if params.name == "touch":
            await bus.publish(ResourceUpdated("memo://1"))
        return types.CallToolResult(content=[types.TextContent(type="text", text=said)])

    async def list_resources(context, params):
        return types.ListResourcesResult(resources=[types.Resource(name="memo", uri="memo://1")])

    handlers = {"on_list_tools": list_tools, "on_call_tool": call_tool, "on_list_resources": list_resources}
    return Server("web", on_subscriptions_listen=ListenHandler(bus), **handlers).streamable_http_app()


def behind(gate, app):
    """`gate` takes each request, and gives a response or lets it through."""

    async def guarded(scope, receive, send):
        response = await gate(Request(scope, receive)) if scope["type"] == "http" else None
        await (response or app)(scope, receive, send)

    return guarded


async def only_the_newer_era(request):
    if request.headers.get("mcp-protocol-version") == "2026-07-28":
        return None
    error = {"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"], "requested": "old"}}
    return JSONResponse({"jsonrpc": "2.0", "id": 1, "error": error}, 400)


class Authority:
    """A gate that is also an OAuth server, with registration, PKCE and refresh. Its user agrees to everything."""

    def __init__(self):
        self.access_tokens, self.refresh_tokens, self.challenges, self.clients = set(), set(), {}, []

    async def __call__(self, request):
        base, path = str(request.base_url).rstrip("/"), request.url.path
        if path.startswith("/.well-known/oauth-protected-resource"):
            return JSONResponse({"resource": f"{base}/mcp", "authorization_servers": [base]})
        if path == "/.well-known/oauth-authorization-server":
            endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
            facts = {"issuer": base, "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return JSONResponse(facts | {f"{name}_endpoint": f"{base}/{end}" for name, end in endpoints.items()})
        if path == "/register":
            return JSONResponse(await request.json() | {"client_id": "registered"}, 201)
        if path == "/authorize":
            query, code = request.query_params, secrets.token_hex()
            self.challenges[code] = query["code_challenge"]
            self.clients.append(query["client_id"])
            return RedirectResponse(f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}")
        if path == "/token":
            return self._tokens(await request.form())
        if request.headers.get("authorization", "").removeprefix("Bearer ") in self.access_tokens:
            return None
        challenge = f'Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp"'
        return JSONResponse({"error": "invalid_token"}, 401, {"WWW-Authenticate": challenge})

    def _tokens(self, form):
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).decode()
        if form.get("refresh_token") not in self.refresh_tokens and self.challenges.get(form.get("code")) != proof[:-1]:
            return JSONResponse({"error": "invalid_grant"}, 400)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access_tokens.add(access)
        self.refresh_tokens = {refresh}
        return JSONResponse({"access_token": access, "refresh_token": refresh, "token_type": "Bearer"})


@contextlib.contextmanager
def serving(app):
    """Gives the URL of the MCP endpoint."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join(10)
