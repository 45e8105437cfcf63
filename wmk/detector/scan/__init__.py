"""Runs shards of input here, on worker processes or on Ray."""
