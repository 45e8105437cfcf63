"""The HTTP client of `probe` and `--ask`. It talks to the address that was named, and no other."""

import ipaddress
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

import msgspec

from wmk.core.errors import WmkError, first_line
from wmk.core.secrets import concealed
from wmk.core.version import __version__

if TYPE_CHECKING:
    import httpx2

_TRIES = 5
_LONGEST_WAIT = 120  # seconds
_LARGEST_ANSWER = 16 << 20
_QUOTED = 200  # characters of a server's own words


class Unanswered(WmkError):
    """No whole answer came."""


class StatusError(WmkError):
    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"HTTP {status}: {said}" if said else f"HTTP {status}")
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """The server will not serve such a request. A busy or broken one might, another time."""
        return self.status in (400, 403, 404, 405, 406, 415, 422, 501)


def is_one_word(text: str) -> bool:
    """As a token must be, for HTTP to send it."""
    return text.isascii() and text.isprintable() and " " not in text


def parts_of(url: str) -> SplitResult | None:
    """None unless it is a whole HTTP address."""
    with suppress(ValueError):
        parts, is_printable = urlsplit(url), url.isprintable() and " " not in url
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and is_printable
        ):
            return parts
    return None


def is_on_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified  # servers print http://0.0.0.0:8000
    return host.rstrip(".").rpartition(".")[2] == "localhost"


class Client:
    def __init__(
        self, url: str, token: str, timeout: float, keys: frozenset[int] = frozenset()
    ) -> None:
        """`keys` are only to be concealed, should the server quote one."""
        self._base, self._token, self._timeout, self._keys = urlsplit(url), token, timeout, keys
        self._told_to_wait: StatusError | None = None

    def send(self, route: str, body: bytes | None = None) -> bytes:
        """A POST, or with no body a GET. It waits for a busy server, and tries again."""
        if self._told_to_wait:
            raise self._told_to_wait
        for tries in range(1, _TRIES + 1):
            status, retry_after, answer = self._once(route, body)
            if status == 200:
                return answer
            wait = _seconds(retry_after)
            if status == 429 and wait is None:
                wait = 2 ** (tries - 1)
            if status not in (429, 503) or wait is None or tries == _TRIES:
                break
            if wait > _LONGEST_WAIT:  # the next request would not honour that either
                said = f"it asks for a wait of {wait:,.0f} seconds, so try again then"
                self._told_to_wait = StatusError(status, said)
                raise self._told_to_wait
            time.sleep(wait)
        raise StatusError(status, self.quoted(_error_message(answer)))

    def quoted(self, said: str) -> str:
        """A server's own words, which may repeat what it was sent."""
        for secret in filter(None, (self._token, self._base.query)):
            said = said.replace(secret, "***")
        words = " ".join(concealed(said, self._keys).split())
        return words if len(words) <= _QUOTED else f"{words[:_QUOTED]}..."

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        headers = {
            "Accept": "application/json",
            "Accept-Encoding": "identity",
            "Content-Type": "application/json",
            "User-Agent": f"wmk/{__version__}",
        }
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        # A proxy cannot reach this machine's own ports. A redirect would take the token elsewhere.
        return httpx2.Client(
            headers=headers,
            timeout=self._timeout,
            follow_redirects=False,
            transport=httpx2.HTTPTransport() if is_on_this_machine(self._base.geturl()) else None,
        )

    def _once(self, route: str, body: bytes | None) -> tuple[int, str, bytes]:
        import httpx2

        url = self._base._replace(path=self._base.path + route).geturl()
        deadline, answer = time.monotonic() + self._timeout, bytearray()
        try:
            with self._http.stream("POST" if body else "GET", url, content=body) as response:
                for chunk in response.iter_bytes():
                    answer += chunk
                    if time.monotonic() > deadline:  # a socket's timeout starts anew with each byte
                        raise TimeoutError
                    if len(answer) > _LARGEST_ANSWER:
                        raise Unanswered(f"its answer is longer than {_LARGEST_ANSWER >> 20} MB")
        except (httpx2.TimeoutException, TimeoutError):
            raise Unanswered(f"it did not answer within {self._timeout:g} seconds") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = self.quoted(first_line(error))
            raise Unanswered(
                f"it could not be reached, as the connection failed: {cause}"
            ) from None
        return response.status_code, response.headers.get("Retry-After", ""), bytes(answer)


def _seconds(retry_after: str) -> float | None:
    """The header gives a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _error_message(body: bytes) -> str:
    """OpenAI's is in error.message, SGLang's in message, and FastAPI's in detail."""
    try:
        said = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    for name in ("error", "message", "detail"):
        if isinstance(said, dict) and said.get(name):
            said = said[name]
    return str(said or "")
