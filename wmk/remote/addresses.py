"""Which detectors `--ask` names, and the token that each is to get."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from wmk.core.errors import WmkError
from wmk.remote.apis import APIS
from wmk.remote.client import is_one_word, parts_of

_OWN_TOKEN = "WMK_ASK_TOKEN_{}"  # numbered as the flags are given, from 1


@dataclass(frozen=True)
class Address:
    api: str
    url: str  # with the route
    token_variable: str
    token: str = field(repr=False)


def parse_addresses(given: Sequence[str]) -> list[Address]:
    addresses = [_address(asked, number) for number, asked in enumerate(given, 1)]
    servers: dict[str, str] = {}
    for address in addresses:
        server = urlsplit(address.url).netloc
        if address.token and servers.setdefault(address.token_variable, server) != server:
            raise WmkError(
                f"the token in {address.token_variable} would go to two servers; give each its "
                f"own, in {_OWN_TOKEN.format(1)} for the first --ask, and so on"
            )
    return addresses


def _address(asked: str, number: int) -> Address:
    name, _, url = asked.partition("=")
    if not (api := APIS.get(name := name.strip().lower())):
        raise WmkError(f"--ask takes API=URL, where API is one of {', '.join(APIS)}")
    parts = _checked(url.strip(), api.token_variable)
    path = parts.path.rstrip("/").removesuffix(api.route)
    if api.route.startswith("/v1/"):  # as the base of an OpenAI-style API is often written
        path = path.removesuffix("/v1")
    own = _OWN_TOKEN.format(number)
    variable = own if own in os.environ else api.token_variable
    token = os.environ.get(variable, "").strip()
    if not is_one_word(token):
        raise WmkError(f"{variable} holds spaces or characters that no token has; set it again")
    return Address(name, f"{parts.scheme}://{parts.netloc}{path}{api.route}", variable, token)


def _checked(url: str, token_variable: str) -> SplitResult:
    """No message repeats the URL, which may hold a secret."""
    if not (parts := parts_of(url)):
        raise WmkError("--ask needs a whole URL, as in --ask wmk=https://detector.example.org")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise WmkError(
            "the URL of --ask is shown in results, so it takes no password and no query; put a "
            f"token in {token_variable}"
        )
    return parts
