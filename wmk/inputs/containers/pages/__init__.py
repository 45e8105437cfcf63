"""Type on a page, from a PDF or from OCR, back to paragraphs."""
