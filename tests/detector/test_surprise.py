"""`--model` where the replay cannot be used: tokens are weighted by the model's surprise."""

import numpy as np
import pytest

import wmk
from tests.schemes.promise import random_keys, too_often
from tests.support import GPT2, KEY, MARKED, MODEL, UNMARKED, completions, entry, write_lines
from wmk.detector.decide import Trials, paid_p_values
from wmk.detector.hypotheses import Setup
from wmk.detector.notes import WEIGHTED_BY_SURPRISE
from wmk.detector.pipeline import read
from wmk.detector.settings import Settings
from wmk.detector.trials.model.reader import ModelReader
from wmk.detector.trials.model.surprise import surprise_levels
from wmk.detector.trials.run import run_trials
from wmk.inputs.document import Document
from wmk.schemes.parameters import settings_of
from wmk.schemes.registry import BUILT_IN
from wmk.text.tokenizer import load_tokenizer

COUNTING = ", ".join(map(str, range(1, 70)))


def prepared(marks, texts, **settings):
    setup = Setup.of(marks, Settings(model=GPT2, alpha=0.05, **settings))
    (readings,), notes = read(setup, [Document(text) for text in texts])
    return setup, readings, notes


def test_a_model_with_another_tokenizer_adds_evidence():
    texts = [row["text"][:400] for row in MARKED]
    standard = wmk.Detector(entry("synthid")).detect_many(texts)
    weighted = wmk.Detector(entry("synthid"), model=GPT2).detect_many(texts)
    assert all(str(WEIGHTED_BY_SURPRISE) in result.notes for result in weighted)
    assert sum(r.log10_p for r in weighted) < 1.05 * sum(r.log10_p for r in standard)


def test_green_lists_are_weighted_too():
    result = wmk.Detector(entry("kgw"), model=GPT2).detect(completions("kgw")[0]["text"])
    assert (result.score.name, result.notes) == ("green-fraction", (str(WEIGHTED_BY_SURPRISE),))


def test_each_surprise_goes_to_the_token_that_holds_its_first_character():
    text = "Naïve café owners 😀 paid 1234567 euros.\n\nThey left."
    setup, readings, _ = prepared([wmk.Watermark(1, tokenizer=MODEL)], [text], clean=False)
    _, own, _ = prepared([wmk.Watermark(1, tokenizer=GPT2)], [text], clean=False)
    aligned, direct = (
        ModelReader(setup.settings).expectations(r, with_predictions=False).surprises
        for r in (readings, own)
    )
    theirs, ours = (load_tokenizer(name).exact.encode(text).offsets for name in (MODEL, GPT2))
    expected = np.zeros(len(theirs))
    for (start, _), surprise in zip(ours, direct, strict=True):
        expected[next(n for n, (_, end) in enumerate(theirs) if end > start)] += surprise
    assert aligned == pytest.approx(expected)


@pytest.mark.parametrize("kind", BUILT_IN.values(), ids=BUILT_IN)
def test_weighted_sums_and_windows_hold_alpha_over_keys(kind):
    params = {"vocab_size": 49152} if "vocab_size" in settings_of(kind) else {}
    keys = random_keys(kind, 4 if params else 40)
    marks = [
        wmk.Watermark(key, scheme=kind.name, name=str(n), tokenizer=MODEL, **params)
        for n, key in enumerate(keys)
    ]
    setup, readings, notes = prepared(marks, [r["text"][:150] for r in UNMARKED], locate=True)
    reader = ModelReader(setup.settings)
    every = run_trials(setup.hypotheses, readings, setup.settings, notes, reader)
    assert {trial.method for trial in every[0]} == {"whole", "surprise", "windows"}
    found = [
        paid_p_values([Trials("", own, readings.owners)], len(UNMARKED), 0.05).log_p
        for own in every
    ]
    assert not too_often(np.exp(found).ravel())


def test_a_passage_is_located_with_weights():
    before, passage = UNMARKED[0]["text"], MARKED[0]["text"]
    detector = wmk.Detector(entry("synthid"), model=GPT2, locate=True)
    (span,) = detector.detect(f"{before}\n\n{passage}\n\n{UNMARKED[1]['text']}").spans
    inside = min(span.end, len(before) + len(passage)) - max(span.start, len(before))
    assert inside > 0.7 * max(len(passage), span.end - span.start)


def test_the_opening_is_scored_only_with_a_prompt_and_where_it_is_marked():
    def gained(name):
        detector, ids = (
            wmk.Detector(entry(name), model=GPT2),
            completions(name)[0]["token_ids"][:20],
        )
        return (
            detector.detect(ids, prompt="Write.").scored_tokens - detector.detect(ids).scored_tokens
        )

    assert (gained("synthid-hf"), gained("gumbel")) == (4, 0)


def test_predictable_text_is_inconclusive_under_any_key():
    for key in (1, 2):
        detector = wmk.Detector(key=key, tokenizer=MODEL, model=GPT2)
        counting, prose = detector.detect_many([COUNTING, UNMARKED[0]["text"]])
        assert (counting.verdict, counting.reason) == ("inconclusive", "too_predictable")
        assert prose.verdict == "not_detected"


def test_predictable_text_breaks_the_gate_unless_it_is_allowed(run, tmp_path):
    log = write_lines(tmp_path / "a.jsonl", [{"text": MARKED[0]["text"]}, {"text": COUNTING}])
    flags = ("detect", log, "--key", KEY, "--tokenizer", MODEL, "--model", GPT2, "--expect")
    assert run(*flags, "watermarked").status == 1
    assert run(*flags, "watermarked", "--allow-predictable").status == 0
    assert "Too predictable to tell, and not judged: 1" in run(*flags, "unwatermarked").out
    without = run("detect", log, "--key", KEY, "--expect", "watermarked", "--allow-predictable")
    assert (without.status, "--allow-predictable needs --model" in without.out) == (2, True)


def test_saved_logprobs_only_add_a_note(run, tmp_path):
    tokenizer, text = load_tokenizer(MODEL), UNMARKED[0]["text"]
    tokens = [tokenizer.decode(token) for token in tokenizer.encode([text]).ids[:, None]]
    content = [{"token": token, "logprob": -0.001} for token in tokens]
    choice = {"message": {"content": text}, "logprobs": {"content": content}}
    log = write_lines(tmp_path / "a.jsonl", [{"choices": [choice]}])
    (record,) = run("detect", log, "--key", KEY, "--format", "jsonl").records
    assert record["verdict"] == "not_detected"
    assert "so predictable" in " ".join(record["notes"])


def test_surprising_punctuation_counts_less_than_a_word_in_any_script():
    _, readings, _ = prepared([wmk.Watermark(1, tokenizer=MODEL)], ["Yes; 7 龘"], clean=False)
    levels = surprise_levels(np.full(len(readings.batch.ids), 20.0), readings).tolist()
    assert levels[1] < levels[0] == levels[3] == levels[-1]
