"""Web pages, and the HTML that mail and Word files are read through."""
