"""What marking adds to a decoding step, and model-aware scoring to its forward passes."""

import time
from functools import partial

import numpy as np
import torch
import transformers
from common import LAYER_KEYS, MODEL, prose, run_sections, speed_parser, spread, timed_in_turns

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
        forward, ours = np.array(times[WARM_UP:]).T * 1e3
        yield (
            f"batch {rows}: forward {spread(forward)} ms, marking {spread(ours)} ms, "
            f"{spread(100 * ours / forward)}%; transformers {spread(np.array(peer_times) * 1e3)} ms"
        )


def model_score(arguments):
    model = load_model(MODEL, "cpu")
    ids = [model.encode(text)[:128] for text in prose(arguments.corpus, 0.04)][:8]
    keys = {"synthid": 42, "gumbel": 42, "synthid-hf": LAYER_KEYS, "synthid-deepmind": LAYER_KEYS}
    works = {"forward": partial(model.forward, torch.tensor(ids), keep=128)}
    for scheme, key in keys.items():
        works[scheme] = partial(wmk.Detector(key=key, scheme=scheme, model=MODEL).detect_many, ids)
    seconds = timed_in_turns(works, arguments.runs)
    for scheme in keys:
        yield f"{scheme}: {spread(seconds[scheme] / seconds['forward'])} times the forward passes"


if __name__ == "__main__":
    run_sections({"marking": marking, "model_score": model_score}, speed_parser(__doc__))
