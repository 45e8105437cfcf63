"""The `Detector` that flags and wmk.toml describe. Every command that scores builds it here."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wmk.cli import options as o
from wmk.cli.output.streams import tell
from wmk.config.selection import Selection
from wmk.detector.background import with_background
from wmk.detector.detector import Detector, as_paths, setup_of
from wmk.detector.hypotheses import Setup
from wmk.detector.settings import DEFAULT_ALPHA, DEFAULT_MIN_TOKENS, DEFAULT_TEMPERATURE
from wmk.inputs.options import ReadOptions
from wmk.schemes.families.tournament import Tournament


def set_up(
    selection: Selection,
    *,
    only_one: bool = False,
    alpha: float | None = None,
    min_tokens: int | None = None,
    score: str | None = None,
    bayesian_params: Path | None = None,
    repetition: list[str] | None = None,
    background: Sequence[str] | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    **options: Any,
) -> Setup:
    """`options` go to `Detector`. `field` and `encoding` are for reading the background."""
    saved = selection.config.detect
    detector = Detector(
        selection.one_watermark() if only_one else selection.watermarks(),
        alpha=o.first_given(alpha, saved.alpha, default=DEFAULT_ALPHA),
        min_tokens=o.first_given(min_tokens, saved.min_tokens, default=DEFAULT_MIN_TOKENS),
        score=score or (None if bayesian_params else saved.score),
        bayesian_params=bayesian_params,
        repetition=o.named_values("--repetition", repetition),
        **options,
    )
    if only_one and (warning := selection.one_watermark_warning()):
        tell(f"wmk: warning: {warning}")
    reading = ReadOptions(field=field, encoding=encoding, own_files=selection.own_files)
    paths = as_paths(background or selection.config.background)
    setup = with_background(setup_of(detector), paths, reading)
    settings = setup.settings
    if not settings.model and (settings.raw or settings.temperature != DEFAULT_TEMPERATURE):
        tell("wmk: warning: --temperature and --raw have no effect without --model")
    has_layers = any(isinstance(h.scheme, Tournament) for h in setup.hypotheses)
    if (score or bayesian_params) and not has_layers:
        tell("wmk: warning: --score and --bayesian-params apply only to the synthid schemes")
    return setup
