"""skim_patch."""
