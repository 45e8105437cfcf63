"""The sentences that reports share."""
