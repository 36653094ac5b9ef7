"""Reads the ledger and shows it as text, a web page or a terminal dashboard."""
