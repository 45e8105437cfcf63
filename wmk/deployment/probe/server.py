"""The routes of an OpenAI-compatible server."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from wmk.core.errors import WmkError
from wmk.remote.client import Client, StatusError, is_one_word, parts_of

_CHAT, _PLAIN_TEXT = "/chat/completions", "/completions"


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


class Server:
    def __init__(self, url: str, timeout: float, token: str, keys: frozenset[int]) -> None:
        """`url` is the server's root, its API's base such as /v1, or the whole route."""
        if not (parts := parts_of(url.strip())):
            raise WmkError("the URL is not valid; write one such as http://localhost:8000")
        if "@" in parts.netloc:
            raise WmkError("the URL has a user or password; put the token in the environment")
        if not is_one_word(token):
            raise WmkError("the token has a space or a character that HTTP cannot send; check it")
        path = parts.path.rstrip("/") or "/v1"
        is_plain = path.endswith(_PLAIN_TEXT) and not path.endswith(_CHAT)
        self._route = _PLAIN_TEXT if is_plain else _CHAT
        base = parts._replace(path=path.removesuffix(self._route), fragment="")
        # The query may hold a token.
        self.address = base._replace(path=base.path + self._route, query="").geturl()
        self._client = Client(base.geturl(), token, timeout, keys)
        self._limit = ""  # the server's name for it, once a request has been served

    def models(self) -> list[str]:
        """Empty if the server does not list them."""
        try:
            listed = msgspec.json.decode(self._client.send("/models"), type=_Models)
        except (StatusError, msgspec.DecodeError, UnicodeError):
            return []
        return [model.id for model in listed.data]

    def complete(self, prompt: str, max_tokens: int, fields: Mapping[str, object]) -> bytes:
        """OpenAI's reasoning models, and gateways like them, refuse the older `max_tokens`."""
        chat = {"messages": [{"role": "user", "content": prompt}]}
        asked = chat if self._route == _CHAT else {"prompt": prompt}

        def sent(limit: str) -> bytes:
            body = msgspec.json.encode({**asked, **fields, limit: max_tokens})
            answer, self._limit = self._client.send(self._route, body), limit
            return answer

        try:
            return sent(self._limit or "max_tokens")
        except StatusError as error:
            if not self._limit and error.status in (400, 422):
                with suppress(StatusError):
                    return sent("max_completion_tokens")
            raise
