"""What `wmk generate` writes: the completions, and on stderr how well they are marked."""

import os
import shlex
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any, TextIO

from wmk.cli.output.streams import tell
from wmk.config.files import nearest_config
from wmk.config.selection import KEY_VARIABLE, Selection
from wmk.core.errors import WmkError
from wmk.core.hub import DEFAULT_MODEL
from wmk.detector import Detector, Result
from wmk.generation.decode import Completion
from wmk.generation.logprobs import Logprob
from wmk.generation.model import LanguageModel
from wmk.generation.requests import Request
from wmk.reports.escaping import inert_text, to_json
from wmk.reports.wording import result_wording
from wmk.text.tokenizer import load_tokenizer

_SHORT = 75  # with fewer scored tokens, length is the likelier cause of a miss
_LISTED_ROWS = 10


class CompletionWriter:
    """Flushes each row, so that an interrupted run keeps its work."""

    def __init__(self, out: TextIO, model: LanguageModel, form: str, *, live: bool) -> None:
        self._out, self._model, self._form = out, model, form
        self._live, self._printed = live and form == "text", 0

    def on_token(self, completion: Completion) -> None:
        if self._live:
            # A character's bytes can span tokens, so an unfinished one waits.
            text = self._model.decode(completion.token_ids).rstrip("\ufffd")
            self._put(inert_text(text[self._printed :]))
            self._printed = max(self._printed, len(text))

    def write(self, completion: Completion) -> None:
        if self._form == "text":
            rest = completion.text[self._printed :]
            self._put((inert_text(rest) if self._out.isatty() else rest) + "\n")
        else:
            build = _jsonl_row if self._form == "jsonl" else _chat_completion
            self._put(to_json(build(completion, self._model.source)) + "\n")

    def _put(self, text: str) -> None:
        self._out.write(text)
        self._out.flush()


class StrengthCheck:
    """Detects each marked completion from its text, as a reader would."""

    def __init__(self, model: LanguageModel, requests: Sequence[Request]) -> None:
        self._model = model
        self._results: dict[int, Result] = {}
        self._looped = 0
        marks = [request.watermark for request in requests if request.watermark]
        for source in {mark.tokenizer for mark in marks if mark.tokenizer}:
            if not model.shares(load_tokenizer(source)):
                raise WmkError(
                    f"the watermark's tokenizer is {source}, which {model.source} does not use, so "
                    "the text could not be detected; make --model and --tokenizer agree"
                )
        for mark in marks:
            mark.tokenizer = mark.tokenizer or model.source

    def add(self, completion: Completion) -> None:
        self._looped += completion.finish_reason == "repetition"
        if mark := completion.request.watermark:
            ids = self._model.encode(completion.text)
            self._results[completion.number] = Detector(mark).detect_many([ids])[0]

    def tell(self, command: str) -> None:
        results = self._results
        if self._looped:
            tell(f"Stopped on repetition: {result_wording.counted(self._looped, 'request')}.")
        if not results:
            tell("The text is unmarked, as asked.")
            return
        missed = {number: r for number, r in results.items() if r.verdict != "detected"}
        typical = result_wording.p_value(median(result.log10_p or 0 for result in results.values()))
        if len(results) == 1:
            scored = next(iter(results.values())).scored_tokens
            tokens = result_wording.counted(scored, "scored token")
            tell(f"Watermark strength: p-value {typical} on {tokens}.")
        else:
            found = len(results) - len(missed)
            tell(
                f"Watermark strength: median p-value {typical}; "
                f"{found:,} of {len(results):,} texts are detected."
            )
        short = [
            n
            for n, result in missed.items()
            if result.scored_tokens < _SHORT and not result.repetition.hit
        ]
        self._warn(short, "too short", "ask for more, with --min-new-tokens and --max-new-tokens")
        self._warn(
            sorted(missed.keys() - short), "too predictable", "raise --temperature or truncate less"
        )
        tell(f"Detect it with: {command}")

    def _warn(self, numbers: list[int], cause: str, remedy: str) -> None:
        if numbers:
            listed = ", ".join(str(number + 1) for number in numbers[:_LISTED_ROWS])
            more = "..." if len(numbers) > _LISTED_ROWS else ""
            which = f" (request {listed}{more})" if len(self._results) > 1 else ""
            tell(f"Warning: the text is {cause} to be detected{which}; {remedy}.")


