"""Walking and searching a tree of files, its incremental index, and ranking."""
