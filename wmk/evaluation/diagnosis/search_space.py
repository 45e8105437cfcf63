"""The settings that `diagnose` tries. A scheme is searched by the names of its settings."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from wmk.config.files import Entry
from wmk.core.errors import WmkError
from wmk.prf.torch_rng.formula import sort_bits
from wmk.prf.torch_rng.gpus import DEFAULT_GPU
from wmk.prf.torch_rng.seedings import SEEDINGS
from wmk.schemes.families.torch_seeded import TorchSeeded
from wmk.schemes.keys import Key
from wmk.schemes.parameters import settings_of
from wmk.schemes.registry import BUILT_IN
from wmk.schemes.watermark import Watermark, keyed_scheme
from wmk.text.tokenizer import Tokenizer

Params = dict[str, Any]

CONTEXT_WIDTHS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
KGW_CONTEXT_WIDTHS = (1, 2, 3, 4, 5)  # fewer, since each costs a permutation for every token
# A wrong value of these weakens a mark but does not hide it, so only the best guesses try them.
FINER_SETTINGS: dict[str, tuple[float, ...]] = {
    "gamma": (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9),
    "mix": (0.1, 0.3, 0.5, 0.7, 0.9),
    "share_a": (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "depth": (1, 2, 4, 8, 16, 24, 32),
}
_SEARCHED = {"context_width", "seeding", "vocab_size", "rng", "gpu", "cuda_threads"}
# Well-known models' sizes. Many are padded beyond their tokenizers'.
_COMMON_SIZES = (
    32000, 32064, 32128, 32768, 49152, 50257, 50265, 50272, 50304, 50400, 50432, 51200, 100352,
    128256, 129280, 131072, 151643, 151936, 152064, 200064, 201088, 250880, 256000, 262144, 262208,
)  # fmt: skip
_MOST_PADDING = 1.02
_SIZES_WITHOUT_A_TOKENIZER = 8


@dataclass(frozen=True, eq=False)
class Guess:
    """Settings that leave detection nothing to choose, so that each is exactly one test."""

    key_format: str
    key: Key
    scheme: str
    params: Params

    def watermark(self, name: str | None = None, tokenizer: str | None = None) -> Watermark:
        return Watermark(
            self.key, scheme=self.scheme, name=name, tokenizer=tokenizer, **self.params
        )

    @property
    def is_slow(self) -> bool:
        return "seeding" in self.params

    def with_each(self, changes: Iterable[Params]) -> list["Guess"]:
        """A guess for each change that the scheme accepts with this key."""
        guesses = []
        for change in changes:
            with suppress(WmkError):
                guess = replace(self, params=self.params | change)
                guess.watermark()
                guesses.append(guess)
        return guesses

    def finer_choices(self) -> dict[str, Sequence[Any]]:
        """The values of each setting that only sharpens a mark."""
        known = settings_of(BUILT_IN[self.scheme])
        choices: dict[str, Sequence[Any]] = {
            name: values for name, values in FINER_SETTINGS.items() if name in known
        }
        if self.scheme == "sglang-gumbel" and len(self.key.numbers) == 1:
            choices.clear()  # its share is that of two keys
        if "gpu" in self.params:  # GPUs may agree on the common tokens, so another fits in part
            choices["gpu"] = _gpus(self)
        return choices


def vocabulary_sizes(tokenizer: Tokenizer | None, largest_id: int, *, padded: bool) -> list[int]:
    """The sizes that a model may have had, the likeliest first; if `padded`, other models' too."""
    if tokenizer is None:
        return [size for size in _COMMON_SIZES if size > largest_id][:_SIZES_WITHOUT_A_TOKENIZER]
    sizes, length = [], tokenizer.length()
    with suppress(WmkError):
        sizes.append(tokenizer.model_vocabulary_size())
    sizes.append(length)
    if padded:
        sizes.append(tokenizer.exact.get_vocab_size(with_added_tokens=False))
        sizes += (size for size in _COMMON_SIZES if length < size <= length * _MOST_PADDING)
        sizes += (math.ceil(length / step) * step for step in (64, 128))
    return sizes


