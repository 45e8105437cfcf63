"""Suspect texts and logs to the closest records. It needs no key, tokenizer or index."""
