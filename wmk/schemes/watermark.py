"""A watermark as users name it: a key, a scheme with its settings, and a tokenizer."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from wmk.core.errors import WmkError
from wmk.schemes.base import Scheme
from wmk.schemes.keys import Key, KeyLike, parse_key
from wmk.schemes.parameters import check_settings, settings_of
from wmk.schemes.plugged import plugged
from wmk.schemes.registry import DEFAULT_SCHEME, scheme_named
from wmk.schemes.tenants import Tenants, checked_id, require_tenant_scheme, tenant_key
from wmk.schemes.token_scheme import TokenScheme


class Watermark:
    """One watermark to embed or look for. Its key cannot be read back or printed.

    Args:
        key: A number, a list with one for each layer, or either as a string.
        scheme: A name from docs/schemes.md, or a subclass of `TokenScheme`.
        name: What results call it. The default is the scheme's name.
        tokenizer: The generating model's: a hub name, a folder or a tokenizer.json.
        tenants: Ids, or a file with one a line. A detector then tries `for_tenant` of each too.
        **params: The scheme's settings, such as `context_width=4`.

    Raises:
        WmkError: The key, the scheme or a setting is not valid.
    """

    tenant: str | None = None  # the id that `for_tenant` was given
    _tenants: Tenants | None = None
    _derived_from: tuple[int, ...] = ()

    def __init__(
        self,
        key: KeyLike,
        *,
        scheme: str | type[TokenScheme] = DEFAULT_SCHEME,
        name: str | None = None,
        tokenizer: str | None = None,
        tenants: Iterable[str] | os.PathLike[str] | Tenants | None = None,
        **params: Any,
    ) -> None:
        kind = scheme_named(scheme) if isinstance(scheme, str) else plugged(scheme)
        self._keyed = kind(key=parse_key(key), **check_settings(kind, params))
        self.scheme = kind.name
        self.name = name or kind.name
        self.tokenizer = tokenizer and str(tokenizer)
        if tenants is not None:
            require_tenant_scheme(self.scheme)
            source = Path(tenants) if isinstance(tenants, str | os.PathLike) else tenants
            self._tenants = source if isinstance(source, Tenants) else Tenants(source)

    def for_tenant(self, id: str) -> "Watermark":
        """The same watermark under one tenant's key, which is derived from this one's and `id`."""
        require_tenant_scheme(self.scheme)
        if self.tenant is not None:
            raise WmkError("this watermark is a tenant's already; call for_tenant on the original")
        key, *shared = self._keyed.key.numbers  # SGLang replaces key A, and keeps key B
        other = copy(self)
        other._keyed = replace(self._keyed, key=Key((tenant_key(key, checked_id(id)), *shared)))
        other.tenant, other._tenants, other._derived_from = id, None, (key,)
        return other

    @property
    def params(self) -> dict[str, Any]:
        """The scheme's settings, defaults included."""
        values = {name: getattr(self._keyed, name) for name in settings_of(self._keyed)}
        return {name: value for name, value in values.items() if value is not None}

    def __repr__(self) -> str:
        return (
            f"Watermark(name={self.name!r}, scheme={self.scheme!r}, tokenizer={self.tokenizer!r})"
        )


def keyed_scheme(watermark: Watermark) -> Scheme:
    """For wmk's own layers. It is no method, so that `Scheme` stays out of the public API."""
    return watermark._keyed


def secret_numbers(watermark: Watermark) -> tuple[int, ...]:
    """Its keys, with the one that a tenant's was derived from."""
    return (*watermark._keyed.key.numbers, *watermark._derived_from)


def master_numbers(watermark: Watermark) -> tuple[int, ...]:
    """Its key, or the one that a tenant's was derived from."""
    return watermark._derived_from or watermark._keyed.key.numbers


def tenants_of(watermark: Watermark) -> Tenants | None:
    return watermark._tenants


def under_key(watermark: Watermark, key: KeyLike, tokenizer: str) -> Watermark:
    """The same scheme and settings, under another key."""
    other = copy(watermark)
    other._keyed = type(watermark._keyed)(key=parse_key(key), **watermark.params)
    other.tokenizer = tokenizer
    return other
