"""What tracers and other tools keep of calls: a file for each, and a line in `registry`."""
