"""Office documents but .docx, and what they share with it."""
