"""Receives bodies, within limits on each one, on each client and on all that are held at once."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request

from wmk.service.clients import LOCAL, Client
from wmk.service.limits import MAX_HELD_BODIES, MAX_HELD_REQUESTS, SHORT_TEXT_BYTES, Limits
from wmk.service.messages import SECONDS_TO_RETRY, Refusal, Route, busy

_PAST_SHARE = "the service has no room for more from you just now; send fewer requests at once"


def form_boundary(request: Request, route: Route) -> bytes | None:
    """None for JSON."""
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Refusal(415, "the body is encoded; send it as it is, or upload a compressed file")
    kind, options = parse_options_header(request.headers.get("content-type", "application/json"))
    if kind.strip() == b"application/json" or kind.strip().endswith(b"+json"):
        return None
    if route == "/detect":
        raise Refusal(415, "the body is not JSON; send it as Content-Type: application/json")
    if kind.strip() != b"multipart/form-data":
        raise Refusal(
            415,
            "the body is neither JSON nor a form; send a text as Content-Type: application/json, "
            "or a file as multipart/form-data",
        )
    if not options.get(b"boundary"):
        raise Refusal(400, "the form's Content-Type has no boundary; let your HTTP library set it")
    return options[b"boundary"]


class _Room:
    """So many requests or bytes, for all clients together.

    A client may hold no more than it leaves free. So one that stalls its uploads fills half at
    most, a second a quarter, and so on.
    """

    def __init__(self, size: int, unit: str) -> None:
        self._free, self._unit = size, unit
        self._held: Counter[str] = Counter()

    def take(self, client: Client, amount: int) -> None:
        own, free = self._held[client.name] + amount, self._free - amount
        if free < 0:
            raise busy(f"too many {self._unit}")
        if own > free and client is not LOCAL:
            fault = f"past its share of {self._unit}"
            raise Refusal(503, _PAST_SHARE, fault=fault, retry_after=SECONDS_TO_RETRY)
        self._held[client.name], self._free = own, free

    def give_back(self, client: Client, amount: int) -> None:
        self._held[client.name] -= amount
        self._free += amount


@dataclass
class Held:
    size: int = 0
    counted: int = 0  # the bytes that it has taken room for


class Bodies:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._requests = _Room(MAX_HELD_REQUESTS, "requests")
        self._bytes = _Room(MAX_HELD_BODIES * limits.body_bytes, "bytes")

    @contextmanager
    def holding(self, client: Client, held: Held) -> Iterator[None]:
        """From before a request's body is read until it has been answered."""
        self._requests.take(client, 1)
        try:
            yield
        finally:
            self._requests.give_back(client, 1)
            self._bytes.give_back(client, held.counted)

    async def body(self, request: Request, client: Client, held: Held) -> bytes:
        limits, chunks = self._limits, []
        self._refuse_past_limit(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(limits.seconds):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    held.size += len(chunk)
                    self._refuse_past_limit(held.size)
                    # Short bodies are bounded by their number, so large ones cannot crowd them out.
                    if chunk and held.size > SHORT_TEXT_BYTES:
                        self._bytes.take(client, held.size - held.counted)
                        held.counted = held.size
        except TimeoutError:
            message = f"the body took over {limits.seconds:g} seconds to arrive; send it again"
            raise Refusal(408, message) from None
        except ClientDisconnect:
            raise Refusal(400, "the body was cut short; send it again") from None
        return b"".join(chunks)

    def _refuse_past_limit(self, size: int) -> None:
        if size > self._limits.body_bytes:
            limit = f"{self._limits.body_megabytes:g} MB"
            raise Refusal(413, f"it is larger than the limit of {limit}; split it")
