"""The reader for logs, command output and text of no known kind."""
