"""The one scorer: from a batch and its keys to sums, counts and best windows, on any device."""
