"""The reader for logs, command output, diffs and text of no known kind."""
