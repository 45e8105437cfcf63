"""What a model would have expected at each position of a finished text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from wmk.core.arrays import Array, Ints
from wmk.core.batch import TokenBatch
from wmk.core.devices import upload
from wmk.generation.model import LanguageModel

_WINDOW = 1024
_OVERLAP = 256  # what a later window reads of the text before it


@dataclass(frozen=True)
class Predictions:
    """One row for each token of a text."""

    tokens: Array  # [tokens, 1 + candidates]: the one that was written, then the likeliest others
    probs: Array  # of those, at the temperature; each row adds up to 1
    surprises: Array  # in nats, at temperature 1 and over the whole vocabulary

    def __getitem__(self, rows: slice | Ints) -> "Predictions":
        return Predictions(self.tokens[rows], self.probs[rows], self.surprises[rows])

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        columns = zip(*((part.tokens, part.probs, part.surprises) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class _Window:
    inputs: list[int]  # its last `count` positions predict the batch's tokens from `first` on
    first: int
    count: int


def _windows(
    model: LanguageModel, prefixes: Sequence[list[int]], batch: TokenBatch
) -> Iterator[_Window]:
    size = min(model.context_length, _WINDOW)
    for document, prefix in enumerate(prefixes):
        before = prefix[-(3 * size // 4) :] or [model.start_token]
        # An id that the model lacks still gets a valid score, from whatever it predicts there.
        ids = before + np.minimum(batch[document], model.vocabulary_size - 1).tolist()
        start, at = 0, len(before)
        while at < len(ids):
            end = min(start + size + 1, len(ids))
            yield _Window(
                ids[start : end - 1], int(batch.offsets[document]) + at - len(before), end - at
            )
            start, at = end - min(_OVERLAP, size // 4), end


def _passes(windows: list[_Window], tokens: int) -> Iterator[list[_Window]]:
    """Windows of like length go together, so that little is padding."""
    windows = sorted(windows, key=lambda window: -len(window.inputs))
    at = 0
    while at < len(windows):
        rows = max(1, tokens // len(windows[at].inputs))
        yield windows[at : at + rows]
        at += rows


def predict(
    model: LanguageModel,
    prefixes: Sequence[list[int]],
    batch: TokenBatch,
    temperature: float,
    candidates: int,
) -> Predictions:
    candidates = min(candidates, model.vocabulary_size)
    tokens = np.empty((len(batch.ids), 1 + candidates), np.uint32)
    probs = np.empty(tokens.shape, np.float32)
    surprises = np.empty(len(tokens), np.float32)
    tokens[:, 0] = batch.ids

    def read(windows: list[_Window]) -> None:
        width = len(windows[0].inputs)
        # Padding on the right needs no mask, since no token looks ahead.
        padded = np.array([w.inputs + [0] * (width - len(w.inputs)) for w in windows])
        skipped = min(len(window.inputs) - window.count for window in windows)
        places = np.concatenate([np.arange(w.first, w.first + w.count) for w in windows])
        ids = upload(batch.ids[places, None].astype(np.int64), model.device)
        everything, _ = model.forward(upload(padded, model.device), keep=width - skipped)
        columns = []
        for row, window, written in zip(
            everything, windows, ids.split([window.count for window in windows]), strict=True
        ):
            logits = row[: len(window.inputs) - skipped][-window.count :]
            top, likeliest = logits.topk(candidates)
            own = logits.gather(1, written.clamp(max=logits.shape[1] - 1))
            others = top.masked_fill(likeliest == written, -torch.inf)
            tempered = (torch.cat([own, others], 1) / temperature).softmax(1)
            columns.append((tempered, likeliest, logits.logsumexp(1) - own[:, 0]))
        # Each copy waits for a card, so the whole pass comes back at once.
        probs[places], tokens[places, 1:], surprises[places] = (
            torch.cat(column).nan_to_num().cpu().numpy() for column in zip(*columns, strict=True)
        )

    def read_all() -> None:
        for windows in _passes(list(_windows(model, prefixes, batch)), model.pass_tokens):
            read(windows)

    if not model.completes("running the model", read_all):
        read_all()
    return Predictions(tokens, probs, surprises)
