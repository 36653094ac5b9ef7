"""Other MCP servers behind two tools: catalog, search, sessions and policy."""
