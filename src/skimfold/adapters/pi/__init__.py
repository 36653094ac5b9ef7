"""The pi extension, and the side of it that runs in Python."""
