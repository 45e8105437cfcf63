"""SynthID-Text's linear congruential hash."""
