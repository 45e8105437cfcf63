"""Many documents' tokens in one flat array, and the n-grams that schemes hash."""

import struct
from array import array
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from wmk.core.arrays import Array, Bools, Ints, TokenIds, offsets_of
from wmk.core.errors import WmkError

T = TypeVar("T")
_UINT32 = np.dtype(np.uint32)


def as_token_ids(ids: Any) -> TokenIds:
    """Check a list, array or tensor of token ids."""
    if type(ids) is np.ndarray and ids.dtype is _UINT32 and ids.ndim == 1:
        return ids
    try:
        if type(ids) is list:
            if not (ids and type(ids[0]) is bool):
                return np.frombuffer(struct.pack(f"={len(ids)}I", *ids), _UINT32)
        else:
            found = np.asarray(ids.cpu() if hasattr(ids, "cpu") else ids)
            if found.ndim == 1 and not _is_raw_bytes(ids, found):
                if found.dtype.kind == "O" or not len(found):
                    return as_token_ids(found.tolist())
                # Any negative id sets the sign bit of the OR, and any large one a high bit.
                if found.dtype.kind in "iu" and 0 <= int(np.bitwise_or.reduce(found)) < 2**32:
                    return found.astype(np.uint32)
    except (TypeError, OverflowError, ValueError, struct.error):
        pass
    raise WmkError(
        "token_ids must be one list of whole numbers, none negative or above 2^32 - 1; "
        "remove any padding such as -100"
    )


def _is_raw_bytes(given: Any, found: Array) -> bool:
    """NumPy reads any buffer as small numbers, though it may well hold a text's encoding."""
    return found.itemsize == 1 and not (hasattr(given, "__array__") or isinstance(given, array))


@dataclass(frozen=True, slots=True)
class NGrams:
    """`count` contexts of `width` tokens, each followed by one token.

    Slot j of n-gram i is `flat[i + j * step]`. So the overlapping n-grams of a text (step 1) and
    the unrelated ones of a sampling step (step `count`) go through the same kernels.
    """

    flat: TokenIds
    count: int
    width: int
    step: int

    @classmethod
    def of(cls, contexts: Array, tokens: Array) -> "NGrams":
        """From contexts [..., width] and tokens [...], broadcast against each other."""
        width = contexts.shape[-1]
        shape = np.broadcast_shapes(contexts.shape[:-1], tokens.shape)
        slots = np.empty((width + 1, *shape), np.uint32)
        for slot in range(width):
            slots[slot] = contexts[..., slot]
        slots[width] = tokens
        return cls(slots.reshape(-1), slots[0].size, width, slots[0].size)

    def slot(self, index: int) -> TokenIds:
        return self.flat[index * self.step : index * self.step + self.count]

    def slots(self) -> list[TokenIds]:
        """The context's columns, oldest first, then the tokens."""
        return [self.slot(index) for index in range(self.width + 1)]

    @property
    def tokens(self) -> TokenIds:
        return self.slot(self.width)


@dataclass(frozen=True, slots=True, eq=False)
class TokenBatch:
    """Sequence i is `ids[offsets[i]:offsets[i + 1]]`.

    A *reading* is what gets one score: each sequence, or else each pool. Pool p is the sequences
    from `pools[p]` up to `pools[p + 1]`.
    """

    ids: TokenIds
    offsets: Ints
    pools: Ints | None = None
    _shared: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, sequences: Sequence[TokenIds]) -> "TokenBatch":
        ids = np.concatenate(sequences) if sequences else np.empty(0, np.uint32)
        return cls(ids, offsets_of(list(map(len, sequences))))

    @classmethod
    def of_pools(cls, pools: Sequence[Sequence[TokenIds]]) -> "TokenBatch":
        joined = cls.of([sequence for pool in pools for sequence in pool])
        return cls(joined.ids, joined.offsets, offsets_of(list(map(len, pools))))

    @classmethod
    def empty(cls, sequences: int) -> "TokenBatch":
        return cls(np.empty(0, np.uint32), np.zeros(sequences + 1, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> TokenIds:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    @property
    def pooled(self) -> bool:
        return self.pools is not None

    @property
    def reading_offsets(self) -> Ints:
        return self.offsets if self.pools is None else self.offsets[self.pools]

    def sequences_beyond(self, largest: int) -> list[int]:
        """Those that have an id above `largest`."""
        if largest >= 2**32 - 1 or self.ids.max(initial=0) <= largest:
            return []
        return self.sequences_at(np.flatnonzero(self.ids > largest))

    def sequences_at(self, places: Ints) -> list[int]:
        """Those that hold these tokens, each once."""
        found: list[int] = np.unique(np.searchsorted(self.offsets, places, "right") - 1).tolist()
        return found

    def shared(self, name: Hashable, compute: Callable[[], T], *, keep: bool = True) -> T:
        """Compute once what every trial of this batch would compute alike, if it is to `keep`."""
        if name not in self._shared:
            if not keep:
                return compute()
            self._shared[name] = compute()
        value: T = self._shared[name]
        return value

    def ngrams(self, width: int) -> NGrams:
        """One n-gram for each token. Those without `full_context` are meaningless."""
        padded = self.shared(
            ("padded", width), lambda: np.concatenate([np.zeros(width, np.uint32), self.ids])
        )
        return NGrams(padded, len(self.ids), width, 1)

    def full_context(self, width: int) -> Bools:
        """Which tokens have `width` tokens of their own document before them."""
        full = np.ones(len(self.ids), np.bool_)
        for position in range(width):
            early = self.offsets[:-1] + position
            full[early[early < self.offsets[1:]]] = False
        return full
