"""Which device does the work."""

from typing import Literal, get_args

from wmk.core.errors import WmkError, require_extra

Device = Literal["auto", "cpu", "cuda", "mps"]


def resolve_device(device: str) -> str:
    """Check that a device exists, and settle `auto`.

    `auto` takes only paths that have run on real hardware, and no GPU path has (docs/gpu.md).
    """
    if device not in get_args(Device):
        raise WmkError(f"unknown device {device!r}; choose from {', '.join(get_args(Device))}")
    if device in ("auto", "cpu"):
        return "cpu"
    require_extra("torch", f"--device {device}")
    import torch

    if not (torch.cuda if device == "cuda" else torch.backends.mps).is_available():
        raise WmkError(f"torch finds no {device} GPU on this machine; use --device cpu")
    return device
