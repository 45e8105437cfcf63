"""Documents to results."""
