"""One record to its contents: what a model wrote in it, and every other string that it holds."""
