"""Makes changes to files that can be taken back, whatever happens to the files or the process meanwhile."""
