"""Outlines of source code, Markdown and settings files, and the views made from them."""
