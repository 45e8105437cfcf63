"""A number for each token, and the law of their sum."""
