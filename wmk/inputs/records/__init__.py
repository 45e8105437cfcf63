"""One record to what a model wrote in it.

A shape is a function that returns None for a record that is not its own. Whatever no shape reads
is left to the rule in `leaves`.
"""
