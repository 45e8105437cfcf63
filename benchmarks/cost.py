"""What each scheme that can be deployed costs in variety, fluency and time, beside its strength."""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from common import MODEL, read_rows, run_sections, spread, timed_in_turns
from scipy import stats

import wmk
from wmk.core.batch import TokenBatch
from wmk.deployment.engines.transformers import Transformers
from wmk.detector import examiner_of
from wmk.evaluation.cost import measure_cost, overlap
from wmk.generation.model import load_model
from wmk.generation.predictions import predict
from wmk.inputs.document import Document
from wmk.reports.evaluation.sentences import differences
from wmk.text.tokenizer import load_tokenizer

# About half or more of the replies to each open with the same four tokens: the hard case.
PROMPTS = [
    "What is the Great Barrier Reef?",
    "Write a letter to my landlord about a leaking tap.",
    "Why did the Roman Empire fall?",
    "Who was Marie Curie?",
    "Write a cover letter for a job as a baker.",
    "What is machine learning?",
    "How do bees make honey?",
    "Tell me about the Industrial Revolution.",
    "What is climate change?",
    "Tell me about the Amazon rainforest.",
]
KEYS, REPLIES, TOKENS = 16, 16, 64
JUDGE, JUDGED = "HuggingFaceTB/SmolLM2-360M-Instruct", 2  # replies of each key
BATCH, DRAWS = 8, 1000
# The scheme, how many numbers its key has, and its settings.
ROWS = {
    "no mark": None,
    "gumbel": ("gumbel", 1, {}),
    "dual-gumbel, mix 0.1": ("dual-gumbel", 1, {"mix": 0.1}),
    "dual-gumbel, mix 0.25": ("dual-gumbel", 1, {"mix": 0.25}),
    "sglang-gumbel, two keys": ("sglang-gumbel", 2, {}),
    "synthid-deepmind, 30 layers": ("synthid-deepmind", 30, {}),
    "synthid-deepmind, 15 layers": ("synthid-deepmind", 15, {}),
    "synthid-hf, 30 layers": ("synthid-hf", 30, {}),
    "synthid-hf, 15 layers": ("synthid-hf", 15, {}),
    "synthid-hf, 8 layers": ("synthid-hf", 8, {}),
    "kgw": ("kgw", 1, {}),
    "synthid, 32 layers": ("synthid", 1, {}),
}


def watermark(row, key):
    if ROWS[row] is None:
        return None
    scheme, count, params = ROWS[row]
    numbers = np.random.default_rng([key, *row.encode()]).integers(2**63, size=count).tolist()
    return wmk.Watermark(numbers, scheme=scheme, tokenizer=MODEL, **params)


def sample(model, prompt, marks):
    """A reply's ids for each mark. Replies that are the same so far share one row of the model."""
    marker, replies = wmk.BatchWatermarker(), [[] for _ in marks]
    for number, mark in enumerate(marks):
        marker.add(number, mark)
    live, rows = list(range(len(marks))), [0] * len(marks)
    ids, cache = torch.tensor([model.prompt_ids(prompt, raw=False)]), None
    mask = torch.ones_like(ids)
    for _ in range(TOKENS):
        logits, cache = model.forward(ids, keep=1, mask=mask, cache=cache)
        marked = marker.apply(live, wmk.warp(logits[:, 0], wmk.Sampling())[rows], in_place=True)
        top, candidates = marked.topk(wmk.Sampling().top_k)
        tokens = candidates.gather(1, torch.multinomial(top.softmax(1), 1))[:, 0].tolist()
        marker.advance(live, tokens)
        drawn = zip(live, rows, tokens, strict=True)
        steps = {number: (row, t) for number, row, t in drawn if t not in model.stop_tokens}
        if not steps:
            break
        for number, (_, token) in steps.items():
            replies[number].append(token)
        branches = sorted(set(steps.values()))
        live, rows = list(steps), [branches.index(step) for step in steps.values()]
        parents, ids = torch.tensor(branches).T
        if parents.tolist() != list(range(len(mask))):
            cache.reorder_cache(parents)
        ids, mask = ids[:, None], torch.ones(len(ids), mask.shape[1] + 1, dtype=torch.long)
    return replies


def kept(path, work):
    """What `work(key, rows)` gives for each row and key. Only what the file lacks is computed."""
    found = {(r["row"], r["key"]): r["value"] for r in read_rows(path)} if path.exists() else {}
    for key in range(KEYS):
        if rows := [row for row in ROWS if (row, key) not in found]:
            values = work(key, rows)
            with path.open("a") as out:
                for row, value in zip(rows, values, strict=True):
                    found[row, key] = value
                    print(json.dumps({"row": row, "key": key, "value": value}), file=out)
    return {row: [found[row, key] for key in range(KEYS)] for row in ROWS}


def replies_in(folder):
    def generate(key, rows):
        torch.manual_seed(key)
        marks = [mark for row in rows for mark in [watermark(row, key)] * REPLIES]
        replies = sample(load_model(MODEL, "cpu"), PROMPTS[key % len(PROMPTS)], marks)
        return [replies[at : at + REPLIES] for at in range(0, len(replies), REPLIES)]

    folder.mkdir(parents=True, exist_ok=True)
    return kept(folder / "replies.jsonl", generate)


