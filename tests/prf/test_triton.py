import os
import subprocess
import sys

import pytest

import wmk
from tests.support import DATA, batch_of
from wmk.detector.hypotheses import Setup
from wmk.detector.settings import Settings
from wmk.prf.philox.triton_check import triton_fault

triton = pytest.importorskip("triton")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_fused_kernels_match_the_cpu(device):
    # Triton reads this variable on import, so the interpreter needs a process of its own.
    interpret = str(int(device == "cpu"))
    ran = subprocess.run(
        [sys.executable, "-m", "tests.prf.fused_check", device, "1" if device == "cpu" else "3000"],
        env=os.environ | {"TRITON_INTERPRET": interpret},
        cwd=DATA.parent.parent,
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "compared 6\n", ran.stderr


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("claim_contexts", {"width": 4}),
        ("sum_scores", {"gumbel": False, "width": 4}),
        ("sum_scores", {"gumbel": True, "width": 6}),
    ],
)
def test_kernels_compile_for_sm_90(name, constants):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from wmk.prf.philox import triton_kernels as philox_triton

    kernel, constants = getattr(philox_triton, name), constants | {"size": philox_triton.TILE}
    types = {"fresh_out": "*i8", "sums": "*i64", "key_count": "i32"}
    types |= dict.fromkeys(constants, "constexpr")
    source = ASTSource(kernel, {arg: types.get(arg, "*i32") for arg in kernel.arg_names}, constants)
    assert ".target sm_90" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]


def test_without_a_c_compiler_torch_does_the_work_and_a_warning_says_so(monkeypatch, tmp_path):
    """Triton itself fails here, as it builds its launcher. Only the card is pretended."""
    import torch

    from wmk.detector.trials.fused import fused_sums
    from wmk.prf.philox import triton_kernels

    if torch.cuda.is_available():
        pytest.skip("Triton may have built its launcher for this card already")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(triton_kernels, "_upload", lambda values, _: torch.tensor(values * 1.0))
    monkeypatch.delenv("CC", raising=False)
    for name in ("PATH", "TRITON_CACHE_DIR", "TRITON_LIBCUDA_PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    setup = Setup.of([wmk.Watermark(7)], Settings(device="cuda"))
    triton_fault.cache_clear()
    try:
        (warning,) = setup.warnings()
        assert (warning.code, "find C compiler" in warning.sentence) == ("without_triton", True)
        assert fused_sums(setup.hypotheses, batch_of(range(30)), "cuda") == {}
    finally:
        triton_fault.cache_clear()
