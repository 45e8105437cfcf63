"""A green-list scheme on the SplitMix64 hash, as an example of a plug-in."""

import numpy as np

import wmk


def mixed(state):
    """One step of SplitMix64 (Steele et al., 2014), on an array of uint64."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


class SplitMix(wmk.TokenScheme):
    name, version = "splitmix", "1"
    context_width = 2
    null = wmk.Bernoulli(0.5)

    def values(self, key, contexts, tokens):
        state = mixed(np.full(len(tokens), key, np.uint64))
        for column in (*contexts.T, tokens):
            state = mixed(state ^ column.astype(np.uint64))
        return state >> np.uint64(63)

    def embed(self, probs, values):
        favoured = probs * np.exp(2.0 * values)
        return favoured / favoured.sum()
