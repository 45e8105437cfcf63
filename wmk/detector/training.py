"""Fits the Bayesian score's parameters to marked text."""

from collections.abc import Iterable

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.detector.probe import probes_for
from wmk.detector.samples import tokenized
from wmk.detector.settings import Settings
from wmk.inputs.document import Document
from wmk.schemes.tournament import Tournament
from wmk.schemes.watermark import Watermark
from wmk.scoring.bayesian_params import BayesianParams, fit_params
from wmk.scoring.layer_sum import unpack_layers

_FEWEST_TOKENS = 500
_MOST_TOKENS = 1_000_000  # far more than a few hundred parameters need
_MOST_DOCUMENTS = 50_000
_CLEARLY_MARKED = 5.0  # standard deviations


def train(
    watermark: Watermark, documents: Iterable[Document], *, l2: float, prior: float
) -> tuple[BayesianParams, int]:
    """The parameters, and how many tokens fitted them."""
    if not 0 < prior < 1 or not 0 <= l2 < np.inf:
        raise WmkError("--prior must be between 0 and 1, and --l2 0 or more")
    probes = probes_for([watermark], Settings())
    sample = tokenized(documents, probes[0].tokenizer, _MOST_DOCUMENTS)
    # Pooled, since under one key a context that two texts share is one observation.
    batch = TokenBatch.of([d.token_ids for d in sample if d.token_ids is not None], pooled=True)
    fits = []
    for probe in probes:
        if not isinstance(scheme := probe.scheme, Tournament):
            raise WmkError(f"{scheme.name} has no Bayesian score; use a synthid scheme")
        values = scheme.batch_values(batch, "cpu")[scheme.scored(batch)][:_MOST_TOKENS]
        z = probe.statistic.z_scores(probe.statistic.token_scores(values).sum(), len(values))
        fits.append((float(z), unpack_layers(values, scheme.scored_layers)))
    z_score, g_values = max(fits, key=lambda fit: fit[0])
    if len(g_values) < _FEWEST_TOKENS:
        raise WmkError(f"only {len(g_values)} tokens can be scored; give at least {_FEWEST_TOKENS}")
    if z_score < _CLEARLY_MARKED:
        raise WmkError(
            "this text does not carry the watermark; check the key, scheme and tokenizer"
        )
    return fit_params(g_values, l2=l2, prior=prior), len(g_values)
