"""Sessions with upstream servers."""
