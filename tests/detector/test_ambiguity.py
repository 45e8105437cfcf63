"""Of entries that match the same words, none is named alone."""

from pathlib import Path

import pytest

import wmk
from tests.support import completions, entry
from wmk.schemes.watermark import keyed_scheme

TEXT = completions("synthid-hf")[0]["text"]
LAYERS = list(keyed_scheme(entry("synthid-hf")).key.numbers)


def config(**keys):
    entries = (
        f'[[watermark]]\nname = "{name}"\nscheme = "synthid-hf"\nrng = "cpu"\nkey = {key}\n'
        for name, key in keys.items()
    )
    Path("wmk.toml").write_text("".join(entries))
    Path("a.txt").write_text(TEXT)


@pytest.mark.parametrize("form", ["text", "html", "statement", "sarif"])
def test_keys_that_differ_in_one_layer_are_warned_of_and_not_told_apart(run, form):
    config(ann=LAYERS, bo=[*LAYERS[:-1], 7], cy=[key + 1000 for key in LAYERS])
    ran = run("detect", "a.txt", "--format", form)
    assert "ne of the watermarks ann, bo" in " ".join(ran.out.split())
    assert "The keys of 'ann', 'bo' overlap" in ran.out + ran.err


def test_different_keys_that_give_the_same_values_are_not_told_apart(run):
    config(ann=LAYERS, bo=[key + 2**16 for key in LAYERS])  # the table has 2^16 entries
    (record,) = run("detect", "a.txt", "--format", "jsonl").records
    assert sorted([record["watermark"], *record["ambiguous_with"]]) == ["ann", "bo"]


def test_two_marks_in_different_words_are_both_named():
    detector = wmk.Detector([entry("synthid"), entry("synthid-hf")])
    result = detector.detect(f"{TEXT}\n\n{completions('synthid')[0]['text']}")
    assert (len(result.also_detected), result.ambiguous_with) == (1, ())
