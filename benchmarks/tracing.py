"""`wmk trace` beside `wmk detect`, and the search of tenants: its speed, and what it finds."""

import argparse
import json
import math
import random
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from common import WMK, read_rows, run_sections, write_prose

import wmk
from wmk.schemes.watermark import under_key
from wmk.text.tokenizer import load_tokenizer

SCRATCH = tempfile.TemporaryDirectory()
ALPHA = 0.001
TENANTS_SHARE = 0.9  # of an entry's alpha


def cpu_seconds(work) -> float:
    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    work()
    return used() - before


def in_turn(works: dict, repeats: int) -> dict[str, float]:
    """Each one's median CPU time."""
    rounds = [[cpu_seconds(work) for work in works.values()] for _ in range(repeats)]
    return dict(zip(works, map(median, zip(*rounds, strict=True)), strict=True))


def watermark_and_ids(arguments) -> tuple[wmk.Watermark, list[np.ndarray]]:
    (mark,) = wmk.load_watermarks(arguments.config, name=arguments.watermark)
    batch = load_tokenizer(mark.tokenizer).encode([r["text"] for r in read_rows(arguments.marked)])
    return mark, [batch[number] for number in range(len(batch))]


def trace(arguments):
    folder = Path(SCRATCH.name)
    log = write_prose(arguments.human, arguments.megabytes, folder / "log.jsonl")

    def command(*words):
        words = [WMK, *map(str, words), "--format", "jsonl"]
        return lambda: subprocess.run(words, capture_output=True, check=True)

    works = {"detect": command("detect", log, "--key", 1)}
    for count in (1, 50):
        rows = read_rows(arguments.marked)[:count]
        suspects = folder / f"{count}.jsonl"
        suspects.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
        works[f"trace, {count} suspects"] = command("trace", suspects, "--in", log)
    seconds = in_turn(works, arguments.repeats)
    for name, own in seconds.items():
        yield f"{name}: {own:.1f} CPU-seconds, {own / seconds['detect']:.2f} of detect's"


def sources(arguments):
    """Of 100 texts, each made of a sentence from eight different replies."""
    rng, rows = random.Random(0), read_rows(arguments.marked)
    sentences = [
        [s for s in re.split(r"(?<=[.!?])\s+|\n+", row["text"]) if len(s.split()) >= 14]
        for row in rows
    ]
    usable = [line for line, own in enumerate(sentences, 1) if own]
    spliced = [{n: rng.choice(sentences[n - 1]) for n in rng.sample(usable, 8)} for _ in range(100)]
    suspects = Path(SCRATCH.name) / "spliced.jsonl"
    suspects.write_text("".join(json.dumps({"text": " ".join(s.values())}) + "\n" for s in spliced))
    words = [WMK, "trace", suspects, "--in", arguments.marked, "--format", "jsonl"]
    records = subprocess.run(words, capture_output=True, check=True).stdout.splitlines()
    named = [{source["line"] for source in json.loads(record)["sources"]} for record in records]
    right = sum(len(lines & own.keys()) for lines, own in zip(named, spliced, strict=True))
    yield f"{right} of 800 sentences get their record; {sum(map(len, named)) - right} name another"


def search(arguments):
    """Beside entries that are tested one by one, as those of a short list are."""
    mark, texts = watermark_and_ids(arguments)
    ids = (f"tenant-{number}" for number in range(1_000_000))
    settings = {"scheme": mark.scheme, "tokenizer": mark.tokenizer}
    tenants = wmk.Detector(wmk.Watermark(1, tenants=ids, **settings))
    entries = wmk.Detector([wmk.Watermark(key, name=str(key), **settings) for key in range(250)])
    works = {
        1_000_000: lambda: tenants.detect(texts[0][:200]),
        250: lambda: entries.detect(texts[0][:200]),
    }
    yield f"first text: {cpu_seconds(works[1_000_000]):.1f} CPU-seconds"
    works[250]()
    seconds = in_turn(works, arguments.repeats)
    yield f"each further text: {seconds[1_000_000]:.1f} CPU-seconds"
    yield f"keys a second, as a ratio: {4000 * seconds[250] / seconds[1_000_000]:.0f}"


def lengths(arguments):
    """Worked out from the p-values under the one right key."""
    mark, texts = watermark_and_ids(arguments)
    for length in (50, 100, 150, 200, 300):
        cut = [ids[:length] for ids in texts if len(ids) >= 0.95 * length]
        log10_p = np.array([result.log10_p for result in wmk.Detector(mark).detect_many(cut)])
        if len(cut) >= len(texts) / 2:
            shares = (
                f"{count:,}: {np.mean(log10_p <= math.log10(ALPHA * TENANTS_SHARE / count)):.0%}"
                for count in (10, 1000, 1_000_000)
            )
            yield f"{length} tokens, {len(cut)} texts, by tenants: {', '.join(shares)}"


def ranking(arguments):
    """What is lost by testing only the keys that rank best, among 10,000."""
    mark, texts = watermark_and_ids(arguments)
    others = [under_key(mark, key, mark.tokenizer) for key in range(9999)]
    for number, other in enumerate(others):
        other.name = str(number)
    human = load_tokenizer(mark.tokenizer).encode([r["text"] for r in read_rows(arguments.human)])
    cases = {
        "40 tokens": [ids[:40] for ids in texts],
        "80 tokens": [ids[:80] for ids in texts],
        "first half unmarked": [
            np.append(human[n][:100], ids[:100]) for n, ids in enumerate(texts)
        ],
    }
    for name, cut in cases.items():
        alone = wmk.Detector(mark, alpha=ALPHA / 10_000, score=arguments.score).detect_many(cut)
        among = wmk.Detector([*others, mark], alpha=ALPHA, score=arguments.score).detect_many(cut)
        found = [sum(r.watermark == mark.name for r in results) for results in (alone, among)]
        yield f"{name}: testing every key finds {found[0]}, and the search {found[1]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("marked", type=Path, help="JSON Lines of marked text")
    parser.add_argument("human", type=Path, help="JSON Lines of unmarked text")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--watermark", default="synthid")
    parser.add_argument("--score")
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    run_sections(
        {work.__name__: work for work in (trace, sources, search, lengths, ranking)}, parser
    )
