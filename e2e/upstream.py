"""A server for the gateway to wrap."""

import json
import os
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("harbour")


@server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
def tide(port: str) -> str:
    """The time of the next high tide at a port."""
    return f"High tide at {port}: {os.environ['TIDE']}"


@server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
def variables() -> str:
    """Saves the server's environment in the working folder."""
    Path("variables.json").write_text(json.dumps(dict(os.environ)), encoding="utf-8")
    return "saved"


@server.tool(structured_output=False, annotations=ToolAnnotations(destructive_hint=True))
def scuttle() -> str:
    """Sinks the ship."""
    Path("sunk").touch()
    return "sunk"


server.run()
