"""The APIs that other detectors speak. All take `{"text": ...}`, and each answers in its way."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import UNSET, UnsetType

Judged: TypeAlias = Literal["detected", "not_detected", "inconclusive"]
Said: TypeAlias = tuple[Judged, dict[str, Any]]
_Chance = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Words = Annotated[str, msgspec.Meta(max_length=2000)]

_FEWEST_TOKENS = 25  # vLLM's API has no way to say that a text was too short


class Answer(msgspec.Struct, frozen=True):
    """What another detector said of a text. It rests on its owner's word alone."""

    api: str
    url: str
    verdict: Literal["detected", "not_detected", "inconclusive", "error"]
    details: dict[str, Any] = {}  # the rest of its answer, under its own names
    error: str | None = None


class _Record(msgspec.Struct):
    """A client that may not see scores gets `strength` in place of the others."""

    verdict: Judged
    reason: _Words | None = None
    p_value: _Chance | UnsetType | None = UNSET
    scored_tokens: int | UnsetType = UNSET
    watermark: _Words | UnsetType | None = UNSET
    power: _Chance | UnsetType | None = UNSET
    strength: _Words | UnsetType | None = UNSET
    notes: tuple[_Words, ...] = ()


class _Records(msgspec.Struct):
    results: tuple[_Record]


def _wmk(body: bytes) -> Said:
    (record,) = msgspec.json.decode(body, type=_Records).results
    details = msgspec.to_builtins(record)
    return details.pop("verdict"), details


class _Detection(msgspec.Struct):
    score: float
    p_value: _Chance
    num_scored_tokens: Annotated[int, msgspec.Meta(ge=0)]
    is_watermarked: bool


def _vllm(body: bytes) -> Said:
    found = msgspec.json.decode(body, type=_Detection)
    miss: Judged = "inconclusive" if found.num_scored_tokens < _FEWEST_TOKENS else "not_detected"
    return "detected" if found.is_watermarked else miss, msgspec.to_builtins(found)


class _Verdicts(msgspec.Struct):
    watermarked: Literal["true", "false"] | UnsetType | None = UNSET
    watermarked_reason: _Words | None = None
    metadata_valid: _Words | None = None
    metadata_reason: _Words | None = None


def _mistral(body: bytes) -> Said:
    found = msgspec.json.decode(body, type=_Verdicts)
    if found.watermarked is UNSET and not found.watermarked_reason:
        raise ValueError("it has no `watermarked`")
    verdicts: dict[object, Judged] = {"true": "detected", "false": "not_detected"}
    return verdicts.get(found.watermarked, "inconclusive"), msgspec.to_builtins(found)


class Api(NamedTuple):
    route: str
    token_variable: str
    read: Callable[[bytes], Said]  # raises ValueError for an answer of another shape


APIS = {
    "wmk": Api("/v1/check", "WMK_TOKEN", _wmk),
    "vllm": Api("/detect", "VLLM_API_KEY", _vllm),
    "mistral": Api("/v1/watermarking/detect", "MISTRAL_API_KEY", _mistral),
}
