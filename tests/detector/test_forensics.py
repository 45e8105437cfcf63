import itertools
import random
import textwrap

import numpy as np
import pytest

import wmk
from tests.support import KEY, MARKED, UNMARKED, completions, entry, every_scheme, random_ids
from wmk.detector.explain.passages import _SWITCH_COST, _likeliest_segments

CYRILLIC = dict(zip("aeopcx", "\u0430\u0435\u043e\u0440\u0441\u0445", strict=True))


def sometimes(change, share):
    def attack(text):
        chance = random.Random(0)
        return "".join(change(c) if chance.random() < share else c for c in text)

    return attack


ATTACKS = {
    "cyrillic": ("look-alike letters", sometimes(lambda c: CYRILLIC.get(c, c), 0.3)),
    "all cyrillic": ("look-alike letters", sometimes(lambda c: CYRILLIC.get(c, c), 1)),
    "greek": ("look-alike letters", lambda text: text.replace("o", "\u03bf")),
    "zero width": ("invisible characters", sometimes(lambda c: c + "\u200b", 0.1)),
    "joiner": ("invisible characters", sometimes(lambda c: c + "\u200d", 0.1)),
    "direction": ("invisible characters", sometimes(lambda c: c + "\u200f", 0.1)),
    "no-break": ("odd spaces", lambda text: text.replace(" ", "\xa0")),
    "thin": ("odd spaces", sometimes(lambda c: c.replace(" ", "\u2009"), 0.3)),
    "doubled": ("odd spaces", lambda text: text.replace(" ", "  ")),
    "tripled": ("odd spaces", lambda text: text.replace(" ", "   ")),
    "tabs": ("odd spaces", lambda text: text.replace(" ", "\t")),
    "wrapped": ("hard wrapping", lambda t: "\n".join(textwrap.fill(p, 40) for p in t.split("\n"))),
}


@pytest.mark.parametrize("attack", ATTACKS)
def test_tampering_is_seen_through(attack):
    kind, change = ATTACKS[attack]
    texts = [row["text"] for row in MARKED]
    before = wmk.Detector(key=KEY).detect_many(texts)
    after = wmk.Detector(key=KEY).detect_many(map(change, texts))
    for plain, disguised in zip(before, after, strict=True):
        assert not plain.tampering
        assert [sign.kind for sign in disguised.tampering + disguised.reformatting] == [kind]
        assert bool(disguised.tampering) == (kind not in ("odd spaces", "hard wrapping"))
        assert disguised.log10_p < 0.75 * plain.log10_p


def test_the_copy_is_paid_for_and_its_places_are_the_saved_ones():
    text = MARKED[0]["text"]
    disguised = text.replace("\n", "\r\n") + "\U000e0041"  # a hidden tag
    plain, result = wmk.Detector(key=KEY).detect_many([text, disguised])
    assert result.p_value == pytest.approx(2 * plain.p_value, rel=1e-9, abs=0)
    assert result.tampering[0].ranges == ((len(disguised) - 1, len(disguised)),)
    assert not wmk.Detector(key=KEY, clean=False).detect(disguised).tampering


@pytest.mark.parametrize("name", ["synthid", "gumbel", "synthid-hf"])
@pytest.mark.parametrize("attack", [None, "zero width"])
def test_passages_are_located(name, attack):
    change = ATTACKS[attack][1] if attack else str
    filler = [row["text"].replace("\n", "\r\n") for row in UNMARKED]
    first, second = (change(row["text"]) for row in completions(name)[:2])
    text = "\r\n".join([*filler[:4], first, *filler[4:7], second, *filler[7:]])
    spans = wmk.Detector(entry(name), locate=True).detect(text).spans
    assert len(spans) == 2
    for span, passage in zip(spans, (first, second), strict=True):
        start, end = text.index(passage), text.index(passage) + len(passage)
        overlap = min(end, span.end) - max(start, span.start)
        assert overlap / (max(end, span.end) - min(start, span.start)) > 0.6


@pytest.mark.parametrize("mark", every_scheme()[:4], ids=lambda mark: mark.name)
def test_the_search_is_paid_for(mark):
    results = wmk.Detector(mark, locate=True, alpha=0.05).detect_many(random_ids(0, 1500, 600))
    assert sum(result.verdict == "detected" for result in results) <= 75
    assert all(bool(result.spans) == (result.verdict == "detected") for result in results)


@pytest.mark.parametrize("seed", range(30))
def test_segments_are_the_best_possible(seed):
    gains = np.random.default_rng(seed).normal(0, 7, 9)
    labellings = np.array(list(itertools.product([0, 1], repeat=9)))
    worth = labellings @ gains - _SWITCH_COST * np.abs(np.diff(labellings)).sum(1)
    chosen = [int(any(a <= at < b for a, b in _likeliest_segments(gains))) for at in range(9)]
    # A text that is all one passage also pays for an edge, in the search but not here.
    assert worth[labellings.tolist().index(chosen)] >= worth.max() - _SWITCH_COST
