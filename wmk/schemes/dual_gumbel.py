"""`dual-gumbel`: vLLM's `dual_key_gumbel`, which samples each token under one of two keys."""

from dataclasses import dataclass

from wmk.schemes.gumbel import Gumbel
from wmk.schemes.keys import tagged_key
from wmk.schemes.parameters import number

KEY_TAGS = (b"key_a", b"key_b")


@dataclass(frozen=True, kw_only=True)
class DualGumbel(Gumbel):
    name = "dual-gumbel"

    mix: float = number(0.1, 0.0, 1.0)

    @property
    def philox_keys(self) -> tuple[int, ...]:
        return tuple(tagged_key(self.key, tag)[0] for tag in KEY_TAGS)

    @property
    def shares(self) -> tuple[float, ...]:
        return (1 - self.mix, self.mix)
