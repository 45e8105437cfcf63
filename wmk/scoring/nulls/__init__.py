"""The nulls that depend on the key or on the text."""
