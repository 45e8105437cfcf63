"""Drives the processor as llama-cpp-python does, on made-up logits."""

import numpy as np

import wmk

VOCABULARY = 500


def drawn_ids(processor, count, prompt=(1, 2, 3), seed=0):
    random, ids = np.random.default_rng(seed), list(prompt)
    for _ in range(count):
        scores = random.normal(0, 2, VOCABULARY).astype(np.float32)
        ids.append(int(processor(np.array(ids, np.intc), scores).argmax()))
    return ids[len(prompt) :]


def marked_ids(watermark, count):
    return drawn_ids(wmk.LlamaCppProcessor(watermark, seed=0), count)
