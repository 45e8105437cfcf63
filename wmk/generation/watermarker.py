"""Marks a batch of logits at each decoding step, for an inference server or any sampling loop."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import torch
from torch import Tensor

from wmk.core.arrays import Array, Floats, Ints, offsets_of
from wmk.core.devices import WrongAnswer, is_on_card, upload
from wmk.core.errors import WmkError
from wmk.generation.on_card import (
    Sampler,
    dropped_below,
    gives_wrong_answers,
    mark_on_card,
    sampler_of,
)
from wmk.generation.sampling import Sampling, require_choice
from wmk.generation.state import MarkingState
from wmk.schemes.base import Candidates, Scheme
from wmk.schemes.watermark import Watermark

_BAD_ROW = "a row of logits is all -inf, or holds +inf or NaN; check the model's output"


class _State(MarkingState):
    def __init__(self, watermark: Watermark, random: np.random.Generator | None) -> None:
        super().__init__(watermark)
        self._random = random
        self.sampler, self.philox_keys = sampler_of(self.scheme)

    def random(self) -> np.random.Generator:
        """Seeded from torch's generator only when a scheme asks, so other schemes leave it be."""
        if self._random is None:
            self._random = np.random.default_rng(int(torch.randint(2**62, ())))
        return self._random


class BatchWatermarker:
    """Keeps state by request id, so requests may join, leave and change rows between steps.

    At each step, call `apply` on logits that have been through temperature and truncation, draw
    from the result, and tell `advance` what was drawn. Call `release` when a request ends.
    On a GPU, a row that `apply` could not mark may be an error only in `advance`.

    Args:
        default: The watermark of any request that was not `add`ed. Without one, such a request
            is an error, so that text is never left unmarked by accident.
    """

    def __init__(self, default: Watermark | None = None) -> None:
        self._default = default
        self._states: dict[Hashable, _State | None] = {}
        self._proven: set[tuple[Sampler, torch.device]] = set()
        # Flags on a card, each with the error that it stands for. Reading one waits for the card.
        self._faults: list[tuple[Tensor, WmkError]] = []

    @property
    def live(self) -> int:
        """How many requests have state here."""
        return len(self._states)

    def add(
        self,
        request_id: Hashable,
        watermark: Watermark | None,
        *,
        sampling: Sampling | None = None,
        random: np.random.Generator | None = None,
    ) -> None:
        """Start a request; with None, an unmarked one. Give `sampling` to have greedy refused.

        `random` supplies the fresh noise that `textseal2` needs. By default torch's seed decides.
        """
        if request_id in self._states:
            raise WmkError(f"request {request_id!r} is live already; release it first")
        if watermark and sampling:
            require_choice(sampling)
        self._states[request_id] = _State(watermark, random) if watermark else None

    def release(self, request_id: Hashable) -> None:
        """Forget a request. One that is not live is ignored."""
        self._states.pop(request_id, None)

    def apply(
        self, request_ids: Sequence[Hashable], logits: Tensor, *, in_place: bool = False
    ) -> Tensor:
        """The logits [requests, vocabulary] to draw from. Only tokens above -inf are hashed."""
        if logits.ndim != 2 or not len(request_ids) == len(set(request_ids)) == len(logits):
            raise WmkError("give logits as [requests, vocabulary], with a distinct id for each row")
        groups: defaultdict[Scheme | Sampler, dict[int, _State]] = defaultdict(dict)
        on_card = is_on_card(logits)
        for row, state in enumerate(map(self._state, request_ids)):
            if state and state.is_marked_next:
                groups[state.sampler if on_card and state.sampler else state.scheme][row] = state
        marked = logits if in_place else logits.clone()
        for shared, states in groups.items():
            if isinstance(shared, Sampler):
                self._mark_on_card(shared, states, marked)
            else:
                _mark(shared.for_vocabulary(lambda: logits.shape[1]), states, marked)
        return marked

    def _mark_on_card(self, sampler: Sampler, states: dict[int, _State], logits: Tensor) -> None:
        if (sampler, logits.device) not in self._proven:
            scheme = next(iter(states.values())).scheme
            self._faults.append((gives_wrong_answers(scheme, logits.device), WrongAnswer()))
            self._proven.add((sampler, logits.device))
        rows = np.fromiter(states, np.int64)
        keys = np.array([state.philox_keys for state in states.values()], np.uint64)
        has_bad_row = mark_on_card(sampler, logits, rows, keys, _contexts(states))
        self._faults.append((has_bad_row, WmkError(_BAD_ROW)))

    def advance(self, request_ids: Sequence[Hashable], tokens: Sequence[int] | Tensor) -> None:
        """Record the token that each request drew."""
        drawn = tokens.reshape(-1).tolist() if isinstance(tokens, Tensor) else tokens
        if len(drawn) != len(request_ids):
            raise WmkError("give one token for each request")
        faults, self._faults = self._faults, []
        for flag, error in faults:
            if not flag.is_meta and flag.item():  # torch's meta device holds no values
                self._proven.clear()  # or a caller that goes on would have no mark, and no error
                raise error
        for state, token in zip(map(self._state, request_ids), drawn, strict=True):
            if state:
                state.advance(int(token))

    def _state(self, request_id: Hashable) -> _State | None:
        if request_id not in self._states:
            if self._default is None:
                raise WmkError(f"request {request_id!r} is not live; add it first")
            self.add(request_id, self._default)
        return self._states[request_id]


def _contexts(states: dict[int, _State]) -> Array:
    return np.array([state.context for state in states.values()], np.uint32)


def _mark(scheme: Scheme, states: dict[int, _State], logits: Tensor) -> None:
    """Mark the rows that share a watermark, in place and together."""
    rows, vocabulary = np.fromiter(states, np.int64), logits.shape[1]
    places, values = _survivors(
        logits if len(rows) == len(logits) else logits[torch.from_numpy(rows)]
    )
    owners, tokens = np.divmod(places, vocabulary)
    sizes = np.bincount(owners, minlength=len(rows))
    if not sizes.all() or not np.isfinite(values).all():
        raise WmkError(_BAD_ROW)
    offsets = offsets_of(sizes)
    weights = np.exp(values - np.maximum.reduceat(values, offsets[:-1])[owners])
    probs = weights / np.add.reduceat(weights, offsets[:-1])[owners]
    randoms = [state.random for state in states.values()]
    marked = scheme.embed(Candidates(_contexts(states), tokens, probs, offsets, randoms))
    log_probs = np.log(marked, out=np.full(len(marked), -np.inf), where=marked > 0)
    at = upload(rows[owners], logits.device), upload(tokens, logits.device)
    logits.index_put_(at, torch.from_numpy(log_probs).to(logits.dtype).to(logits.device))


def _survivors(logits: Tensor) -> tuple[Ints, Floats]:
    """The flat places and the values of the tokens that were not dropped."""
    floor, flat = dropped_below(logits), logits.detach().reshape(-1)
    if flat.device.type == "cpu":
        values = flat.float().numpy()  # NumPy finds sparse places several times faster
        places = np.flatnonzero(~(values <= floor))
        return places, values[places].astype(np.float64)
    found = (~(flat <= floor)).nonzero()[:, 0]
    return found.cpu().numpy(), flat[found].cpu().double().numpy()
