"""The import graph: what each file's import statements name, and which files of the tree those are."""
