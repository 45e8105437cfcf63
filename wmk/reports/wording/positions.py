"""Character positions as lines and columns, both counted from 1."""


def line_and_column(text: str, position: int) -> tuple[int, int]:
    """LF, CRLF and CR each end one line."""
    breaks = text.count("\n", 0, position) + text.count("\r", 0, position)
    line_start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1
    return breaks - text.count("\r\n", 0, position) + 1, position - line_start + 1


def lines_phrase(text: str, start: int, end: int) -> str:
    """The lines on which `text[start:end]` has something to see."""
    passage = text[start:end]
    first, _ = line_and_column(
        text, start + (len(passage) - len(passage.lstrip())) % max(len(passage), 1)
    )
    last, _ = line_and_column(text, start + len(passage.rstrip()))
    return f"line {first:,}" if last <= first else f"lines {first:,} to {last:,}"
