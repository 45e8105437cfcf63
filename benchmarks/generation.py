"""What marking adds to a decoding step, and model-aware scoring to its forward passes."""

import argparse
import time
from pathlib import Path
from statistics import median

import torch
import transformers
from common import LAYER_KEYS, MODEL, median_seconds, prose, run_sections

import wmk
from wmk.generation.model import load_model

STEPS, WARM_UP = 40, 8


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - start


def marking(arguments):
    model = load_model(MODEL, "cpu")
    prompts = [model.encode(text)[:32] for text in prose(arguments.corpus, 0.04)]
    for rows in (1, 32):
        marker, requests = wmk.BatchWatermarker(wmk.Watermark(42)), list(range(rows))
        config = transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS)
        peer = config.construct_processor(model.vocabulary_size, "cpu")
        ids, cache, times, peer_times = torch.tensor(prompts[:rows]), None, [], []
        mask = torch.ones_like(ids)
        for step in range(STEPS):
            (logits, cache), forward = timed(model.forward, ids, keep=1, mask=mask, cache=cache)
            warped = wmk.warp(logits[:, 0], wmk.Sampling())
            if step < 3:  # early, since it would push the model out of the cache for the next step
                peer_times.append(timed(peer, ids, warped)[1])
            marked, applying = timed(marker.apply, requests, warped, in_place=True)
            ids = torch.multinomial(marked.softmax(1), 1)
            times.append((forward, applying + timed(marker.advance, requests, ids)[1]))
            mask = torch.cat([mask, torch.ones_like(ids)], 1)
        forward, ours = map(median, zip(*times[WARM_UP:], strict=True))
        theirs = min(peer_times)
        yield (
            f"batch {rows}: forward {forward * 1e3:.0f} ms, marking {ours * 1e3:.2f} ms "
            f"({ours / forward:.1%}); transformers {theirs * 1e3:.0f} ms ({theirs / ours:.0f}x)"
        )


def model_score(arguments):
    model = load_model(MODEL, "cpu")
    ids = [model.encode(text)[:128] for text in prose(arguments.corpus, 0.04)][:24]
    forward = median_seconds(
        lambda: [model.forward(p, keep=128) for p in torch.tensor(ids).split(8)], 2
    )
    for scheme, key in (
        ("synthid", 42),
        ("gumbel", 42),
        ("synthid-hf", LAYER_KEYS),
        ("synthid-deepmind", LAYER_KEYS),
    ):
        detector = wmk.Detector(key=key, scheme=scheme, model=MODEL)
        seconds = median_seconds(lambda d=detector: d.detect_many(ids), 2)
        yield f"{scheme}: {seconds:.1f} s; forward passes {forward:.1f} s; {seconds / forward:.2f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines of prose, in a `text` field")
    run_sections({"marking": marking, "model_score": model_score}, parser)
