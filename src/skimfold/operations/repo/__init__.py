"""skim_repo."""
