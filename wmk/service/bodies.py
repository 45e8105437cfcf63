"""Receives bodies, within limits on each one and on all that are held at once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request

from wmk.service.limits import MAX_HELD_BODIES, MAX_HELD_REQUESTS, SHORT_TEXT_BYTES, Limits
from wmk.service.messages import Refusal, Route, busy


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


@dataclass
class Held:
    size: int = 0


class Bodies:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._requests = self._bytes = 0

    @contextmanager
    def holding(self, held: Held) -> Iterator[None]:
        """From before a request's body is read until it has been answered."""
        if self._requests >= MAX_HELD_REQUESTS:
            raise busy("too many requests")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self._bytes -= held.size

    async def body(self, request: Request, held: Held) -> bytes:
        limits, chunks = self._limits, []
        self._refuse_past_limit(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(limits.seconds):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    held.size += len(chunk)
                    self._bytes += len(chunk)
                    self._refuse_past_limit(held.size)
                    self._refuse_overload(held.size)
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

    def _refuse_overload(self, size: int) -> None:
        """Short bodies are bounded by their number, so large ones cannot crowd them out."""
        if size > SHORT_TEXT_BYTES and self._bytes > MAX_HELD_BODIES * self._limits.body_bytes:
            raise busy("too many bytes")
