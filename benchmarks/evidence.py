"""What a language model and a background add, on a folder of corpora.

The folder is that of accuracy.py. It also has attacks.jsonl, whose rows have a `kind` and a `text`
that is marked with the entry `synthid-hf`, and their tokenizer as qwen2.5-tokenizer.json.xz.
"""

import argparse
import json
import lzma
import random
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from accuracy import entry, flagged, rekeyed, texts
from common import MODEL, read_rows, run_sections
from validity import PUBLISHED

import wmk
from wmk.detector.decide import Trials, paid_p_values
from wmk.detector.hypotheses import Setup
from wmk.detector.pipeline import read
from wmk.detector.settings import Settings
from wmk.detector.trials.model.reader import ModelReader
from wmk.detector.trials.run import run_trials
from wmk.generation.model import load_model
from wmk.inputs.document import Document
from wmk.text.tokenizer import load_tokenizer

ALPHA = 0.01
scratch = tempfile.TemporaryDirectory()


@cache
def attacks(folder):
    """The watermark, and the texts by kind."""
    tokenizer = Path(scratch.name, "tokenizer.json")
    tokenizer.write_bytes(lzma.decompress((folder / "qwen2.5-tokenizer.json.xz").read_bytes()))
    (mark,) = wmk.load_watermarks(folder / "wmk.toml", name="synthid-hf")
    mark.tokenizer, kinds = str(tokenizer), {}
    for row in read_rows(folder / "attacks.jsonl"):
        kinds.setdefault(row["kind"], []).append(row["text"])
    return mark, kinds


def windows(mark, marked, length):
    """Consecutive windows of each text's first 700 characters."""
    batch = load_tokenizer(mark.tokenizer).encode([text[:700] for text in marked])
    every = (batch[n] for n in range(len(batch)))
    return [
        ids[at : at + length] for ids in every for at in range(0, len(ids) - length + 1, length)
    ]


def with_and_without(mark, sets):
    for label, given in sets.items():
        detectors = (wmk.Detector(mark, model=model, locate=False) for model in (None, MODEL))
        standard, weighted = (detector.detect_many(given) for detector in detectors)
        yield f"{label} ({len(given)}): {flagged(standard)}, with the model {flagged(weighted)}"


def large_model(arguments):
    mark, kinds = attacks(arguments.folder)
    lengths = {f"{n} tokens": windows(mark, kinds["marked"], n) for n in (25, 50, 100)}
    yield from with_and_without(mark, lengths | kinds)


def other_marks(arguments):
    """Text by other models, or under schemes that have no replay."""
    for name in ("gpu-synthid", "laboratory", "kgw"):
        mark = entry(arguments, name if name != "gpu-synthid" else "synthid-hf")
        if name == "gpu-synthid":  # OPT's text
            mark = wmk.Watermark(
                PUBLISHED, scheme="synthid-hf", tokenizer="FacebookAI/roberta-base", rng="cuda"
            )
        rows = read_rows(arguments.folder / f"{name}.jsonl")
        marked = [row["text"] for row in rows if row.get("marked", True)]
        lengths = {f"{name}, {n} tokens": windows(mark, marked, n) for n in (15, 25)}
        yield from with_and_without(mark, lengths)


def under_each_key(marks, given):
    """P-values [keys, texts], each as if its key were the only one. The model reads a text once."""
    setup, parts = Setup.of(marks, Settings(model=MODEL, alpha=0.05)), []
    for at in range(0, len(given), 16):
        documents = [Document(text) for text in given[at : at + 16]]
        (readings,), notes = read(setup, documents)
        reader = ModelReader(setup.settings)
        every = run_trials(setup.hypotheses, readings, setup.settings, notes, reader)
        parts.append(
            [
                paid_p_values([Trials("", own, readings.owners)], len(documents), ALPHA).log_p[0]
                for own in every
            ]
        )
    return np.exp(np.concatenate(parts, axis=1))


def false_alarms(arguments):
    mark, kinds = attacks(arguments.folder)
    marks = [rekeyed(mark, seed) for seed in range(100)]
    for number, own in enumerate(marks):
        own.name = str(number)
    sets = {"unmarked": kinds["unmarked"], "human": texts(arguments, "human")[:: arguments.step]}
    for label, given in sets.items():
        rates = under_each_key(marks, given) <= ALPHA
        yield f"{len(given)} {label} texts, {len(marks)} keys: {rates.mean():.2%}"


