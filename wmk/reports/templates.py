"""Fills the HTML templates, with every value escaped. `layout/` has what all pages share."""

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
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {"inert": inert_line, "group": group_name, "for_anyone": for_anyone}
    made.globals.update(
        version=__version__, result_wording=result_wording, summary_wording=summary_wording
    )
    return made


def render(name: str, **values: Any) -> str:
    return environment().get_template(name).render(values)
