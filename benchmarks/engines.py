"""Other engines' schemes, from ids to results, beside their makers' detectors on the same ids.

pip install --no-deps --target makers sglang==1.0.1 textseal==0.0.5 markllm==0.1.5
OMP_NUM_THREADS=1 python benchmarks/engines.py CORPUS.jsonl --makers makers
"""

import importlib
import math
import sys
import time
from functools import partial
from pathlib import Path
from statistics import NormalDist
from types import ModuleType, SimpleNamespace

import torch
from common import MODEL, read_rows, speed_parser, spread, timed_in_turns

import wmk
from wmk.text.tokenizer import load_tokenizer

KEY, VOCABULARY, TOKENS = 15485863, 49152, 200
LISTS = {"vocab_size": VOCABULARY, "rng": "cpu"}


def maker_module(folder: Path, name: str) -> ModuleType:
    """Import one module without running its packages, which want a GPU's worth of dependencies."""
    parts = name.split(".")
    for depth in range(1, len(parts)):
        package = sys.modules.setdefault(".".join(parts[:depth]), ModuleType(parts[depth - 1]))
        package.__path__ = [str(folder.joinpath(*parts[:depth]))]
    return importlib.import_module(name)


def sglang(folder):
    module = maker_module(folder, "sglang.srt.sampling.watermarking.gumbel.detector")
    return module.WatermarkDetector(hex(KEY)).detect_tokens


def textseal(folder):
    core = maker_module(folder, "textseal.common.watermark.core")
    module = maker_module(folder, "textseal.posthoc.detector")
    given_ids = SimpleNamespace(vocab_size=VOCABULARY, encode=lambda ids, **_: ids)
    settings = core.WatermarkArgs(secret_key=KEY, ngram=3, method="uniform")
    detector = module.GumbelmaxDetector(given_ids, settings)
    return lambda ids: detector.get_pvalues(detector.get_scores_by_t([ids], "v2"))


def markllm(name):
    def detector(folder):
        module = maker_module(folder, f"markllm.watermark.{name.lower()}.{name.lower()}")
        settings = SimpleNamespace(
            hash_key=KEY, gamma=0.5, vocab_size=VOCABULARY, device="cpu", prefix_length=1,
            f_scheme="time", window_scheme="left",
        )  # fmt: skip
        utils = getattr(module, f"{name}Utils")(settings)
        return lambda ids: utils.score_sequence(torch.tensor(ids))

    return detector


def lm_watermarking(self_salted):
    """It has no package. Like its detector, this draws one permutation for each distinct window."""

    def detector(_):
        generator = torch.Generator().manual_seed(2971215073)
        table = torch.randperm(1_000_003, generator=generator) + 1

        def is_green(ngram):
            window = torch.tensor(ngram)
            if self_salted:
                seed = (KEY * table[window] * table[window[-1]]).min()
            else:
                seed = table[KEY * window[:-1] % len(table)].min()
            generator.manual_seed(seed.item() % (2**64 - 1))
            return ngram[-1] in torch.randperm(VOCABULARY, generator=generator)[: VOCABULARY // 4]

        length = 4 if self_salted else 5
        return lambda ids: sum(map(is_green, windows(ids, length)))

    return detector


def textseal2_loop(_):
    """No release has its detector, so this is the formula in plain Python."""
    normal = NormalDist()

    def keyed_normal(ngram, key):
        h = (1000003 * ngram[0] + 998244353 * ngram[1] + 1000000007 * ngram[2]) * 0x9E3779B9
        h += 2654435761 * ngram[3] + 40503 * key
        for _ in range(2):
            h = (h + 0x61C8864680B583EB) % 2**64
            h = (h ^ h >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            h = (h ^ h >> 27) * 0x94D049BB133111EB % 2**64
            h ^= h >> 31
        return normal.inv_cdf(((h >> 11) + 0.5) / 2**53)

    def score(ngram):
        both = keyed_normal(ngram, KEY) + keyed_normal(ngram, KEY + 12345)
        return -math.log(normal.cdf(-both / math.sqrt(2)))

    return lambda ids: sum(map(score, windows(ids, 4)))


def windows(ids, length):
    return set(zip(*(ids[start:] for start in range(length)), strict=False))


# wmk's settings, the peer's name, and what builds the peer.
CASES = [
    ({"scheme": "sglang-gumbel"}, "SGLang", sglang),
    ({"scheme": "textseal", "context_width": 3, "share_a": 1}, "TextSeal", textseal),
    ({"scheme": "textseal2"}, "a plain loop", textseal2_loop),
    ({"scheme": "unigram", "vocab_size": VOCABULARY}, "MarkLLM", markllm("Unigram")),
    ({"scheme": "kgw", "seeding": "markllm", **LISTS}, "MarkLLM", markllm("KGW")),
    ({"scheme": "kgw", "seeding": "lmw-selfhash", **LISTS}, "a plain loop", lm_watermarking(True)),
    ({"scheme": "kgw", "seeding": "lmw-minhash", **LISTS}, "a plain loop", lm_watermarking(False)),
]


def main():
    parser = speed_parser(__doc__)
    parser.add_argument("--makers", type=Path, required=True, help="where their packages are")
    parser.add_argument("--documents", type=int, default=500)
    arguments = parser.parse_args()
    ids = load_tokenizer(MODEL).encode([row["text"] for row in read_rows(arguments.corpus)]).ids
    documents = ids[: len(ids) // TOKENS * TOKENS].reshape(-1, TOKENS)[: arguments.documents]
    for settings, peer_name, build in CASES:
        detector = wmk.Detector(wmk.Watermark(KEY, **settings), locate=False)
        peer = build(arguments.makers)
        # The peers take one document at a time, so a sample gives their rate.
        sample = documents[:: max(len(documents) // 10, 1)].tolist()
        works = {
            "ours": partial(detector.detect_many, list(documents)),
            "theirs": lambda peer=peer, sample=sample: list(map(peer, sample)),
        }
        seconds = timed_in_turns(works, arguments.runs, time.process_time)
        ours, theirs = documents.size / seconds["ours"], len(sample) * TOKENS / seconds["theirs"]
        name = settings.get("seeding", settings["scheme"])
        print(f"{name}: {spread(ours / 1e6)} M tokens/s; {spread(ours / theirs)} times {peer_name}")


if __name__ == "__main__":
    main()
