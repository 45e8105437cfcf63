"""One request's way through the server: admit it, receive it, queue it, and log the outcome."""

import json
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response

from wmk.service.auth import admit, authenticated, charge_for_documents
from wmk.service.bodies import Bodies, Held, form_boundary
from wmk.service.clients import LOCAL, Client
from wmk.service.limits import Limits
from wmk.service.messages import Reply, Route, Task, reply_to
from wmk.service.queues import Queues
from wmk.service.responses import response


class RequestHandler:
    def __init__(
        self, queues: Queues, clients: Sequence[Client], limits: Limits, log: Callable[[str], None]
    ) -> None:
        self._queues, self._clients, self._log = queues, clients, log
        self._bodies = Bodies(limits)

    async def answer(self, request: Request, route: Route) -> Response:
        began, held = time.perf_counter(), Held()
        client = task = None
        try:
            client = authenticated(self._clients, request.headers) if self._clients else LOCAL
            admit(client, route)
            boundary = form_boundary(request, route)
            with self._bodies.holding(held):
                task = Task(route, await self._bodies.body(request, held), boundary, client.scores)
                reply = await self._queues.of(task).reply(task, client)
            charge_for_documents(client, sum(reply.verdicts.values()))
        except Exception as error:
            reply = reply_to(error)
        self._log(_log_line(client, route, held.size, reply, time.perf_counter() - began))
        return response(reply, early=task is None)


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