def stages(
    keys: Mapping[str, Key], sizes: Sequence[int], present: Sequence[Entry]
) -> list[list[Guess]]:
    """The quick guesses, and then the slow ones in groups, from the likeliest."""
    guesses = [
        guess
        for key_format, key in keys.items()
        for scheme in BUILT_IN
        for guess in _of_scheme(Guess(key_format, key, scheme, {}), sizes, present)
    ]
    grouped: dict[object, list[Guess]] = {"quick": []}
    for guess in guesses:
        is_rare = guess.params.get("gpu", DEFAULT_GPU) != DEFAULT_GPU
        label = (guess.key_format, guess.params.get("vocab_size"), is_rare)
        grouped.setdefault(label if guess.is_slow else "quick", []).append(guess)
    return [stage for stage in grouped.values() if stage]


def _of_scheme(bare: Guess, sizes: Sequence[int], present: Sequence[Entry]) -> Iterator[Guess]:
    """The present settings' values are tried too, and those that are not searched are kept."""
    known = settings_of(BUILT_IN[bare.scheme])
    given = [entry.params for entry in present if entry.scheme == bare.scheme]
    kept = {name: value for name, value in (given or [{}])[0].items() if name not in _SEARCHED}
    widths = [params["context_width"] for params in given if "context_width" in params]
    if "seeding" in known:
        own = bare.with_each({"seeding": p["seeding"]} for p in given if "seeding" in p)
        general = {guess.watermark().params["seeding"] for guess in own} - SEEDINGS.keys()
        shapes = [*_named_seedings(widths), *({"seeding": name} for name in sorted(general))]
    elif "context_width" in known:
        shapes = [{"context_width": width} for width in dict.fromkeys([*CONTEXT_WIDTHS, *widths])]
    else:
        shapes = [{}]
    if "vocab_size" in known:
        shapes = [shape | {"vocab_size": size} for size in sizes for shape in shapes]
    for guess in bare.with_each(kept | shape for shape in shapes):
        if "rng" not in known:
            yield guess
            continue
        yield from guess.with_each([{"rng": "cpu"}])
        if not _repeats_on_a_gpu(guess, sizes):
            yield from _on_each_gpu(guess, given)


def _repeats_on_a_gpu(guess: Guess, sizes: Sequence[int]) -> bool:
    """A GPU ranks tokens by draws of their own, so near sizes give all but the same lists."""
    if not guess.is_slow or guess.params["seeding"] == "markllm":  # its seeds are modulo the size
        return False
    size = guess.params["vocab_size"]
    return any(sort_bits(earlier) == sort_bits(size) for earlier in sizes[: sizes.index(size)])


def _named_seedings(widths: Sequence[int]) -> Iterator[Params]:
    yield {"seeding": "lefthash"}  # it reads one token, whatever the width
    for name in [name for name in SEEDINGS if name != "lefthash"]:
        for width in dict.fromkeys([*KGW_CONTEXT_WIDTHS, *widths]):
            yield {"seeding": name, "context_width": width}


def _on_each_gpu(guess: Guess, given: Sequence[Params]) -> list[Guess]:
    gpus = _gpus(guess)
    devices = [{"gpu": gpu} for gpu in gpus] if len(gpus) > 1 else [{"rng": "cuda"}]
    counted = (params["cuda_threads"] for params in given if "cuda_threads" in params)
    return guess.with_each([*devices, *({"rng": "cuda", "cuda_threads": n} for n in counted)])


def _gpus(guess: Guess) -> list[str]:
    scheme = keyed_scheme(guess.watermark())
    assert isinstance(scheme, TorchSeeded)
    return scheme.distinct_gpus()
