"""skim_run, and the shell behind it."""
