"""Loops and recurring passages."""
