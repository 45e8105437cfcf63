"""What `wmk evaluate` measures. Its JSON is these fields."""

import math
from typing import Any

import msgspec
import numpy as np

from wmk.core.arrays import Floats
from wmk.scoring.intervals import share_interval


class Rate(msgspec.Struct, frozen=True):
    """A share, with its 95% Clopper-Pearson interval."""

    flagged: int
    documents: int
    rate: float
    low: float
    high: float

    @classmethod
    def of(cls, p_values: Floats, alpha: float) -> "Rate":
        flagged, total = int((p_values <= alpha).sum()), len(p_values)
        return cls(flagged, total, flagged / total, *share_interval(flagged, total))


class FalseAlarms(msgspec.Struct, frozen=True):
    score: str
    by_alpha: dict[float, Rate]
    alpha_for_target: float | None  # null if there are too few documents to tell


class Detection(msgspec.Struct, frozen=True, kw_only=True):
    score: str
    tokens: int | None  # null for whole documents
    edit: str | None = None  # one of wmk's edits, of a `share` of the tokens or not, or the user's
    share: float = 0.0
    detected: Rate


class Curve(msgspec.Struct, frozen=True):
    score: str
    x: list[float]
    y: list[float]
    low: list[float]  # the 95% interval of each y
    high: list[float]
    documents: list[int]

    @classmethod
    def of(cls, score: str, x: list[float], rates: list[Rate]) -> "Curve":
        y, low, high = ([getattr(r, name) for r in rates] for name in ("rate", "low", "high"))
        return cls(score, x, y, low, high, [rate.documents for rate in rates])


class Source(msgspec.Struct, frozen=True):
    """What one sample was made of."""

    role: str  # unmarked, marked, control, or the name of a set of edited copies
    documents: int
    files: dict[str, str | None]  # with the SHA-256 of each that was read to its end
    passed_over: dict[str, int]  # by reason
    is_cut_short: bool  # by the limit on documents


class Group(msgspec.Struct, frozen=True):
    """Whole texts under the score in use. A figure is null where the group has no such texts."""

    group: str | None
    detected: Rate | None
    false_alarms: Rate | None
    auc: float | None


class Difference(msgspec.Struct, frozen=True):
    """Means over prompts. The interval is of `difference`, and is null for too few prompts."""

    prompts: int
    marked: float
    control: float
    difference: float
    low: float | None
    high: float | None
    real: bool  # the interval excludes zero


class Cost(msgspec.Struct, frozen=True, kw_only=True):
    prompts: int
    replies: int  # on each side
    left_out: int  # of both sides, for want of a partner on the other
    level: float  # the chance that an interval misses
    distinct: Difference | None  # these two need several replies to a prompt
    overlap: Difference | None
    length: Difference | None
    repetition: Difference | None
    counts_limit: bool  # in `repetition`, which needs every reply's finish reason
    perplexity: Difference | None  # this needs a model


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """One watermark's figures. Those of unmarked text are empty or null if none was given."""

    schema: int = 1
    watermark: str
    scheme: str
    tokenizer: str
    params: dict[str, Any]
    score: str  # the one that `wmk detect` uses with these settings
    model: str | None
    alpha: float
    target_rate: float
    false_alarms: list[FalseAlarms]
    shared_contexts: float | None  # the share of scored tokens whose context is in an earlier text
    key_correlation: float | None  # how far the p-values move together from key to key
    worst_other_key: Rate | None
    by_length: list[Detection]
    after_edits: list[Detection]
    edited: list[Detection]
    calibration: list[Curve]  # alpha against the false-alarm rate
    roc_tokens: int
    roc: list[Curve]  # the false-alarm rate against the detection rate
    warnings: list[str]
    assumptions: list[str]
    sources: list[Source]
    auc: float | None  # of whole texts, under the score in use
    roc_auc: float | None  # of their first `roc_tokens`
    groups: list[Group]
    cost: Cost | None
    locate: bool | None  # as the flag was given
    flags: dict[str, str]  # those that chose or grouped the records, such as where

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` writes for one watermark."""
        record: dict[str, Any] = msgspec.to_builtins(self, str_keys=True)
        return record


def area_under_roc(marked: Floats, unmarked: Floats) -> float | None:
    """The chance that a marked text has a smaller p-value than an unmarked one. A tie is half."""
    if not (len(marked) and len(unmarked)):
        return None
    ranked = np.sort(marked)
    below = np.searchsorted(ranked, unmarked) + np.searchsorted(ranked, unmarked, side="right")
    return float(below.mean() / (2 * len(marked)))


def alpha_for_rate(p_values: Floats, target: float) -> float | None:
    """The largest alpha, to two digits, that flags at most a share `target` of these documents."""
    allowed = int(target * len(p_values))
    if allowed < 1:
        return None
    first_refused = max(float(np.sort(p_values)[allowed]), 1e-300)
    unit = 10.0 ** (math.floor(math.log10(first_refused)) - 1)
    return float(f"{(math.ceil(first_refused / unit) - 1) * unit:.2g}")
