from pathlib import Path

import pytest
import torch

import wmk
from tests.generation.drawing import marked_ids
from tests.support import MODEL, write_lines

REPLIES = 16


def distinct_replies(mark):
    """From a stand-in model, which opens with four fixed tokens and then has a choice of three."""
    marker, requests, replies = wmk.BatchWatermarker(mark), list(range(REPLIES)), []
    random = torch.Generator().manual_seed(0)
    for step in range(100):
        logits = torch.full((REPLIES, 300), -torch.inf)
        logits[:, 3 * step : 3 * step + (1 if step < 4 else 3)] = 0
        drawn = torch.multinomial(marker.apply(requests, logits).softmax(1), 1, generator=random)
        marker.advance(requests, drawn)
        replies.append(drawn)
    return len(torch.cat(replies, 1).unique(dim=0))


@pytest.mark.parametrize("engine", ["vllm", "sglang", "transformers"])
def test_an_engines_default_keeps_replies_varied(run, engine):
    said = run("init", "--engine", engine, "--tokenizer", MODEL).err
    (mark,) = wmk.load_watermarks()
    assert distinct_replies(mark) >= 14
    assert "same reply" not in said


@pytest.mark.parametrize(("engine", "scheme"), [("vllm", "gumbel"), ("sglang", "sglang-gumbel")])
def test_a_scheme_that_repeats_itself_is_said_to(run, engine, scheme):
    said = run("init", "--engine", engine, "--scheme", scheme, "--tokenizer", MODEL).err
    assert distinct_replies(*wmk.load_watermarks()) == 1
    assert "often gives the same reply" in said


def test_the_mix_is_written_down_and_a_config_without_one_keeps_its_meaning(run):
    run("init", "--scheme", "dual-gumbel")
    run("init", "--add", "next")
    run("init", "--add", "prod", "--engine", "vllm", "--tokenizer", MODEL)
    assert [mark.params["mix"] for mark in wmk.load_watermarks()] == [0.1, 0.1, 0.25]


def test_a_new_key_has_as_many_layers_as_the_last(run):
    run("init", "--engine", "sglang", "--tokenizer", MODEL)
    run("init", "--add", "next")
    assert [len(Path(name).read_text().split(",")) for name in ("wmk.key", "next.key")] == [15, 15]


def test_vllms_default_can_serve_a_tenant(run):
    run("init", "--engine", "vllm", "--tokenizer", MODEL)
    Path("wmk.toml").write_text(Path("wmk.toml").read_text() + 'tenants = "ids.txt"\n')
    Path("ids.txt").write_text("acme\nglobex\n")
    assert run("export", "--tenant", "globex", "-o", "served.yaml").status == 0
    row = {"token_ids": marked_ids(*wmk.load_watermarks("served.yaml"), 80), "org": "globex"}
    log = write_lines(Path("log.jsonl"), [row])
    for flags in ((), ("--tenant-field", "org")):
        assert run("detect", log, "--format", "jsonl", *flags).records[0]["tenant"] == "globex"
