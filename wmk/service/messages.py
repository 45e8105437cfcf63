"""What passes between the server and its workers."""

from typing import Literal

import msgspec

from wmk.core.errors import whereabouts
from wmk.detector import Kind

Route = Literal["/v1/check", "/v1/statement", "/detect"]

SECONDS_TO_RETRY = 5


class Task(msgspec.Struct, frozen=True, gc=False):
    """A request with its body unparsed, since parsing is work that a hostile body can prolong."""

    route: Route
    body: bytes
    boundary: bytes | None  # of a form that holds a file; None for JSON
    scores: bool


class Reply(msgspec.Struct, frozen=True):
    status: int
    body: bytes
    media_type: str = "application/json"
    verdicts: dict[str, int] = {}
    fault: str | None = None  # for the log, so it holds none of the request
    retry_after: int | None = None
    kinds: list[tuple[Kind, int]] = []  # for metrics alone, since a client may not learn them


class Refusal(Exception):
    """A request that is not served. The message names the cause and the remedy, and no flag."""

    def __init__(
        self, status: int, message: str, *, fault: str | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(status)
        body = msgspec.json.encode({"detail": message.encode(errors="backslashreplace").decode()})
        self.reply = Reply(status, body, fault=fault, retry_after=retry_after)


def busy(fault: str) -> Refusal:
    message = "the service is too busy; try again shortly"
    return Refusal(503, message, fault=fault, retry_after=SECONDS_TO_RETRY)


def reply_to(error: Exception) -> Reply:
    """Of an unforeseen error, only its type and place are kept: its message could quote a text."""
    if isinstance(error, Refusal):
        return error.reply
    message = "the check failed, so nothing is known about the text; tell the service's operator"
    return Refusal(500, message, fault=whereabouts(error)).reply
