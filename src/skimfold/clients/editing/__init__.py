"""Changes to the text of a config or rules file that leave the rest of it alone."""
