"""The whole command, from file to report: on chat replies, on prose, and on single documents.

python benchmarks/scaling.py prose.jsonl --chat answers.jsonl --peer .venv-peer/bin/python
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import (
    MODEL,
    chat,
    completion,
    gateway_record,
    in_turns,
    installs,
    prose,
    run_sections,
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
PEER = Path(__file__).with_name("tokenize_only.py")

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
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, sum(used[:2]), used.ru_maxrss)
"""


class Costs(NamedTuple):
    """With a value for each run."""

    parents_share: np.ndarray
    seconds: np.ndarray
    cpu_seconds: np.ndarray
    megabytes: np.ndarray  # of the largest process

    def __str__(self) -> str:
        times = f"{spread(self.seconds)} s, {spread(self.cpu_seconds)} CPU-s"
        return f"{times}, {spread(self.megabytes)} MB"


def measured(*command, **variables) -> list[float]:
    """What the command prints, and then its seconds, CPU-seconds and megabytes."""
    between = [sys.executable, "-c", _BETWEEN, *map(str, command)]
    ran = subprocess.run(between, capture_output=True, env=os.environ | variables, check=True)
    *numbers, peak = map(float, ran.stdout.split()[-4:])
    return [*numbers, peak / (1e6 if sys.platform == "darwin" else 1e3)]


def wmk(python: str, *command, **variables) -> list[float]:
    """One run's `Costs`. With -P, another install's Python does not import this folder's wmk."""
    return measured(python, "-P", "-c", _MEASURED, *command, **variables)


def detect(python: str, path: Path, *flags, **variables) -> list[float]:
    report = ("--format", "jsonl", "-o", os.devnull)
    return wmk(python, "detect", path, "--key", 42, *report, *flags, **variables)


def compared(arguments, cases: dict, logs: dict | None = None, tokenizer: str = MODEL):
    """Each case takes a Python, and gives one run's `Costs`. `logs` has its file, for the peer."""
    measures = {
        (name, install): partial(case, python)
        for name, case in cases.items()
        for install, python in installs(arguments).items()
    }
    if logs and arguments.peer:
        (definition := FOLDER / "tokenizer.json").write_bytes(load_tokenizer(tokenizer).definition)
        for name, log in logs.items():
            measures[name, "peer"] = partial(peer, arguments.peer, log, definition)
    costs = {which: Costs(*found.T) for which, found in in_turns(measures, arguments.runs).items()}
    for name in cases:
        cost = costs[name, "this"]
        yield f"{name}: {cost}"
        if other := costs.get((name, "other")):
            sooner, leaner = other.seconds / cost.seconds, other.cpu_seconds / cost.cpu_seconds
            yield f"    the other install: {other}"
            yield f"    this is {spread(sooner)}x as fast, or {spread(leaner)}x by CPU time"
        if script := costs.get((name, "peer")):
            yield f"    the peer: {script}; wmk takes {spread(cost.seconds / script.seconds)}x that"
        if one := costs.get((f"{name}, one core", "this")):
            share = f"the parent has {spread(100 * cost.parents_share)}% of the CPU time"
            yield f"    {spread(one.seconds / cost.seconds)}x one core; {share}"


def peer(python: str, log: Path, definition: Path) -> list[float]:
    return [1, *measured(python, PEER, log, definition)]


@cache
def prose_file(corpus: Path, megabytes: float) -> Path:
    return write_prose(corpus, megabytes, FOLDER / f"{megabytes}.jsonl")


def chat_replies(arguments):
    if not arguments.chat:
        yield "skipped, since no --chat was given"
        return
    flags = ("--tokenizer", arguments.chat_tokenizer)
    numbered = list(enumerate(chat(arguments.chat, arguments.megabytes)))
    bare, logged = (
        write_rows(starmap(shape, numbered), FOLDER / f"{shape.__name__}.jsonl")
        for shape in (completion, gateway_record)
    )
    yield f"{len(numbered):,} replies, on {core_count()} cores"
    cases = {
        "completions": lambda python: detect(python, bare, *flags),
        "a gateway's records": lambda python: detect(python, logged, *flags),
    }
    logs = dict(zip(cases, (bare, logged), strict=True))
    yield from compared(arguments, cases, logs, arguments.chat_tokenizer)


def prose_rows(arguments):
    path = prose_file(arguments.corpus, arguments.megabytes)
    cases = {
        "prose": lambda python: detect(python, path),
        "prose, one core": lambda python: detect(python, path, "--jobs", 1),
    }
    yield from compared(arguments, cases, {"prose": path})


def sentencepiece(arguments):
    path = prose_file(arguments.corpus, arguments.megabytes)
    cases = {"XLM-R": lambda python: detect(python, path, "--tokenizer", XLM_R)}
    yield from compared(arguments, cases, {"XLM-R": path}, XLM_R)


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
    parser.add_argument("--peer", help="the Python of an environment for tokenize_only.py")
    sections = (chat_replies, prose_rows, sentencepiece, cold_start, one_document)
    run_sections({section.__name__: section for section in sections}, parser)
