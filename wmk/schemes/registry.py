"""Every scheme, by name."""

from wmk.core.errors import WmkError
from wmk.schemes.base import Scheme
from wmk.schemes.dual_gumbel import DualGumbel
from wmk.schemes.gumbel import Gumbel
from wmk.schemes.kgw import Kgw
from wmk.schemes.sglang_gumbel import SglangGumbel
from wmk.schemes.synthid import SynthId
from wmk.schemes.synthid_deepmind import SynthIdDeepMind
from wmk.schemes.synthid_hf import SynthIdHf
from wmk.schemes.textseal import TextSeal
from wmk.schemes.textseal2 import TextSeal2
from wmk.schemes.unigram import Unigram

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


def scheme_named(name: str) -> type[Scheme]:
    if name.lower() not in BUILT_IN:
        raise WmkError(f"unknown scheme {name!r}; choose from {', '.join(BUILT_IN)}")
    return BUILT_IN[name.lower()]