def variety(arguments):
    """Of one prompt's replies under one key."""
    decode = load_tokenizer(MODEL).decode
    for row, by_key in replies_in(arguments.folder).items():
        half, whole = (
            spread([len({decode(np.array(ids[:cut])) for ids in own}) for own in by_key])
            for cut in (TOKENS // 2, TOKENS)
        )
        shared = np.mean([overlap([decode(np.array(ids)) for ids in own]) for own in by_key])
        yield f"{row}: distinct {whole}, in the first half {half}; overlap {shared:.0%}"


def strength(arguments):
    """Each key has the same weight, however many of its replies are copies."""
    for row, by_key in replies_in(arguments.folder).items():
        if ROWS[row]:
            detectors = (wmk.Detector(watermark(row, key)) for key in range(KEYS))
            found = [d.detect_many(own) for d, own in zip(detectors, by_key, strict=True)]
            detected = [np.mean([r.verdict == "detected" for r in own]) for own in found]
            digits = [np.mean([-r.log10_p for r in own]) for own in found]
            yield (
                f"{row}: detected {with_error(np.array(detected) * 100)}%, "
                f"-log10 p {with_error(digits)}"
            )


def perplexity(arguments):
    replies = replies_in(arguments.folder)

    def judge(key, rows):
        model = load_model(JUDGE, "cpu")
        prompt = model.prompt_ids(PROMPTS[key % len(PROMPTS)], raw=False)
        batches = (TokenBatch.of(list(map(np.uint32, replies[row][key][:JUDGED]))) for row in rows)
        return [
            float(predict(model, [prompt] * JUDGED, b, 1.0, 1).surprises.mean()) for b in batches
        ]

    surprises = np.array(list(kept(arguments.folder / "surprises.jsonl", judge).values()))
    # Every row has the same prompts, so how hard each one is adds nothing to a row's error.
    for row, own in zip(ROWS, surprises - surprises.mean(0) + surprises.mean(), strict=True):
        low, high = np.exp(stats.t.interval(0.95, KEYS - 1, own.mean(), stats.sem(own)))
        yield f"{row}: {np.exp(own.mean()):.1f} ({low:.1f} to {high:.1f})"


def false_differences(arguments):
    """How often --control calls a difference real, between two draws from the unmarked replies.

    Most ran to the limit, so each is cut at its second full stop, which gives lengths that vary.
    """
    by_prompt, decode = {prompt: [] for prompt in PROMPTS}, load_tokenizer(MODEL).decode
    for key, own in enumerate(replies_in(arguments.folder)["no mark"]):
        texts = (decode(np.array(ids)) for ids in own)
        by_prompt[PROMPTS[key % len(PROMPTS)]] += [".".join(t.split(".")[:2]) for t in texts]
    setup, random = examiner_of(wmk.Detector(key=1)).setup, np.random.default_rng(0)
    for each in (2, 8):
        real = []
        for _ in range(DRAWS):
            drawn = [
                Document(texts[at], prompt=prompt)
                for prompt, texts in by_prompt.items()
                for at in random.permutation(len(texts))[: 2 * each]
            ]
            cost = measure_cost(setup, drawn[::2], drawn[1::2])
            real.append([own.real for _, own in differences(cost)])
        shares = ", ".join(f"{share:.1%}" for share in np.mean(real, 0))
        yield f"{each} replies a prompt: any {np.any(real, 1).mean():.1%}; each {shares}"


def step_time(arguments):
    """Marking as a share of the model's own step, in CPU time. transformers marks for itself."""
    model = load_model(MODEL, "cpu")
    ids = torch.tensor([model.prompt_ids(PROMPTS[0], raw=False)] * BATCH)
    logits, cache = model.forward(ids, keep=1, mask=torch.ones_like(ids))
    warped, numbers = wmk.warp(logits[:, 0], wmk.Sampling()), list(range(BATCH))

    def step():
        mask = torch.ones(BATCH, cache.get_seq_length() + 1, dtype=torch.long)
        model.forward(ids[:, -1:], keep=1, mask=mask, cache=cache)

    def marking(mark):
        if mark.scheme in Transformers.schemes:
            settings = {"watermarking_config": Transformers().settings(mark)}
            config = transformers.GenerationConfig(**settings).watermarking_config
            return partial(config.construct_processor(model.vocabulary_size, "cpu"), ids, warped)
        marker = wmk.BatchWatermarker(mark)
        for tokens in ids.T[:8]:
            marker.advance(numbers, tokens)
        return partial(marker.apply, numbers, warped)

    works = {row: marking(watermark(row, 0)) if ROWS[row] else step for row in ROWS}
    seconds = timed_in_turns(works, arguments.runs, time.process_time)
    for row, own in seconds.items():
        yield f"{row}: {spread(own * 1e3)} ms, {spread(100 * own / seconds['no mark'])}% of a step"


def with_error(by_key):
    """The mean, and its 95% interval's reach."""
    return f"{np.mean(by_key):.1f} +-{stats.t.ppf(0.975, KEYS - 1) * stats.sem(by_key):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="where replies are kept, so that a run can resume"
    )
    parser.add_argument("--runs", type=int, default=5)
    sections = (variety, strength, perplexity, false_differences, step_time)
    run_sections({section.__name__: section for section in sections}, parser)
