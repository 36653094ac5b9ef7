"""The index of a tree: what each file holds, kept by content and brought up to date on every call."""
