"""Talks to an OpenAI-compatible server, and to no other address."""

import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse
from urllib.error import URLError
from urllib.parse import SplitResult, urlsplit

import msgspec

from wmk.core.errors import WmkError, first_line
from wmk.core.secrets import concealed
from wmk.core.version import __version__

_CHAT, _PLAIN_TEXT = "/chat/completions", "/completions"
_LARGEST_ANSWER = 16 << 20
_QUOTED = 160


class StatusError(WmkError):
    def __init__(self, status: int, said: str) -> None:
        super().__init__(f"HTTP {status}: {said}" if said else f"HTTP {status}")
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """The server will not serve such a request. A busy or broken one might, another time."""
        return self.status in (400, 403, 404, 405, 406, 415, 422, 501)


class _AsItComes(urllib.request.HTTPErrorProcessor):
    """Follows no redirect, which would take the token to an address that nobody named."""

    def http_response(self, request: object, response: HTTPResponse) -> HTTPResponse:
        return response

    https_response = http_response


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


@dataclass(frozen=True)
class Client:
    base: SplitResult = field(repr=False)  # its query may hold a token
    route: str
    timeout: float
    token: str = field(repr=False)
    keys: frozenset[int] = field(repr=False)  # only to conceal them, should the server quote one

    @classmethod
    def of(cls, url: str, timeout: float, token: str, keys: frozenset[int]) -> "Client":
        """`url` is the server's root, its API's base such as /v1, or the whole route."""
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not _is_one_word(url.strip()):
            raise WmkError("the URL is not valid; write one such as http://localhost:8000")
        if "@" in parts.netloc:
            raise WmkError("the URL has a user or password; put the token in the environment")
        if not _is_one_word(token):
            raise WmkError("the token has a space or a character that HTTP cannot send; check it")
        path = parts.path.rstrip("/") or "/v1"
        route = _PLAIN_TEXT if path.endswith(_PLAIN_TEXT) and not path.endswith(_CHAT) else _CHAT
        base = parts._replace(path=path.removesuffix(route), fragment="")
        return cls(base, route, timeout, token, keys)

    @property
    def address(self) -> str:
        return self.base._replace(path=self.base.path + self.route, query="").geturl()

    def models(self) -> list[str]:
        """Empty if the server does not list them."""
        try:
            listed = msgspec.json.decode(self._send("/models", None), type=_Models)
        except (StatusError, msgspec.DecodeError, UnicodeError):
            return []
        return [model.id for model in listed.data]

    def complete(self, prompt: str, fields: Mapping[str, object]) -> bytes:
        chat = {"messages": [{"role": "user", "content": prompt}]}
        asked = chat if self.route == _CHAT else {"prompt": prompt}
        return self._send(self.route, msgspec.json.encode({**asked, **fields}))

    def _send(self, route: str, body: bytes | None) -> bytes:
        headers = {"Content-Type": "application/json", "User-Agent": f"wmk/{__version__}"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        url = self.base._replace(path=self.base.path + route).geturl()
        request = urllib.request.Request(url, body, headers)
        deadline = time.monotonic() + self.timeout
        try:
            with urllib.request.build_opener(_AsItComes).open(request, None, self.timeout) as reply:
                answer = _read(reply, deadline)
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise WmkError(f"no whole answer came within {self.timeout:g} seconds") from None
            said = first_line(cause) if isinstance(cause, BaseException) else cause
            raise WmkError(f"the connection failed: {self._quoted(said)}") from None
        if reply.status != 200:
            raise StatusError(reply.status, self._quoted(_error_message(answer)))
        return answer

    def _quoted(self, said: str) -> str:
        """A server's own words, which may repeat what it was sent."""
        for secret in filter(None, (self.token, self.base.query)):
            said = said.replace(secret, "***")
        words = " ".join(concealed(said, self.keys).split())
        return words if len(words) <= _QUOTED else f"{words[:_QUOTED]}..."


def _is_one_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _read(response: HTTPResponse, deadline: float) -> bytes:
    body = bytearray()
    while chunk := response.read1(1 << 16):
        body += chunk
        if len(body) > _LARGEST_ANSWER:
            raise WmkError(f"the server's answer is longer than {_LARGEST_ANSWER >> 20} MB")
        if time.monotonic() > deadline:  # a socket's timeout starts anew with each byte
            raise TimeoutError
    return bytes(body)


def _error_message(body: bytes) -> str:
    """OpenAI's is in error.message, SGLang's in message, and FastAPI's in detail."""
    try:
        said = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
    for name in ("error", "message", "detail"):
        if isinstance(said, dict) and said.get(name):
            said = said[name]
    return str(said)
