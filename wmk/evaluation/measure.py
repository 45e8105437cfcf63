"""Measures each watermark's false alarms, power and cost, on samples of text."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from wmk.core.arrays import Floats
from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.core.notes import Note
from wmk.detector import NO_GROUPS, Setup
from wmk.evaluation import variants
from wmk.evaluation.cost import measure_cost
from wmk.evaluation.edits import EDITS, edited, handled
from wmk.evaluation.figures import (
    Curve,
    Detection,
    Evaluation,
    FalseAlarms,
    Group,
    Rate,
    alpha_for_rate,
    area_under_roc,
)
from wmk.evaluation.samples import Marked, Sample
from wmk.evaluation.variants import Distinct, Documents, ids_of, p_values
from wmk.inputs.document import Document
from wmk.scoring.contexts import fresh_contexts

LENGTHS = (15, 25, 50, 100, 200)
EDIT_SHARES = (0.05, 0.1, 0.2, 0.3)
ROC_TOKENS = 25
_TEMPLATED = 0.05  # the correlation from which one key's rate strays far from alpha
_PHRASE, _ALIKE = 8, 0.2  # tokens, and the share of such phrases that may recur
_GRID = np.geomspace(1e-4, 1, 41).tolist()


def compare(
    setup: Setup,
    unmarked: Sample,
    marked: Mapping[str, Marked],
    control: Sample,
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
    if control.documents and not any(own.original.documents for own in marked.values()):
        raise WmkError("--control is compared with marked replies; give them with --marked")
    sets = [(variants.alone(setup, m), marked.get(m.name, Marked())) for m in setup.watermarks]
    return [_evaluate(alone, unmarked, own, control, target, assumed) for alone, own in sets]


def _evaluate(
    setup: Setup,
    negatives: Sample,
    given: Marked,
    control: Sample,
    target_rate: float,
    assumed: Sequence[Note],
) -> Evaluation:
    """Whole documents are judged just as `wmk detect` judges them."""
    (watermark,), (tried,), alpha = setup.watermarks, setup.tried, setup.settings.alpha
    cost = None
    if control.documents and given.original.documents:
        cost = measure_cost(setup, given.original.documents, control.documents)
    # A text with nothing to score cannot be flagged, and would flatter the false-alarm rate.
    width = setup.hypotheses[0].scheme.context_tokens
    unmarked = Distinct(setup, negatives, fewest_tokens=width + 1)
    if negatives.documents and not unmarked.documents:
        raise WmkError("no unmarked document is long enough to score; give longer text")
    marked, controls = Distinct(setup, given.original), Distinct(setup, control)
    copies = {name: Distinct(setup, sample).sample for name, sample in given.edited.items()}
    if "group_by" in {**negatives.flags, **given.original.flags} and not any(
        group is not None for group in (*marked.groups, *unmarked.groups)
    ):
        raise WmkError(NO_GROUPS)
    cuts = {length: variants.openings(marked.as_ids, length) for length in LENGTHS}
    revisions = _revisions(marked, unmarked if unmarked.documents else controls)
    short, in_use = variants.openings(unmarked.as_ids, ROC_TOKENS), variants.score_name(setup)

    false_alarms, calibration, by_length, after_edits, edited_sets, roc = [], [], [], [], [], []
    for score, scoring in variants.by_score(setup).items():
        null, short_null = p_values(scoring, unmarked.documents), p_values(scoring, short)
        found = {n: p_values(scoring, cut) for n, cut in [*cuts.items(), (None, marked.documents)]}
        if score == in_use:
            auc = area_under_roc(found[None], null)
            roc_auc = area_under_roc(found[ROC_TOKENS], short_null)
            groups = _groups(marked, found[None], unmarked, null, alpha)
        if len(null):
            rates = {level: Rate.of(null, level) for level in sorted({alpha, 0.001, 0.01, 0.05})}
            false_alarms.append(FalseAlarms(score, rates, alpha_for_rate(null, target_rate)))
            calibration.append(Curve.of(score, _GRID, _at_each_alpha(null)))
        by_length += [
            Detection(score=score, tokens=length, detected=Rate.of(own, alpha))
            for length, own in found.items()
            if len(own)
        ]
        if short and cuts[ROC_TOKENS]:
            alarms = [rate.rate for rate in _at_each_alpha(short_null)]
            roc.append(Curve.of(score, alarms, _at_each_alpha(found[ROC_TOKENS])))
        whole = partial(Detection, score=score, tokens=None)
        for name, sample in copies.items():
            rate = Rate.of(p_values(scoring, sample.documents), alpha)
            edited_sets.append(whole(edit=name, detected=rate))
        if scoring.settings.model:
            continue  # sixteen more passes of a language model would take longer than all the rest
        for (edit, share), revised in revisions.items():
            rate = Rate.of(p_values(scoring, revised), alpha)
            after_edits.append(whole(edit=edit, share=share, detected=rate))

    shared = correlation = worst = None
    warnings = _marked_warnings(setup, marked, controls)
    if unmarked.documents:
        others = variants.under_other_keys(setup, unmarked.as_ids)
        correlation = float(others.mean(1).var(ddof=1) / max(others.var(), 1e-12))
        shared = _shared_contexts(unmarked.as_ids, max(width, 1))
        worst = max((Rate.of(row, alpha) for row in others), key=lambda rate: rate.rate)
        # Unrelated documents would show a correlation of one over their number.
        templated = correlation > max(_TEMPLATED, 3 / others.shape[1])
        warnings += _warnings(false_alarms, alpha, target_rate, shared if templated else None)
    samples = [("unmarked", unmarked.sample), ("marked", marked.sample), *copies.items()]
    samples += [("control", control)] if cost else []
    return Evaluation(
        watermark=watermark.name,
        scheme=tried.scheme,
        tokenizer=tried.tokenizer,
        params=watermark.params,
        score=in_use,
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
        auc=auc,
        roc_auc=roc_auc,
        groups=groups,
        cost=cost,
        locate=setup.settings.locate,
        flags={name: value for _, sample in samples for name, value in sample.flags.items()},
    )


def _groups(
    marked: Distinct, found: Floats, unmarked: Distinct, null: Floats, alpha: float
) -> list[Group]:
    groups = []
    for name in sorted({*marked.groups, *unmarked.groups}, key=lambda n: (n is None, n)):
        sides = found[[*marked.groups.get(name, ())]], null[[*unmarked.groups.get(name, ())]]
        detected, false_alarms = (Rate.of(side, alpha) if len(side) else None for side in sides)
        groups.append(Group(name, detected, false_alarms, area_under_roc(*sides)))
    return groups if any(group.group is not None for group in groups) else []


def _revisions(marked: Distinct, unmarked: Distinct) -> dict[tuple[str, float], Documents]:
    """New tokens come from the unmarked text, if there is any."""
    pool = TokenBatch.of(list(map(ids_of, unmarked.as_ids or marked.as_ids))).ids
    revise = partial(edited, pool=pool, random=np.random.default_rng(0))
    revisions = {
        (edit, share): variants.changed(marked.as_ids, partial(revise, edit=edit, share=share))
        for edit in (EDITS if marked.documents else ())
        for share in EDIT_SHARES
    }
    for edit, texts in handled(marked.texts, unmarked.texts).items():
        revisions[edit, 0.0] = list(map(Document, texts))
    return revisions


def _marked_warnings(setup: Setup, marked: Distinct, control: Distinct) -> list[str]:
    warnings, alpha = [], setup.settings.alpha
    if (shared := _shared_contexts(marked.as_ids, _PHRASE)) > _ALIKE:
        warnings.append(
            f"The marked texts are much alike: {shared:.0%} of their phrases are in an earlier "
            "one. Such texts are found or missed together, so the detection rates' intervals are "
            "too narrow."
        )
    found = p_values(setup.changed(model=None), control.documents)
    if len(found) and (rate := Rate.of(found, alpha)).low > 1.5 * alpha:
        warnings.append(
            f"The mark is detected in {rate.flagged:,} of the control's {rate.documents:,} "
            "distinct replies. If they are marked, the cost is not the mark's."
        )
    return warnings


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
