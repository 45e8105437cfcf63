"""Changes to a text, kept by position so that the changed text maps back to it."""

from typing import TypeAlias

import numpy as np

from wmk.core.arrays import Array

# Position -> what replaces that character: nothing, one character or several.
Edits: TypeAlias = dict[int, str]

_CHARACTERS_FOR_EACH_PLACE = 600
_ALWAYS_ENOUGH_PLACES = 12  # a marked passage may be a small part of a long text


def places_of(character: str, text: str) -> list[int]:
    """`find` passes over text many times sooner than a regex does."""
    places, at = [], -1
    while (at := text.find(character, at + 1)) >= 0:
        places.append(at)
    return places


def edited(text: str, edits: Edits) -> str:
    pieces: list[str] = []
    done = 0
    for position in sorted(edits):
        pieces += (text[done:position], edits[position])
        done = position + 1
    return "".join([*pieces, text[done:]])


def edited_origin(origin: Array, edits: Edits) -> Array:
    """All of a replacement comes from the character that it replaced."""
    if all(len(new) == 1 for new in edits.values()):
        return origin
    lengths = np.ones(len(origin), np.int64)
    lengths[list(edits)] = [len(new) for new in edits.values()]
    return np.repeat(origin, lengths)


def is_worth_a_reading(places: int, characters: int) -> bool:
    """A changed place spoils about five tokens, and a further reading doubles the p-value."""
    dense = places >= max(2, characters / _CHARACTERS_FOR_EACH_PLACE)
    return dense or places >= _ALWAYS_ENOUGH_PLACES
