"""Pieces of input that can be read alone, and how a scan is cut into them."""
