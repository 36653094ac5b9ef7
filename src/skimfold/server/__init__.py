"""The MCP server: a thin front end over the operations and the gateway."""
