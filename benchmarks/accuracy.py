"""False alarms and power, on a folder of corpora.

The folder has wmk.toml; ENTRY.jsonl for each entry, with `text`, `prompt` and `token_ids`;
unmarked.jsonl, by the same model; and human.jsonl, whose news articles have ids that start with
`news`.
"""

import argparse
import random
import textwrap
from pathlib import Path

import numpy as np
from common import MODEL, read_rows, run_sections

import wmk
from wmk.text.tokenizer import load_tokenizer

SCORES = ("mean", "weighted-mean", "bayesian")
CYRILLIC = dict(zip("aeopcx", "\u0430\u0435\u043e\u0440\u0441\u0445", strict=True))


def texts(arguments, name):
    return [row["text"] for row in read_rows(arguments.folder / f"{name}.jsonl")]


def entry(arguments, name="synthid"):
    return wmk.load_watermarks(arguments.folder / "wmk.toml", name=name)[0]


def rekeyed(mark, seed):
    many = mark.scheme in ("synthid-hf", "synthid-deepmind")
    key = np.random.default_rng(seed).integers(2**63, size=30 if many else 1).tolist()
    return wmk.Watermark(
        key, scheme=mark.scheme, name=mark.name, tokenizer=mark.tokenizer, **mark.params
    )


def flagged(results, alpha=0.01):
    return f"{np.mean([result.p_value <= alpha for result in results]):.2%}"


def under_keys(marks, documents, keys, prompts=None, **options):
    detectors = (
        wmk.Detector([rekeyed(m, 100 * k + i) for i, m in enumerate(marks)], **options)
        for k in range(keys)
    )
    return [r for detector in detectors for r in detector.detect_many(documents, prompts=prompts)]


def false_alarms(arguments):
    human = texts(arguments, "human")
    for score in SCORES:
        yield f"{score}, 10 keys: {flagged(under_keys([entry(arguments)], human, 10, score=score))}"
    marks = wmk.load_watermarks(arguments.folder / "wmk.toml")
    yield f"all entries, 4 sets of keys: {flagged(under_keys(marks, human, 4))}"
    yield f"--locate, 5 keys: {flagged(under_keys([entry(arguments)], human, 5, locate=True))}"
    signs = [result.tampering for result in wmk.Detector(key=1).detect_many(human)]
    yield f"texts with signs of tampering: {sum(map(bool, signs))} of {len(human)}"


def long_text(arguments):
    ids = load_tokenizer(MODEL).encode(["\n\n".join(texts(arguments, "human"))]).ids[:600_000]
    cases = [(name, None, 200) for name in ("synthid", "gumbel", "dual-gumbel", "synthid-deepmind")]
    cases += [("synthid-hf", score, 200) for score in SCORES] + [
        ("kgw", None, 150),
        ("kgw-selfhash", None, 40),
    ]
    for name, score, keys in cases:
        mark = entry(arguments, name)
        if mark.scheme == "synthid-hf":  # CUDA's table is the lopsided one
            mark = wmk.Watermark([1], scheme=mark.scheme, rng="cuda")
        p = np.array([result.p_value for result in under_keys([mark], [ids], keys, score=score)])
        yield f"{name} {score or ''}: {(p <= 0.01).sum()} of {keys} keys; mean p {p.mean():.2f}"


def attribution(arguments):
    marks = wmk.load_watermarks(arguments.folder / "wmk.toml")
    detector, stems = wmk.Detector(marks), [*(m.name for m in marks), "mini-sglang", "unmarked"]
    for path in (arguments.folder / f"{stem}.jsonl" for stem in stems):
        names = [result.watermark for result in detector.detect_many(texts(arguments, path.stem))]
        yield f"{path.stem}: { {name: names.count(name) for name in dict.fromkeys(names)} }"
    for score in SCORES:
        results = wmk.Detector(entry(arguments), score=score).detect_many(
            texts(arguments, "synthid")
        )
        yield f"synthid alone, {score}: {flagged(results, 0.001)} at alpha 0.001"


def locating(arguments):
    news = [
        r["text"] for r in read_rows(arguments.folder / "human.jsonl") if r["id"].startswith("news")
    ]
    chance, documents, places = random.Random(0), [], []
    for passage in texts(arguments, "synthid"):
        filler = " ".join(chance.sample(news, 15))[:22_500]  # about 5,000 tokens
        at = filler.find(". ", chance.randrange(len(filler) - 500)) + 2
        documents.append(f"{filler[:at]}{passage} {filler[at:]}")
        places.append((at, at + len(passage)))
    whole = wmk.Detector(entry(arguments), locate=False).detect_many(documents)
    results = wmk.Detector(entry(arguments), locate=True).detect_many(documents)
    overlaps = []
    for result, (start, end) in zip(results, places, strict=True):
        found, true = (
            {c for s in result.spans for c in range(s.start, s.end)},
            set(range(start, end)),
        )
        overlaps += [len(found & true) / len(found | true)] if found else []
    yield f"whole text: {flagged(whole, 0.001)}"
    yield f"--locate: {flagged(results, 0.001)}, mean IoU {np.mean(overlaps):.3f}"


