"""transformers' detectors, set up to run at their best."""

from types import SimpleNamespace

import torch
import transformers
from common import LAYER_KEYS

VOCABULARY = 49152


def synthid_scorer(tokens: int):
    """Batched mean g. Its history is cut to the texts' length, which only makes it faster."""
    config = transformers.SynthIDTextWatermarkingConfig(5, LAYER_KEYS, context_history_size=tokens)
    processor = config.construct_processor(VOCABULARY, "cpu")

    def score(ids, rows):
        for part in torch.from_numpy(ids.astype("int64")).split(rows):
            mask = processor.compute_context_repetition_mask(part)
            yield (processor.compute_g_values(part).sum(2) * mask).sum(1) / mask.sum(1) / 30

    return score


def kgw_scorer(key: int, seeding: str):
    """With repeated n-grams ignored, and a cache that never forgets."""
    model = SimpleNamespace(vocab_size=VOCABULARY, bos_token_id=-1, is_encoder_decoder=False)
    config = transformers.WatermarkingConfig(
        hashing_key=key, seeding_scheme=seeding, context_width=2 if seeding == "selfhash" else 1
    )
    detector = transformers.WatermarkDetector(model, "cpu", config, True, max_cache_size=None)
    return lambda ids: detector(torch.from_numpy(ids.astype("int64")))
