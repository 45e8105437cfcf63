"""Prompts to marked text. Everything here needs the torch extra."""
