"""The example and default keys in engines' own code and manuals, which get deployed as they are."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from wmk.core.errors import WmkError
from wmk.schemes.keys import KeyLike, parse_key
from wmk.schemes.kgw import Kgw
from wmk.schemes.watermark import Watermark
from wmk.text.tokenizer import Tokenizer

_SYNTHID = (
    *(654, 400, 836, 123, 340, 443, 597, 160, 57, 29, 590, 639, 13, 715, 468),
    *(990, 966, 226, 324, 585, 118, 504, 421, 521, 129, 669, 732, 225, 90, 960),
)
_MILLIONTH_PRIME = 15485863


class PublishedKey(NamedTuple):
    name: str
    source: str  # it follows "The key is"
    scheme: str
    key: KeyLike
    params: Mapping[str, Any] = {}

    def watermark(self, name: str, tokenizer: Tokenizer) -> Watermark:
        params = dict(self.params)
        if self.scheme == Kgw.name and not _has_config(tokenizer):
            params["vocab_size"] = tokenizer.length()
        return Watermark(
            self.key, scheme=self.scheme, name=name, tokenizer=tokenizer.source, **params
        )


PUBLISHED_KEYS: Sequence[PublishedKey] = (
    PublishedKey(
        "synthid-example",
        "SynthID Text's example of 30 layers, as transformers and MarkLLM hash it",
        "synthid-hf",
        _SYNTHID,
    ),
    PublishedKey(
        "synthid-text-example",
        "SynthID Text's example of 30 layers, as Google DeepMind's synthid-text hashes it",
        "synthid-deepmind",
        _SYNTHID,
    ),
    PublishedKey(
        "transformers-synthid-example",
        "the SynthID example of 9 layers in transformers' manual",
        "synthid-hf",
        _SYNTHID[:9],
    ),
    PublishedKey(
        "sglang-synthid-example",
        "the SynthID example of 4 layers in SGLang's manual",
        "synthid-deepmind",
        _SYNTHID[:4],
    ),
    PublishedKey("vllm-example", "the Gumbel example in vLLM's manual", "gumbel", 42),
    PublishedKey("vllm-dual-example", "the dual-key example in vLLM's manual", "dual-gumbel", 42),
    PublishedKey(
        "sglang-example",
        "the Gumbel example in SGLang's manual",
        "sglang-gumbel",
        0x0123456789ABCDEF,
    ),
    PublishedKey(
        "sglang-dual-example",
        "the dual-key example in SGLang's manual",
        "sglang-gumbel",
        (0x0123456789ABCDEF, 0xFEDCBA9876543210),
    ),
    PublishedKey("textseal-default", "TextSeal's default", "textseal", 42),
    PublishedKey("textseal2-example", "TextSeal's example for TextSeal2", "textseal2", 42),
    PublishedKey(
        "transformers-default", "transformers' default for green lists", "kgw", _MILLIONTH_PRIME
    ),
    PublishedKey(
        "transformers-selfhash-example",
        "transformers' default for green lists, with the selfhash seeding of its example",
        "kgw",
        _MILLIONTH_PRIME,
        {"seeding": "selfhash"},
    ),
    PublishedKey(
        "tgi-default",
        "the default of TGI, and of MarkLLM's SWEET and EWD",
        "kgw",
        _MILLIONTH_PRIME,
        {"gamma": 0.5},
    ),
    PublishedKey(
        "lm-watermarking-default",
        "lm-watermarking's default",
        "kgw",
        _MILLIONTH_PRIME,
        {"seeding": "lmw-selfhash"},
    ),
    PublishedKey(
        "lm-watermarking-minhash",
        "lm-watermarking's default, with its minhash seeding",
        "kgw",
        _MILLIONTH_PRIME,
        {"seeding": "lmw-minhash"},
    ),
    PublishedKey(
        "markllm-kgw-default",
        "MarkLLM's default for KGW",
        "kgw",
        _MILLIONTH_PRIME,
        {"seeding": "markllm"},
    ),
    PublishedKey(
        "markllm-unigram-default", "MarkLLM's default for Unigram", "unigram", _MILLIONTH_PRIME
    ),
    PublishedKey("unigram-default", "Unigram-Watermark's default", "unigram", 0),
)
_NUMBERS = [parse_key(published.key).numbers for published in PUBLISHED_KEYS]


def is_published(numbers: tuple[int, ...]) -> bool:
    """Whether a key is one of those, or its opening layers, under whichever scheme."""
    return any(numbers == published[: len(numbers)] for published in _NUMBERS)


def _has_config(tokenizer: Tokenizer) -> bool:
    """A bare tokenizer.json does not say how large its model's vocabulary is."""
    try:
        return bool(tokenizer.model_vocabulary_size())
    except WmkError:
        return False
