"""Which strings are worth scoring."""

from types import NoneType
from typing import Any

SHORTEST_PROSE = 100  # in characters; about the least in which a mark can be found
SHORTEST_PROMPT = 40  # that a reply may echo; fewer characters cannot carry a mark
_FEWEST_SPACES = 5
_LONGEST_MEAN_PIECE = 24  # in characters; a text so short is not worth scoring alone
_LONGEST_MEAN_UNSPACED_PIECE = 4


def is_prose(text: str) -> bool:
    """Long, and no hash, address or encoded file. Some scripts are written without spaces."""
    if len(text) < SHORTEST_PROSE:
        return False
    return not text.isascii() or len(text.split(None, _FEWEST_SPACES)) > _FEWEST_SPACES


def joined_pieces(value: Any) -> str | None:
    """A reply that was saved as a list of its tokens, as Replicate's is; or None.

    This only tells one answer from many. A list that it leaves apart is joined by the rule.
    """
    if not isinstance(value, list) or not set(map(type, value)) <= {str, NoneType}:
        return None
    text = "".join(pieces := list(filter(None, value)))
    longest = _LONGEST_MEAN_PIECE if bring_spaces(pieces) else _LONGEST_MEAN_UNSPACED_PIECE
    return text if is_prose(text) and len(text) <= longest * len(pieces) else None


def bring_spaces(pieces: list[str]) -> bool:
    """As a text's pieces do, and labels or short answers do not."""
    return 10 * sum(piece != piece.strip() for piece in pieces) >= len(pieces)
