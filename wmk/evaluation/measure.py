"""Measures each watermark's false alarms and power, on samples of unmarked and marked text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from wmk.core.arrays import Floats
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.detector import Setup
from wmk.evaluation import variants
from wmk.evaluation.edits import EDITS, edited
from wmk.evaluation.figures import Curve, Detection, Evaluation, FalseAlarms, Rate, alpha_for_rate
from wmk.evaluation.samples import Marked, Sample
from wmk.evaluation.variants import Documents, ids_of, p_values
from wmk.scoring.contexts import fresh_contexts

LENGTHS = (15, 25, 50, 100, 200)
EDIT_SHARES = (0.05, 0.1, 0.2, 0.3)
ROC_TOKENS = 25
_TEMPLATED = 0.05  # the correlation from which one key's rate strays far from alpha
_GRID = np.geomspace(1e-4, 1, 41).tolist()


def compare(
    setup: Setup,
    unmarked: Sample,
    marked: Mapping[str, Marked],
    target_rate: float | None,
    assumed: Sequence[Note] = (),
) -> list[Evaluation]:
    """Each watermark by itself, at the whole of alpha. `marked` is by watermark."""
    target = setup.settings.alpha if target_rate is None else target_rate
    if not 0 < target < 1:
        raise WmkError("--target-rate must be between 0 and 1, such as 0.001")
    idle = [mark.name for mark in setup.watermarks if mark.name not in marked]
    if idle and not unmarked.documents:
        raise WmkError(
            f"there is no text to measure {idle[0]!r} on; give unmarked text for false alarms, or "
            "marked or edited text for power"
        )
    return [
        _evaluate(
            variants.alone(setup, mark), unmarked, marked.get(mark.name, Marked()), target, assumed
        )
        for mark in setup.watermarks
    ]


def _evaluate(
    setup: Setup, unmarked: Sample, marked: Marked, target_rate: float, assumed: Sequence[Note]
) -> Evaluation:
    """Whole documents are judged just as `wmk detect` judges them."""
    (watermark,), (tried,), alpha = setup.watermarks, setup.tried, setup.settings.alpha
    unmarked, unmarked_ids = _long_enough(setup, unmarked)
    marked_ids, setups = variants.as_ids(setup, marked.original.documents), variants.by_score(setup)
    cuts = {length: cut for length in LENGTHS if (cut := variants.openings(marked_ids, length))}
    lengths = [*cuts.items(), (None, marked.original.documents)] if marked_ids else []
    revisions = _revisions(marked_ids, unmarked_ids)
    short = variants.openings(unmarked_ids, ROC_TOKENS)

    false_alarms, calibration, by_length, after_edits, edited_sets, roc = [], [], [], [], [], []
    for score, scoring in setups.items():
        if unmarked_ids:
            null = p_values(scoring, unmarked.documents)
            rates = {level: Rate.of(null, level) for level in sorted({alpha, 0.001, 0.01, 0.05})}
            false_alarms.append(FalseAlarms(score, rates, alpha_for_rate(null, target_rate)))
            calibration.append(Curve.of(score, _GRID, _at_each_alpha(null)))
        for length, cut in lengths:
            found = p_values(scoring, cut)
            by_length.append(Detection(score=score, tokens=length, detected=Rate.of(found, alpha)))
            if length == ROC_TOKENS and short:
                alarms = [rate.rate for rate in _at_each_alpha(p_values(scoring, short))]
                roc.append(Curve.of(score, alarms, _at_each_alpha(found)))
        whole = partial(Detection, score=score, tokens=None)
        for name, copies in marked.edited.items():
            rate = Rate.of(p_values(scoring, copies.documents), alpha)
            edited_sets.append(whole(edit=name, detected=rate))
        if scoring.settings.model:
            continue  # twelve more passes of a language model would take longer than all the rest
        for (edit, share), revised in revisions.items():
            rate = Rate.of(p_values(scoring, revised), alpha)
            after_edits.append(whole(edit=edit, share=share, detected=rate))

    shared = correlation = worst = None
    warnings = []
    if unmarked_ids:
        others = variants.under_other_keys(setup, unmarked_ids)
        correlation = float(others.mean(1).var(ddof=1) / max(others.var(), 1e-12))
        shared = _shared_contexts(unmarked_ids, max(setup.hypotheses[0].scheme.context_tokens, 1))
        worst = max((Rate.of(row, alpha) for row in others), key=lambda rate: rate.rate)
        # Unrelated documents would show a correlation of one over their number.
        templated = correlation > max(_TEMPLATED, 3 / others.shape[1])
        warnings = _warnings(false_alarms, alpha, target_rate, shared if templated else None)
    samples = [("unmarked", unmarked), ("marked", marked.original), *marked.edited.items()]
    return Evaluation(
        watermark=watermark.name,
        scheme=tried.scheme,
        tokenizer=tried.tokenizer,
        params=watermark.params,
        score=variants.score_name(setup),
        model=setup.settings.model,
        alpha=alpha,
        target_rate=target_rate,
        false_alarms=false_alarms,
        shared_contexts=shared,
        key_correlation=correlation,
        worst_other_key=worst,
        by_length=by_length,
        after_edits=after_edits,
        edited=edited_sets,
        calibration=calibration,
        roc_tokens=ROC_TOKENS,
        roc=roc,
        warnings=warnings,
        assumptions=[str(note) for note in (*assumed, *setup.assumptions())],
        sources=[sample.source(role) for role, sample in samples if sample.documents],
    )


def _long_enough(setup: Setup, unmarked: Sample) -> tuple[Sample, Documents]:
    """A text with nothing to score cannot be flagged, and would flatter the rate. With its ids."""
    as_ids = variants.as_ids(setup, unmarked.documents)
    width = setup.hypotheses[0].scheme.context_tokens
    kept = [len(ids_of(document)) > width for document in as_ids]
    if kept and not any(kept):
        raise WmkError("no unmarked document is long enough to score; give longer text")
    passed_over = {**unmarked.passed_over, "too_short": kept.count(False)}
    documents = list(compress(unmarked.documents, kept))
    sample = replace(unmarked, documents=documents, passed_over=passed_over)
    return sample, list(compress(as_ids, kept))


def _revisions(marked: Documents, unmarked: Documents) -> dict[tuple[str, float], Documents]:
    """New tokens come from the unmarked text, if there is any."""
    pool = TokenBatch.of(list(map(ids_of, unmarked or marked))).ids
    revise = partial(edited, pool=pool, random=np.random.default_rng(0))
    return {
        (edit, share): variants.changed(marked, partial(revise, edit=edit, share=share))
        for edit in (EDITS if marked else ())
        for share in EDIT_SHARES
    }


def _at_each_alpha(found: Floats) -> list[Rate]:
    return [Rate.of(found, level) for level in _GRID]


def _shared_contexts(sample: Documents, width: int) -> float:
    ids = list(map(ids_of, sample))
    apart, together = (
        fresh_contexts(batch, width).sum()
        for batch in (TokenBatch.of(ids), TokenBatch.of_pools([ids]))
    )
    return float(1 - together / apart) if apart else 0.0


def _warnings(
    false_alarms: list[FalseAlarms], alpha: float, target_rate: float, templated: float | None
) -> list[str]:
    warnings = []
    if templated is not None:
        warnings.append(
            f"The unmarked text is templated: {templated:.0%} of its contexts recur. Under one "
            "key such documents pass or fail together, so the rate can be far from alpha, and the "
            "intervals here are too narrow. Give the template as --background, or use --pool."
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
