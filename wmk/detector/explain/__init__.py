"""A decision to results, placed in the saved text."""
