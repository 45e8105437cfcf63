"""The statistical tests of readings. Nothing here spends alpha."""
