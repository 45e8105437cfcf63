"""A CUDA card's work, each piece beside its peer. It needs no network, so all inputs are random."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers
from common import completion, spread, timed_in_turns, write_rows

import wmk
from wmk.core.batch import TokenBatch
from wmk.core.devices import STAND_IN, card_for
from wmk.detector.scorer.card import CardBatch
from wmk.generation.model import load_model
from wmk.scoring.scores.layer_sum import weighted_mean_score

RUNS, VOCABULARY = 5, 151_936
SHRINK = 200 if os.environ.get(STAND_IN) else 1  # only to see that the script runs
DEVICE = card_for("cuda").device
CHANCE = np.random.default_rng(0)


def seconds(**works) -> list:
    def finished(work):
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    return list(timed_in_turns({n: partial(finished, w) for n, w in works.items()}, RUNS).values())


def random_ids(*shape: int) -> np.ndarray:
    return CHANCE.integers(VOCABULARY, size=shape, dtype=np.uint32)


def ids_on_the_card(_: Path) -> str:
    batch = CardBatch(TokenBatch.of(list(random_ids(100_000 // SHRINK, 512))), 4, DEVICE)
    key, table = batch.up(np.array([42])), batch.up(weighted_mean_score(32).word_scores)

    def running_sums():
        return batch.philox(batch.fresh_contexts().nonzero()[:, 0], key, table).flatten().cumsum(0)

    (taken,) = seconds(card=running_sums)
    return f"{spread(len(batch.ids) / taken / 1e9)} G tokens a second"


def a_million_tenants(folder: Path) -> str:
    tenants = map(str, range(1_000_000 // SHRINK))
    mark, texts = wmk.Watermark(42, tokenizer=folder, tenants=tenants), list(random_ids(5, 200))
    on = {d: partial(wmk.Detector(mark, device=d).detect_many, texts) for d in ("cpu", "cuda")}
    cpu, cuda = seconds(**on)
    return f"{spread(1000 * cuda / len(texts))} ms a text; {spread(cpu / cuda)}x the CPU"


def marking_256_rows(_: Path) -> str:
    rows, lines = range(max(256 // SHRINK, 2)), []
    logits = wmk.warp(torch.randn(len(rows), VOCABULARY, device=DEVICE), wmk.Sampling())
    for scheme in ("synthid", "gumbel", "dual-gumbel"):
        marker = wmk.BatchWatermarker(wmk.Watermark(42, scheme=scheme))
        for tokens in random_ids(4, len(rows)).tolist():
            marker.advance(rows, tokens)
        (taken,) = seconds(card=partial(marker.apply, rows, logits))
        lines.append(f"{scheme} {spread(1000 * taken)} ms")
    return "; ".join(lines)


def model_score(folder: Path) -> str:
    ids = random_ids(max(256 // SHRINK, 2), 256)
    detector = wmk.Detector(key=42, model=str(folder), device="cuda")
    model, inputs = load_model(str(folder), "cuda"), torch.from_numpy(ids.astype(np.int64))
    passes = inputs.to(DEVICE).split(model.pass_tokens // 256)
    whole, forward = seconds(
        whole=partial(detector.detect_many, list(ids)),
        forward=lambda: [len(model.forward(rows, keep=256)[0]) for rows in passes],
    )
    return f"{spread(whole / forward)}x its forward passes"


def chat_log(folder: Path) -> str:
    texts = (" ".join(f"w{i}" for i in ids) for ids in random_ids(30_000 // SHRINK, 500).tolist())
    log = write_rows(map(completion, range(10**9), texts), folder / "log.jsonl")
    command = [sys.executable, "-m", "wmk", "detect", log, "--key", "42", "--tokenizer", folder]

    def scan(device: str) -> bytes:
        flags = ["--format", "jsonl", "--device", device]
        return subprocess.run([*command, *flags], capture_output=True, check=True).stdout

    assert scan("cuda") == scan("cpu")
    cpu, cuda = seconds(cpu=partial(scan, "cpu"), cuda=partial(scan, "cuda"))
    return f"{spread(cuda)} s; {spread(cpu / cuda)}x all the CPU's cores"


def save_random_model(folder: Path) -> None:
    """Of about a billion weights, with a word for each id."""
    words = tokenizers.models.WordLevel({f"w{i}": i for i in range(VOCABULARY)}, "w0")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    width, layers = (2048, 16) if SHRINK == 1 else (64, 1)
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=layers,
        num_attention_heads=16,
    )
    transformers.LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)


if __name__ == "__main__":
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No card: these are no figures.")
    with tempfile.TemporaryDirectory() as scratch:
        save_random_model(Path(scratch))
        for part in (ids_on_the_card, a_million_tenants, marking_256_rows, model_score, chat_log):
            print(f"{part.__name__.replace('_', ' ')}: {part(Path(scratch))}", flush=True)
