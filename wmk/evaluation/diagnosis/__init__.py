"""The search for a mark's settings."""
