"""The decoding loop: temperature, truncation, watermark, draw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from wmk.core.devices import upload
from wmk.core.errors import WmkError
from wmk.generation.logprobs import Position, position_logprobs
from wmk.generation.model import LanguageModel
from wmk.generation.requests import Request, random_streams
from wmk.generation.warpers import warp
from wmk.generation.watermarker import BatchWatermarker
from wmk.scoring.repetition.tracker import RepetitionTracker


@dataclass(eq=False)
class Completion:
    number: int  # its request's place
    request: Request
    prompt_ids: list[int]
    random: np.random.Generator
    uniform: float | None = None  # for its next token; kept, in case that step must be done again
    tracker: RepetitionTracker | None = None
    token_ids: list[int] = field(default_factory=list)  # without the token that stopped it
    logprobs: list[Position] = field(default_factory=list)
    prompt_logprobs: list[Position | None] = field(default_factory=list)
    text: str = ""
    finish_reason: Literal["stop", "length", "repetition"] | None = None


class Decoder:
    def __init__(
        self,
        model: LanguageModel,
        repetition: dict[str, str] | None = None,
        on_token: Callable[[Completion], None] = lambda _: None,
    ) -> None:
        self._model, self._repetition, self._on_token = model, repetition or {}, on_token
        self._marker = BatchWatermarker()
        self._spell = cache(lambda token: model.decode([token], special=True))

    def run(self, requests: Sequence[Request], batch_size: int) -> Iterator[Completion]:
        """Completions in request order, each as soon as those before it are done."""
        waiting = [
            Completion(number, request, self._prompt_ids(number, request), random)
            for number, (request, random) in enumerate(
                zip(requests, random_streams(requests), strict=True)
            )
        ]
        while waiting:
            batch, waiting = waiting[:batch_size], waiting[batch_size:]
            steps = self._steps(list(batch))
            while batch:
                if not self._model.completes("generating", steps.__next__):
                    steps = self._steps([row for row in batch if not row.finish_reason])
                while batch and batch[0].finish_reason:
                    yield batch.pop(0)

    def _prompt_ids(self, number: int, request: Request) -> list[int]:
        ids = self._model.prompt_ids(request.prompt, raw=request.options.raw)
        if len(ids) >= self._model.context_length:
            raise WmkError(
                f"prompt {number + 1} has {len(ids):,} tokens, and the model's context holds "
                f"{self._model.context_length:,}; shorten it"
            )
        return ids

    def _steps(self, rows: list[Completion]) -> Iterator[None]:
        """Goes on from whatever the rows have written already."""
        self._marker = BatchWatermarker()
        for row in rows:
            self._start(row)
        texts = [row.prompt_ids + row.token_ids for row in rows]
        device, width = self._model.device, max(map(len, texts))
        padding = [[0] * (width - len(text)) for text in texts]
        ids = torch.tensor(
            [p + text for p, text in zip(padding, texts, strict=True)], device=device
        )
        mask = torch.tensor([p + [1] * (width - len(p)) for p in padding], device=device)
        kv_cache = None
        while rows:
            # A model that returns no KV cache reads the whole text again.
            unread = ids if kv_cache is None else ids[:, -1:]
            logits, kv_cache = self._model.forward(unread, keep=1, mask=mask, cache=kv_cache)
            tokens = self._draw(rows, logits[:, 0])
            for row, token, own in zip(rows, tokens.tolist(), logits[:, 0], strict=True):
                self._record(row, token, own)
            yield
            ids = torch.cat([ids, tokens[:, None].to(device)], 1)
            mask = torch.cat([mask, torch.ones_like(mask[:, :1])], 1)
            staying = [place for place, row in enumerate(rows) if not row.finish_reason]
            if staying and len(staying) < len(rows):
                kept = torch.tensor(staying, device=device)
                ids, mask = ids[kept], mask[kept]
                if kv_cache is not None:
                    kv_cache.reorder_cache(kept)
            rows = [rows[place] for place in staying]

    def _start(self, row: Completion) -> None:
        options = row.request.options
        self._marker.add(row.number, row.request.watermark, random=row.random)
        for token in row.token_ids:
            self._marker.advance([row.number], [token])
        if options.stop_on_repetition and not row.tracker:
            row.tracker = RepetitionTracker(**self._repetition)
        if options.prompt_logprobs is not None:
            ids = torch.tensor([row.prompt_ids], device=self._model.device)
            logits, _ = self._model.forward(ids, keep=ids.shape[1])
            row.prompt_logprobs = [None] + [
                position_logprobs(before, token, options.prompt_logprobs, self._spell)
                for before, token in zip(logits[0], row.prompt_ids[1:], strict=False)
            ]

    def _draw(self, rows: list[Completion], logits: Tensor) -> Tensor:
        logits, numbers = logits.clone(), [row.number for row in rows]
        early = [
            i for i, r in enumerate(rows) if len(r.token_ids) < r.request.options.min_new_tokens
        ]
        if early:
            for stop in self._model.stop_tokens:
                logits[early, stop] = -torch.inf
        warp(logits, [row.request.sampling for row in rows], in_place=True)
        self._marker.apply(numbers, logits, in_place=True)
        probs = logits.softmax(1)  # MPS has no float64 to add them up in
        running = (probs.cpu() if probs.is_mps else probs).cumsum(1, dtype=torch.float64)
        # One number a step from each request's own stream, so that neighbours do not matter.
        for row in rows:
            row.uniform = row.uniform or row.random.random()
        uniforms = upload(np.array([[row.uniform] for row in rows]), running.device)
        tokens = torch.searchsorted(running, uniforms * running[:, -1:], right=True)[:, 0]
        self._marker.advance(numbers, tokens)
        return tokens

    def _record(self, row: Completion, token: int, logits: Tensor) -> None:
        options, row.uniform = row.request.options, None
        if token in self._model.stop_tokens:
            row.finish_reason = "stop"
        else:
            row.token_ids.append(token)
            if options.logprobs is not None:
                row.logprobs.append(position_logprobs(logits, token, options.logprobs, self._spell))
            room = self._model.context_length - len(row.prompt_ids)
            if row.tracker and row.tracker.update(token).hit:
                row.finish_reason = "repetition"
            elif len(row.token_ids) >= min(options.max_new_tokens, room):
                row.finish_reason = "length"
        if row.finish_reason:
            row.text = self._model.decode(row.token_ids)
            self._marker.release(row.number)
        self._on_token(row)
