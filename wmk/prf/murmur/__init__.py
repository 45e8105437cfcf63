"""MurmurHash3, as SGLang uses it."""
