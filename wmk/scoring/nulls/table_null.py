"""The null over keys for one text, when every g-value comes from one fixed table.

A layer's key only adds an offset to each n-gram's hash. So over keys, the layers' sums are
independent draws from the sums that this text has under all offsets. Text marked under other keys
has spikes among those.

Thousands of decoy offsets stand in for all of them, and the layers' own sums join the decoys. As in
a permutation test, a spike that the key has hit is then part of the null, however rare it is.
"""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.cores import split_range
from wmk.core.kernel_choice import use_kernels
from wmk.scoring.nulls.hashed_sums import HashedSums
from wmk.scoring.scores.layer_sum import LayerScore
from wmk.scoring.scores.statistic import weights_of
from wmk.scoring.tails.discrete_laws import DiscreteLaws

_RUN = 512  # consecutive offsets read consecutive entries, which vectorises
_RUNS = 8
# No p-value is far below decoys^-layers, so a key of few layers needs more decoys.
_FEW_LAYERS, _RUNS_FOR_FEW_LAYERS = 4, 128
_SPIKE_DEVIATIONS = 5.0
_CLUMPED_VARIANCE = 1.5
_TOKENS_AT_ONCE = 4096


class TableNull:
    def __init__(self, table: Array) -> None:
        self.table, self.size, self.rate = table, len(table), float(table.mean())

    @cached_property
    def _wrapped(self) -> Array:
        """The table, its first run again, and a run of zeros."""
        return np.append(np.resize(self.table, self.size + _RUN), np.zeros(_RUN, np.uint8))

    def log_tails(
        self,
        statistic: LayerScore,
        text: HashedSums,
        counts: Floats,
        layer_offsets: Ints,
        levels: Floats | None = None,
    ) -> Floats:
        """The tails of the part of `statistic` that is linear in g, under the layers' offsets."""
        depth, levels = len(layer_offsets), weights_of(counts, levels)
        sums = self.layer_sums(text, layer_offsets)
        means = self.rate * (counts * levels).sum(1)
        laws = DiscreteLaws.of(sums, means)
        # A saddlepoint smooths over a lumpy law, and so can come out too small.
        unrelated = self.rate * (1 - self.rate) * (counts * levels**2).sum(1)
        lumpy = laws.highest - means > _SPIKE_DEVIATIONS * np.sqrt(unrelated)
        lumpy |= laws.variances > _CLUMPED_VARIANCE * unrelated
        weights, layers = np.unique(statistic.layer_weights, return_counts=True)
        return laws.log_tails(
            np.arange(len(text)),
            weights,
            np.tile(layers * 1.0, (len(text), 1)),
            (sums[:, :depth] * statistic.layer_weights).sum(1),
            statistic.lattice_spacing(counts.sum(1)) * levels.max(),
            bound_only=lumpy,
        )

    def layer_sums(self, text: HashedSums, layer_offsets: Ints) -> Array:
        """int32 [sums, layers + decoys]: a layer's sum under each key's offset, then each decoy."""
        if (text.weights < 0).any():
            added, taken = (self.layer_sums(text.with_sign(s), layer_offsets) for s in (1, -1))
            difference: Array = added - taken
            return difference
        runs = _RUNS if len(layer_offsets) >= _FEW_LAYERS else _RUNS_FOR_FEW_LAYERS
        # The low bits lay the runs end to end. The high bits spread out where the hash wraps,
        # which matters if the table's size is not a power of two.
        run_offsets = (np.arange(runs, dtype=np.uint64) * (2**64 // runs + _RUN)).view(np.int64)
        sums = np.zeros((len(text), len(layer_offsets) + runs * _RUN), np.int32)
        if use_kernels(len(text.states) * runs, "wmk.scoring.nulls.table_kernels"):
            from wmk.scoring.nulls.table_kernels import fill_layer_sums

            def fill(first: int, last: int) -> None:
                rows = (text.states, text.weights, text.offsets[first : last + 1])
                table = (self._wrapped, self.size, _RUN)
                fill_layer_sums(*rows, *table, layer_offsets, run_offsets, sums[first:last])

            split_range(fill, len(text), cost=len(text.states) * runs // len(text))
            return sums
        windows = sliding_window_view(self._wrapped, _RUN)
        for row, out in enumerate(sums):
            repeated = np.repeat(*text[row])[:, None]
            for at in range(0, len(repeated), _TOKENS_AT_ONCE // runs):
                part = repeated[at : at + _TOKENS_AT_ONCE // runs]
                own = self.table[(part + layer_offsets) % self.size]
                decoys = windows[(part + run_offsets) % self.size].reshape(len(part), -1)
                out += np.hstack([own, decoys]).sum(0, dtype=np.int32)
        return sums
