"""Sets clients up: install, wrap, their undoing, and doctor."""
