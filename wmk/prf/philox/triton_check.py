"""Whether Triton can run here. It builds its launcher with a C compiler, which images may lack."""

import os
from functools import cache
from subprocess import CalledProcessError

import torch

from wmk.core.devices import log
from wmk.core.errors import first_line

WIDEST_UNROLLED = 32  # the kernels spell out each token of a context


@cache
def has_triton(device: torch.device) -> bool:
    """Only a launch tells, since what Triton needs varies by version."""
    if device.type != ("cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"):
        return False
    try:
        from wmk.prf.philox.triton_kernels import hash_tokens

        ids = torch.arange(8, dtype=torch.int32, device=device)
        with torch.cuda.device_of(ids):
            hash_tokens(ids, ids[4:].long(), ids[:1].long(), None, 4)
    except CalledProcessError:  # its message is the compiler's whole command line
        cause = "the C compiler failed"
    except Exception as error:  # Triton raises RuntimeError, OSError, AssertionError and its own
        cause = first_line(error).partition(". ")[0].rstrip(".")
    else:
        return True
    log.warning("Triton cannot run here (%s), so the GPU takes a slower way through torch", cause)
    return False
