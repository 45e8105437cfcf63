import pytest
import torch
import transformers

import wmk

SETTINGS = [
    {"temperature": 1.7, "top_k": 0},
    {"top_k": 5},
    {"top_k": 9999},
    {"top_k": 0, "top_p": 0.8},
    {"top_k": 0, "epsilon": 0.01},
    {"top_k": 0, "eta": 0.02},
    {"top_k": 2, "top_p": 0.01, "epsilon": 0.9, "eta": 0.9, "min_tokens_to_keep": 4},
    {"temperature": 1.3, "top_k": 30, "top_p": 0.9, "epsilon": 0.004, "eta": 0.03},
]


def oracle(logits, sampling):
    keep = {"min_tokens_to_keep": sampling.min_tokens_to_keep}
    truncations = [
        sampling.top_k and transformers.TopKLogitsWarper(sampling.top_k, **keep),
        sampling.top_p < 1 and transformers.TopPLogitsWarper(sampling.top_p, **keep),
        sampling.epsilon and transformers.EpsilonLogitsWarper(sampling.epsilon, **keep),
        sampling.eta and transformers.EtaLogitsWarper(sampling.eta, **keep),
    ]
    result = tempered = transformers.TemperatureLogitsWarper(sampling.temperature)(None, logits)
    for truncate in filter(None, truncations):
        seen = result if sampling.truncation == "chained" else tempered
        result = torch.minimum(result, truncate(None, seen))
    return result


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_mixed_rows_agree_with_transformers(seed, in_place):
    rows = [wmk.Sampling(truncation=t, **s) for s in SETTINGS for t in ("chained", "unioned")]
    logits = 2 * torch.randn(len(rows), 500, generator=torch.Generator().manual_seed(seed))
    expected = torch.cat([oracle(row[None], s) for row, s in zip(logits, rows, strict=True)])
    given = logits.clone()
    torch.testing.assert_close(wmk.warp(given, rows, in_place=in_place), expected)
    torch.testing.assert_close(given, expected if in_place else logits)


def test_top_k_keeps_ties():
    warped = wmk.warp(torch.tensor([[3.0, 2, 2, 1]]), wmk.Sampling(top_k=2))
    assert warped.isfinite().tolist() == [[True, True, True, False]]


@pytest.mark.parametrize("bad", [{"temperature": 0}, {"top_k": -1}, {"top_p": 0}, {"eta": 1}])
def test_bad_settings(bad):
    with pytest.raises(wmk.WmkError):
        wmk.Sampling(**bad)
