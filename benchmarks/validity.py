"""False alarms of the layer-keyed schemes, as multiples of alpha: for one key, and for one text."""

import argparse

import numpy as np
from common import run_sections

import wmk
from wmk.core.arrays import offsets_of
from wmk.core.batch import TokenBatch
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.trials.model.surprise import runners_up_trial, takes_runners_up
from wmk.prf.lcg.formula import MULTIPLIER
from wmk.prf.torch_rng.formula import H100_THREADS, random_bits
from wmk.schemes.base import Candidates, Sums
from wmk.schemes.families.tournament import SCORES
from wmk.schemes.watermark import keyed_scheme

PUBLISHED = [
    *(654, 400, 836, 123, 340, 443, 597, 160, 57, 29, 590, 639, 13, 715, 468),
    *(990, 966, 226, 324, 585, 118, 504, 421, 521, 129, 669, 732, 225, 90, 960),
]
ALPHAS = np.array([0.1, 0.01, 1e-3, 1e-4, 1e-5])
WIDTH, VOCABULARY, LEVELS = 4, 49152, 6
TRIALS = [*SCORES, "with weights", "with rivals"]


def scheme_of(name, key, **params):
    return keyed_scheme(wmk.Watermark(key, scheme=name, **params)).variants()[0]


def flagged(scheme, batch, trials=TRIALS):
    """[trials, texts, alphas]. The weights are on the weighted mean, and the ids fix them."""
    values, scored, found = scheme.batch_values(batch), scheme.scored(batch), []
    starts, ends = batch.offsets[:-1], batch.offsets[1:]
    for trial in trials:
        statistic = scheme.statistic(trial if trial in SCORES else "weighted-mean", None)
        if trial == "with rivals":
            found.append(with_rivals(Hypothesis(None, scheme, statistic, None), batch))
            continue
        levels = 1 if trial in SCORES else LEVELS
        weights = (scored * (1 + batch.ids % levels)).astype(np.uint8)
        totals = np.add.reduceat(statistic.token_scores(values) * (weights * 1.0), starts)
        counts = np.stack(
            [np.add.reduceat((weights == n + 1) * 1.0, starts) for n in range(levels)], 1
        )
        found.append(
            scheme.log_tails(statistic, Sums(batch, weights, starts, ends, totals, counts))
        )
    return np.array(found)[..., None] <= np.log(ALPHAS)


def with_rivals(hypothesis, batch):
    """The worst case for related n-grams: each rival is the next id, and counts like the token."""
    if not takes_runners_up(hypothesis):
        return np.zeros(len(batch))
    levels, rivals = np.full(len(batch.ids), 3, np.uint8), batch.ids[:, None] + 1
    every = np.arange(len(batch))
    return runners_up_trial(hypothesis, batch, every, levels, rivals, np.ones(rivals.shape)).log_p


def lines(label, counts, tries, trials=TRIALS):
    """Only the alphas that should flag ten or more are shown."""
    for trial, row in zip(trials, counts, strict=True):
        shown = [(a, n / tries / a) for a, n in zip(ALPHAS, row, strict=True) if a * tries >= 10]
        yield f"{label}, {trial}: " + ", ".join(f"{ratio:.2f} at {a:g}" for a, ratio in shown)


def over_texts(label, scheme, arguments):
    for tokens in arguments.tokens:
        random, length = np.random.default_rng(tokens), WIDTH + tokens
        size, counts, tries = min(max(500_000 // length, 1), 10_000), 0, 0
        while tries < arguments.texts:
            ids = random.integers(VOCABULARY, size=size * length, dtype=np.uint32)
            batch = TokenBatch(ids, offsets_of([length] * size))
            counts += flagged(scheme, batch, arguments.trials).sum(1)
            tries += size
        yield from lines(f"{label}, {tokens} tokens", counts, tries, arguments.trials)


def deepmind_keys(arguments):
    for label, key in (("published", PUBLISHED), ("2^58 apart", [n << 58 for n in range(30)])):
        yield from over_texts(label, scheme_of("synthid-deepmind", key), arguments)


def hf_keys(arguments):
    yield from over_texts("published", scheme_of("synthid-hf", PUBLISHED), arguments)


def echoing_keys(size):
    """Keys chosen one by one, so that each layer's shift of the table is most like the others'."""
    table = random_bits(0, size, "cpu", H100_THREADS)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(table - table.mean())) ** 2)
    shifts, gain = [0], np.zeros(size)
    while len(shifts) < 30:
        gain += np.roll(likeness, shifts[-1])
        gain[shifts] = -np.inf
        shifts.append(int(gain.argmax()))
    return [shift * pow(MULTIPLIER, -1, size) % size for shift in shifts]


def hf_awkward_keys(arguments):
    cases = [
        ("adjacent", list(range(30)), 65536),
        ("five keys modulo the table", [n % 5 + n * 65536 for n in range(30)], 65536),
        ("echoing", echoing_keys(65536), 65536),
        ("echoing, table of 1,024", echoing_keys(1024), 1024),
        ("table of 999", PUBLISHED, 999),
    ]
    for label, key, size in cases:
        yield from over_texts(label, scheme_of("synthid-hf", key, table_size=size), arguments)


def marked_ids(scheme, passages, length=50, choices=8):
    """One text of several passages, marked while each token had `choices` equally likely ones."""
    random = np.random.default_rng(0)
    ids = random.integers(VOCABULARY, size=(passages, length), dtype=np.uint32)
    offsets, probs = offsets_of([choices] * passages), np.full(passages * choices, 1 / choices)
    for at in range(WIDTH, length):
        tokens = random.integers(VOCABULARY, size=(passages, choices))
        marked = scheme.embed(Candidates(ids[:, at - WIDTH : at], tokens.ravel(), probs, offsets))
        below = marked.reshape(tokens.shape).cumsum(1)[:, :-1] < random.random((passages, 1))
        ids[:, at] = tokens[np.arange(passages), below.sum(1)]
    return ids.ravel()


def over_keys(name, arguments):
    """A text marked under the published keys, tried under random ones."""
    lengths = (200, 1000, 5000)
    ids = marked_ids(scheme_of(name, PUBLISHED), max(lengths) // 50)
    batch = TokenBatch.of([ids[:length] for length in lengths])
    keys = np.random.default_rng(0).integers(2**63, size=(arguments.keys, 30)).tolist()
    counts = sum(flagged(scheme_of(name, key), batch, arguments.trials) * 1 for key in keys)
    for text, length in enumerate(lengths):
        yield from lines(f"{length} tokens", counts[:, text], len(keys), arguments.trials)


def hf_marked_text(arguments):
    return over_keys("synthid-hf", arguments)


def deepmind_marked_text(arguments):
    return over_keys("synthid-deepmind", arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1_000_000, help="random texts for each key")
    parser.add_argument("--tokens", type=int, nargs="+", default=[2, 10, 50], help="scored in each")
    parser.add_argument("--keys", type=int, default=10_000, help="random keys for each text")
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=TRIALS)
    sections = (deepmind_keys, hf_keys, hf_awkward_keys, hf_marked_text, deepmind_marked_text)
    run_sections({section.__name__: section for section in sections}, parser)
