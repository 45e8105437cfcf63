"""Random edits to token ids, which stand in for a person revising a text."""

from collections.abc import Callable

import numpy as np

from wmk.core.arrays import Bools, TokenIds

# Each takes the ids, where to edit, and a random token for each place.
EDITS: dict[str, Callable[[TokenIds, Bools, TokenIds], TokenIds]] = {
    "deletion": lambda ids, where, _: ids[~where],
    "substitution": lambda ids, where, spare: np.where(where, spare, ids),
    "insertion": lambda ids, where, spare: np.insert(ids, np.flatnonzero(where), spare[where]),
}


def edited(
    ids: TokenIds, edit: str, share: float, pool: TokenIds, random: np.random.Generator
) -> TokenIds:
    """`ids` with a share of its tokens edited. New tokens come from `pool`."""
    return EDITS[edit](ids, random.random(len(ids)) < share, random.choice(pool, len(ids)))
