"""Readers for languages that have no grammar here. Each module has `scan(source) -> Findings`."""
