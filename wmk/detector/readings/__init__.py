"""Documents to sequences of token ids, chosen without the key."""
