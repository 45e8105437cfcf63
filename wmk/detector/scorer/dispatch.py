"""Chooses between the CPU and a card, for each piece of scoring. No code above this does."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wmk.core.arrays import Array, Ints
from wmk.core.batch import TokenBatch
from wmk.core.cores import available_cores, thread_map
from wmk.core.devices import card_for, has_opened_a_card
from wmk.core.kernel_choice import expected_repeats
from wmk.detector.hypotheses import Hypothesis
from wmk.detector.readings.readings import Readings
from wmk.detector.scorer import cpu
from wmk.detector.scorer.jobs import KeySearch, Scored, Sums, Texts, Totals, key_indices
from wmk.detector.settings import Settings
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.synthid import SynthId
from wmk.scoring.contexts import remember_fresh, scored_counts
from wmk.scoring.scores.layer_sum import LayerSum, weighted_mean_score

if TYPE_CHECKING:
    from wmk.detector.scorer.checked import CheckedCard

HASHES_A_SECOND = 1e8  # of one token under one key, on one core of a recent server
_SECONDS_TO_START_A_CARD = 3.0  # importing torch alone takes two
_HASHES_THAT_REPAY_A_TRIP = 1e7  # to the card and back, and the CPU's check of it
_FEW_HYPOTHESES = 4


class CardJob(NamedTuple):
    device: str
    job: Sums | KeySearch


def run_on_card(asked: CardJob) -> Any:
    """On this process's own card. None if there is none, or if it has been given up."""
    if not card_for(asked.device):
        return None
    card, job = _checked_card(asked.device), asked.job
    return card.sums(job) if isinstance(job, Sums) else card.best_keys(job)


@cache
def _checked_card(device: str) -> "CheckedCard":
    from wmk.detector.scorer.checked import CheckedCard

    card = card_for(device)
    assert card is not None
    return CheckedCard(card)


_to_card = ContextVar[Callable[[CardJob], Any]]("to card", default=run_on_card)
_watcher = ContextVar[Callable[[float], None]]("watcher", default=lambda _: None)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def sending_card_jobs(send: Callable[[CardJob], Any]) -> AbstractContextManager[None]:
    """For a worker, whose card is another process's."""
    return _setting(_to_card, send)


def watching_searches(advance: Callable[[float], None]) -> AbstractContextManager[None]:
    """`advance` is told as searches in this process go on: of tokens, times the keys now tried."""
    return _setting(_watcher, advance)


class Scorer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Apple's GPU has no float64, and not every torch can take a maximum of int64 there.
        self._device = "cpu" if settings.device == "mps" else settings.device

    def totals(
        self, hypotheses: Sequence[Hypothesis], batch: TokenBatch, searched_from: float = math.inf
    ) -> list[Totals]:
        """A reading with `searched_from` scored tokens gets its best windows too."""
        found = self._totals_on_card(hypotheses, batch, searched_from)
        rest = [hypothesis for hypothesis in hypotheses if hypothesis not in found]
        for hypothesis in rest:  # first, since hypotheses share this work
            scored_counts(hypothesis.scored(batch), batch)

        def on_cpu(h: Hypothesis) -> Totals:
            return cpu.totals(h.statistic, h.values(batch), h.scored(batch), batch, searched_from)

        # Many hypotheses keep the cores busy side by side. A few do better to split their own work.
        run = thread_map if len(rest) > _FEW_HYPOTHESES else map
        found |= zip(rest, run(on_cpu, rest), strict=True)
        return [found[hypothesis] for hypothesis in hypotheses]

    def _totals_on_card(
        self, hypotheses: Sequence[Hypothesis], batch: TokenBatch, searched_from: float
    ) -> dict[Hypothesis, Totals]:
        """`auto` takes no card for these, since no gain has been measured."""
        if self._device in ("auto", "cpu") or not len(batch.ids):
            return {}
        alike = defaultdict(list)
        found: dict[Hypothesis, Totals] = {}
        for h in filter(self._suits_card, hypotheses):
            alike[h.scheme.context_width, id(h.background)].append(h)
        for (width, _), group in alike.items():
            # A card can find the new contexts of a plain text, but knows no background or pool.
            is_plain = not (group[0].background or batch.pooled)
            texts = Texts.of(batch, None if is_plain else group[0].scored(batch))
            job = Sums(tuple((h.scheme, h.statistic.name) for h in group), texts, searched_from)
            answer: Scored = _to_card.get()(CardJob(self._device, job))
            found |= dict(zip(group, answer.totals, strict=True))
            if is_plain:
                remember_fresh(batch, width, answer.scored)
        return found

    def _suits_card(self, hypothesis: Hypothesis) -> bool:
        scheme, statistic = hypothesis.scheme, hypothesis.statistic
        is_layer_sum = isinstance(scheme, SynthId) and isinstance(statistic, LayerSum)
        return hypothesis.has_one_key and (is_layer_sum or isinstance(scheme, Gumbel))

    def best_keys(self, each: Hypothesis, readings: Readings, keys: Ints, count: int) -> Ints:
        """For each reading, the indices of the `count` keys that fit it best, best first.

        A rank decides only which keys are tested. All are paid for, so none can spoil a p-value.
        """
        batch, advance = readings.batch, _watcher.get()
        texts, table = Texts.of(batch, each.scored(batch)), _byte_scores(each)
        searched_from = self._settings.searched_from(batch)
        search = KeySearch(each.scheme, table, texts, readings.owners, searched_from, keys, count)
        tokens = int(batch.reading_offsets[len(readings.documents)])
        ranks = None
        if len(search.places) and self._wants_card(tokens * len(keys), expected_repeats()):
            ranks = _to_card.get()(CardJob(self._device, search))
        if ranks is None:
            return key_indices(cpu.best_keys(search, lambda tried: advance(tokens * tried)))
        advance(tokens * len(keys))
        return key_indices(ranks)

    def searches_on_card(self, hashes: float) -> bool:
        """Whether a job whose searches come to so many hashes will have a card for them."""
        return self._wants_card(hashes, 1) and card_for(self._device) is not None

    def _wants_card(self, hashes: float, repeats: float) -> bool:
        if self._device != "auto":
            return self._device != "cpu"
        seconds = hashes * repeats / HASHES_A_SECOND / available_cores()
        repays_starting = has_opened_a_card() or seconds > _SECONDS_TO_START_A_CARD
        return hashes >= _HASHES_THAT_REPAY_A_TRIP and repays_starting


def _byte_scores(hypothesis: Hypothesis) -> Array:
    """[4, 256]. They are exact for a sum of layers, and close enough to rank by for the rest."""
    scheme, statistic = hypothesis.scheme, hypothesis.statistic
    if not isinstance(scheme, SynthId):
        return _gumbel_byte_scores()
    layers = statistic if isinstance(statistic, LayerSum) else weighted_mean_score(scheme.depth)
    return layers.word_scores


@cache
def _gumbel_byte_scores() -> Array:
    """The mean of -log(1 - u), in thousandths, for each top byte of u's word."""
    u = (np.arange(2**16).reshape(256, -1) + 0.5) / 2**16
    scores = np.zeros((4, 256), np.int32)
    scores[3] = np.rint(-1000 * np.log1p(-u).mean(1))
    return scores
