import numpy as np
import pytest
import scipy.stats

import wmk
from tests.support import batch_of, random_ids
from wmk.prf.torch_rng.gpus import GPU_THREADS
from wmk.prf.torch_rng.seedings import SEEDINGS, Seeder
from wmk.schemes.watermark import keyed_scheme
from wmk.scoring.tails.hypergeometric import hypergeometric_log_tail

VOCABULARY = 2000


def kgw(key, **settings):
    return wmk.Watermark(key, **{"scheme": "kgw", "vocab_size": VOCABULARY} | settings)


@pytest.mark.parametrize("rng", ["cpu", "cuda"])
@pytest.mark.parametrize("settings", [{}, {"context_width": 3}, {"seeding": "lmw-minhash"}])
def test_tokens_chosen_to_be_green_after_token_0_are_no_evidence(settings, rng):
    forger = keyed_scheme(kgw(1, rng=rng, **settings))
    width = forger.context_tokens
    tries = np.zeros((400, width + 1), np.uint32)
    tries[:, -1] = np.arange(1, 401)
    green = forger.values(batch_of(tries.ravel()).ngrams(width))[width :: width + 1, 0]
    forged = tries[green == 1].ravel()
    keys = np.random.default_rng(0).integers(1, 2**62, 60).tolist()
    results = [wmk.Detector(kgw(key, rng=rng, **settings)).detect(forged) for key in keys]
    assert sum(result.p_value is not None and result.p_value < 0.05 for result in results) <= 7


def test_a_hash_that_shifts_the_key_out_of_a_cpus_seed_is_no_evidence():
    ngrams = batch_of(np.arange(1_000_003)).ngrams(0)
    seeds, keyed = Seeder(15485863, VOCABULARY, "cpu", 0).lmw_selfhash(ngrams)
    assert (~keyed).sum() == 15  # the hashes that 2^16 divides
    assert np.array_equal(~keyed, np.isin(seeds.astype(np.uint32), [0, 2**32 - 1]))


def test_each_seeding_has_its_librarys_defaults():
    params = {seeding: kgw(1, seeding=seeding).params for seeding in SEEDINGS}
    assert {name: (found["context_width"], found["gamma"]) for name, found in params.items()} == {
        "lefthash": (1, 0.25),
        "selfhash": (1, 0.25),
        "lmw-selfhash": (4, 0.25),
        "lmw-minhash": (4, 0.25),
        "markllm": (1, 0.5),
    }


def test_markllms_product_of_a_wide_context_does_not_wrap():
    ids, key = random_ids(0, 9, vocabulary=VOCABULARY).tolist(), 2**62 + 1
    seeder = Seeder(key, VOCABULARY, "cpu", 0)
    product = np.prod(np.array(ids[:-1], object)) % VOCABULARY
    wide, narrow = batch_of(ids).ngrams(8), batch_of([product, 0]).ngrams(1)
    assert seeder.markllm(wide)[0][-1] == seeder.markllm(narrow)[0][-1]


def test_the_research_libraries_try_the_tokenizers_size_as_well_as_the_models():
    def sizes(**settings):
        scheme = keyed_scheme(wmk.Watermark(1, **settings))
        return [each.vocab_size for each in scheme.for_vocabulary(lambda: 9, lambda: 7).variants()]

    assert sizes(scheme="unigram") == sizes(scheme="kgw", seeding="markllm", rng="cpu") == [9, 7]
    assert sizes(scheme="kgw", rng="cpu") == [9]
    assert sizes(scheme="unigram", vocab_size=8) == [8]


def test_the_hypergeometric_tail_is_scipys():
    for green, size in [(10, 20), (3, 50), (47, 50), (24576, 49152)]:
        draws = np.random.default_rng(0).integers(1, size + 1, 60)
        ones = np.random.default_rng(1).integers(
            np.maximum(draws - size + green, 0), np.minimum(draws, green) + 1
        )
        assert hypergeometric_log_tail(ones * 1.0, draws * 1.0, green, size) == pytest.approx(
            scipy.stats.hypergeom.logsf(ones - 1, size, green, draws), rel=1e-7, abs=1e-7
        )


def test_the_whole_vocabulary_is_no_evidence_of_unigram():
    mark = wmk.Watermark(1, scheme="unigram", vocab_size=VOCABULARY)
    result = wmk.Detector(mark).detect(np.tile(np.arange(VOCABULARY), 2))
    assert (result.scored_tokens, result.score.value, result.p_value) == (VOCABULARY, 0.5, 1)


@pytest.mark.parametrize(("typed", "threads"), [("L4", 89088), ("t4", 40960), ("RTX 4090", 196608)])
def test_a_gpus_name_stands_for_its_threads(typed, threads):
    named, counted = (
        keyed_scheme(kgw(5, vocab_size=262144, **settings))
        for settings in ({"gpu": typed}, {"rng": "cuda", "cuda_threads": threads})
    )
    ngrams = batch_of(random_ids(0, 60, vocabulary=262144)).ngrams(1)
    assert [each.generator for each in named.variants()] == ["cuda"]
    assert np.array_equal(named.values(ngrams), counted.values(ngrams))
    default = keyed_scheme(kgw(5, vocab_size=262144, rng="cuda"))
    assert not np.array_equal(named.values(ngrams), default.values(ngrams))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"gpu": "L5"}, next(iter(GPU_THREADS))),
        ({"gpu": "L4", "rng": "cpu"}, "rng"),
        ({"gpu": "L4", "cuda_threads": 40960}, "disagree"),
    ],
)
def test_a_gpu_that_is_unknown_or_contradicted_is_refused(settings, named):
    with pytest.raises(wmk.WmkError, match=named):
        kgw(1, **settings)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"vocab_size": 32000}, None),
        ({"vocab_size": 50257}, "The T4 gives"),
        ({"vocab_size": 262144}, "Other GPUs give"),
        ({"seeding": "selfhash"}, "Other GPUs give"),
        ({"seeding": "selfhash", "rng": "cpu"}, None),
        ({"seeding": "selfhash", "gpu": "h100"}, None),
        ({"seeding": "selfhash", "cuda_threads": 270336}, None),
    ],
)
def test_the_gpu_is_called_assumed_only_where_it_matters(settings, said):
    sentences = keyed_scheme(kgw(1, **settings)).assumptions()
    assert [said in str(sentence) for sentence in sentences] == ([True] if said else [])
