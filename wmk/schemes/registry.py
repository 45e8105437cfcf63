"""Every scheme, by name: those built in, and those that other packages add."""

from functools import cache
from typing import TYPE_CHECKING

from wmk.core.errors import WmkError, first_line
from wmk.schemes.base import Scheme
from wmk.schemes.dual_gumbel import DualGumbel
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.kgw import Kgw
from wmk.schemes.plugged import plugged
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.synthid import SynthId
from wmk.schemes.synthid_deepmind import SynthIdDeepMind
from wmk.schemes.synthid_hf import SynthIdHf
from wmk.schemes.textseal import TextSeal
from wmk.schemes.textseal2 import TextSeal2
from wmk.schemes.unigram import Unigram

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "wmk.schemes"
DEFAULT_SCHEME = SynthId.name
_ALL: list[type[Scheme]] = [
    SynthId,
    Gumbel,
    DualGumbel,
    SynthIdHf,
    SynthIdDeepMind,
    Kgw,
    SglangGumbel,
    TextSeal,
    TextSeal2,
    Unigram,
]
BUILT_IN = {scheme.name: scheme for scheme in _ALL}


def scheme_name(given: str) -> str:
    """Checks that there is such a scheme, and loads no plug-in."""
    name = given.lower()
    if name not in BUILT_IN and name not in _entry_points():
        known = ", ".join(dict.fromkeys([*BUILT_IN, *sorted(_entry_points())]))
        raise WmkError(f"unknown scheme {given!r}; choose from {known}")
    return name


def scheme_named(given: str) -> type[Scheme]:
    """A plug-in is loaded only here, so a broken one troubles nobody who does not name it."""
    name = scheme_name(given)
    return BUILT_IN.get(name) or _loaded(name)


@cache
def _entry_points() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points

    by_name: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=_GROUP):
        by_name.setdefault(point.name.lower(), []).append(point)
    return by_name


def _loaded(name: str) -> type[Scheme]:
    point, *others = _entry_points()[name]
    if others:
        raise WmkError(
            f"the scheme {name} is both {point.value} and {others[0].value}; uninstall one"
        )
    try:
        scheme = plugged(point.load())
        if scheme.name.lower() != name:
            raise WmkError(f"it calls itself {scheme.name}, which is not its entry point's name")
    except Exception as error:
        raise WmkError(
            f"cannot load the scheme {name} from {point.value} ({first_line(error)}); mend or "
            "reinstall its package"
        ) from None
    return scheme
