import numpy as np
import pytest

from tests.support import random_ids, vectors
from wmk.core.batch import NGrams
from wmk.prf.philox.dispatch import philox_words, uniforms
from wmk.prf.philox.formula import philox, watermark_word

ONES = 0xFFFFFFFF


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ((0,) * 6, (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((ONES,) * 6, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_random123_known_answers(given, expected):
    assert philox(*given) == expected


def test_vectors(both_paths):
    for case in vectors("philox"):
        context = np.array([token % 2**32 for token in case["context"]])
        words = philox_words(int(case["key"]), NGrams.of(context, np.array(case["tokens"])))
        assert words.tolist() == case["words"]
        assert uniforms(words).tolist() == case["uniforms"]


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 7, 8, 13])
def test_threads_and_vector_lanes_match_plain_integers(both_paths, width):
    flat, key = random_ids(width, 120_000 + width, vocabulary=2**32), 2**64 - 12345
    words = philox_words(key, NGrams(flat, 120_000, width, 1))
    for at in (0, 1, 59_999, 60_000, 119_999):
        *context, token = flat[at : at + width + 1].tolist()
        assert words[at] == watermark_word(key, context, token)
