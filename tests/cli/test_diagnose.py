import tomllib
from pathlib import Path

import numpy as np
import pytest

import wmk
from tests.generation.drawing import marked_ids
from tests.support import (
    DATA,
    GPT2,
    KEY,
    MODEL,
    UNMARKED,
    completions,
    json_lines,
    random_ids,
    write_lines,
)
from wmk.evaluation.diagnosis import search_space
from wmk.evaluation.diagnosis import tokenizers as diagnosis
from wmk.inputs.document import Document
from wmk.prf.torch_rng.gpus import GPU_THREADS
from wmk.schemes.base import Candidates
from wmk.schemes.families import torch_seeded
from wmk.schemes.watermark import keyed_scheme

ROWS = {row["watermark"]: row for row in json_lines((DATA / "more-engines.jsonl").read_text())}


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    monkeypatch.setattr(diagnosis, "_cached_tokenizers", lambda: [GPT2])
    monkeypatch.setattr(search_space, "CONTEXT_WIDTHS", (3, 4))
    monkeypatch.setattr(search_space, "KGW_CONTEXT_WIDTHS", (1,))
    monkeypatch.setattr(search_space, "_MOST_PADDING", 1)
    monkeypatch.setattr(torch_seeded, "GPU_THREADS", {n: GPU_THREADS[n] for n in ("h100", "l4")})
    monkeypatch.setattr(search_space, "_SIZES_WITHOUT_A_TOKENIZER", 1)


def texts(rows, **fields):
    return write_lines(Path("a.jsonl"), [{"text": row["text"], **fields} for row in rows])


def found_entry(ran):
    assert ran.status == 0, ran.err
    return tomllib.loads(ran.out)["watermark"][0]


def test_the_entry_works_as_printed_and_holds_no_key(run, monkeypatch):
    key, path = "9123456789abcdef,42", texts([ROWS["sglang-dual"]])
    ran = run("diagnose", path, "--key", key, "--tokenizer", MODEL)
    entry = found_entry(ran)
    assert (entry["scheme"], entry["key_format"]) == ("sglang-gumbel", "hex")
    assert "scheme is sglang-gumbel, not synthid" in ran.err
    assert key[:8] not in ran.out + ran.err and str(int(key[:16], 16)) not in ran.out + ran.err
    Path("wmk.toml").write_text(ran.out)
    monkeypatch.setenv("WMK_KEY", key)
    assert run("detect", path, "--expect", "watermarked").status == 0
    assert "These are the present settings" in run("diagnose", path).err


def test_a_wrong_setting_is_named(run):
    Path("wmk.toml").write_text(f'[[watermark]]\nscheme="gumbel"\nkey="{KEY}"\ncontext_width=3')
    ran = run("diagnose", texts(completions("gumbel"), model=MODEL))
    assert found_entry(ran)["tokenizer"] == MODEL
    assert [line for line in ran.err.split("\n") if line.startswith("  ")] == [
        "  context_width is 4, not 3"
    ]


def test_a_mark_in_saved_ids_is_not_put_down_to_another_tokenizer(run, monkeypatch):
    path = write_lines(Path("a.jsonl"), [ROWS["markllm"]])
    monkeypatch.setattr(diagnosis, "_cached_tokenizers", lambda: [MODEL])
    entry = found_entry(run("diagnose", path, "--key", 15485863, "--tokenizer", GPT2))
    assert entry["tokenizer"] == MODEL
    assert (entry["seeding"], entry["gamma"], entry["rng"]) == ("markllm", 0.5, "cpu")


def test_gamma_and_the_gpu_are_found_from_ids_alone(run):
    mark = wmk.Watermark(77, scheme="kgw", gamma=0.5, bias=4, vocab_size=262144, gpu="l4")
    scheme, ids = keyed_scheme(mark), [262143]
    for tokens in random_ids(0, 120, 8, vocabulary=262144):
        step = Candidates(np.array([ids[-1:]]), tokens, np.full(8, 1 / 8), np.array([0, 8]))
        ids.append(int(tokens[scheme.embed(step).argmax()]))
    path = write_lines(Path("a.jsonl"), [{"token_ids": ids}])
    entry = found_entry(run("diagnose", path, "--key", "0x4d"))
    assert (entry["gpu"], entry["gamma"], entry["vocab_size"]) == ("l4", 0.5, 262144)
    assert "tokenizer" not in entry


def test_a_miss_lists_what_was_tried(run):
    ran = run("diagnose", texts(UNMARKED[:1]), "--key", KEY, "--tokenizer", MODEL)
    assert (ran.status, ran.out) == (1, "")
    for said in ("textseal2", "lmw-minhash", GPT2, "Greedy", "short", "Another key"):
        assert said in ran.err


def test_the_p_value_pays_for_every_guess_and_tokenizer():
    rows = completions("gumbel")[:1]
    documents = [Document(text=rows[0]["text"])]
    keys = {"decimal": keyed_scheme(wmk.Watermark(KEY)).key}
    (attempt,) = diagnosis.find_settings(documents, keys, [MODEL], [], 0.001).attempts
    alone = wmk.Detector(key=KEY, scheme="gumbel", clean=False, locate=False).detect(
        rows[0]["text"]
    )
    # Two tokenizers, and half of alpha is kept for the finer settings.
    price = np.exp(attempt.fit.log_p - alone.log10_p * np.log(10))
    assert price >= 0.999 * len(attempt.guesses) * 2 * 2


def test_what_could_not_be_read_is_no_clean_miss(run):
    ran = run("diagnose", texts([{"text": "Too short."}]), "missing.txt", "--key", KEY)
    assert ran.status == 2 and "missing.txt" in ran.err


def test_a_tokenizer_that_was_asked_for_must_load(run):
    Path("empty").mkdir()
    ran = run("diagnose", texts(UNMARKED[:1]), "--key", KEY, "--tokenizer", "empty")
    assert ran.status == 2 and "tokenizer.json" in ran.err


def test_a_general_seeding_that_is_given_is_tried_and_shown_without_its_key(run):
    seeding = "ff-additive_prf-3-False"
    mark = wmk.Watermark(KEY, scheme="kgw", seeding=seeding, vocab_size=32_000)
    flags = ("--scheme=kgw", f"--param=seeding={seeding}-{KEY}", "--key", KEY)
    for ids, status in ((marked_ids(mark, 120), 0), (random_ids(0, 120, vocabulary=500), 1)):
        path = write_lines(Path("ids.jsonl"), [{"token_ids": list(map(int, ids))}])
        ran = run("diagnose", path, *flags)
        said = ran.out + ran.err
        assert (ran.status, seeding in said, KEY in said) == (status, True, False)
