"""A causal language model with its tokenizer, from the hub or a folder."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from jinja2 import TemplateError
from torch import Tensor

from wmk.core.arrays import Ints, TokenIds
from wmk.core.devices import card_for
from wmk.core.errors import WmkError, first_line
from wmk.core.hub import model_file, split_revision, was_looked_up
from wmk.inputs.document import Prompt
from wmk.text.tokenizer import Tokenizer

_CACHE_NAMES = ("cache", "past_key_values")
_FEWEST_IN_A_PASS, _MOST_IN_A_PASS = 1024, 32_768  # tokens
_BYTES_FOR_A_LOGIT = 16  # its copy in float32, and as much again for the layers


def _pretrained(kind: Any, source: str, optional_file: str, **options: Any) -> Any:
    """From the cache, if an earlier load has asked the hub for `optional_file`.

    Detection caches tokenizer.json alone, from which transformers would load a tokenizer with no
    chat template, in silence.
    """
    name, revision = split_revision(source)
    options |= {"trust_remote_code": False, "revision": revision or "main"}
    if was_looked_up(source, optional_file):
        with suppress(OSError, ValueError):
            return kind.from_pretrained(name, local_files_only=True, **options)
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise WmkError(
            f"cannot load {source} ({first_line(error)[:160]}); give --model a causal language "
            "model with safetensors weights"
        ) from None


class LanguageModel:
    def __init__(self, source: str, device: str) -> None:
        model_file(source, "config.json", "give --model a hub name or a folder")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.source, self._card = source, card_for(device)
        self._tokenizer = _pretrained(transformers.AutoTokenizer, source, "tokenizer_config.json")
        if not (self._card and self._card.attempt(f"loading {source}", self._load)):
            self._leave_card()
        self._shares = {source: True}
        self._accepted = inspect.signature(self._network.forward).parameters
        # transformers renamed it. Under the wrong name, a model would forget its prompt in silence.
        self._cache_name = next((name for name in _CACHE_NAMES if name in self._accepted), "")
        config = self._network.config.get_text_config()
        self.context_length: int = getattr(config, "max_position_embeddings", None) or 2**31
        self.vocabulary_size: int = self._network.get_input_embeddings().num_embeddings

    @property
    def device(self) -> str:
        return self._card.device if self._card else "cpu"

    def _load(self) -> bool:
        self._network = _pretrained(
            transformers.AutoModelForCausalLM,
            self.source,
            "generation_config.json",
            dtype="auto" if self._card else torch.float32,
            use_safetensors=True,  # the other format is a pickle
        ).to(self.device)
        return True

    def _leave_card(self) -> None:
        """The weights are read again, since a card that has failed may not give them back."""
        self._card = None
        self._load()

    def completes(self, doing: str, work: Callable[[], object]) -> bool:
        """Do `work`. False means that the card failed, and that it must start again on the CPU."""
        if not self._card:
            work()
        elif not self._card.attempt(doing, lambda: [work()]):
            self._leave_card()
            return False
        return True

    @property
    def pass_tokens(self) -> int:
        """How many to read at once. Each one's logits are a whole vocabulary."""
        if self.device != "cuda":
            return _FEWEST_IN_A_PASS
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        free: int = torch.cuda.mem_get_info()[0] + cached
        fitting = free // (_BYTES_FOR_A_LOGIT * self.vocabulary_size)
        return min(max(fitting, _FEWEST_IN_A_PASS), _MOST_IN_A_PASS)

    @cached_property
    def stop_tokens(self) -> list[int]:
        stops = self._network.generation_config.eos_token_id
        stops = [*(stops if isinstance(stops, list) else [stops]), self._tokenizer.eos_token_id]
        return sorted({token for token in stops if token is not None})

    @property
    def start_token(self) -> int:
        """What stands before a text that has no prompt."""
        start: int | None = self._tokenizer.bos_token_id
        return next(iter(self.stop_tokens), 0) if start is None else start

    def shares(self, tokenizer: Tokenizer) -> bool:
        """Whether its ids mean the same as `tokenizer`'s. Added special tokens may differ."""
        if tokenizer.source not in self._shares:
            ours = self._tokenizer.get_vocab()
            theirs = tokenizer.exact.get_vocab(with_added_tokens=False)
            alike = sum(ours.get(token) == i for token, i in theirs.items())
            self._shares[tokenizer.source] = alike > 0.999 * len(theirs)
        return self._shares[tokenizer.source]

    def prompt_ids(self, prompt: Prompt, *, raw: bool) -> list[int]:
        """In the model's chat template, if it has one and `raw` is not set."""
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        try:
            if self._tokenizer.chat_template and not raw:
                text = self._tokenizer.apply_chat_template(
                    turns, add_generation_prompt=True, tokenize=False
                )
                return self.encode(text)
        except TemplateError:
            pass  # it refuses this order of turns; a wrong prompt costs power, never validity
        text = "\n".join(turn["content"] for turn in turns)
        return self.encode(text, special=True) or [self.start_token]

    def encode(self, text: str, *, special: bool = False) -> list[int]:
        whole = text.encode(errors="replace").decode()  # JSON and argv can hold lone surrogates
        return list(self._tokenizer(whole, add_special_tokens=special)["input_ids"])

    def encode_with_starts(self, text: str) -> tuple[TokenIds, Ints]:
        """The ids, and the character at which each token starts."""
        encoding = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        if "offset_mapping" not in encoding:
            raise WmkError(
                f"the tokenizer of {self.source} cannot place its tokens in a text; give --model "
                "one that has a tokenizer.json"
            )
        starts = np.array([start for start, _ in encoding["offset_mapping"]], np.int64)
        return np.array(encoding["input_ids"], np.uint32), starts

    def decode(self, ids: list[int], *, special: bool = False) -> str:
        options = {"skip_special_tokens": not special, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(ids, **options))

    @torch.inference_mode()
    def forward(
        self, ids: Tensor, *, keep: int, mask: Tensor | None = None, cache: Any = None
    ) -> tuple[Tensor, Any]:
        """The last `keep` positions' logits [rows, keep, vocabulary], and the KV cache.

        To decode step by step, give a `mask` of the cached tokens and `ids`, padded on the left.
        """
        options: dict[str, Any] = {"logits_to_keep": keep, "use_cache": mask is not None}
        if mask is not None:
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            options |= {"attention_mask": mask, "position_ids": positions, self._cache_name: cache}
        output = self._network(ids, **{n: v for n, v in options.items() if n in self._accepted})
        return output.logits[:, -keep:].float(), output.get(self._cache_name)


@lru_cache(maxsize=1)
def load_model(source: str, device: str) -> LanguageModel:
    return LanguageModel(source, device)
