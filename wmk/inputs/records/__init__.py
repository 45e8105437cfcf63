"""Finds what a model wrote in one record. Each maker's shapes are in a file of their own.

A shape is a function that returns None for a record that is not its own. A new API is one line in
`makers.py`, and a new kind of log one line in `logs.py`.
"""
