"""The reports of `wmk evaluate`."""
