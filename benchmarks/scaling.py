"""The whole command, from file to report: on chat replies, on prose, and on single documents.

python benchmarks/scaling.py prose.jsonl --chat answers.jsonl --chat-tokenizer tokenizer.json
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from itertools import islice, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers
from common import (
    MODEL,
    chat,
    completion,
    gateway_record,
    in_turns,
    installs,
    prose,
    run_sections,
    seconds_of,
    speed_parser,
    spread,
    write_prose,
    write_rows,
)
from huggingface_hub.constants import HF_HUB_CACHE

from wmk.core.cores import core_count
from wmk.text.tokenizer import load_tokenizer

XLM_R = "FacebookAI/xlm-roberta-base"
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
PEER_MEGABYTES = 5  # `tokenizers` takes time in proportion, so a part of the text serves

# The command, and then its own share of the CPU time.
_MEASURED = """
import atexit, resource, sys
from wmk.cli import main
def report():
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(sum(own[:2]) / sum(own[:2] + workers[:2]))
atexit.register(report)
main()
"""
# A child's peak memory starts from its parent's size, so a small process stands between.
_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Costs(NamedTuple):
    """With a value for each run."""

    parents_share: np.ndarray
    seconds: np.ndarray
    megabytes: np.ndarray  # of the largest process

    def __str__(self) -> str:
        return f"{spread(self.seconds)} s, {spread(self.megabytes)} MB"


def wmk(python: str, *command, **variables) -> list[float]:
    """One run's `Costs`. With -P, another install's Python does not import this folder's wmk."""
    ran = subprocess.run(
        [sys.executable, "-c", _BETWEEN, python, "-P", "-c", _MEASURED, *map(str, command)],
        capture_output=True,
        env=os.environ | variables,
        check=True,
    )
    share, seconds, peak = map(float, ran.stdout.split()[-3:])
    return [share, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)]


def detect(python: str, path: Path, *flags, **variables) -> list[float]:
    report = ("--format", "jsonl", "-o", os.devnull)
    return wmk(python, "detect", path, "--key", 42, *report, *flags, **variables)


def compared(arguments, cases: dict, peer=None):
    """Each case takes a Python, and gives one run's `Costs`. `peer` gives its own seconds."""
    measures = {
        (name, install): partial(case, python)
        for name, case in cases.items()
        for install, python in installs(arguments).items()
    }
    found = in_turns(measures | ({"peer": peer} if peer else {}), arguments.runs)
    costs = {which: Costs(*found[which].T) for which in measures}
    if peer:
        yield f"tokenizers alone: {spread(found['peer'])} s"
    for (name, install), cost in costs.items():
        said = [f"{name}: {cost}" if install == "this" else f"    the other install: {cost}"]
        if install != "this":
            said.append(f"this is {spread(cost.seconds / costs[name, 'this'].seconds)}x as fast")
        if peer:
            said.append(f"{spread(found['peer'] / cost.seconds)}x tokenizers")
        if one := costs.get((f"{name}, one core", install)):
            said.append(f"{spread(one.seconds / cost.seconds)}x one core")
            said.append(f"the parent has {spread(100 * cost.parents_share)}% of the CPU time")
        yield "; ".join(said)


def tokenizing(name: str, texts, megabytes: float):
    """`tokenizers` alone, on all cores, with the tokenizer loaded and the text in memory."""
    sample = list(texts(PEER_MEGABYTES))
    oracle = tokenizers.Tokenizer.from_str(load_tokenizer(name).definition.decode())

    def encode() -> None:
        remaining = iter(sample)
        while batch := list(islice(remaining, 4096)):
            oracle.encode_batch_fast(batch, add_special_tokens=False)

    return lambda: seconds_of(encode) * megabytes / PEER_MEGABYTES


@cache
def prose_file(corpus: Path, megabytes: float) -> Path:
    return write_prose(corpus, megabytes, FOLDER / f"{megabytes}.jsonl")


def chat_replies(arguments):
    if not arguments.chat:
        yield "skipped, since no --chat was given"
        return
    texts, flags = partial(chat, arguments.chat), ("--tokenizer", arguments.chat_tokenizer)
    numbered = list(enumerate(texts(arguments.megabytes)))
    bare, logged = (
        write_rows(starmap(shape, numbered), FOLDER / f"{shape.__name__}.jsonl")
        for shape in (completion, gateway_record)
    )
    yield f"{len(numbered):,} replies, on {core_count()} cores"
    cases = {
        "completions": lambda python: detect(python, bare, *flags),
        "a gateway's records": lambda python: detect(python, logged, *flags),
    }
    peer = tokenizing(arguments.chat_tokenizer, texts, arguments.megabytes)
    yield from compared(arguments, cases, peer)


def prose_rows(arguments):
    path = prose_file(arguments.corpus, arguments.megabytes)
    cases = {
        "prose": lambda python: detect(python, path),
        "prose, one core": lambda python: detect(python, path, "--jobs", 1),
    }
    peer = tokenizing(MODEL, partial(prose, arguments.corpus), arguments.megabytes)
    yield from compared(arguments, cases, peer)


def sentencepiece(arguments):
    path = prose_file(arguments.corpus, arguments.megabytes)
    peer = tokenizing(XLM_R, partial(prose, arguments.corpus), arguments.megabytes)
    cases = {"XLM-R": lambda python: detect(python, path, "--tokenizer", XLM_R)}
    yield from compared(arguments, cases, peer)


def cold_start(arguments):
    def cold(path: Path, python: str) -> list[float]:
        with tempfile.TemporaryDirectory() as empty:
            caches = {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty}
            return detect(python, path, **caches, HF_HUB_CACHE=HF_HUB_CACHE)

    sizes = (5, arguments.megabytes)
    cases = {f"{size} MB": partial(cold, prose_file(arguments.corpus, size)) for size in sizes}
    yield from compared(arguments, cases)


def one_document(arguments):
    cases = {}
    for name, megabytes in (("one page", 0.003), ("5 MB", 5)):
        (path := FOLDER / f"{name}.txt").write_text("\n\n".join(prose(arguments.corpus, megabytes)))
        cases[name] = lambda python, path=path: wmk(python, "detect", path, "--key", 42)
    yield from compared(arguments, cases)


if __name__ == "__main__":
    parser = speed_parser(__doc__)
    parser.add_argument("--chat", type=Path, help="JSON Lines of a chat model's answers, as `text`")
    parser.add_argument("--chat-tokenizer", default=MODEL, help="that model's")
    parser.add_argument("--megabytes", type=int, default=120, help="in millions of characters")
    parser.add_argument("--against", help="the Python of another install of wmk")
    sections = (chat_replies, prose_rows, sentencepiece, cold_start, one_document)
    run_sections({section.__name__: section for section in sections}, parser)
