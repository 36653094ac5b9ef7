"""Searches files line by line, and keeps where each match stands in the printed result."""
