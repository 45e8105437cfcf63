"""The page at `/`, in one piece, with a policy that lets it load and send nothing elsewhere."""

import base64
import hashlib
from pathlib import Path

from wmk.reports.templates import environment
from wmk.service.handler import HEADERS
from wmk.service.limits import Limits


def page_and_headers(limits: Limits, **features: bool) -> tuple[str, dict[str, str]]:
    folder = Path(__file__).parent
    script = (folder / "page.js").read_text("utf-8")
    template = environment().from_string((folder / "page.html").read_text("utf-8"))
    page = template.render(script=script, limits=limits, **features)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return page, HEADERS | {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
