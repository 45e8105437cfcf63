"""Philox and the other keyed functions, for each device. No I/O."""
