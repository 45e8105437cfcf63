"""Scores of packed g-values, compiled."""

import numpy as np

from wmk.core.arrays import Array, Bools, Floats, Ints
from wmk.core.kernel import kernel, unordered_kernel


@kernel
def sum_layers(
    values: Array, byte_scores: Array, scored: Bools, offsets: Ints, out: Floats
) -> None:
    """Each document's total. `values` is [tokens, bytes] and `byte_scores` [bytes, 256]."""
    for document in range(len(out)):
        rows = values[offsets[document] : offsets[document + 1]]
        counted = scored[offsets[document] : offsets[document + 1]]
        total = 0
        if len(byte_scores) == 4:  # the usual depths, unrolled
            for i in range(len(rows)):
                low = byte_scores[0, rows[i, 0]] + byte_scores[1, rows[i, 1]]
                high = byte_scores[2, rows[i, 2]] + byte_scores[3, rows[i, 3]]
                total += (low + high) * counted[i]
        else:
            for i in range(len(rows)):
                for byte in range(len(byte_scores)):
                    total += byte_scores[byte, rows[i, byte]] * counted[i]
        out[document] = total


@kernel
def fill_layer_scores(values: Array, byte_scores: Array, out: Array) -> None:
    """Each token's score. The shapes are as for `sum_layers`."""
    if len(byte_scores) == 4:
        for i in range(len(out)):
            low = byte_scores[0, values[i, 0]] + byte_scores[1, values[i, 1]]
            out[i] = low + byte_scores[2, values[i, 2]] + byte_scores[3, values[i, 3]]
    else:
        for i in range(len(out)):
            out[i] = 0
            for byte in range(len(byte_scores)):
                out[i] += byte_scores[byte, values[i, byte]]


@unordered_kernel
def fill_log_ratios(values: Array, odds: Array, signs: Array, out: Floats) -> None:
    """Each token's Bayesian log likelihood ratio.

    `odds[byte, value]` [depth] is that byte's factor of exp(-logit), and `signs[byte, value]` its
    share of g - 1/2. Tables replace a matrix product and `depth` exponentials.
    """
    depth = odds.shape[2]
    against, centred = np.empty(depth), np.empty(depth)
    for i in range(len(out)):
        for layer in range(depth):
            against[layer], centred[layer] = 1.0, 0.0
        for byte in range(len(odds)):
            value = values[i, byte]
            for layer in range(depth):
                against[layer] *= odds[byte, value, layer]
                centred[layer] += signs[byte, value, layer]
        ratio = 1.0
        for layer in range(depth):
            ratio *= 1 + centred[layer] / (1 + against[layer])
        out[i] = np.log(ratio)
