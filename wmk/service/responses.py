"""Replies as HTTP responses."""

import asyncio
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wmk.service.messages import Reply

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_SECONDS_TO_LINGER = 2


class _EarlyResponse(Response):
    """For a request whose body has not all been read, and never will be.

    Closing at once would reset a client that is still sending, which would then never see why. So
    what arrives in the next moments is dropped.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send(
            {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
        )
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_LINGER):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


def response(reply: Reply, *, early: bool = False) -> Response:
    headers = dict(HEADERS)
    if reply.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if reply.retry_after:
        headers["Retry-After"] = str(reply.retry_after)
    if not early:
        return Response(reply.body, reply.status, headers, reply.media_type)
    headers["Connection"] = "close"
    return _EarlyResponse(reply.body, reply.status, headers, reply.media_type)
