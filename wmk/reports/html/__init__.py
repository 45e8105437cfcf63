"""The page of evidence, token by token."""
