"""Asks a server for completions in several ways, and checks each way for the mark."""
