"""Who is let in: a client with its token and within its rate; or with no clients, this machine."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from wmk.reports.wording.result_wording import duration
from wmk.service.clients import Allowance, Client, token_holder
from wmk.service.messages import Refusal, Reply, Route, Task, busy

_LOCAL_ONLY = "this service is only for the machine that it runs on"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_outsiders(headers: Headers) -> None:
    """A page from another site can reach loopback through its visitor's browser.

    It either names itself in Origin, or has pointed its own name here, which shows in Host.
    """
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name) or "@" in host:
        raise Refusal(403, f"{_LOCAL_ONLY}; open it as localhost or 127.0.0.1")
    if "forwarded" in headers or "x-forwarded-for" in headers:
        raise Refusal(403, f"{_LOCAL_ONLY}; to use it through a proxy, ask for a token")
    from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    follows_a_link = headers.get("sec-fetch-mode") == "navigate"
    own = f"http://{host}"
    if headers.get("origin", own) != own or (from_elsewhere and not follows_a_link):
        raise Refusal(403, "this service takes no requests from other sites' pages; use its own")


def authenticated(clients: Sequence[Client], headers: Headers) -> Client:
    kind, _, token = headers.get("authorization", "").partition(" ")
    if kind.lower() != "bearer" or not token.strip():
        raise Refusal(401, "there is no token; send yours as Authorization: Bearer TOKEN")
    if client := token_holder(clients, token.strip().encode("latin-1")):
        return client
    raise Refusal(401, "the token is not known; check it, or ask the service's operator for one")


def admit(client: Client, route: Route) -> None:
    """Before the body is read."""
    if route == "/detect" and not client.scores:
        raise Refusal(
            403, "this route gives scores, which your token does not allow; use /v1/check"
        )
    _refuse_past_rate(client)


def _refuse_past_rate(client: Client) -> None:
    if client.allowance and (wait := client.allowance.seconds_to_wait()):
        cause = f"you are past your limit of {client.allowance.rate}"
        raise Refusal(429, f"{cause}; try again in {duration(wait)}", retry_after=wait)


async def within_rate(
    client: Client, task: Task, check: Callable[[], Awaitable[Reply]], seconds: float
) -> Reply:
    """Runs `check` if the client can pay for it. A file waits up to `seconds` for its turn.

    Verdicts too can strip a mark by trial, so without scores each document counts as a request.
    Their number is known only afterwards, so such a client's files are checked one at a time.
    """
    if not (allowance := client.allowance):
        return await check()
    by_document = task.boundary is not None and not client.scores
    async with _turn(allowance, seconds) if by_document else nullcontext():
        _refuse_past_rate(client)
        allowance.spend(1)
        reply = await check()
        if by_document:
            allowance.spend(max(sum(reply.verdicts.values()) - 1, 0))
        return reply


@asynccontextmanager
async def _turn(allowance: Allowance, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            await allowance.turn.acquire()
    except TimeoutError:
        raise busy("waited too long") from None
    try:
        yield
    finally:
        allowance.turn.release()
