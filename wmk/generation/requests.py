"""What to generate: one request from flags, or a file of them."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from wmk.config.selection import Selection
from wmk.core.errors import WmkError
from wmk.generation.sampling import Sampling, require_choice
from wmk.inputs.formats.json import read_json_lines
from wmk.inputs.formats.text_source import TextSource
from wmk.schemes.watermark import Watermark


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The flags of `generate` that a request row may override."""

    max_new_tokens: int = 256
    min_new_tokens: int = 0
    temperature: float = Sampling.temperature
    top_k: int = Sampling.top_k
    top_p: float = Sampling.top_p
    epsilon: float = Sampling.epsilon
    eta: float = Sampling.eta
    truncation: Literal["chained", "unioned"] = Sampling.truncation
    seed: int | None = None
    logprobs: int | None = None
    prompt_logprobs: int | None = None
    raw: bool = False
    stop_on_repetition: bool = False

    def sampling(self) -> Sampling:
        """Checks every option."""
        if not 0 <= self.min_new_tokens <= self.max_new_tokens or self.max_new_tokens < 1:
            raise WmkError("max-new-tokens must be 1 or more, and min-new-tokens from 0 up to it")
        if min(self.logprobs or 0, self.prompt_logprobs or 0) < -1:
            raise WmkError("logprobs must be 0 or more, or -1 for the whole vocabulary")
        shared = {f.name: getattr(self, f.name) for f in fields(Sampling) if hasattr(self, f.name)}
        if self.temperature == 0:
            shared.update(temperature=1.0, top_k=1)
        return Sampling(**shared)


@dataclass(frozen=True)
class Request:
    prompt: str
    options: Options
    watermark: Watermark | None
    id: Any = None
    sampling: Sampling = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sampling", self.options.sampling())
        if self.watermark:
            require_choice(self.sampling)


def random_streams(requests: Sequence[Request]) -> list[np.random.Generator]:
    """One for each request. A seeded one depends on the request, not on its place or neighbours.

    Only exact twins are told apart by their order, so that they do not all give the same text.
    """
    twins: Counter[str] = Counter()
    streams = []
    for request in requests:
        mark = request.watermark and request.watermark.name
        identity = json.dumps([request.options.seed, request.prompt, request.id, mark])
        digest = hashlib.sha256(f"{identity} {twins[identity]}".encode()).digest()
        twins[identity] += 1
        streams.append(
            np.random.default_rng(None if request.options.seed is None else list(digest))
        )
    return streams


def read_requests(
    path: Path, defaults: Options, selection: Selection, *, marked: bool
) -> list[Request]:
    """The whole file, checked. `marked` says whether a row that names no watermark gets one."""
    requests = []
    try:
        with path.open("rb") as file:
            for record in read_json_lines(TextSource(file, "utf-8")):
                try:
                    if record.error:
                        raise WmkError(record.error)
                    requests.append(_request(record.value, defaults, selection, marked))
                except (WmkError, msgspec.ValidationError) as error:
                    raise WmkError(f"{path}, line {record.line}: {error}") from None
    except OSError as error:
        raise WmkError(f"{path}: {error.strerror}; check --requests") from None
    if not requests:
        raise WmkError(f'{path} is empty; write one {{"prompt": "..."}} a line')
    return requests


def _request(row: Any, defaults: Options, selection: Selection, marked: bool) -> Request:
    if not isinstance(row, dict) or not isinstance(row.get("prompt"), str):
        raise WmkError('a request needs a prompt, as in {"prompt": "..."}')
    given = {name: value for name, value in row.items() if value is not None}
    prompt, identifier, key, wanted = (
        given.pop(n, None) for n in ("prompt", "id", "key", "watermark")
    )
    tenant = given.pop("tenant", selection.tenant)
    options = msgspec.convert(msgspec.structs.asdict(defaults) | given, Options)
    if not isinstance(wanted, str | bool | None) or (wanted is False and key is not None):
        raise WmkError("watermark must be an entry's name, or false in a row that has no key")
    if wanted is False or not (marked or wanted or key is not None):
        return Request(prompt, options, None, identifier)
    if isinstance(wanted, str) and [wanted] != list(selection.names):
        selection = Selection(selection.config, names=[wanted])  # the flags describe another entry
    if key is not None:
        selection = replace(selection, key=key, key_file=None)
    return Request(prompt, options, replace(selection, tenant=tenant).one_watermark(), identifier)
