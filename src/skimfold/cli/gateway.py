"""`skimfold tools`: the gateway from the command line."""

import argparse
import contextlib
import functools
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.cli.config import add_settings_options, settings_from
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import progress_bar
from skimfold.core.errors import SettingsError, UsageError
from skimfold.core.wording import plural, shorten, unreported
from skimfold.store.home import Home
from skimfold.tools.call import Call, Workspace
from skimfold.tools.table import checked

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory
    from skimfold.gateway.indexing import IndexReport

Action = Callable[["Directory", argparse.Namespace], int]

_SUMMARY_CHARS = 80


def register(commands: Commands) -> None:
    tools = add_command(commands, "tools", "index, search and call the tools of upstream MCP servers")
    actions = tools.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, action: Action, summary: str, *, has_json: bool = False) -> argparse.ArgumentParser:
        parser = add_command(actions, name, summary)
        add_settings_options(parser)
        if has_json:
            parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(handler=functools.partial(_run, action))
        return parser

    parser = add("index", _index, "read and store every server's tools; the first run downloads the search model")
    parser.add_argument("servers", nargs="*", metavar="SERVER", help="only these servers")
    parser = add("list", _list, "list the stored tools, and why a server is unavailable", has_json=True)
    parser.add_argument("servers", nargs="*", metavar="SERVER", help="only these servers")
    parser = add("search", _search, "search the stored tools, as skim_tools does")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="the task in plain words, or a tool's exact name")
    parser.add_argument("--limit", metavar="N", help="most tools to show (default 5)")
    parser = add("call", _call, "call a tool, as skim_call does")
    parser.add_argument("name", metavar="NAME", help="server__tool")
    parser.add_argument("arguments", nargs="?", metavar="JSON", help="an object of arguments; - reads standard input")
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    add("stats", _stats, "count each server's tools and their tokens", has_json=True)
    parser = add("benchmark", _benchmark, "measure search on your own catalog", has_json=True)
    parser.add_argument("--queries", type=Path, metavar="FILE", help='JSON Lines of {"query": ..., "gold": [NAME]}')
    parser = add("login", _login, "log in to a remote server with OAuth, in a browser")
    parser.add_argument("server", metavar="SERVER", help="the server's id")
    parser.add_argument("--forget", action="store_true", help="delete the stored login instead")
    parser = add("approve", _approve, "accept tools that have changed; without a name, show them")
    parser.add_argument("names", nargs="*", metavar="NAME", help="server__tool, or a server's id")
    parser.add_argument("--all", action="store_true", help="accept every changed tool")


def _run(action: Action, options: argparse.Namespace) -> int:
    from skimfold.gateway.directory import Directory
    from skimfold.install.host import host_of

    home, cwd = Home.find(), Path.cwd()
    with contextlib.closing(
        Directory(home, settings_from(options), cwd, host_of(home, options.profile, cwd))
    ) as directory:
        if not directory.entries and not directory.problems:
            profiles = ", ".join(sorted(path.stem for path in home.profiles.glob("*.json")))
            hint = f"Choose a client's wrapped servers with --profile: {profiles}."
            if not profiles or options.profile:
                hint = f"Run `skimfold wrap`, or add them under mcpServers in {home.config}."
            raise SettingsError(f"No upstream server is configured. {hint}")
        return action(directory, options)


def _chosen(directory: "Directory", ids: list[str]) -> list[str]:
    for id in ids:
        if id in directory.problems:
            raise SettingsError(directory.problems[id])
        if id not in directory.entries:
            raise UsageError(f"There is no server {shorten(id)!r}. The servers are {', '.join(directory.entries)}.")
    return list(dict.fromkeys(ids))


