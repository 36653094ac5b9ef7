"""Walking a repository, its incremental index, and ranking its files."""
