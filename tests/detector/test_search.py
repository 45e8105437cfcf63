"""The compiled search skips most tails, and must give what the plain one does."""

import numpy as np
import pytest

import wmk
from tests.support import KEY, MARKED, random_ids

LAYER_KEYS = list(range(1, 31))
MARKS = {
    "synthid": [wmk.Watermark(KEY)],
    "gumbel": [wmk.Watermark(KEY, scheme="gumbel")],
    "unigram": [wmk.Watermark(KEY, scheme="unigram", vocab_size=49152)],
    "synthid-deepmind": [wmk.Watermark(LAYER_KEYS, scheme="synthid-deepmind")],
    "many keys": [wmk.Watermark(n, name=str(n)) for n in range(5)],
}
DOCUMENTS = [
    *(random_ids(size, size) for size in (0, 20, 21, *range(480, 900, 7))),
    np.concatenate([random_ids(0, 900), np.tile(random_ids(1, 9), 9), MARKED[0]["token_ids"]]),
    np.concatenate([random_ids(2, 300), MARKED[1]["token_ids"][:60], random_ids(3, 700)]),
]


@pytest.mark.parametrize("locate", [None, True])
@pytest.mark.parametrize("name", MARKS)
def test_both_paths_give_the_same_results(choose_path, name, locate):
    detector, found = wmk.Detector(MARKS[name], locate=locate), []
    for path in ("numpy", "kernels"):
        choose_path(path)
        found.append(detector.detect_many(DOCUMENTS))
    for plain, compiled in zip(*found, strict=True):
        assert compiled.log10_p == pytest.approx(plain.log10_p, abs=1e-9)
        assert (compiled.verdict, compiled.score) == (plain.verdict, plain.score)
