"""Readers turn text into regions with names and priorities. They never write a reply."""
