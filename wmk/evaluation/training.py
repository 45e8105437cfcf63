"""Fits the Bayesian score's parameters to marked text."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from wmk.core.batch import TokenBatch
from wmk.core.errors import WmkError
from wmk.detector import Setup, likeliest_ids
from wmk.inputs.document import Document
from wmk.schemes.families.tournament import Tournament
from wmk.scoring.scores.bayesian_params import BayesianParams, fit_params
from wmk.scoring.scores.layer_sum import unpack_layers

_FEWEST_TOKENS = 500
_MOST_TOKENS = 1_000_000  # far more than a few hundred parameters need
_MOST_DOCUMENTS = 50_000
_CLEARLY_MARKED = 5.0  # standard deviations


def train(
    setup: Setup, documents: Iterable[Document], *, l2: float, prior: float
) -> tuple[BayesianParams, int]:
    """The parameters, and how many tokens fitted them."""
    if not 0 < prior < 1 or not 0 <= l2 < np.inf:
        raise WmkError("--prior must be between 0 and 1, and --l2 0 or more")
    # Earlier turns may be another model's, and would dilute the fit.
    written = islice((d for d in documents if d.part != "history"), _MOST_DOCUMENTS)
    # Pooled, since under one key a context that two texts share is one observation.
    batch = TokenBatch.of_pools([list(likeliest_ids(written, setup.hypotheses[0].tokenizer))])
    fits = []
    for hypothesis in setup.changed(score=None).hypotheses:
        if not isinstance(scheme := hypothesis.scheme, Tournament):
            raise WmkError(f"{scheme.name} has no Bayesian score; use a synthid scheme")
        values = scheme.batch_values(batch)[scheme.scored(batch)][:_MOST_TOKENS]
        statistic = hypothesis.statistic
        z = statistic.z_scores(statistic.token_scores(values).sum(), len(values))
        fits.append((float(z), unpack_layers(values, scheme.scored_layers)))
    z_score, g_values = max(fits, key=lambda fit: fit[0])
    if len(g_values) < _FEWEST_TOKENS:
        raise WmkError(f"only {len(g_values)} tokens can be scored; give at least {_FEWEST_TOKENS}")
    if z_score < _CLEARLY_MARKED:
        raise WmkError(
            "this text does not carry the watermark; check the key, scheme and tokenizer"
        )
    return fit_params(g_values, l2=l2, prior=prior), len(g_values)
