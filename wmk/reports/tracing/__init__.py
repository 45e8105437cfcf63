"""A trace, for people to read."""
