"""Agent clients: their descriptions, install, wrap, hooks and the pi extension."""
