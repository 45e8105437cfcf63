"""A card's scorer. Each token is hashed once, and all else comes from the scores' running sums.

Those sums are whole numbers, so they do not depend on the order in which the card adds.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from wmk.core.arrays import Array, Floats, Ints
from wmk.core.batch import TokenBatch
from wmk.core.devices import upload
from wmk.detector.scorer.jobs import INDEX_BITS, KeySearch, Scored, Sums, Totals
from wmk.prf.murmur.formula import absorb_word, finish
from wmk.prf.philox.formula import MASK, watermark_word
from wmk.prf.philox.triton_check import WIDEST_UNROLLED, has_triton
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.scoring.contexts import fresh_contexts
from wmk.scoring.grid import stride_of, window_count, window_lengths
from wmk.scoring.scores.layer_sum import LayerSum

_GUMBEL_UNIT = 2.0**-34  # to which each token's score is rounded
_HASHES_AT_ONCE = 1 << 24
_LEAST, _MOST = torch.iinfo(torch.int64).min, torch.iinfo(torch.int64).max


class CardBatch:
    """A batch's ids on a card, and which of them are scored."""

    def __init__(self, batch: TokenBatch, width: int, device: str) -> None:
        self._batch, self._width = batch, width
        self._has_kernels = width <= WIDEST_UNROLLED and has_triton(torch.device(device))
        self.up: Callable[[Array], Tensor] = partial(upload, device=device)
        self.ids, self.offsets = self.up(batch.ids.view(np.int32)), self.up(batch.offsets)

    def fresh_contexts(self) -> Tensor:
        if not self._has_kernels:
            return self.up(fresh_contexts(self._batch, self._width))
        from wmk.prf.philox.triton_kernels import find_fresh

        return find_fresh(self.ids, self._batch.offsets, self._width)

    def philox(self, places: Tensor, keys: Tensor, byte_scores: Tensor | None) -> Tensor:
        """[keys, places]: each word's score, or with no table the word itself."""
        if self._has_kernels:
            from wmk.prf.philox.triton_kernels import hash_tokens

            return hash_tokens(self.ids, places, keys, byte_scores, self._width)
        *context, token = (
            self.ids[places - back].long() & MASK for back in range(self._width, -1, -1)
        )
        words: Tensor = watermark_word(keys[:, None], context, token)
        return words if byte_scores is None else _scores_of(words, byte_scores)

    def murmur(self, places: Tensor, keys: Tensor, byte_scores: Tensor) -> Tensor:
        """The same under SGLang's hash."""
        context = 0
        for back in range(self._width, 0, -1):
            context = absorb_word(context, self.ids[places - back].long() & MASK)
        state = absorb_word(absorb_word(0, keys & MASK), keys >> 32 & MASK)[:, None]
        state = absorb_word(state, finish(context, self._width))
        state = absorb_word(state, self.ids[places].long() & MASK)
        return _scores_of(finish(state, 4), byte_scores)


def _scores_of(words: Tensor, byte_scores: Tensor) -> Tensor:
    return torch.stack([byte_scores[n][words >> 8 * n & 255] for n in range(4)]).sum(0)


def _running(scores: Tensor) -> Tensor:
    """[keys, 1 + places]. One flat scan is the quickest, and only differences are used."""
    flat = torch.nn.functional.pad(scores.flatten().cumsum(0), (1, 0))
    return flat.as_strided((len(scores), scores.shape[1] + 1), (scores.shape[1], 1))


def sums(job: Sums, device: str) -> Scored:
    batch = CardBatch(job.texts.batch, job.marks[0][0].context_width, device)
    scored = batch.fresh_contexts() if job.texts.scored is None else batch.up(job.texts.scored)
    places = scored.nonzero()[:, 0]
    edges = torch.searchsorted(places, batch.offsets)
    counts = edges.diff().cpu().numpy()
    best_windows = _window_finder(counts * (counts >= job.searched_from), edges, batch.up)
    found = []
    for scheme, score in job.marks:
        if isinstance(scheme, Gumbel):
            scores, unit = _gumbel_scores(batch, places, scheme), _GUMBEL_UNIT
        else:
            statistic = scheme.statistic(score, None)
            assert isinstance(statistic, LayerSum)
            key, table = batch.up(_as_int64(scheme.key.numbers)), batch.up(statistic.word_scores)
            scores, unit = batch.philox(places, key, table), 1.0
        (running,) = _running(scores)
        window_sums, firsts = best_windows(running)
        wholes = running[edges].diff().cpu().numpy()
        found.append(Totals(wholes * unit, counts, window_sums * unit, firsts))
    return Scored(scored.cpu().numpy(), found)


