"""TextSeal's hashes."""
