import math

import numpy as np
import pytest

import wmk
from tests.support import (
    COMPLETIONS,
    CONFIG,
    GPT2,
    KEY,
    LAYER_KEYS,
    MARKED,
    MODEL,
    UNMARKED,
    every_scheme,
    write_lines,
)
from wmk.text.tokenizer import load_tokenizer

SCORES = ["mean", "weighted-mean", "bayesian"]


@pytest.mark.parametrize("score", SCORES)
def test_attribution_from_text(score):
    results = wmk.Detector(config=CONFIG, score=score).detect_many(r["text"] for r in COMPLETIONS)
    for row, result in zip(COMPLETIONS, results, strict=True):
        weak = row["id"].startswith("kgw") and result.watermark is None
        assert result.watermark == row["watermark"] or weak
        assert len(result.tried) == 7


def test_everything_tried_is_paid_for_and_other_matches_are_listed():
    ids = MARKED[0]["token_ids"]
    alone = wmk.Detector(key=KEY).detect(ids)
    marks = [wmk.Watermark(key, name=str(key)) for key in range(20)]
    marks += [wmk.Watermark(KEY, name="shallow", depth=6), wmk.Watermark(KEY, name="full")]
    result = wmk.Detector([*marks, wmk.Watermark(LAYER_KEYS, scheme="synthid-hf")]).detect(ids)
    assert (result.watermark, [match.name for match in result.also_detected]) == (
        "full",
        ["shallow"],
    )
    assert result.log10_p == pytest.approx(alone.log10_p + math.log10(24))


@pytest.mark.parametrize("score", SCORES)
def test_the_two_paths_agree(choose_path, score):
    documents = [row["token_ids"] for row in COMPLETIONS] + [[], [1], [4, 5] * 99]
    for mark in every_scheme(int(KEY))[:5]:
        found = []
        for path in ("numpy", "kernels"):
            choose_path(path)
            found.append(wmk.Detector(mark, score=score).detect_many(documents))
        assert [r.log10_p for r in found[0]] == pytest.approx(
            [r.log10_p for r in found[1]], abs=1e-6
        )
        assert [r.repetition for r in found[0]] == [r.repetition for r in found[1]]


def test_verdicts_and_errors():
    detector = wmk.Detector(key=KEY)
    results = detector.detect_many(
        [MARKED[0]["text"], UNMARKED[0]["text"], "Hi", "", [-1], "\ud83d"]
    )
    assert [r.verdict for r in results] == [
        *("detected", "not_detected", "inconclusive", "inconclusive", "error", "inconclusive")
    ]
    assert (results[1].watermark, results[1].to_dict()["tried"][0]["tokenizer"]) == (None, MODEL)
    with pytest.raises(wmk.WmkError, match="negative"):
        detector.detect(np.array([3, -1]))
    with pytest.raises(wmk.WmkError, match="vocab_size"):
        wmk.Detector(key=1, scheme="kgw").detect([1, 2, 60_000])


def test_ids_are_used_only_where_their_tokenizer_is_clear(run, tmp_path):
    entries = (f'[[watermark]]\nname="{t}"\nkey="{KEY}"\ntokenizer="{t}"\n' for t in (GPT2, MODEL))
    (tmp_path / "wmk.toml").write_text("".join(entries))
    text, ids = MARKED[0]["text"], MARKED[0]["token_ids"]
    rows = [
        {"text": text, "token_ids": ids},
        {"token_ids": ids, "model": MODEL},
        {"text": UNMARKED[0]["text"], "token_ids": ids},
        {"token_ids": ids},
    ]
    found = run("detect", write_lines(tmp_path / "a.jsonl", rows), "--format", "jsonl").records
    assert [r["tokenizer"] for r in found] == [MODEL, MODEL, None, None]
    assert "ignored" in found[2]["notes"][0]
    assert "--watermark" in found[3]["error"]


def test_wrong_ids_do_not_hide_a_marked_text(run, tmp_path):
    text, ids = MARKED[0]["text"], MARKED[0]["token_ids"]
    wrong = (load_tokenizer(GPT2).encode([text]).ids.tolist(), [i + 10**6 for i in ids], ids[:5])
    path = write_lines(tmp_path / "a.jsonl", ({"text": text, "token_ids": w} for w in wrong))
    alone = wmk.Detector(key=KEY).detect(text)
    for record in run("detect", path, "--key", KEY, "--format", "jsonl").records:
        assert record["log10_p"] == pytest.approx(alone.log10_p + math.log10(2))
        assert ("do not spell" in record["notes"][0], record["tampering"]) == (True, [])


def test_repetition_is_placed_in_the_saved_text():
    opening, loop = "Caf\xe9 menu\r\n\r\n", "Tea and toast are served all day.\r\n" * 8
    found = wmk.Detector(key=1).detect(opening + loop + "Closed.").repetition
    assert (found.hit, found.start, found.end) == (True, len(opening) - 2, len(opening + loop) - 2)


def test_pooling_finds_fragments_and_counts_a_template_once():
    fragments = [row["token_ids"][at : at + 7] for row in MARKED for at in range(20, 200, 15)]
    detector = wmk.Detector(key=KEY)
    assert sum(r.verdict == "detected" for r in detector.detect_many(fragments)) < 10
    assert detector.detect_pooled(fragments).log10_p < -12
    letter = UNMARKED[0]["text"]
    pooled, alone = detector.detect_pooled([letter] * 200), detector.detect(letter)
    # A pool is not searched for passages, so it does not give them a tenth of alpha.
    assert (pooled.p_value / 0.9, pooled.scored_tokens) == (alone.p_value, alone.scored_tokens)
