"""What a run adds up to, and whether that passes."""
