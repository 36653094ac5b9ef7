"""Ranks a tree's files, and the definitions in them, for a question."""
