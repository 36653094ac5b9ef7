"""The user's settings for upstream servers: entries, variables, secrets and policy."""