def _as_int64(keys: tuple[int, ...]) -> Ints:
    return np.array(keys, np.uint64).view(np.int64)


def _gumbel_scores(batch: CardBatch, places: Tensor, scheme: Gumbel) -> Tensor:
    words = batch.philox(places, batch.up(_as_int64(scheme.philox_keys)), None)
    uniforms = (((words >> 8) + 1).double() / (2**24 + 1)).float().double()
    scores = -(torch.log1p(-uniforms) * batch.up(np.array(scheme.shares))[:, None]).sum(0, True)
    return (scores / _GUMBEL_UNIT).round().long()


def _window_finder(
    sizes: Ints, edges: Tensor, up: Callable[[Array], Tensor]
) -> Callable[[Tensor], tuple[Floats, Ints]]:
    """A function from running sums to what `grid.best_windows` gives for these `sizes`."""
    lengths = window_lengths(sizes.max(initial=0))
    has_windows = lengths < sizes[:, None]
    readings, steps = np.nonzero(has_windows)
    length, size = lengths[steps], sizes[readings]
    counts = window_count(length, size)
    # From here on there is one entry for each window, and `cells` names its reading and length.
    cells = torch.repeat_interleave(up(counts), output_size=int(counts.sum()))
    numbers = torch.arange(len(cells), device=cells.device) - up(counts.cumsum() - counts)[cells]
    firsts = torch.minimum(numbers * up(stride_of(length))[cells], up(size - length)[cells])
    starts = edges[up(readings)][cells] + firsts
    ends = starts + up(length)[cells]

    def best_windows(running: Tensor) -> tuple[Floats, Ints]:
        totals = running[ends] - running[starts]
        most = totals.new_full([len(counts)], _LEAST).scatter_reduce(0, cells, totals, "amax")
        candidates = firsts.where(totals == most[cells], _MOST)
        earliest = torch.full_like(most, _MOST).scatter_reduce(0, cells, candidates, "amin")
        found = np.zeros(has_windows.shape), np.zeros(has_windows.shape, np.int64)
        found[0][has_windows], found[1][has_windows] = most.cpu().numpy(), earliest.cpu().numpy()
        return found

    return best_windows


def best_keys(search: KeySearch, watched: Ints, device: str) -> tuple[Ints, Ints]:
    """The leaders' ranks, and those of the keys at the sorted indices `watched`."""
    batch = CardBatch(search.texts.batch, search.scheme.context_width, device)
    hashed = batch.murmur if isinstance(search.scheme, SglangGumbel) else batch.philox
    places, keys, table = map(batch.up, (search.places, search.keys, search.byte_scores))
    readings, starts, ends, scales, bars = map(batch.up, search.stretches)
    step = max(_HASHES_AT_ONCE // (len(places) + len(readings)), 1)
    leaders, seen = keys.new_empty((0, len(search.owners))), []
    for first in range(0, len(keys), step):
        running = _running(hashed(places, keys[first : first + step], table))
        strengths = (running[:, ends] - running[:, starts]) * scales - bars
        best = strengths.new_full((len(strengths), len(search.owners)), _LEAST)
        best.scatter_reduce_(1, readings.expand_as(strengths), strengths, "amax")
        indices = torch.arange(first, first + len(best), device=device)
        ranks = best * (1 << INDEX_BITS) - indices[:, None]
        seen.append(ranks[batch.up(watched[watched // step == first // step] - first)])
        leaders = torch.cat([leaders, ranks])
        leaders = leaders.topk(min(search.count, len(leaders)), dim=0).values
    return leaders.T.cpu().numpy(), torch.cat(seen).T.cpu().numpy()
