"""From an outline to the rows and notes of a view."""
