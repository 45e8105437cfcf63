"""The routes."""

import base64
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from wmk.core.version import __version__
from wmk.reports.templates import environment
from wmk.service import openapi
from wmk.service.auth import refuse_outsiders
from wmk.service.handler import HEADERS, RequestHandler, response
from wmk.service.limits import Limits
from wmk.service.messages import Refusal, Route
from wmk.service.reloading import KeysInForce

_CHECKS: dict[Route, tuple[str, str]] = {
    "/v1/check": ("check", "Check a text or a file"),
    "/v1/statement": ("statement", "Check it, for a printable statement"),
    "/detect": ("detect", "Check a text, as vLLM's detection server does"),
}
_DOES_NOT_SIGN = "this service does not sign its answers; ask its operator"


def application(
    handler: RequestHandler, limits: Limits, keys: KeysInForce, *, needs_token: bool
) -> ASGIApp:
    # FastAPI's documentation pages are off, since they load their scripts from other sites.
    app = FastAPI(title="wmk", version=__version__, docs_url=None, redoc_url=None)
    signs, ocr = bool(keys.public_key), keys.reads_pictures
    page, page_headers = page_and_headers(limits, needs_token=needs_token, signs=signs, ocr=ocr)

    for route, (name, summary) in _CHECKS.items():
        app.post(
            route,
            operation_id=name,
            summary=summary,
            response_class=Response,
            openapi_extra=openapi.operation(route, needs_token=needs_token),
        )(_endpoint(handler, route))

    @app.get(
        "/v1/public-key",
        operation_id="public_key",
        summary="Get the PEM public key that wmk verify needs",
        response_class=PlainTextResponse,
        responses={404: openapi.problem("The service does not sign.")},
    )
    async def give_public_key() -> Response:
        if keys.public_key:
            return PlainTextResponse(keys.public_key)
        return response(Refusal(404, _DOES_NOT_SIGN).reply)

    @app.get("/healthz", operation_id="health", summary="See that the service is up")
    async def health() -> dict[str, Any]:
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def give_page() -> Response:
        return HTMLResponse(page, headers=page_headers)

    app.openapi()["components"] = openapi.components()
    return app if needs_token else _for_this_machine(app)


def _endpoint(handler: RequestHandler, route: Route) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        return await handler.answer(request, route)

    return answer


def _for_this_machine(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            refuse_outsiders(Headers(scope=scope))
        except Refusal as refusal:
            await response(refusal.reply, early=True)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded


def page_and_headers(limits: Limits, **features: bool) -> tuple[str, dict[str, str]]:
    """The page at `/`, in one piece, and a policy that lets it load and send nothing elsewhere."""
    folder = Path(__file__).parent / "page"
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
