"""Torch's random generators, and the green lists that they draw."""