def _index(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.indexing import index_directory

    ids, model = _chosen(directory, options.servers), directory.model
    if model.needs_download:
        print(f"Search uses the embedding model {model.name}, downloaded once from Hugging Face.", file=sys.stderr)
    with progress_bar() as progress:
        report = index_directory(directory, ids, progress)
    code = _print_servers(report)
    if report.schema_tokens:
        print(
            f"{report.schema_tokens:,} tokens of schemas; the gateway lists {report.gateway_tokens:,} in their place."
        )
    if report.why_keywords_only:
        print(f"Search is by keyword only: {report.why_keywords_only}.")
    return code


def _print_servers(report: "IndexReport") -> int:
    for server in report.servers:
        facts = [f"failed: {server.error}".replace("\n", "\n    ") if server.error else plural(server.tools, "tool")]
        facts += [f"{server.skipped} skipped as malformed"] if server.skipped else []
        facts += [f"{server.changed} changed (see `skimfold tools approve`)"] if server.changed else []
        print(f"{server.id}: {', '.join(facts)}")
    return int(any(server.error for server in report.servers))


def _list(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.search import clipped

    ids, listings = _chosen(directory, options.servers), directory.catalog.listings()
    tools = [tool for tool in directory.search.visible(listings) if not ids or tool.server in ids]
    if options.json:
        print(json.dumps([tool.definition | {"name": tool.name} for tool in tools], indent=2))
    for tool in () if options.json else tools:
        flag = "(changed) " if listings[tool.server].has_changed(tool) else ""
        print(f"{tool.name}  {flag}{clipped(tool.description, _SUMMARY_CHARS)}".rstrip())
    for id, state in directory.troubles().items():
        if not ids or id in ids:
            print(f"{id}: {state}", file=sys.stderr if options.json else sys.stdout)
    return 0


def _search(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.directory import SEARCH_PARAMS

    arguments = {"query": " ".join(options.query), "limit": options.limit}
    sys.stdout.write(directory.answer(**checked(SEARCH_PARAMS, arguments, "search")))
    return 0


def _call(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway import calling
    from skimfold.gateway.calling import call_once, name_and_arguments

    given = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if options.arguments == "-" else options.arguments
    name, arguments = name_and_arguments({"namespaced_name": options.name, "arguments": given})
    with progress_bar() as progress:
        result = call_once(directory, name, arguments, progress)
    if options.json:
        print(result.model_dump_json(by_alias=True, exclude_none=True, indent=2))
        return int(result.is_error)
    with contextlib.closing(Workspace(settings=settings_from(options))) as workspace:
        result = calling.folded(Call(workspace), name, result) or result
    for block in result.content:
        text = calling.block_text(block)
        print(text.removesuffix("\n") if text or block.type == "text" else f"~ {block.type} block; --json shows it")
    return int(result.is_error)


def _stats(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.catalog import count_schema_tokens

    listings, troubles = directory.catalog.listings(), directory.troubles()
    servers = {id: {"tools": len(item.tools), "schema_tokens": item.schema_tokens} for id, item in listings.items()}
    totals = {key: sum(server[key] for server in servers.values()) for key in ("tools", "schema_tokens")}
    listed, why_not = count_schema_tokens(directory.definitions()), directory.model.why_unavailable()
    if options.json:
        more = {"gateway_tokens": listed, "semantic": not why_not, "servers": servers, "errors": troubles}
        print(json.dumps(totals | more, indent=2))
        return 0
    width = max(map(len, ["server", *servers]))
    print(f"{'server':{width}}  {'tools':>6}  {'tokens':>9}")
    for id, row in [*servers.items(), ("total", totals)]:
        print(f"{id:{width}}  {row['tools']:6,}  {row['schema_tokens']:9,}")
    print(f"The gateway lists {listed:,} tokens in their place.")
    print(f"Search is by keyword only: {why_not}." if why_not else f"Search uses keywords and {directory.model.name}.")
    for id, state in troubles.items():
        print(f"{id}: {state}")
    return 0


def _benchmark(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.indexing import measure_search, queries_from_names, read_queries

    if not (sampled := queries_from_names(directory)):
        raise SettingsError("The catalog has no tools. Run `skimfold tools index` first.")
    result = measure_search(directory, read_queries(options.queries) if options.queries else sampled)
    if options.json:
        print(json.dumps(result._asdict() | {"saved_percent": result.saved_percent}, indent=2))
        return 0
    kind = "" if options.queries else ", each a tool's name in words (--queries takes real ones)"
    print(f"{plural(result.queries, 'query', 'queries')}{kind}")
    print(f"right tool first {result.first_percent:.0f}%, in the top five {result.top_five_percent:.0f}%")
    print(f"a warm search takes {result.search_cpu_ms:.1f} ms of CPU and {result.reply_tokens:,} tokens (medians)")
    print(f"schemas {result.schema_tokens:,} tokens, gateway {result.gateway_tokens:,}", end=": ")
    print(f"{result.saved_percent:.1f}% saved after one search")
    return 0


def _login(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.entries import expanded
    from skimfold.gateway.indexing import index_directory
    from skimfold.gateway.link import login_folder

    [id] = _chosen(directory, [options.server])
    if not (launch := directory.entries[id].launch).url:
        raise UsageError(f"{id} is a local command, so it has no login. Give it its keys under env.")
    folder = login_folder(directory.home, expanded(launch, directory.cwd))
    if options.forget:
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folder)
        print(f"{id}: no login is stored now.")
        return 0
    return _print_servers(index_directory(directory, [id], unreported, interactive=True))


def _approve(directory: "Directory", options: argparse.Namespace) -> int:
    from skimfold.gateway.search import whole_tool

    listings = directory.catalog.listings()
    tools = [tool for listing in listings.values() for tool in listing.tools]
    for name in options.names:
        if name not in listings and all(tool.name != name for tool in tools):
            raise directory.unknown_tool(name)
    changed = [tool for tool in tools if listings[tool.server].has_changed(tool)]
    chosen = [tool for tool in changed if not options.names or {tool.name, tool.server} & set(options.names)]
    for tool in chosen:
        sys.stdout.write(whole_tool(tool, changed=False))
    if chosen and not (options.names or options.all):
        print(f"{plural(len(chosen), 'tool')} changed. Accept with `skimfold tools approve NAME`, or with --all.")
        return 0
    for id in dict.fromkeys(tool.server for tool in chosen):
        directory.catalog.approve(id, [tool for tool in chosen if tool.server == id])
    print(f"Approved {plural(len(chosen), 'tool')}." if chosen else "Nothing has changed.")
    return 0