def time_taken(arguments):
    """The forward passes are timed inside the same run."""
    mark, kinds = attacks(arguments.folder)
    detector, model = wmk.Detector(mark, model=MODEL), load_model(MODEL, "cpu")
    detector.detect_many(kinds["marked"][-4:])
    forward, passes = model.forward, []

    def timed(ids, **options):
        start = time.perf_counter()
        found = forward(ids, **options)
        passes.append((time.perf_counter() - start, ids.numel()))
        return found

    model.forward = timed
    for kind in ("marked", "unmarked"):
        passes.clear()
        start, given = time.perf_counter(), kinds[kind][:24]
        detector.detect_many(given)
        whole, (seconds, read_tokens) = time.perf_counter() - start, np.sum(passes, 0)
        tokens = sum(len(model.encode(text)) for text in given)
        yield (
            f"{kind}: {whole / seconds:.2f} times its forward passes, which read "
            f"{read_tokens / tokens:.2f} times the texts' tokens; {tokens / whole:.0f} tokens/s"
        )
    del model.forward


def edges(arguments):
    """A marked text's first 700 characters, between two pieces of news."""
    mark, kinds = attacks(arguments.folder)
    rows = read_rows(arguments.folder / "human.jsonl")
    news = [r["text"] for r in rows if r["id"].startswith("news") and len(r["text"]) > 800]
    chance, documents, places = random.Random(0), [], []
    for text in kinds["marked"]:
        before, after = (own[: own.rfind(" ", 0, 800)] for own in chance.sample(news, 2))
        passage = text[: text.rfind(" ", 0, 700)]
        documents.append(f"{before}\n\n{passage} {after}")
        places.append((len(before) + 2, len(before) + 2 + len(passage)))
    for model in (None, MODEL):
        results = wmk.Detector(mark, locate=True, model=model, alpha=ALPHA).detect_many(documents)
        taken, overlaps = [], []
        for result, (start, end) in zip(results, places, strict=True):
            if result.spans:
                found = {c for span in result.spans for c in range(span.start, span.end)}
                true = set(range(start, end))
                taken.append(len(found - true))
                overlaps.append(len(found & true) / len(found | true))
        yield (
            f"model {model}: {len(taken)} of {len(documents)} found; {sum(n > 100 for n in taken)} "
            f"take in over 100 human characters; mean IoU {np.mean(overlaps):.2f}"
        )


def worst_key(marks, given, background):
    path = Path(scratch.name, "background.jsonl")
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in background))
    for paths in ((), path):
        results = (wmk.Detector(mark, background=paths).detect_many(given) for mark in marks)
        rates = [np.mean([result.p_value <= ALPHA for result in own]) for own in results]
        lead = "with" if paths else "without"
        yield f"  {lead} the background: worst key {max(rates):.2%}, mean {np.mean(rates):.2%}"


def background(arguments):
    human = texts(arguments, "human")
    for scheme in ("unigram", "kgw"):
        marks = [
            wmk.Watermark(key, scheme=scheme, tokenizer=MODEL, vocab_size=49152, rng="cpu")
            if scheme == "kgw"
            else wmk.Watermark(key, scheme=scheme, tokenizer=MODEL)
            for key in range(1, 101)
        ]
        yield f"{scheme}, 100 keys, alternate human texts:"
        yield from worst_key(marks, human[1::2], human[::2])
    chance, body = random.Random(0), texts(arguments, "unmarked")[0][:400]
    letters = [
        f"Dear customer {chance.randrange(10**6)}, you owe ${chance.randrange(10**4)}. {body}"
        for _ in range(220)
    ]
    yield "synthid, 200 keys, 200 form letters:"
    marks = [wmk.Watermark(key, tokenizer=MODEL) for key in range(1, 201)]
    yield from worst_key(marks, letters[20:], letters[:20])
    mark, marked = entry(arguments, "kgw"), texts(arguments, "kgw")
    for paths in ((), arguments.folder / "human.jsonl"):
        results = wmk.Detector(mark, background=paths, locate=False).detect_many(marked)
        median = np.median([result.log10_p for result in results])
        yield f"marked with kgw, {'with' if paths else 'without'} it: median log10 p {median:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=8, help="the model reads every Nth human text")
    sections = (large_model, other_marks, false_alarms, time_taken, edges, background)
    run_sections({section.__name__: section for section in sections}, parser)
