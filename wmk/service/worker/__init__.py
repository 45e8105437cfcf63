"""The processes that read and score requests, apart from the server."""
