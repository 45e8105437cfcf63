"""Runs the detector over samples of unmarked and marked text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from wmk.core.arrays import Floats, TokenIds
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.detector.engine import Engine
from wmk.detector.settings import Settings
from wmk.evaluation.edits import EDITS, edited
from wmk.evaluation.figures import Curve, Detection, Evaluation, FalseAlarms, Rate, alpha_for_rate
from wmk.inputs.document import Document
from wmk.schemes.tournament import SCORES, Tournament
from wmk.schemes.watermark import Watermark, keyed_scheme
from wmk.scoring.contexts import fresh_contexts

LENGTHS = (15, 25, 50, 100, 200)
EDIT_SHARES = (0.05, 0.1, 0.2, 0.3)
ROC_TOKENS = 25
_OTHER_KEYS = 20
_DOCUMENTS_FOR_OTHER_KEYS = 1000
_TEMPLATED = 0.05  # the correlation from which one key's rate strays far from alpha
_GRID = np.geomspace(1e-4, 1, 41)

Sample = Sequence[Document]


def _ids(document: Document) -> TokenIds:
    assert document.token_ids is not None
    return document.token_ids


def _changed(sample: Sample, change: Callable[[TokenIds], TokenIds]) -> Sample:
    return [
        msgspec.structs.replace(document, token_ids=change(_ids(document))) for document in sample
    ]


def _openings(sample: Sample, length: int) -> Sample:
    return _changed([d for d in sample if len(_ids(d)) >= length], lambda ids: ids[:length])


def _p_values(engine: Engine, sample: Sample) -> Floats:
    p_values = []
    for finding in engine.scan(sample):
        if finding.result.error:
            raise WmkError(f"{finding.result.source}: {finding.result.error}")
        p_values.append(finding.result.p_value)
    return np.array(p_values, np.float64)


def _engines(watermark: Watermark, settings: Settings) -> dict[str, Engine]:
    """One for each score that the scheme has, by the score's name."""
    scheme, plain = keyed_scheme(watermark), replace(settings, model=None, bayesian=None)
    variants = [replace(plain, score=score) for score in SCORES if score != "bayesian"]
    if settings.bayesian or (isinstance(scheme, Tournament) and scheme.scored_layers <= 32):
        variants.append(replace(settings, model=None, score="bayesian"))
    standard = (Engine([watermark], variant) for variant in variants)
    engines = {next(iter(engine.probes.values()))[0].statistic.name: engine for engine in standard}
    if settings.model and scheme.replay_limit > 0:
        engines["log-likelihood-ratio"] = Engine([watermark], replace(plain, model=settings.model))
    return engines


def _under_other_keys(watermark: Watermark, settings: Settings, sample: Sample) -> Floats:
    """[keys, documents]. A key moves the p-values of templated documents all at once."""
    scheme, random = keyed_scheme(watermark), np.random.default_rng(0)
    spread = sample[:: math.ceil(len(sample) / _DOCUMENTS_FOR_OTHER_KEYS)]
    rows = []
    for key in random.integers(2**63, size=(_OTHER_KEYS, len(scheme.key.numbers))).tolist():
        other = Watermark(
            key, scheme=watermark.scheme, tokenizer=watermark.tokenizer, **watermark.params
        )
        rows.append(_p_values(Engine([other], Settings(device=settings.device)), spread))
    return np.array(rows)


def _shared_contexts(sample: Sample, width: int) -> float:
    ids = list(map(_ids, sample))
    apart, together = (
        fresh_contexts(TokenBatch.of(ids, pooled=p), width).sum() for p in (False, True)
    )
    return float(1 - together / apart) if apart else 0.0


