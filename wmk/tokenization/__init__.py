"""Text to token ids, and token positions back to characters."""
