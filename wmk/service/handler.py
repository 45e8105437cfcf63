"""One request's way through the server: admit it, receive it, queue it, log it and answer."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wmk.detector import Kind
from wmk.service.auth import admit, authenticated, within_rate
from wmk.service.bodies import Bodies, Held, form_boundary
from wmk.service.clients import LOCAL, Client
from wmk.service.limits import Limits
from wmk.service.messages import Reply, Route, Task, reply_to
from wmk.service.reloading import ClientsInForce, KeysInForce

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_SECONDS_TO_LINGER = 2


class RequestHandler:
    def __init__(
        self,
        keys: KeysInForce,
        access: ClientsInForce,
        limits: Limits,
        log: Callable[[str], None],
        count: Callable[[Mapping[Kind, int]], None],
    ) -> None:
        self._keys, self._access, self._log, self._count = keys, access, log, count
        self._bodies, self._seconds = Bodies(limits), limits.seconds

    async def answer(self, request: Request, route: Route) -> Response:
        began, held = time.perf_counter(), Held()
        client = task = None
        try:
            clients = self._access.clients
            client = LOCAL if clients is None else authenticated(clients, request.headers)
            admit(client, route)
            boundary = form_boundary(request, route)
            with self._bodies.holding(client, held):
                body = await self._bodies.body(request, client, held)
                task = Task(route, body, boundary, client.scores)
                check = partial(self._check, task, client, time.monotonic())
                reply = await within_rate(client, task, check, self._seconds)
        except Exception as error:
            reply = reply_to(error)
        self._log(_log_line(client, route, held.size, reply, time.perf_counter() - began))
        return response(reply, early=task is None)

    async def _check(self, task: Task, client: Client, arrived: float) -> Reply:
        reply = await self._keys.queues.of(task).reply(task, client, arrived)
        group = None if client is LOCAL else client.name
        for kind, documents in reply.kinds:
            self._count({kind._replace(group=group): documents})
        return reply


def _log_line(client: Client | None, route: Route, size: int, reply: Reply, seconds: float) -> str:
    """Nothing in it is a client's own words: no text, file name, query or error message."""
    line = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "client": client and client.name,
        "route": route,
        "status": reply.status,
        "bytes": size,
        "verdicts": reply.verdicts,
        "ms": round(seconds * 1000, 1),
    }
    return json.dumps(line | {"fault": reply.fault} if reply.fault else line)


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
