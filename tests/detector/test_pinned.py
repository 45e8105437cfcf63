"""Results in every mode, against those that release 0.1.0 gave."""

import json

import pytest

from tests.support import COMPLETIONS, CONFIG, DATA, write_lines

MODES = {
    "ids": ("token_ids", "--watermark synthid"),
    "text": ("text", "--watermark gumbel"),
    "mean": ("text", "--watermark synthid --score mean"),
    "bayesian": ("token_ids", "--watermark synthid --score bayesian"),
    "dual": ("token_ids", "--watermark dual-gumbel"),
    "green": ("token_ids", "--watermark kgw"),
    "locate": ("joined", "--watermark synthid --locate"),
    "disguised": ("disguised", "--watermark synthid --locate"),
    "logprobs": ("logprobs", "--watermark synthid --locate"),
    "pool": ("text", "--watermark synthid --pool"),
}


def case(mode):
    form, flags = MODES[mode]
    rows = []
    for row, other in zip(COMPLETIONS[::3], COMPLETIONS[::-3], strict=True):
        forms = {
            "token_ids": {"token_ids": row["token_ids"]},
            "text": {"text": row["text"]},
            "joined": {"text": f"{other['text']}\n\n{row['text']}"},
            "disguised": {"text": row["text"].replace("e ", "e\u200b ")},
            "logprobs": {
                "token_ids": row["token_ids"],
                "logprobs": [-(token % 7) / 3 for token in row["token_ids"]],
            },
        }
        rows.append(forms[form])
    search = [] if "--locate" in flags else ["--no-locate"]  # which short texts had by default
    return rows, ["--config", CONFIG, *flags.split(), *search]


def essentials(record):
    spans = [[span["start"], span["end"]] for span in record["spans"]]
    counts = [record["tokens"], record["scored_tokens"]]
    return [record["log10_p"], record["score"]["value"], record["verdict"], counts, spans]


@pytest.mark.parametrize("mode", MODES)
def test_results_are_the_released_ones(run, tmp_path, mode):
    rows, flags = case(mode)
    found = run("detect", write_lines(tmp_path / "a.jsonl", rows), "--format", "jsonl", *flags)
    pinned = json.loads((DATA / "pinned.json").read_text())[mode]
    for ours, released in zip(map(essentials, found.records), pinned, strict=True):
        assert ours[:2] == pytest.approx(released[:2], rel=1e-6, abs=1e-9)
        assert ours[2:] == released[2:]
