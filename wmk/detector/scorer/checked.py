"""The one way to a card. It takes every worker's jobs, and takes none of the answers on trust."""

import threading
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from wmk.core.arrays import Ints, offsets_of
from wmk.core.batch import TokenBatch
from wmk.core.devices import Card, WrongAnswer
from wmk.detector.scorer import card, cpu
from wmk.detector.scorer.jobs import KeySearch, Scored, Sums, Texts, key_indices

_CHECKED_READINGS = 4  # of each batch of sums
_CHECKED_SEARCHES, _CHECKED_KEYS = 64, 64
_FULL_BATCH = 1 << 24  # tokens


@dataclass(eq=False)
class _Waiting:
    job: Sums
    answer: Scored | None = None


class CheckedCard:
    """Its methods give None once the card has been given up. Any thread may call them."""

    def __init__(self, card: Card) -> None:
        self._card, self._turn = card, threading.Lock()
        self._waiting: list[_Waiting] = []
        self._proven: set[object] = set()
        self._random = np.random.default_rng()  # unseeded, so that no fault is always missed

    def sums(self, job: Sums) -> Scored | None:
        """Jobs that came while the card was busy go to it as one batch."""
        own = _Waiting(job)
        self._waiting.append(own)
        with self._turn:
            if own.answer is None:
                alike = [w for w in self._waiting[:] if w is not own and w.job.kind == job.kind]
                room = np.cumsum([len(waiting.job.texts.batch.ids) for waiting in alike])
                batch = [own, *alike[: np.searchsorted(room, _FULL_BATCH)]]
                try:
                    self._card.attempt("scoring", lambda: self._answer(batch))
                finally:
                    for waiting in batch:
                        if waiting is own or waiting.answer is not None:
                            self._waiting.remove(waiting)
        return own.answer

    def _answer(self, batch: list[_Waiting]) -> None:
        parts = [waiting.job.texts for waiting in batch]
        job = replace(batch[0].job, texts=Texts.joined(parts))
        if job.kind not in self._proven:
            known = _awkward_texts()
            self._checked_sums(replace(job, texts=known, searched_from=0), len(known.batch))
            self._proven.add(job.kind)
        scored, totals = self._checked_sums(job, _CHECKED_READINGS)
        readings = pairwise(offsets_of([len(part.batch) for part in parts]))
        for waiting, (first, last) in zip(batch, readings, strict=True):
            tokens = slice(*job.texts.batch.offsets[[first, last]])
            waiting.answer = Scored(scored[tokens], [t.only(slice(first, last)) for t in totals])

    def _checked_sums(self, job: Sums, checked: int) -> Scored:
        found, readings = card.sums(job, self._card.device), self._some(job.texts, checked)
        right = cpu.sums(replace(job, texts=job.texts.only(readings)))
        if not np.array_equal(found.scored[job.texts.tokens_of(readings)], right.scored):
            raise WrongAnswer
        for totals, expected in zip(found.totals, right.totals, strict=True):
            for ours, theirs in zip(totals.only(readings), expected, strict=True):
                # A card has the longest reading's lengths of window, and rounds Gumbel's scores.
                alike = ours[..., : theirs.shape[-1]]
                if not np.allclose(alike, theirs, rtol=1e-11, atol=1e-6):
                    raise WrongAnswer
        return found

    def best_keys(self, search: KeySearch) -> Ints | None:
        with self._turn:
            return self._card.attempt("searching keys", lambda: self._leaders(search))

    def _leaders(self, search: KeySearch) -> Ints:
        if search.scheme not in self._proven:
            batch = _awkward_texts().batch
            known = Texts(batch, search.scheme.scored(batch))
            owners, keys = np.arange(len(batch)), search.keys[:_CHECKED_KEYS]
            self._checked_leaders(replace(search, texts=known, owners=owners, keys=keys))
            self._proven.add(search.scheme)
        return self._checked_leaders(search)

    def _checked_leaders(self, search: KeySearch) -> Ints:
        count = min(_CHECKED_KEYS, len(search.keys))
        watched = np.sort(self._random.choice(len(search.keys), count, replace=False))
        leaders, seen = card.best_keys(search, watched, self._card.device)
        readings = self._some(search.texts, _CHECKED_SEARCHES)
        winners = np.unique(key_indices(leaders[readings, 0]) % len(search.keys))
        right = cpu.ranker(search.only(readings))(np.concatenate([watched, winners]))
        is_right = np.array_equal(seen[readings], right[:, :count])
        if not (is_right and np.array_equal(leaders[readings, 0], right.max(1))):
            raise WrongAnswer
        return leaders

    def _some(self, texts: Texts, count: int) -> Ints:
        """Readings picked at random, but an empty one, which would prove nothing, last of all."""
        lengths = np.diff(texts.batch.offsets)
        return np.sort(np.argsort(self._random.random(len(lengths)) + (lengths == 0))[:count])


@cache
def _awkward_texts() -> Texts:
    """Empty, short and repetitive ones, the largest ids, and more than one tile of a kernel."""
    ids = np.random.PCG64(0).random_raw(600).astype(np.uint32)
    return Texts(TokenBatch.of([ids[:300], ids[:0], ids[:3], ids % 4, ids[:70] * 0]), None)
