"""Texts, keys and sums for testing that p-values are valid."""

import numpy as np
from scipy import stats

import wmk
from wmk.core.arrays import offsets_of
from wmk.core.batch import TokenBatch
from wmk.schemes.base import Candidates, Sums
from wmk.schemes.parameters import settings_of
from wmk.schemes.watermark import keyed_scheme

VOCABULARY = 256  # green lists cost time in proportion
LEVELS = 3
WAYS = ("plain", "weighted", "window")


def watermark(kind, key, **params):
    if "vocab_size" in settings_of(kind):
        params = {"vocab_size": VOCABULARY} | params
    return wmk.Watermark(key, scheme=kind.name, **params)


def build(kind, key, **params):
    return keyed_scheme(watermark(kind, key, **params)).variants()[0]


def random_keys(kind, count, seed=0):
    shape = (count, kind.new_keys)
    return np.random.default_rng(seed).integers(2**kind.key_bits, size=shape, dtype="u8").tolist()


def marked_ids(scheme, passages, length=40, choices=8):
    """One text of several passages, marked while each token had `choices` equally likely ones."""
    random, width = np.random.default_rng(1), scheme.context_tokens
    ids = random.integers(VOCABULARY, size=(passages, width + length), dtype=np.uint32)
    offsets, probs = offsets_of([choices] * passages), np.full(passages * choices, 1 / choices)
    for at in range(width, width + length):
        tokens = random.random((passages, VOCABULARY)).argsort(1)[:, :choices]
        marked = scheme.embed(Candidates(ids[:, at - width : at], tokens.ravel(), probs, offsets))
        below = marked.reshape(tokens.shape).cumsum(1)[:, :-1] < random.random((passages, 1))
        ids[:, at] = tokens[np.arange(passages), below.sum(1)]
    return ids.ravel()


def p_values(scheme, texts, score="weighted-mean", ways=WAYS):
    """[ways, texts]: each text whole, with weights that its ids fix, and its middle half alone."""
    batch = TokenBatch.of([np.asarray(ids, np.uint32) for ids in texts])
    statistic, scored = scheme.statistic(score, None), scheme.scored(batch)
    scores = statistic.token_scores(scheme.batch_values(batch)).astype(np.float64)
    found = np.ones((len(ways), len(batch)))
    for way, out in zip(ways, found, strict=True):
        levels = LEVELS if way == "weighted" else 1
        weights = (scored * (1 + batch.ids % levels)).astype(np.uint8)
        trimmed = np.diff(batch.offsets) // 4 * (way == "window")
        starts, ends = batch.offsets[:-1] + trimmed, batch.offsets[1:] - trimmed
        columns = np.stack([scores * weights, *(weights == n + 1 for n in range(levels))], 1)
        running = np.pad(columns.cumsum(0), ((1, 0), (0, 0)))
        added = running[ends] - running[starts]
        rows = np.flatnonzero(added[:, 1:].any(1))
        if len(rows):
            sums = Sums(batch, weights, starts[rows], ends[rows], added[rows, 0], added[rows, 1:])
            out[rows] = np.exp(scheme.log_tails(statistic, sums))
    return found


def too_often(found, alphas=(0.1, 0.01, 0.001, 1e-6)):
    """The alphas at which more of these independent p-values pass than chance can explain."""
    assert ((found >= 0) & (found <= 1)).all()
    flagged = {alpha: int((found <= alpha).sum()) for alpha in alphas}
    return {a: n for a, n in flagged.items() if stats.binom.sf(n - 1, len(found), a) < 1e-5}