def evaluate(
    watermark: Watermark, settings: Settings, unmarked: Sample, marked: Sample, target_rate: float
) -> Evaluation:
    """The samples hold token ids."""
    if not 0 < target_rate < 1:
        raise WmkError("--target-rate must be between 0 and 1, such as 0.001")
    alpha, width = settings.alpha, keyed_scheme(watermark).context_tokens
    unmarked = [document for document in unmarked if len(_ids(document)) > width]
    if not unmarked:
        raise WmkError("no unmarked document is long enough to score; give longer text")
    engines, random = _engines(watermark, settings), np.random.default_rng(0)
    pool = TokenBatch.of(list(map(_ids, unmarked))).ids
    cuts = {length: cut for length in LENGTHS if (cut := _openings(marked, length))}
    revisions = {
        (edit, share): _changed(marked, lambda ids: edited(ids, edit, share, pool, random))  # noqa: B023
        for edit in (EDITS if marked else ())
        for share in EDIT_SHARES
    }

    false_alarms, calibration, by_length, after_edits, roc = [], [], [], [], []
    for score, engine in engines.items():
        null = _p_values(engine, unmarked)
        rates = {level: Rate.of(null, level) for level in sorted({alpha, 0.001, 0.01, 0.05})}
        false_alarms.append(FalseAlarms(score, rates, alpha_for_rate(null, target_rate)))
        calibration.append(Curve(score, _GRID.tolist(), (null <= _GRID[:, None]).mean(1).tolist()))
        for length, cut in [*cuts.items(), *([(None, marked)] if marked else [])]:
            found = _p_values(engine, cut)
            by_length.append(Detection(score=score, tokens=length, detected=Rate.of(found, alpha)))
            if length == ROC_TOKENS and (short := _openings(unmarked, ROC_TOKENS)):
                shares = (
                    (p <= _GRID[:, None]).mean(1).tolist()
                    for p in (_p_values(engine, short), found)
                )
                roc.append(Curve(score, *shares))
        # Twelve more passes of a language model would take far longer than all the rest.
        for (edit, share), revised in revisions.items() if not engine.settings.model else ():
            rate = Rate.of(_p_values(engine, revised), alpha)
            after_edits.append(
                Detection(score=score, tokens=None, edit=edit, share=share, detected=rate)
            )

    others = _under_other_keys(watermark, settings, unmarked)
    correlation = float(others.mean(1).var(ddof=1) / max(others.var(), 1e-12))
    shared = _shared_contexts(unmarked, max(width, 1))
    worst = max((Rate.of(row, alpha) for row in others), key=lambda rate: rate.rate)
    # Unrelated documents would show a correlation of one over their number.
    templated = correlation > max(_TEMPLATED, 3 / others.shape[1])
    return Evaluation(
        watermark=watermark.name,
        alpha=alpha,
        target_rate=target_rate,
        false_alarms=false_alarms,
        shared_contexts=shared,
        key_correlation=correlation,
        worst_other_key=worst,
        by_length=by_length,
        after_edits=after_edits,
        calibration=calibration,
        roc_tokens=ROC_TOKENS,
        roc=roc,
        warnings=_warnings(false_alarms, alpha, target_rate, shared if templated else None),
    )


def _warnings(
    false_alarms: list[FalseAlarms], alpha: float, target_rate: float, templated: float | None
) -> list[str]:
    warnings = []
    if templated is not None:
        warnings.append(
            f"The unmarked text is templated: {templated:.0%} of its contexts recur. Under one "
            "key such documents pass or fail together, so the rate can be far from alpha, and the "
            "intervals here are too narrow. Remove the template, or use --pool."
        )
    for measured in false_alarms:
        if (rate := measured.by_alpha[alpha]).low > 1.5 * alpha:
            warnings.append(
                f"With this key, {measured.score} flags {rate.rate:.2%} of the unmarked text, well "
                "above alpha. The text may be templated, or some of it marked."
            )
    if false_alarms[0].alpha_for_target is None:
        warnings.append(
            f"Finding the alpha for a rate of {target_rate:g} takes at least "
            f"{math.ceil(1 / target_rate):,} unmarked documents."
        )
    return warnings
