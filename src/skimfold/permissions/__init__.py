"""Each client's rules and hooks, read into one form."""
