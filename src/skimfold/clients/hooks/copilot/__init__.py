"""Copilot CLI's hooks."""
