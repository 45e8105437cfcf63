"""The trials that a language model guides."""
