"""A record of what was tested, how, and the result: as JSON or one page, signed or not."""

import base64
import json
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from wmk.evaluation import edits
from wmk.evaluation.figures import Evaluation
from wmk.reports.escaping import to_json
from wmk.reports.evaluation import sentences, tables
from wmk.reports.signing.signature import Signer, provenance
from wmk.reports.templates import render


def as_json(evaluations: Sequence[Evaluation], operator: str | None, signer: Signer | None) -> str:
    figures = _figures(evaluations)
    if signer:
        figures = signer.signed(figures | {"provenance": _provenance(evaluations, operator)})
    return to_json(figures) + "\n"


def as_page(evaluations: Sequence[Evaluation], operator: str | None, signer: Signer | None) -> str:
    images, made = None, _provenance(evaluations, operator)
    if find_spec("matplotlib"):
        from wmk.reports.evaluation.plots import plots

        drawn = plots(evaluations, "svg")
        images = {name: base64.b64encode(image).decode() for name, image in drawn.items()}
    page = render(
        "evaluation/page.html",
        evaluations=evaluations,
        edits=edits,
        tables=tables,
        words=sentences,
        images=images,
        made=made,
        is_signed=bool(signer),
    )
    return signer.sealed(page, _figures(evaluations) | {"provenance": made}) if signer else page


def _figures(evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    """As a reader will parse them, which is what a signature must cover."""
    several = {"schema": 1, "evaluations": evaluations}
    return dict(json.loads(to_json(several if evaluations[1:] else evaluations[0])))


def _provenance(evaluations: Sequence[Evaluation], operator: str | None) -> dict[str, Any]:
    files = (item for own in evaluations for s in own.sources for item in s.files.items())
    return provenance(operator, {name: digest for name, digest in files if digest})
