"""Upper tails, as natural logs."""
