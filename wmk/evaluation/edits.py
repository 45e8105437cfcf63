"""What may happen to marked text before it is checked."""

import re
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np

from wmk.core.arrays import Bools, TokenIds
from wmk.text.sentences import sentence_ranges

# These stand in for a person's revisions. Each takes the ids, where to edit, and a random token
# for each place.
EDITS: dict[str, Callable[[TokenIds, Bools, TokenIds], TokenIds]] = {
    "deletion": lambda ids, where, _: ids[~where],
    "substitution": lambda ids, where, spare: np.where(where, spare, ids),
    "insertion": lambda ids, where, spare: np.insert(ids, np.flatnonzero(where), spare[where]),
}
LOOK_ALIKES, COPIED = "look-alike letters", "copied from a chat"
EMBEDDED, SPLICED = "inside unmarked text", "forged by splicing"
_CYRILLIC = str.maketrans("aceop", "\u0430\u0441\u0435\u043e\u0440")
_MARKDOWN = re.compile(r"(?m)^ *(?:#+|\d+\.|[-*]) +|\*{2,}|`|(?<![\w*])\*(?=\S)|(?<=\S)\*(?![\w*])")


def edited(
    ids: TokenIds, edit: str, share: float, pool: TokenIds, random: np.random.Generator
) -> TokenIds:
    """`ids` with a share of its tokens edited. New tokens come from `pool`."""
    return EDITS[edit](ids, random.random(len(ids)) < share, random.choice(pool, len(ids)))


def handled(marked: Sequence[str], unmarked: Sequence[str]) -> dict[str, list[str]]:
    """The marked texts after each edit that can be made of them, by the edit's name."""
    around = cycle(unmarked)
    versions = {
        LOOK_ALIKES: [text.translate(_CYRILLIC) for text in marked],
        COPIED: [re.sub(r"\n\s*\n", "\n", _MARKDOWN.sub("", text)) for text in marked],
        EMBEDDED: [f"{next(around)}\n\n{text}\n\n{next(around)}" for text in marked if unmarked],
        SPLICED: spliced(marked),
    }
    return {name: texts for name, texts in versions.items() if texts}


def spliced(texts: Sequence[str]) -> list[str]:
    """The texts' sentences, shuffled and dealt out again. A deal from one text is no forgery."""
    owned = [(n, text[a:b]) for n, text in enumerate(texts) for a, b in sentence_ranges(text)]
    deals = np.array_split(np.random.default_rng(0).permutation(len(owned)), len(texts) or 1)
    hands = ([owned[at] for at in deal] for deal in deals)
    return [" ".join(s for _, s in hand) for hand in hands if len({n for n, _ in hand}) > 1]