def tampering(arguments):
    chance = random.Random(0)

    def sometimes(change, share):
        return lambda text: "".join(change(c) if chance.random() < share else c for c in text)

    attacks = {
        "untouched": str,
        "30% Cyrillic": sometimes(lambda c: CYRILLIC.get(c, c), 0.3),
        "10% invisible": sometimes(
            lambda c: c + chance.choice("\u200b\u200c\u200d\u2060\ufeff\xad"), 0.1
        ),
        "no-break spaces": lambda text: text.replace(" ", "\xa0"),
        "thin spaces": lambda text: text.replace(" ", "\u2009"),
        "doubled spaces": lambda text: text.replace(" ", "  "),
        "lines wrapped at 40": lambda text: "\n".join(
            textwrap.fill(p, 40) for p in text.split("\n")
        ),
        "all refilled at 40": lambda text: textwrap.fill(text, 40),
    }
    for name, attack in attacks.items():
        changed = list(map(attack, texts(arguments, "synthid")))
        raw, cleaned = (
            wmk.Detector(entry(arguments), clean=c).detect_many(changed) for c in (False, True)
        )
        signs = sum(bool(result.tampering or result.reformatting) for result in cleaned)
        yield f"{name}: {flagged(raw, 0.001)}, cleaned {flagged(cleaned, 0.001)}; {signs} signs"


def pooling(arguments):
    rows = read_rows(arguments.folder / "synthid.jsonl")[:100]
    fragments, detector = [row["token_ids"][50:62] for row in rows], wmk.Detector(entry(arguments))
    alone, pooled = (
        flagged(detector.detect_many(fragments), 0.001),
        detector.detect_pooled(fragments),
    )
    yield f"100 fragments of 12 tokens: {alone} alone; pooled log10 p {pooled.log10_p:.0f}"
    letters = [f"Invoice {n}. {texts(arguments, 'unmarked')[0]}" for n in range(200)]
    results = [wmk.Detector(key=key).detect_pooled(letters) for key in range(200)]
    yield f"200 form letters, pooled, over 200 keys: {flagged(results)}"


def model_power(arguments):
    for name in ("synthid", "gumbel"):
        rows, mark = read_rows(arguments.folder / f"{name}.jsonl"), entry(arguments, name)
        batch = load_tokenizer(MODEL).encode([row["text"] for row in rows])
        openings = [batch[i][:25] for i in range(len(rows))]
        windows = [batch[i][at : at + 25] for i in range(len(rows)) for at in (40, 120)]
        standard, modelled = wmk.Detector(mark), wmk.Detector(mark, model=MODEL, temperature=0.7)
        prompted = modelled.detect_many(openings, prompts=[row["prompt"] for row in rows])
        for label, ids, results in (
            ("openings, prompt", openings, prompted),
            ("windows, no prompt", windows, modelled.detect_many(windows)),
        ):
            yield f"{name}, {label}: {flagged(standard.detect_many(ids))}, model {flagged(results)}"


def model_false_alarms(arguments):
    """The model reads each text once, and every key is then replayed on its predictions."""
    from wmk.detector.hypotheses import Setup
    from wmk.detector.settings import Settings
    from wmk.detector.trials.model.replay import replay_trial
    from wmk.generation.model import load_model
    from wmk.generation.predictions import predict

    model, rows = load_model(MODEL, "cpu"), read_rows(arguments.folder / "unmarked.jsonl")
    own = [model.prompt_ids(row["prompt"], raw=False) for row in rows]
    cases = {
        "unmarked, own prompt": (texts(arguments, "unmarked"), own, 0.7),
        "unmarked, wrong prompt, temperature 1.5": (texts(arguments, "unmarked"), own[::-1], 1.5),
        "human, temperature 0.3": (texts(arguments, "human")[::50][:64], [[]] * 64, 0.3),
    }
    for label, (given, prompts, temperature) in cases.items():
        whole = load_tokenizer(MODEL).encode(given)
        batch = type(whole).of([whole[i][:25] for i in range(len(whole))])
        predictions = predict(model, prompts, batch, temperature, 100)
        for name in ("synthid", "gumbel"):
            p = []
            for seed in range(60):
                (hypothesis,) = Setup.of(
                    [rekeyed(entry(arguments, name), seed)], Settings()
                ).hypotheses
                trial = replay_trial(hypothesis, batch, predictions, np.arange(len(batch)))
                p += np.exp(trial.log_p).tolist()
            yield f"{label}, {name}, 60 keys: {np.mean(np.array(p) <= 0.01):.2%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sections = (
        false_alarms,
        long_text,
        attribution,
        locating,
        tampering,
        pooling,
        model_power,
        model_false_alarms,
    )
    run_sections({section.__name__: section for section in sections}, parser)
