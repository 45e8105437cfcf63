"""Marks that need no key. Each kind is a file; `in_text` and `in_file` look for them all."""
