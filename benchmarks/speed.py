"""Detection speed and memory, beside peers in the same run."""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

import peers
from common import (
    LAYER_KEYS,
    MODEL,
    WMK,
    command_cost,
    median_seconds,
    prose,
    run_sections,
)

import wmk
from wmk.text.tokenizer import load_tokenizer

TOKENS = 200
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
DETECT = (WMK, "detect", "--key", 42, "--format", "jsonl")


@cache
def id_rows(corpus: Path, documents: int):
    texts = list(prose(corpus, documents * TOKENS * 5 / 1e6))
    return load_tokenizer(MODEL).encode(texts).ids[: documents * TOKENS].reshape(-1, TOKENS)


def rate(detector, documents) -> float:
    return (
        sum(map(len, documents)) / median_seconds(lambda: detector.detect_many(documents), 4) / 1e6
    )


@cache
def synthid_peer_rate(corpus: Path) -> float:
    ids, score = id_rows(corpus, 2048), peers.synthid_scorer(TOKENS)
    seconds = (median_seconds(lambda n=n: list(score(ids, n)), 2) for n in (64, 256, 1024))
    return ids.size / min(seconds) / 1e6


def ids_to_results(arguments):
    peer = synthid_peer_rate(arguments.corpus)
    yield f"transformers' SynthID: {peer:.2f} M tokens/s"
    for documents in (10_000, 100_000):
        ids = id_rows(arguments.corpus, documents)
        forms = {"arrays": list(ids)} | ({"lists": ids.tolist()} if documents < 50_000 else {})
        for form, given in forms.items():
            ours = rate(wmk.Detector(key=42), given)
            yield f"{ids.size / 1e6:.0f} M tokens as {form}: {ours:.1f} M/s, {ours / peer:.0f}x"
    others = [{"score": "bayesian"}, {"scheme": "gumbel"}, {"scheme": "dual-gumbel"}]
    for options in [*others, {"scheme": "synthid-deepmind", "key": LAYER_KEYS}]:
        ours = rate(wmk.Detector(**{"key": 42} | options), list(id_rows(arguments.corpus, 10_000)))
        yield f"{next(iter(options.values()))}: {ours:.1f} M/s"


def transformers_schemes(arguments):
    cases = [("synthid-hf", LAYER_KEYS, {}, id_rows(arguments.corpus, 2048))]
    for seeding, width in (("lefthash", 1), ("selfhash", 2)):
        params = {"seeding": seeding, "context_width": width}
        cases.append(("kgw", 15485863, params, id_rows(arguments.corpus, 100)))
    for scheme, key, params, ids in cases:
        if scheme == "kgw":
            score = peers.kgw_scorer(key, params["seeding"])
            peer = ids.size / median_seconds(lambda: score(ids), 1) / 1e6  # noqa: B023
        else:
            peer = synthid_peer_rate(arguments.corpus)
        for rng in ("cpu", "auto"):
            ours = rate(
                wmk.Detector(key=key, scheme=scheme, params=params | {"rng": rng}), list(ids)
            )
            name = params.get("seeding", scheme)
            yield f"{name}, rng {rng}: {ours:.3f} M/s against {peer:.4f}, {ours / peer:.0f}x"


def many_keys(arguments):
    texts = list(prose(arguments.corpus, 10))
    for scheme in ("synthid", "gumbel"):
        seconds = []
        for count in (1, 100):
            marks = [wmk.Watermark(key, scheme=scheme, name=str(key)) for key in range(count)]
            seconds.append(median_seconds(lambda m=marks: wmk.Detector(m).detect_many(texts)))
        one, hundred = seconds
        yield f"{scheme}, 10 MB: 1 key {one:.2f} s, 100 keys {hundred:.2f} s, {hundred / one:.1f}x"


def start_up(arguments):
    imports = "from transformers import AutoTokenizer, SynthIDTextWatermarkLogitsProcessor"
    peer, _ = command_cost(sys.executable, "-c", imports, repeats=3)
    yield f"importing transformers: {peer:.2f} s"
    for pages in (1, 10):
        (path := FOLDER / "page.txt").write_text(
            "\n\n".join(prose(arguments.corpus, pages * 0.003))
        )
        seconds, peak = command_cost(WMK, "detect", path, "--key", 42, repeats=3)
        yield f"{pages} page(s): {seconds:.2f} s, {seconds / peer:.2f} of that; {peak:.0f} MB"


def one_document(arguments):
    for megabytes, flags in ((5, []), (50, []), (4.3, ["--locate"])):
        (path := FOLDER / "book.txt").write_text("\n\n".join(prose(arguments.corpus, megabytes)))
        seconds, peak = command_cost(*DETECT, path, *flags)
        yield f"{megabytes} MB {' '.join(flags)}: {seconds:.1f} s, {peak:.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines of prose, in a `text` field")
    sections = (
        ids_to_results,
        transformers_schemes,
        many_keys,
        start_up,
        one_document,
    )
    run_sections({section.__name__: section for section in sections}, parser)
