"""The text of a file, or a table, to its records."""
