"""Who is let in: a client with its token and within its rate; or with no clients, this machine."""

import ipaddress
import math
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from wmk.reports.wording.result_wording import counted
from wmk.service.clients import Client, token_holder
from wmk.service.messages import Refusal, Route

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
    if route == "/detect" and not client.scores:
        raise Refusal(
            403, "this route gives scores, which your token does not allow; use /v1/check"
        )
    if allowance := client.allowance:
        if wait := allowance.seconds_to_wait():
            message = f"you are past your limit of {allowance.rate}; try again in {duration(wait)}"
            raise Refusal(429, message, retry_after=wait)
        allowance.spend(1)


def duration(seconds: int) -> str:
    """Rounded up, in the unit that a person would use."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(math.ceil(seconds / size), unit)
    return counted(seconds, "second")


def charge_for_documents(client: Client, documents: int) -> None:
    """Verdicts too can strip a mark by trial, so a file of many must not count as one request."""
    if client.allowance and not client.scores and documents > 1:
        client.allowance.spend(documents - 1)
