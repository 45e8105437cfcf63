"""Sends a text to another detector. Whatever goes wrong is an error, and never a miss."""

import json
import math
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from wmk.core.errors import WmkError, first_line
from wmk.core.version import __version__
from wmk.remote.addresses import Address
from wmk.remote.apis import APIS, Answer

if TYPE_CHECKING:
    import httpx2

DEFAULT_TIMEOUT = 60.0

_BUSY = (429, 503)
_BAD_TEXT = (400, 413, 422)  # the next text may fare better
_TRIES = 5
_LONGEST_WAIT = 120  # seconds
_FAILURES_TO_GIVE_UP = 3
_LARGEST_ANSWER = 2**20
_QUOTED = 200  # characters of a refusal


class _Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class _Unavailable(WmkError):
    """A failure that the next text would probably meet too."""


class RemoteDetector:
    def __init__(self, address: Address, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not 0 < timeout < math.inf:
            raise WmkError("--ask-timeout is a number of seconds, above 0")
        self.address, self._timeout = address, timeout
        self._failures_in_a_row, self._last_failure = 0, ""

    def ask(self, text: str | None) -> Answer:
        api, url = self.address.api, self.address.url
        try:
            verdict, details = APIS[api].read(self._body_for(text))
        except WmkError as error:
            return Answer(api, url, "error", error=str(error))
        except (ValueError, RecursionError) as error:
            why = f"its answer is not that of the {api} API ({self._quoted(first_line(error))})"
            return Answer(api, url, "error", error=f"{why}; check the API's name and the URL")
        return Answer(api, url, verdict, details)

    def _body_for(self, text: str | None) -> bytes:
        if text is None:
            raise WmkError("it takes text, and this record has only token ids")
        if self._failures_in_a_row >= _FAILURES_TO_GIVE_UP:
            raise WmkError(f"it was not asked, since it keeps failing: {self._last_failure}")
        try:
            body = self._patiently(text)
        except _Unavailable as error:
            self._failures_in_a_row, self._last_failure = self._failures_in_a_row + 1, str(error)
            raise
        self._failures_in_a_row = 0
        return body

    def _patiently(self, text: str) -> bytes:
        for tries in range(1, _TRIES + 1):
            reply = self._post(text)
            if reply.status == 200:
                return reply.body
            wait = _seconds(reply.retry_after) if reply.status in _BUSY else None
            if wait is None or tries == _TRIES:
                break
            if wait > _LONGEST_WAIT:
                # Asking about the next text would not honour that either.
                self._failures_in_a_row = _FAILURES_TO_GIVE_UP
                raise _Unavailable(f"it asks for a wait of {wait:,.0f} seconds; try again then")
            time.sleep(wait)
        raise (WmkError if reply.status in _BAD_TEXT else _Unavailable)(self._refusal(reply))

    def _refusal(self, reply: _Reply) -> str:
        said = ""
        with suppress(ValueError, RecursionError):
            problem = msgspec.json.decode(reply.body, type=dict)
            said = self._quoted(problem.get("detail") or problem.get("message") or "")
        remedy = ""
        if reply.status in (401, 403):
            remedy = f"; check the token in {self.address.token_variable}"
        elif reply.status in (404, 405) or reply.status // 100 == 3:
            remedy = "; check the API's name and the URL, since wmk follows no redirect"
        return f"it answered with status {reply.status}{f' ({said})' if said else ''}{remedy}"

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        headers = {
            "Accept": "application/json",
            "Accept-Encoding": "identity",
            "Content-Type": "application/json",
            "User-Agent": f"wmk/{__version__}",
        }
        if self.address.token:
            headers["Authorization"] = f"Bearer {self.address.token}"
        # A proxy cannot reach this machine's own ports. A redirect would send the text elsewhere.
        return httpx2.Client(
            headers=headers,
            timeout=self._timeout,
            follow_redirects=False,
            transport=httpx2.HTTPTransport() if self.address.is_on_this_machine else None,
        )

    def _post(self, text: str) -> _Reply:
        import httpx2

        request = json.dumps({"text": text}, separators=(",", ":")).encode()
        too_slow = f"it did not answer within {self._timeout:g} seconds; see --ask-timeout"
        deadline, body = time.monotonic() + self._timeout, bytearray()
        try:
            with self._http.stream("POST", self.address.url, content=request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise _Unavailable(too_slow)
                    if len(body) > _LARGEST_ANSWER:
                        raise _Unavailable("its answer is far too long; check the URL")
        except httpx2.TimeoutException:
            raise _Unavailable(too_slow) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = self._quoted(first_line(error))
            raise _Unavailable(f"it could not be reached ({cause}); check the URL") from None
        return _Reply(response.status_code, response.headers.get("Retry-After", ""), bytes(body))

    def _quoted(self, said: object) -> str:
        """A server may repeat the token that it refuses."""
        words, token = str(said), self.address.token
        return (words.replace(token, "(the token)") if token else words)[:_QUOTED]


def _seconds(retry_after: str) -> float | None:
    """The header gives a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0.0, mktime_tz(date) - time.time())
    return None
