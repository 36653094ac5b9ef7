"""Checks what is set up and what works. It changes no config file."""
