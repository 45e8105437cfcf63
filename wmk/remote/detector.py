"""Sends a text to another detector. Whatever goes wrong is an error, and never a miss."""

import json
import math

from wmk.core.errors import WmkError, first_line
from wmk.remote.addresses import Address
from wmk.remote.apis import APIS, Answer
from wmk.remote.client import Client, StatusError, Unanswered

DEFAULT_TIMEOUT = 60.0

_BAD_TEXT = (400, 413, 422)  # the next text may fare better
_FAILURES_TO_GIVE_UP = 3


class RemoteDetector:
    def __init__(self, address: Address, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not 0 < timeout < math.inf:
            raise WmkError("--ask-timeout is a number of seconds, above 0")
        self.address, self._client = address, Client(address.url, address.token, timeout)
        self._failures_in_a_row, self._last_failure = 0, ""

    def ask(self, text: str | None) -> Answer:
        api, url = self.address.api, self.address.url
        try:
            verdict, details = APIS[api].read(self._body_for(text))
        except WmkError as error:
            return Answer(api, url, "error", error=str(error))
        except (ValueError, RecursionError) as error:
            cause = self._client.quoted(first_line(error))
            why = f"its answer is not that of the {api} API ({cause})"
            return Answer(api, url, "error", error=f"{why}; check the API's name and the URL")
        return Answer(api, url, verdict, details)

    def _body_for(self, text: str | None) -> bytes:
        if text is None:
            raise WmkError("it takes text, and this record has only token ids")
        if self._failures_in_a_row >= _FAILURES_TO_GIVE_UP:
            raise WmkError(f"it was not asked, since it keeps failing: {self._last_failure}")
        try:
            body = self._client.send("", json.dumps({"text": text}, separators=(",", ":")).encode())
        except StatusError as error:
            self._last_failure = f"it answered with {error}{self._remedy(error.status)}"
            self._failures_in_a_row += error.status not in _BAD_TEXT
        except Unanswered as error:
            self._last_failure = f"{error}; check the URL and --ask-timeout"
            self._failures_in_a_row += 1
        else:
            self._failures_in_a_row = 0
            return body
        raise WmkError(self._last_failure)

    def _remedy(self, status: int) -> str:
        if status in (401, 403):
            return f"; check the token in {self.address.token_variable}"
        if status in (404, 405) or status // 100 == 3:
            return "; check the API's name and the URL, since wmk follows no redirect"
        return ""
