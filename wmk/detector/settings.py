"""How documents are judged."""

import math
from dataclasses import dataclass, field
from typing import Literal

from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.schemes.families.tournament import SCORES
from wmk.scoring.repetition.tracker import RepetitionSettings
from wmk.scoring.scores.bayesian_params import BayesianParams

DEFAULT_ALPHA = 0.001
DEFAULT_MIN_TOKENS = 25
DEFAULT_TEMPERATURE = 0.8
SEARCHED_BY_DEFAULT = 100  # scored tokens: room for a short paragraph and a sentence beside it


@dataclass(frozen=True, kw_only=True)
class Settings:
    alpha: float = DEFAULT_ALPHA
    min_tokens: int = DEFAULT_MIN_TOKENS
    score: str | None = None
    bayesian: BayesianParams | None = None
    repetition: RepetitionSettings = field(default_factory=RepetitionSettings)
    locate: bool | None = None  # None searches the readings that could hold a passage
    clean: bool = True
    use_logprobs: bool = True
    model: str | None = None
    temperature: float = DEFAULT_TEMPERATURE
    prompt: str | None = None
    raw: bool = False
    device: str = "cpu"  # as it was asked for; the scorer and the model settle `auto`
    trace: bool = False
    tenants: Literal["all", "named", "none"] = "all"  # "named" tries each record's own alone
    with_spans: bool = False  # give any detection its spans, though there was no search
    repetition_tokenizer: str | None = None  # look for repetition alone, in its tokens
    trust: str | None = None  # more certificates for C2PA signers, as PEM

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise WmkError("alpha must be between 0 and 1, such as 0.001")
        if self.min_tokens < 0:
            raise WmkError("min-tokens must be 0 or more")
        # A text with nothing to score must never read as unmarked.
        object.__setattr__(self, "min_tokens", max(self.min_tokens, 1))
        if self.score not in (None, *SCORES):
            raise WmkError(f"unknown score {self.score!r}; choose from {', '.join(SCORES)}")
        if self.bayesian and self.score_name != "bayesian":
            raise WmkError("--bayesian-params goes with --score bayesian")
        if not 0 < self.temperature < math.inf:
            raise WmkError("temperature must be above 0")
        if self.prompt is not None and not self.model:
            raise WmkError("--prompt is used only with --model; name the model too")

    def searched_from(self, batch: TokenBatch) -> float:
        """How many scored tokens a reading needs, for passages to be sought in it."""
        if self.locate is False or batch.pooled:
            return math.inf
        return 0 if self.locate else SEARCHED_BY_DEFAULT

    @property
    def score_name(self) -> str:
        return self.score or ("bayesian" if self.bayesian else "weighted-mean")
