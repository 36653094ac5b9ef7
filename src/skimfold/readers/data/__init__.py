"""Views of JSON, JSON Lines, delimited tables and notebooks."""
