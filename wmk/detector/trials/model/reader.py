"""Has a language model read a batch, and lines what it expected up with the watermark's tokens.

All of it comes from the texts and their prompts, never from a key, so it cannot bias a p-value.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wmk.core.arrays import Array, Floats, Ints, TokenIds
from wmk.core.batch import TokenBatch
from wmk.detector.readings.readings import Readings
from wmk.detector.settings import Settings
from wmk.detector.trials.model.predictability import entropies
from wmk.generation.model import load_model
from wmk.generation.predictions import Predictions, predict
from wmk.text.tokenizer import Tokenizer

_CANDIDATES = 100
_RUNNERS_UP = 4
_MATCHED_RUN = 3  # tokens
_NEARLY_ALL = 0.75
_TYPICAL_SURPRISE = _TYPICAL_ENTROPY = 1.0

_Text = tuple[tuple[int, ...], bytes]  # a prompt's ids and a text's, as the model reads them


@dataclass(frozen=True)
class Expectations:
    """For each token of a batch."""

    surprises: Floats  # in nats
    entropies: Floats  # in nats
    runners_up: Ints  # [tokens, runners_up]: what else the model would likeliest have written there
    runner_up_probs: Floats  # 0 where there is none
    predictions: Predictions | None  # where they were asked for


class _Retokenized(NamedTuple):
    ids: TokenIds  # the model's
    holders: Ints  # for each, the watermark's token that holds its first character
    aligned: Ints  # the places of those that start where their holder does


class ModelReader:
    """For one batch. It reads a text once, however many watermarks and tokenizers ask for it."""

    def __init__(self, settings: Settings) -> None:
        assert settings.model is not None
        self._settings, self._model = settings, load_model(settings.model, settings.device)
        self._read: dict[_Text, Predictions] = {}

    def shares(self, tokenizer: Tokenizer) -> bool:
        return self._model.shares(tokenizer)

    def expectations(self, readings: Readings, *, with_predictions: bool) -> Expectations:
        """Only a model that `shares` the tokenizer has predictions to give."""
        batch, settings = readings.batch, self._settings
        prefixes = [
            tuple(self._model.prompt_ids(prompt, raw=settings.raw)) if prompt else ()
            for prompt in (own or settings.prompt for own in readings.prompts)
        ]
        retokenized = [self._retokenized(readings.tokenizer, batch[n]) for n in range(len(batch))]
        sequences = [own.ids for own in retokenized]
        texts = [(prefix, ids.tobytes()) for prefix, ids in zip(prefixes, sequences, strict=True)]
        borrowed = {} if with_predictions else _near_copies(readings, sequences)
        self._read_new([text for n, text in enumerate(texts) if n not in borrowed])

        found = np.zeros((2, len(batch.ids)))
        runners_up, runner_up_probs = (
            np.zeros((len(batch.ids), _RUNNERS_UP), np.int64),
            np.zeros((len(batch.ids), _RUNNERS_UP)),
        )
        for number, (_, holders, aligned) in enumerate(retokenized):
            original, places = borrowed.get(number, (number, None))
            predicted = self._read[texts[original]]
            own = np.stack([predicted.surprises, entropies(predicted.probs)])
            if places is not None:
                typical = [[_TYPICAL_SURPRISE], [_TYPICAL_ENTROPY]]
                own = np.where(places >= 0, own[:, places], typical)
            start, end = batch.offsets[number : number + 2]
            found[:, start:end] = [np.bincount(holders, row, end - start) for row in own]
            if places is None:
                at, likeliest = start + holders[aligned], slice(1, 1 + _RUNNERS_UP)
                runners_up[at] = predicted.tokens[aligned, likeliest]
                runner_up_probs[at] = predicted.probs[aligned, likeliest]
        runners_up = self._translated(runners_up, readings.tokenizer)
        whole = Predictions.joined([self._read[t] for t in texts]) if with_predictions else None
        return Expectations(found[0], found[1], runners_up, runner_up_probs, whole)

    def _retokenized(self, tokenizer: Tokenizer, ids: TokenIds) -> _Retokenized:
        if not len(ids) or self.shares(tokenizer):
            return _Retokenized(ids, np.arange(len(ids)), np.arange(len(ids)))
        text = tokenizer.decode(ids)
        own, starts = self._model.encode_with_starts(text)
        own_starts, ends = tokenizer.character_ranges(text, ids)
        holders = np.searchsorted(np.maximum.accumulate(ends), starts, side="right")
        holders = np.minimum(holders, len(ids) - 1)
        aligned = (own_starts[holders] == starts) & (np.diff(holders, prepend=-1) > 0)
        return _Retokenized(own, holders, np.flatnonzero(aligned))

    def _translated(self, ids: Ints, tokenizer: Tokenizer) -> Ints:
        """For each of the model's tokens, the watermark's token with which it would start."""
        if self.shares(tokenizer):
            return ids
        distinct, places = np.unique(ids, return_inverse=True)
        spelt = tokenizer.encode_exactly([self._model.decode([i]) for i in distinct.tolist()])
        firsts = np.append(spelt.ids, 0)[spelt.offsets[:-1]] * (np.diff(spelt.offsets) > 0)
        translated: Ints = firsts[places].reshape(ids.shape)
        return translated

    def _read_new(self, texts: list[_Text]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._read]
        batch = TokenBatch.of([np.frombuffer(ids, np.uint32) for _, ids in new])
        prefixes = [list(prefix) for prefix, _ in new]
        predicted = predict(self._model, prefixes, batch, self._settings.temperature, _CANDIDATES)
        for text, start, end in zip(new, batch.offsets[:-1], batch.offsets[1:], strict=True):
            self._read[text] = predicted[start:end]


def _near_copies(readings: Readings, sequences: list[TokenIds]) -> dict[int, tuple[int, Array]]:
    """The further readings that differ too little from an earlier one to be worth a pass.

    For each: that reading, and where each token is in it, or -1.
    """
    copies: dict[int, tuple[int, Array]] = {}
    read: dict[int, list[int]] = {}
    for number, alternative in enumerate(readings.alternatives, len(readings.documents)):
        if readings.batch.pooled:
            break
        originals = read.setdefault(alternative.owner, [alternative.owner])
        for original in originals:
            places = _places_in(sequences[original], sequences[number])
            if (places >= 0).sum() > _NEARLY_ALL * len(places):
                copies[number] = (original, places)
                break
        else:
            originals.append(number)
    return copies


def _places_in(original: TokenIds, copy: TokenIds) -> Ints:
    """A token is matched where the run that it ends first occurs."""

    def runs(ids: TokenIds) -> list[tuple[int, ...]]:
        padded = [-1] * (_MATCHED_RUN - 1) + ids.tolist()
        return list(zip(*(padded[shift:] for shift in range(_MATCHED_RUN)), strict=False))

    first = {run: place for place, run in reversed(list(enumerate(runs(original))))}
    return np.array([first.get(run, -1) for run in runs(copy)], np.int64)
