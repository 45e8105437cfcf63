import pytest

from tests.support import GPT2, KEY, MARKED, MODEL, UNMARKED, write_lines
from wmk.core.errors import WmkError
from wmk.text.tokenizer import Tokenizer, load_tokenizer

YES, NO = MARKED[0]["text"], UNMARKED[0]["text"]
MUCH = " ".join(row["text"] for row in UNMARKED)


def ids_of(text, tokenizer=MODEL):
    return load_tokenizer(tokenizer).encode([text]).ids.tolist()


# The text, what the ids spell, whether a mark must be found, and the note.
CASES = {
    "cut short before the mark": (NO + YES, NO, True, "do not spell all"),
    "cut short near the end": (NO + NO + YES, NO + NO + YES[:20], True, "do not spell all"),
    "with the prompt": (YES[:500], MUCH + YES[:500], True, "prompt"),
    "preview": (NO[:200] + "...", NO[:300] + YES, True, "preview"),
    "labelled preview": (
        NO[:200] + " [truncated, 1,234 more characters]",
        NO + YES,
        True,
        "preview",
    ),
    "preview of both ends": (YES[:90] + " \u2026 " + YES[-150:], YES, True, "preview"),
    "stale marked ids": (YES[:60] + NO, YES, False, "stale"),
    "stale ids beside a short text": (YES[:40] + NO[:200], YES, False, "stale"),
    "stale unmarked ids": (NO[:60] + YES, NO, True, "stale"),
    "unrelated marked ids": (NO, YES, True, "Check the tokenizer"),
    "unrelated marked text": (YES[:600], MUCH, True, "Check the tokenizer"),
}


@pytest.mark.parametrize("mode", [[], ["--pool"]])
@pytest.mark.parametrize("case", CASES)
def test_ids_that_differ_from_their_text(run, tmp_path, case, mode):
    text, spelled, marked, note = CASES[case]
    path = write_lines(tmp_path / "a.jsonl", [{"text": text, "token_ids": ids_of(spelled)}])
    (record,) = run("detect", path, "--key", KEY, "--format", "jsonl", *mode).records
    assert (record["verdict"] == "detected") == marked
    assert note in " ".join(record["notes"])


@pytest.mark.parametrize("tokenizer", [MODEL, "google-t5/t5-small"])
def test_spacing_and_an_end_token_are_no_difference(run, tmp_path, tokenizer):
    ids = [*ids_of(YES, tokenizer), 2 if tokenizer == MODEL else 1]
    rows = [{"text": " " + YES.replace("\n", "\r\n"), "token_ids": ids}, {"token_ids": ids}]
    flags = ("--key", KEY, "--tokenizer", tokenizer, "--format", "jsonl")
    with_text, alone = run("detect", write_lines(tmp_path / "a.jsonl", rows), *flags).records
    assert (with_text["notes"], with_text["log10_p"]) == ([], alone["log10_p"])


@pytest.mark.parametrize("tokenizer", [MODEL, GPT2])
def test_ids_beyond_the_vocabulary_are_scored_with_a_note(run, tmp_path, tokenizer):
    path = write_lines(tmp_path / "a.jsonl", [{"token_ids": [*MARKED[0]["token_ids"], 100_000]}])
    flags = ("--key", KEY, "--tokenizer", tokenizer, "--format", "jsonl")
    (record,) = run("detect", path, *flags).records
    assert (record["verdict"], "beyond the vocabulary" in record["notes"][0]) == ("detected", True)


def test_the_size_that_is_assumed_for_the_default_tokenizer_is_its_own():
    assert Tokenizer(MODEL).known_size == load_tokenizer(MODEL).exact.get_vocab_size()


def test_ids_need_no_tokenizer(run, tmp_path, monkeypatch):
    def unreachable(*_):
        raise WmkError("the network is down")

    monkeypatch.setattr("wmk.text.tokenizer.model_file", unreachable)
    monkeypatch.setattr("wmk.detector.hypotheses.load_tokenizer", Tokenizer)
    ids = MARKED[0]["token_ids"]
    rows = [{"token_ids": ids}, {"token_ids": ids, "text": YES}]
    path = write_lines(tmp_path / "a.jsonl", rows)
    assert run("detect", path, "--key", KEY, "--expect", "watermarked").status == 0


def test_train_evaluate_and_repetition_read_as_detect_does(run, tmp_path):
    hidden = [{"text": row["text"].replace("e", "\u0435")} for row in MARKED]
    path = write_lines(tmp_path / "hidden.jsonl", hidden)
    assert run("train", path, "--key", KEY).status == 0
    (found,) = run("evaluate", path, "--key", KEY, "--format", "json").records
    assert {alarms["by_alpha"]["0.001"]["rate"] for alarms in found["false_alarms"]} == {1}
    loop = {"text": NO + " Round and round we go." * 20, "token_ids": ids_of(NO)}
    path = write_lines(tmp_path / "loop.jsonl", [loop])
    assert run("repetition", path, "--fail-on-repetition").status == 1
