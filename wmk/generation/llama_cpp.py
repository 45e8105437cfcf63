"""Marks the text of llama-cpp-python, with no torch."""

from typing import Any

import numpy as np

from wmk.core.arrays import Array, Ints, offsets_of
from wmk.core.errors import WmkError
from wmk.generation.numpy_warpers import candidates
from wmk.generation.sampling import Sampling, require_choice
from wmk.generation.state import MarkingState
from wmk.schemes.base import Candidates
from wmk.schemes.watermark import Watermark

# How far the other tokens are put below the drawn one. No sampler takes them from there, but a
# grammar that forbids the drawn token still has them to choose from, which -inf would not allow.
_OUT_OF_REACH = 1000.0


class LlamaCppProcessor:
    """A logits processor. `LlamaCppProcessor(watermark).attach(llm)` marks all that `llm` writes.

    The engine's samplers run after it, and would weaken a mark. So it warps, marks and draws by
    itself, and leaves them one token. It serves any number of completions, one at a time.

    Args:
        watermark: The mark to embed.
        sampling: Temperature and truncation. The engine's own settings have no effect.
        seed: For the draws. The engine's own seed has no effect.

    Raises:
        WmkError: The text could not be marked with these.
    """

    def __init__(
        self, watermark: Watermark, *, sampling: Sampling | None = None, seed: int | None = None
    ) -> None:
        if not isinstance(watermark, Watermark) or not isinstance(sampling, Sampling | None):
            raise WmkError("give a Watermark, such as wmk.load_watermarks()[0], and a Sampling")
        self._watermark, self._sampling = watermark, sampling or Sampling()
        require_choice(self._sampling)
        self._random = np.random.default_rng(seed)
        self._state = MarkingState(watermark)
        self._seen: list[int] = []  # the prompt and the completion, before the last draw
        self._drawn, self._has_drawn = -1, False

    def attach(self, llm: Any) -> None:
        """Run last among the processors of this `Llama`, in every completion.

        The engine drops the processors of a request that has a `logit_bias`, and ignores an error
        in one. Attached, this one stays, and a token that it did not draw raises `WmkError`.
        """

        def generate(*args: Any, **settings: Any) -> Any:
            others = [own for own in settings.get("logits_processor") or () if own is not self]
            stops = settings.get("stopping_criteria")

            def checked(ids: Array, logits: Array) -> bool:
                if not self._has_drawn:
                    raise WmkError("a logits processor failed, so the text would not be marked")
                self._has_drawn = False
                return bool(stops and stops(ids, logits))

            settings |= {"logits_processor": [*others, self], "stopping_criteria": checked}
            return type(llm).generate(llm, *args, **settings)

        llm.generate = generate

    def __call__(self, input_ids: Array, scores: Array) -> Array:
        """`input_ids` [tokens] are the prompt's and the completion's; `scores` is [vocabulary]."""
        self._follow(input_ids.tolist())
        tokens, probs = candidates(scores, self._sampling)
        if self._state.is_marked_next:
            scheme = self._state.scheme.for_vocabulary(lambda: len(scores))
            contexts = np.array([self._state.context], np.uint32)
            offsets: Ints = offsets_of([len(tokens)])
            probs = scheme.embed(
                Candidates(contexts, tokens, probs, offsets, [lambda: self._random])
            )
        self._drawn = int(self._random.choice(tokens, p=probs / probs.sum()))
        forced: Array = scores - (scores.max() + _OUT_OF_REACH)
        forced[self._drawn], self._has_drawn = 0, True
        return forced

    def _follow(self, ids: list[int]) -> None:
        """The engine does not say when a new completion starts, so its ids must show it."""
        known = len(self._seen)
        added = ids[known:] if known and ids[:known] == self._seen else []
        # With a draft model, its guesses come after the token that was drawn.
        if len(added) == 1 or added[:1] == [self._drawn]:
            self._state.advance(added[0])
            self._seen.append(added[0])
        else:
            self._state, self._seen = MarkingState(self._watermark), ids
