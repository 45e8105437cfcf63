"""The library's speed from token ids to results, beside peers in the same run."""

import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import (
    LAYER_KEYS,
    MODEL,
    WMK,
    in_turns,
    installs,
    prose,
    run_sections,
    speed_parser,
    spread,
    timed_in_turns,
    write_rows,
)

import wmk
from wmk.text.tokenizer import load_tokenizer

TOKENS, LONG = 200, 1000
SCRATCH = tempfile.TemporaryDirectory()

# Prints the median seconds for the ids in a file, in whichever install runs it.
_TIMED = """
import statistics, sys, timeit, numpy, wmk
detector, ids = wmk.Detector(key=42), list(numpy.load(sys.argv[1]))
timer = timeit.Timer(lambda: detector.detect_many(ids), "gc.enable()")
print(statistics.median(timer.repeat(22, 1)[2:]))
"""


@cache
def id_rows(corpus: Path, documents: int, tokens: int = TOKENS):
    texts = list(prose(corpus, documents * tokens * 5 / 1e6))
    return load_tokenizer(MODEL).encode(texts).ids[: documents * tokens].reshape(-1, tokens)


def rates(cases: dict, runs: int) -> dict:
    """In M tokens/s, for each run. A case is a function, and the documents that it takes."""
    works = {name: partial(detect, documents) for name, (detect, documents) in cases.items()}
    seconds = timed_in_turns(works, runs)
    return {name: sum(map(len, cases[name][1])) / seconds[name] / 1e6 for name in cases}


def beside_peer(cases: dict, peer: tuple, runs: int):
    found = rates(cases | {"transformers": peer}, runs)
    theirs = found.pop("transformers")
    yield f"transformers: {spread(theirs)} M tokens/s"
    for name, ours in found.items():
        yield f"{name}: {spread(ours)} M tokens/s; {spread(ours / theirs)}x transformers"


def detect_many(key=42, **options):
    return wmk.Detector(key=key, **options).detect_many


def ids_to_results(arguments):
    import peers

    ids, score = id_rows(arguments.corpus, 10_000), peers.synthid_scorer(TOKENS)
    rows = list(ids)
    cases = {
        "synthid": (detect_many(), rows),
        "synthid, as lists": (detect_many(), ids.tolist()),
        "synthid, Bayesian": (detect_many(score="bayesian"), rows),
        "gumbel": (detect_many(scheme="gumbel"), rows),
        "dual-gumbel": (detect_many(scheme="dual-gumbel"), rows),
        "synthid-deepmind": (detect_many(LAYER_KEYS, scheme="synthid-deepmind"), rows),
        "synthid-hf": (detect_many(LAYER_KEYS, scheme="synthid-hf"), rows),
    }
    by_batch = {n: (lambda given, n=n: list(score(given, n)), ids[:2048]) for n in (64, 256, 1024)}
    trial = rates(by_batch, 1)
    yield from beside_peer(cases, by_batch[max(trial, key=lambda n: trial[n][0])], arguments.runs)


def green_lists(arguments):
    import peers

    ids, key = id_rows(arguments.corpus, 25), 15485863
    for seeding, width in (("lefthash", 1), ("selfhash", 2)):
        params = {"seeding": seeding, "context_width": width}
        cases = {seeding: (detect_many(key, scheme="kgw", params=params, locate=False), list(ids))}
        # A new detector for each run, since its cache would otherwise hold every answer.
        peer = (lambda given, seeding=seeding: peers.kgw_scorer(key, seeding)(given), ids)
        yield from beside_peer(cases, peer, arguments.runs)


def search(arguments):
    rows = list(id_rows(arguments.corpus, 4000, LONG))
    for scheme, key in (("synthid", 42), ("gumbel", 42), ("synthid-hf", LAYER_KEYS)):
        choices = {"whole": False, "searched": None}
        cases = {n: (detect_many(key, scheme=scheme, locate=c), rows) for n, c in choices.items()}
        whole, searched = rates(cases, arguments.runs).values()
        yield (
            f"{scheme}: the whole sum {spread(whole)} M tokens/s; with the search "
            f"{spread(searched)}, which is {spread(searched / whole)} of that"
        )


def many_keys(arguments):
    texts = list(prose(arguments.corpus, 10))
    marks = [wmk.Watermark(key, name=str(key)) for key in range(100)]
    cases = {n: (wmk.Detector(marks[:n], locate=False).detect_many, texts) for n in (1, 100)}
    one, hundred = rates(cases, arguments.runs).values()
    yield f"10 MB of text: 100 keys cost {spread(one / hundred)} times one"


def two_installs(arguments):
    ids = id_rows(arguments.corpus, 10_000)
    np.save(path := Path(SCRATCH.name, "ids.npy"), ids)

    def rate(python: str) -> float:
        return ids.size / float(subprocess.check_output([python, "-P", "-c", _TIMED, path])) / 1e6

    pythons = installs(arguments)
    found = in_turns({name: partial(rate, each) for name, each in pythons.items()}, arguments.runs)
    for name, own in found.items():
        yield f"{name}: {spread(own)} M tokens/s; this is {spread(found['this'] / own)}x as fast"


def diagnose(arguments):
    """A miss, which runs every guess."""
    rows = ({"text": text} for text in list(prose(arguments.corpus, 0.01))[:4])
    path = write_rows(rows, Path(SCRATCH.name, "four.jsonl"))
    command = [WMK, "diagnose", path, "--key", "42", "--tokenizer", MODEL]
    work = partial(subprocess.run, command, capture_output=True, check=False)
    yield f"{spread(timed_in_turns({'miss': work}, arguments.runs)['miss'])} s"


if __name__ == "__main__":
    parser = speed_parser(__doc__)
    parser.add_argument("--against", help="the Python of another install of wmk")
    sections = (ids_to_results, green_lists, search, many_keys, two_installs, diagnose)
    run_sections({section.__name__: section for section in sections}, parser)
