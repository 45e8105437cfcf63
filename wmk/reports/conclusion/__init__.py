"""What a result means. Every view for people lays this out, and makes no claim of its own."""
