"""The responses and streams of model APIs: a file for each maker, and a line in `registry`."""
