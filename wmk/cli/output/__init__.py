"""What commands write: results, messages and progress."""
