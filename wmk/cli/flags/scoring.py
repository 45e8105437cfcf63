"""How texts are scored. Every command that scores builds its examiner here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from wmk.cli.flags.declaring import SCORING, first_given, flag, named_values, settings_flag
from wmk.cli.flags.input import RecordFlags
from wmk.cli.output.streams import warn
from wmk.config.files import DetectDefaults
from wmk.config.selection import Selection
from wmk.core.cores import core_count
from wmk.core.devices import Device, checked_device
from wmk.detector import (
    DEFAULT_ALPHA,
    DEFAULT_MIN_TOKENS,
    DEFAULT_TEMPERATURE,
    Examiner,
    Execution,
    Settings,
    Setup,
    as_paths,
    with_background,
)
from wmk.labels.c2pa_verifier import read_trust
from wmk.schemes.families.tournament import Tournament
from wmk.scoring.repetition.tracker import RepetitionSettings
from wmk.scoring.scores.bayesian_params import load_params

Repetition = Annotated[
    list[str] | None,
    settings_flag(SCORING, "Change what counts as repetition, as in min_repeats=5."),
]
Alpha = Annotated[
    float | None,
    flag(
        SCORING,
        "Accept this share of false alarms among unmarked texts. The default is 0.001.",
        metavar="RATE",
    ),
]
Jobs = Annotated[
    int | None,
    flag(
        SCORING,
        "Use this many cores. The default is all that the process may use.",
        "-j",
        "--jobs",
        metavar="N",
    ),
]
Trust = Annotated[
    list[Path] | None,
    flag(
        SCORING,
        "Also trust C2PA labels that were signed under the certificates in this PEM file. Repeat "
        "it for more.",
        metavar="FILE",
    ),
]


@dataclass(frozen=True, kw_only=True)
class CommonScoringFlags:
    """Those that `evaluate` takes too. It tries the scores by itself."""

    alpha: Alpha = None
    bayesian_params: Annotated[
        Path | None,
        flag(
            SCORING,
            "Score with the parameters from wmk train, or a transformers detector's folder.",
            metavar="PATH",
        ),
    ] = None
    background: Annotated[
        list[str] | None,
        flag(
            SCORING,
            "Do not score the common phrases of this unmarked text, such as a template or last "
            "year's essays. Repeat it for more.",
            metavar="PATH",
        ),
    ] = None
    locate: Annotated[
        bool | None,
        flag(
            SCORING,
            "Search every text for marked passages, or none. By default, texts of 100 scored "
            "tokens or more are searched.",
        ),
    ] = None
    model: Annotated[
        str | None,
        flag(
            SCORING,
            "Score with any causal language model. It needs less text and far more time.",
            metavar="NAME",
        ),
    ] = None
    temperature: Annotated[
        float, flag(SCORING, "With --model, give the temperature at which the text was generated.")
    ] = DEFAULT_TEMPERATURE
    raw: Annotated[
        bool, flag(SCORING, "With --model, leave its chat template off the prompts.", "--raw")
    ] = False
    device: Annotated[
        Device,
        flag(SCORING, "Choose the hardware. auto takes a CUDA GPU for --model and for many keys."),
    ] = "auto"


@dataclass(frozen=True, kw_only=True)
class ScoringFlags(CommonScoringFlags):
    prompt: Annotated[
        str | None, flag(SCORING, "With --model, use this prompt for the texts that have none.")
    ] = None
    min_tokens: Annotated[
        int | None,
        flag(SCORING, "Call a miss inconclusive below this many scored tokens. The default is 25."),
    ] = None
    score: Annotated[
        Literal["mean", "weighted-mean", "bayesian"] | None,
        flag(SCORING, "Choose how the synthid schemes are scored. The default is weighted-mean."),
    ] = None
    no_clean: Annotated[
        bool,
        flag(SCORING, "Score text only as given, without undoing any reformatting.", "--no-clean"),
    ] = False
    no_logprobs: Annotated[
        bool, flag(SCORING, "Do not weight tokens by the logprobs in a record.", "--no-logprobs")
    ] = False
    repetition: Repetition = None
    trust: Trust = None

    def settings(
        self, saved: DetectDefaults, *, on_cluster: bool = False, **for_command: Any
    ) -> Settings:
        """Fill in wmk.toml's defaults. `for_command` are settings that other flags decide."""
        params = self.bayesian_params
        # A cluster's GPUs cannot be checked from here, and are taken only when they are asked for.
        remote = {"cuda": "cuda", "auto": "cpu"} if on_cluster else {}
        return Settings(
            alpha=first_given(self.alpha, saved.alpha, default=DEFAULT_ALPHA),
            min_tokens=first_given(self.min_tokens, saved.min_tokens, default=DEFAULT_MIN_TOKENS),
            score=self.score or (None if params else saved.score),
            bayesian=load_params(params) if params else None,
            repetition=RepetitionSettings.parse(named_values("--repetition", self.repetition)),
            locate=self.locate,
            clean=not self.no_clean,
            use_logprobs=not self.no_logprobs,
            model=self.model,
            temperature=self.temperature,
            prompt=self.prompt,
            raw=self.raw,
            device=remote.get(self.device) or checked_device(self.device),
            trust=read_trust(self.trust or ()),
            **for_command,
        )

    def examiner(
        self,
        selection: Selection,
        settings: Settings | None = None,
        inputs: RecordFlags | None = None,
    ) -> Examiner:
        """`inputs` say how to read the background."""
        watermarks, inputs = selection.watermarks(), inputs or RecordFlags()
        reading = RecordFlags(field=inputs.field, encoding=inputs.encoding)
        setup = with_background(
            Setup.of(watermarks, settings or self.settings(selection.config.detect)),
            as_paths(self.background or selection.config.background),
            reading.read_options(selection.own_files),
        )
        if not self.model and (self.raw or self.temperature != DEFAULT_TEMPERATURE):
            warn("--temperature and --raw have no effect without --model")
        has_layers = any(isinstance(h.scheme, Tournament) for h in setup.hypotheses)
        if (self.score or self.bayesian_params) and not has_layers:
            warn("--score and --bayesian-params apply only to the synthid schemes")
        return Examiner(setup, selection)


@dataclass(frozen=True, kw_only=True)
class WorkerFlags:
    jobs: Jobs = None
    ray: Annotated[
        str | None,
        flag(SCORING, "Run on the Ray cluster at this address.", metavar="ADDRESS"),
    ] = None

    def execution(self) -> Execution:
        jobs = core_count() if self.jobs is None and not self.ray else self.jobs
        return Execution(jobs=jobs, ray=self.ray)


@dataclass(frozen=True, kw_only=True)
class ExecutionFlags(WorkerFlags):
    pool: Annotated[
        bool,
        flag(SCORING, "Give one verdict on all documents together, for short texts.", "--pool"),
    ] = False

    def execution(self) -> Execution:
        return replace(super().execution(), pool=self.pool)
