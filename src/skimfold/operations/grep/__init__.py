"""skim_grep, and views of what other greps printed."""
