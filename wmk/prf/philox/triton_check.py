"""Whether Triton can run here. It builds its launcher with a C compiler, which images may lack."""

from functools import cache
from subprocess import CalledProcessError

import numpy as np

from wmk.core.errors import first_line


@cache
def triton_fault(device: str) -> str | None:
    """Why it cannot, if it cannot. Only a launch tells, since what it needs varies by version."""
    try:
        from wmk.prf.philox.triton_kernels import DeviceBatch

        DeviceBatch.upload(np.arange(16), np.array([0, 16]), device).sums(4, [1], None)
    except CalledProcessError:  # its message is the compiler's whole command line
        return "the C compiler failed"
    except Exception as error:  # Triton raises RuntimeError, OSError, AssertionError and its own
        return first_line(error).partition(". ")[0].rstrip(".")
    return None
