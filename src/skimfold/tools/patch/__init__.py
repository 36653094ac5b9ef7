"""skim_patch: edits are planned on the text that was read, written together, and reported."""
