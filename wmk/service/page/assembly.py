"""The page at `/`, in one piece, with a policy that lets it load and send nothing elsewhere."""

import base64
import hashlib
from pathlib import Path

import jinja2

from wmk.service.limits import Limits
from wmk.service.responses import HEADERS


def page_and_headers(
    limits: Limits, *, needs_token: bool, signs: bool
) -> tuple[str, dict[str, str]]:
    folder = Path(__file__).parent
    script = (folder / "page.js").read_text("utf-8")
    template = jinja2.Template((folder / "page.html").read_text("utf-8"), autoescape=True)
    page = template.render(script=script, limits=limits, needs_token=needs_token, signs=signs)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return page, HEADERS | {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
