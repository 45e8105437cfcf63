"""From a watermark to a server that marks with it, and the test that it does."""
