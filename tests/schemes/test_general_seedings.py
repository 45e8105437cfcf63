"""lm-watermarking's ff- seedings, beside its definitions in plain integers and torch's lists."""

import math
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch

import wmk
from tests.generation.drawing import marked_ids
from tests.support import GPT2, KEY, batch_of, random_ids
from wmk.schemes.watermark import keyed_scheme

VOCABULARY = 50_257


def permutation(seed, size):
    return torch.randperm(size, generator=torch.Generator().manual_seed(seed))


@cache
def table():
    return permutation(2971215073, 1_000_003).tolist()


def int64(number):
    return (number + 2**63) % 2**64 - 2**63


def h(number):
    return table()[int64(number) % 1_000_003] + 1


def noncomm(key, window):
    for token in window:
        key = key * h(key * token) % 2**32
    return key


PLAIN = {
    "additive": lambda k, w: k * sum(w),
    "multiplicative": lambda k, w: k * int64(math.prod(w)),
    "minfunc": lambda k, w: k * min(w),
    "simple_skip": lambda k, w: int64(math.prod(h(k * t) for t in w[::2])),
    "skipgram": lambda k, w: h(k * w[0]),
    "anchored_skipgram": lambda k, w: h(k * w[0]) * h(k * w[-1]),
    "minhash": lambda k, w: min(h(k * t) for t in w),
    "anchored_minhash": lambda k, w: min(int64(k * h(t) * h(w[-1])) for t in w),
    "minskipgram": lambda k, w: min(h(k * a) * h(k * b) for a, b in combinations(w, 2)),
    "noncomm": noncomm,
    "position": lambda k, w: int64(sum(k * t * n for n, t in enumerate(w, 1))),
}


def mark(seeding, key=15485863, **settings):
    usual = {"scheme": "kgw", "rng": "cpu", "vocab_size": VOCABULARY}
    return wmk.Watermark(key, seeding=seeding, **usual | settings)


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize(
    ("key", "width", "with_token"), [(15485863, 3, False), (int(KEY), 2, True), (15485863, 7, True)]
)
def test_the_green_lists_are_those_of_the_definitions(name, key, width, with_token):
    ids, expected = random_ids(width, 40, vocabulary=VOCABULARY).tolist(), []
    for at in range(width - with_token, len(ids)):
        seed = PLAIN[name](key, ids[: at + with_token][-width:]) % (2**64 - 1)
        expected.append(ids[at] in permutation(seed, VOCABULARY)[: int(VOCABULARY * 0.25)])
    scheme = keyed_scheme(mark(f"ff-{name}_prf-{width}-{with_token}", key))
    green = scheme.batch_values(batch_of(ids))[width - with_token :, 0]
    assert green.tolist() == expected
    assert any(expected)


@pytest.mark.parametrize("seeding", ["ff-additive_prf-3-False", "ff-position_prf-2-True"])
def test_its_own_mark_is_found(seeding):
    own, other = (mark(seeding, key, vocab_size=500) for key in (5, 6))
    ids = marked_ids(own, 120)
    assert [wmk.Detector(m).detect(ids).verdict for m in (own, other)] == [
        "detected",
        "not_detected",
    ]


@pytest.mark.parametrize("name", sorted(PLAIN.keys() - {"anchored_minhash", "noncomm"}))
def test_a_list_that_no_key_changes_is_no_evidence(name):
    ids = np.ravel([[0, 0, token] for token in range(1, 60)])
    scored = keyed_scheme(mark(f"ff-{name}_prf-2-False")).scored(batch_of(ids))
    assert not scored[2::3].any()


def test_a_product_that_drives_the_key_out_of_a_cpus_seed_is_no_evidence():
    scheme = keyed_scheme(mark("ff-multiplicative_prf-3-False"))
    scored = scheme.scored(batch_of([2**15, 2**15, 4, 7, 9]))
    assert scored[3:].tolist() == [False, True]


def test_a_key_in_the_name_is_checked_and_never_shown():
    named = mark(f"FF-Additive_PRF-3-false-{KEY}", KEY)
    assert (named.params["seeding"], named.params["context_width"]) == (
        "ff-additive_prf-3-False",
        3,
    )
    with pytest.raises(wmk.WmkError, match="another key") as raised:
        mark(f"ff-additive_prf-3-False-{KEY}")
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("seeding", "settings", "cause"),
    [
        ("ff-additive_prf-3", {}, "one like ff-additive_prf-3-False"),
        ("ff-other_prf-3-False", {}, "one like"),
        ("ff-additive_prf-0-False", {}, "one like"),
        ("ff-minskipgram_prf-1-False", {}, "from 2"),
        ("ff-additive_prf-3-False", {"context_width": 2}, "another width"),
    ],
)
def test_a_wrong_name_is_refused(seeding, settings, cause):
    with pytest.raises(wmk.WmkError, match=cause):
        mark(seeding, **settings)


def test_the_commands_take_a_name_with_its_key_and_show_neither(run):
    seeding = ("--scheme=kgw", f"--param=seeding=ff-additive_prf-3-False-{KEY}")
    flags = (*seeding, "--key", KEY)
    short = ("--model", GPT2, "--seed=1", "--max-new-tokens=4")
    generated = run("generate", "Once", *flags, *short)
    assert "seeding=ff-additive_prf-3-False --tokenizer" in generated.err
    refused = run("init", *seeding)
    assert (refused.status, Path("wmk.toml").exists()) == (2, False)
    assert not any(KEY in ran.out + ran.err for ran in (generated, refused))
