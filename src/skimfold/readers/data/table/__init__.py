"""Statistics and views of rows that are alike, whichever format they came from."""
