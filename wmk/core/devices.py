"""Which GPU a process uses, and what happens when that GPU fails."""

import ctypes
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeVar, get_args

import numpy as np

from wmk.core.arrays import Array
from wmk.core.errors import WmkError, first_line, has_extra, require_extra

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
Device = Literal["auto", "cpu", "cuda", "mps"]

# With this variable set, torch's CPU device does all that a CUDA card would.
STAND_IN = "WMK_GPU_STAND_IN"

log = logging.getLogger("wmk")


class WrongAnswer(WmkError):
    """A card's result differs from the CPU's."""

    def __init__(self, message: str = "the GPU gave a wrong answer; use the CPU") -> None:
        super().__init__(message)


@dataclass
class Card:
    device: str  # torch's name for it
    is_required: bool  # `auto` may go back to the CPU, and a device that was named may not
    has_failed: bool = False

    def attempt(self, doing: str, work: Callable[[], T]) -> T | None:
        """The result of `work`, or None if the CPU must do it, and all later work."""
        import torch

        if self.has_failed:
            return None
        try:
            return work()
        except WrongAnswer:
            fault = f"the GPU gave a wrong answer while {doing}"
        except WmkError:
            raise
        except torch.OutOfMemoryError:
            fault = f"the GPU ran out of memory while {doing}"
        except Exception as error:  # torch and Triton raise errors of many kinds
            fault = f"the GPU failed while {doing} ({first_line(error)[:160]})"
        if self.is_required:
            raise WmkError(f"{fault}; use --device cpu")
        self.has_failed = True
        os.environ.pop(STAND_IN, None)  # or the CPU's tensors would still count as a card's
        log.warning("%s, so the CPU does the rest", fault)
        return None


def checked_device(device: str) -> str:
    """Refuse a device that this machine lacks. `auto` is settled only when there is work for it."""
    if device not in get_args(Device):
        raise WmkError(f"unknown device {device!r}; choose from {', '.join(get_args(Device))}")
    if device not in ("auto", "cpu"):
        require_extra("torch", f"--device {device}")
        if not _torch_device(device):
            raise WmkError(f"torch finds no {device} GPU on this machine; use --device cpu")
    return device


def card_for(device: str) -> Card | None:
    """The card that `device` names, or the one that `auto` finds. None means the CPU."""
    card = None if device == "cpu" else _opened(device)
    return card if card and not card.has_failed else None


def expects_card(device: str) -> bool:
    """A named one is not opened here, since it may be a cluster's."""
    return card_for(device) is not None if device == "auto" else device != "cpu"


def has_opened_a_card() -> bool:
    """Or has found that there is none. Either way, `card_for` now costs nothing."""
    return bool(_opened.cache_info().currsize)


@cache
def _opened(device: str) -> Card | None:
    if checked_device(device) == "auto" and not (_may_have_cuda() and has_extra("torch")):
        return None
    if not (found := _torch_device("cuda" if device == "auto" else device)):
        return None
    card = Card(found, is_required=device != "auto")
    if name := card.attempt("starting", lambda: _started(found)):
        log.info("Using %s.", name)
    return card


def _may_have_cuda() -> bool:
    """Importing torch takes seconds, which a machine with no NVIDIA driver need not spend."""
    if "torch" in sys.modules or os.environ.get(STAND_IN):
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _torch_device(kind: str) -> str | None:
    import torch

    if kind == "cuda" and os.environ.get(STAND_IN):
        return "cpu"
    return kind if (torch.cuda if kind == "cuda" else torch.backends.mps).is_available() else None


def _started(device: str) -> str:
    """The card's name, once it has run a first kernel. A build of torch may have none for it."""
    import torch

    numbers = torch.arange(4.0, device=device)
    if float(numbers @ numbers) != 14:
        raise WrongAnswer
    if device == "cuda":
        return f"the GPU {torch.cuda.get_device_name()}"
    return "Apple's GPU" if device == "mps" else "torch's CPU device in place of a GPU"


def is_on_card(tensor: "torch.Tensor") -> bool:
    return not tensor.is_cpu or bool(os.environ.get(STAND_IN))


def upload(values: Array, device: "str | torch.device") -> "torch.Tensor":
    """Copy an array to a device. From pinned memory, CUDA does so with no wait for the card."""
    import torch

    tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
