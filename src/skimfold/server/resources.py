"""Proxies the resources and prompts of upstream servers. Lists come from the catalog, so listing starts no server."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from mcp import MCPError, UriTemplate, types
from mcp.server.lowlevel import Server

from skimfold.core.errors import SkimError
from skimfold.gateway.calling import own_meta
from skimfold.gateway.entries import join_name, split_name
from skimfold.gateway.pool import Pool, Send
from skimfold.server.input_requests import InputRelay, direct_caller
from skimfold.server.protocol import SPAN_PREFIX, Context, Notifier, unknown

R = TypeVar("R", bound=types.Result)

# URIs pass unchanged, so that links in results work. Only one that clashes with another server's gets this form.
_QUALIFIED = re.compile(r"skim://server/([^/]+)/(.*)", re.DOTALL)
_MAX_LINKS = 10_000  # bounds memory in a long session


class ResourceProxy:
    def __init__(self, pool: Pool, inputs: InputRelay, notifier: Notifier) -> None:
        self._pool, self._inputs, self._notifier = pool, inputs, notifier
        self._links: dict[str, str] = {}  # the server that last linked to each URI
        self._listeners = Counter[str]()  # how many open streams want each URI

    def register(self, server: Server[Any]) -> None:
        server.add_request_handler("prompts/list", types.PaginatedRequestParams, self._list_prompts)
        server.add_request_handler("prompts/get", types.GetPromptRequestParams, self._get_prompt)
        server.add_request_handler("completion/complete", types.CompleteRequestParams, self._complete)
        server.add_request_handler("resources/subscribe", types.SubscribeRequestParams, self._subscribe)
        server.add_request_handler("resources/unsubscribe", types.UnsubscribeRequestParams, self._subscribe)
        server.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, self._listen)

    def list_resources(self) -> list[types.Resource]:
        shown = self._notifier.track(self._resources, types.ResourceListChangedNotification())
        return [types.Resource.model_validate(resource) for resource in shown]

    def list_templates(self) -> list[types.ResourceTemplate]:
        shown = self._notifier.track(self._templates, types.ResourceListChangedNotification())
        return [types.ResourceTemplate.model_validate(template) for template in shown]

    def remember_links(self, server: str, content: Iterable[types.ContentBlock]) -> None:
        for block in content:
            if isinstance(block, types.ResourceLink | types.EmbeddedResource):
                self._links[block.uri if isinstance(block, types.ResourceLink) else block.resource.uri] = server
        while len(self._links) > _MAX_LINKS:
            del self._links[next(iter(self._links))]

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        server, uri = self._owner(params.uri)
        return await self._relay(context, params, params.uri, server, lambda client, _: client.read_resource(uri))

    def _items(self, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for server, listing in self._pool.directory.catalog.listings().items():
            if self._is_open(server):
                yield from ((server, item) for item in listing.lists.get(kind, []))

    def _is_open(self, server: str) -> bool:
        return server in self._pool.directory.open_servers

    def _prompts(self) -> list[dict[str, Any]]:
        return [prompt | {"name": join_name(server, prompt["name"])} for server, prompt in self._items("prompts")]

    def _resources(self) -> list[dict[str, Any]]:
        return self._without_clashes("resources", "uri")

    def _templates(self) -> list[dict[str, Any]]:
        return self._without_clashes("resourceTemplates", "uriTemplate")

    def _without_clashes(self, kind: str, key: str) -> list[dict[str, Any]]:
        owners: dict[str, str] = {}
        return [
            item
            if owners.setdefault(item[key], server) == server and not item[key].startswith("skim:")
            else item | {key: f"skim://server/{server}/{quote(item[key]) if key == 'uri' else item[key]}"}
            for server, item in self._items(kind)
        ]

    def _owner(self, uri: str) -> tuple[str, str]:
        """The server to ask for a URI or a template, and the form in which that server knows it."""
        if (qualified := _QUALIFIED.fullmatch(uri)) and self._is_open(qualified[1]):
            listed = {item["uri"] for server, item in self._items("resources") if server == qualified[1]}
            return qualified[1], unquote(qualified[2]) if unquote(qualified[2]) in listed else qualified[2]
        candidates = [server for server, item in self._items("resources") if item["uri"] == uri]
        candidates += [
            server for server, item in self._items("resourceTemplates") if _matches_template(item["uriTemplate"], uri)
        ]
        linked_by = self._links.get(uri)
        if linked_by and (linked_by in candidates or not candidates):
            return linked_by, uri
        if candidates:
            return candidates[0], uri
        # Servers also answer for URIs that they do not list. A guess is safe only if one server uses the scheme.
        known = [*self._items("resources"), *self._items("resourceTemplates")]
        scheme = f"{uri.partition(':')[0]}:"
        servers = {server for server, item in known if (item.get("uri") or item["uriTemplate"]).startswith(scheme)}
        if len(servers) != 1:
            raise unknown("resource", uri)
        return servers.pop(), uri

    def _prompt_owner(self, name: str) -> tuple[str, str]:
        server, own_name = split_name(name)
        if not self._is_open(server):
            raise unknown("prompt", name)
        return server, own_name

    async def _relay(
        self, context: Context, params: Any, subject: object, server: str, send: Send[R]
    ) -> R | types.InputRequiredResult:
        with _as_protocol_error():
            result = await self._inputs.run(
                context, params, (context.method, subject), lambda caller: self._pool.request(server, caller, send)
            )
        result.meta = own_meta(result.meta)
        return result

    async def _list_prompts(self, _: Context, __: types.PaginatedRequestParams) -> types.ListPromptsResult:
        shown = self._notifier.track(self._prompts, types.PromptListChangedNotification())
        return types.ListPromptsResult(prompts=[types.Prompt.model_validate(prompt) for prompt in shown])

    async def _get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        server, name = self._prompt_owner(params.name)
        subject = params.name, params.arguments
        return await self._relay(
            context, params, subject, server, lambda client, _: client.get_prompt(name, params.arguments)
        )

    async def _complete(self, context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        if isinstance(params.ref, types.PromptReference):
            server, name = self._prompt_owner(params.ref.name)
            reference: Any = params.ref.model_copy(update={"name": name})
        elif params.ref.uri.startswith(SPAN_PREFIX):
            return types.CompleteResult(completion=types.Completion(values=[]))
        else:
            server, uri = self._owner(params.ref.uri)
            reference = params.ref.model_copy(update={"uri": uri})
        argument, earlier = params.argument.model_dump(), params.context.arguments if params.context else None
        with _as_protocol_error():
            return await self._pool.request(
                server, direct_caller(context), lambda client, _: client.complete(reference, argument, earlier)
            )

    async def _subscribe(
        self, context: Context, params: types.SubscribeRequestParams | types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        await self._watch(context, params.uri, context.method == "resources/subscribe")
        return types.EmptyResult()

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        uris = params.notifications.resource_subscriptions or ()
        self._listeners.update(uris)
        try:
            for uri in uris:
                with contextlib.suppress(MCPError):
                    await self._watch(context, uri, True)
            return await self._notifier.listen(context, params)
        finally:
            self._listeners -= Counter(uris)
            self._pool.forget_watched({uri for uri in uris if uri not in self._listeners})

    async def _watch(self, context: Context, uri: str, wanted: bool) -> None:
        server, own_uri = self._owner(uri)
        with _as_protocol_error():
            async with self._pool.connected(server, direct_caller(context)) as connection:
                await connection.watch(own_uri, uri if wanted else None)


def _matches_template(template: str, uri: str) -> bool:
    with contextlib.suppress(ValueError):
        return template == uri or UriTemplate.parse(template).match(uri) is not None
    return False


@contextlib.contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except SkimError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None
