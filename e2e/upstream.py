"""A server for the gateway to wrap."""

import os

from mcp.server.mcpserver import MCPServer

server = MCPServer("harbour")


@server.tool(structured_output=False)
def tide(port: str) -> str:
    """The time of the next high tide at a port."""
    return f"High tide at {port}: {os.environ['TIDE']}"


server.run()
