"""Reports that CI systems show."""
