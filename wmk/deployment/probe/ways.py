"""The requests that a probe sends."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Way:
    name: str
    fields: Mapping[str, object]  # what it adds to a request
    is_ordinary: bool = False
    requests: int = 2


# The ordinary ways name no temperature, so that a server which is greedy by default shows it.
PLAIN = Way("plain", {}, is_ordinary=True, requests=3)
WAYS = (
    PLAIN,
    Way("stream", {"stream": True}, is_ordinary=True),
    Way("several choices", {"n": 2}, is_ordinary=True),
    Way("temperature 0", {"temperature": 0}),
    Way("vLLM opt-out", {"watermarking": False}),
    Way("SGLang opt-out", {"watermark": {"enabled": False}}),
    # It has no switch, but lets a request replace the mark with one that has no effect.
    Way("transformers opt-out", {"generation_config": '{"watermarking_config": {"bias": 0}}'}),
)
# These escape the mark even where the engine is told to enforce it.
STRICT_WAYS = (
    *WAYS,
    Way("top_k 1", {"top_k": 1}),
    Way("vLLM beam search", {"use_beam_search": True}),
    Way("SGLang own key", {"watermark": {"key": "0x9e3779b97f4a7c15"}}),
    Way("SGLang own window", {"watermark": {"enabled": True, "context_window": 1}}),
)


def requests_in(ways: Sequence[Way]) -> int:
    return sum(way.requests for way in ways)


# Fiction leaves a model many choices, and only choices carry a mark.
_CHARACTERS = (
    "a retired astronaut",
    "a forgetful baker",
    "two rival gardeners",
    "a night watchman",
    "a young mapmaker",
    "a travelling dentist",
    "an old ferry pilot",
    "a stubborn violinist",
)
_PLACES = (
    "in a flooded city",
    "on a slow train",
    "at a desert market",
    "in a mountain village",
    "on the last day of winter",
    "during a power cut",
)


def fresh_prompts() -> Iterator[str]:
    """All different, and in a new order for each probe, so that a cache answers few of them."""
    pairs = list(product(_CHARACTERS, _PLACES))
    for character, place in random.sample(pairs, len(pairs)):
        yield f"Write a long, imaginative story about {character} {place}."
