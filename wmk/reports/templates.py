"""Fills the HTML templates, with every value escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from wmk.core.version import __version__
from wmk.detector import group_name
from wmk.reports.conclusion.limits import for_anyone
from wmk.reports.escaping import inert_line
from wmk.reports.wording import result_wording, summary_wording


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"inert": inert_line, "group": group_name, "for_anyone": for_anyone}
    return environment


def render(name: str, **values: Any) -> str:
    shared = {
        "version": __version__,
        "result_wording": result_wording,
        "summary_wording": summary_wording,
    }
    return _environment().get_template(name).render(**shared, **values)
