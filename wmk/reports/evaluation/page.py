"""Evaluations as one self-contained page: a record of what was tested, how, and the result."""

import base64
from collections.abc import Sequence
from importlib.util import find_spec

from wmk.evaluation.figures import Evaluation
from wmk.reports.evaluation import tables
from wmk.reports.signing.signature import provenance
from wmk.reports.templates import render


def evaluation_page(evaluations: Sequence[Evaluation], operator: str | None) -> str:
    images = None
    if find_spec("matplotlib"):
        from wmk.reports.evaluation.plots import plots

        drawn = plots(evaluations, "svg")
        images = {name: base64.b64encode(image).decode() for name, image in drawn.items()}
    return render(
        "evaluation/page.html",
        evaluations=evaluations,
        words=tables,
        images=images,
        made=provenance(operator, {}),
    )
