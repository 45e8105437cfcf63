"""Philox, as vLLM uses it."""
