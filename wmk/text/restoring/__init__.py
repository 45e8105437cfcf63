"""Undoes changes that alter a text's tokens but not its words."""