def detect_command(
    selection: Selection, requests: Sequence[Request], model: str, path: Path | None
) -> str:
    """The matching command, with a placeholder for a key that was typed."""
    config, arguments = selection.config, ["wmk", "detect", str(path or "FILE")]
    marks = [request.watermark for request in requests if request.watermark]
    named = {entry.tokenizer for entry in config.entries} or {None}
    tokenizer = selection.tokenizer or (model if None in named and model != DEFAULT_MODEL else None)
    typed = selection.key or not (
        selection.key_file or config.entries or os.environ.get(KEY_VARIABLE)
    )
    params = dict(selection.params)
    if marks and "seeding" in params:  # as it was typed, its name may end in the key
        params["seeding"] = marks[0].params["seeding"]
    flags = [
        ("--config", config.path != nearest_config() and config.path),
        (
            "--watermark",
            len({mark.name for mark in marks}) == 1 and next(iter(selection.names), None),
        ),
        ("--tenant", len({mark.tenant for mark in marks}) == 1 and marks[0].tenant),
        ("--key", typed and "YOUR_KEY"),
        ("--key-file", selection.key_file),
        ("--scheme", selection.scheme),
        *(("--param", f"{name}={value}") for name, value in params.items()),
        ("--tokenizer", tokenizer),
    ]
    return shlex.join(arguments + [str(part) for flag in flags if flag[1] for part in flag])


def _jsonl_row(completion: Completion, model: str) -> dict[str, Any]:
    request, options = completion.request, completion.request.options
    row = {
        "id": completion.number if request.id is None else request.id,
        "prompt": request.prompt,
        "text": completion.text,
        "token_ids": completion.token_ids,
        "finish_reason": completion.finish_reason,
        "model": model,
        "watermark": request.watermark and request.watermark.name,
    }
    if request.watermark and request.watermark.tenant is not None:
        row["tenant"] = request.watermark.tenant
    if options.logprobs is not None:
        row["logprobs"] = completion.logprobs
    if options.prompt_logprobs is not None:
        row["prompt_logprobs"] = completion.prompt_logprobs
    return row


def _chat_entry(entry: Logprob) -> dict[str, Any]:
    token = entry.decoded_token or ""
    return {"token": token, "logprob": entry.logprob, "bytes": list(token.encode())}


def _chat_completion(completion: Completion, model: str) -> dict[str, Any]:
    """With vLLM's extra fields: `token_ids`, `stop_reason` and `prompt_logprobs`."""
    request, k = completion.request, completion.request.options.logprobs
    content = []
    for position in completion.logprobs:
        entries = list(map(_chat_entry, position.values()))
        content.append(entries[0] | {"top_logprobs": entries if k == -1 else entries[:k]})
    looped = completion.finish_reason == "repetition"
    prompted, written = len(completion.prompt_ids), len(completion.token_ids)
    response = {
        "id": f"chatcmpl-{uuid.uuid4().hex}" if request.id is None else str(request.id),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": completion.text},
                "logprobs": None if k is None else {"content": content},
                # OpenAI's types have no reason for a loop.
                "finish_reason": "length" if looped else completion.finish_reason,
                "stop_reason": "repetition" if looped else None,
                "token_ids": completion.token_ids,
            }
        ],
        "usage": {
            "prompt_tokens": prompted,
            "completion_tokens": written,
            "total_tokens": prompted + written,
        },
    }
    if request.options.prompt_logprobs is not None:
        response["prompt_logprobs"] = completion.prompt_logprobs
    return response
