"""How a reader declines."""


class UnreadableError(Exception):
    """The text is of the reader's kind, but malformed or past a limit. The message goes into the fallback's note."""
