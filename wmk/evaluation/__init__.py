"""Measures false alarms and power on a user's own text."""
