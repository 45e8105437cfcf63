"""Records for scripts and spreadsheets."""
