"""OpenCode's plugin, and the side of it that runs in Python."""
