import os
import subprocess
import sys

import pytest
import torch

from tests.support import DATA
from wmk.prf.philox.triton_check import has_triton

triton = pytest.importorskip("triton")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_kernels_match_the_cpu(device):
    # Triton reads this variable on import, so the interpreter needs a process of its own.
    interprets = device == "cpu"
    ran = subprocess.run(
        [sys.executable, "-m", "tests.prf.kernel_check", device, "1" if interprets else "3000"],
        env=os.environ | {"TRITON_INTERPRET": str(int(interprets))},
        cwd=DATA.parent.parent,
        capture_output=True,
        text=True,
    )
    checked = ["sums and marks", "keys", *["a wrong kernel is caught"] * interprets]
    assert ran.stdout.splitlines() == checked, ran.stderr


TYPES = {
    "*i32": "ids tiles table slots byte_scores contexts tokens words",
    "*i64": "places keys out rows",
    "*fp32": "probs",
    "*bf16": "logits tops",
    "fp32": "floor second_share",
}


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("claim_contexts", {"width": 4}),
        ("fill_hashes", {"scores": True, "width": 4}),
        ("fill_hashes", {"scores": False, "width": 6}),
        ("mark_rows", {"races": 0, "width": 4}),
        ("mark_rows", {"races": 2, "width": 4, "stride": 1}),  # a launch makes any 1 a constant
    ],
)
def test_the_kernels_compile(name, constants, capability):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from wmk.generation import triton_kernels as marking
    from wmk.prf.philox import triton_kernels as scoring

    module = marking if name == "mark_rows" else scoring
    kernel, constants = getattr(module, name), constants | {"size": module.TILE}
    types = {argument: kind for kind, names in TYPES.items() for argument in names.split()}
    types |= dict.fromkeys(constants, "constexpr")
    source = ASTSource(kernel, {arg: types.get(arg, "i32") for arg in kernel.arg_names}, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, 32))
    assert f".target sm_{capability}" in compiled.asm["ptx"]


def test_without_a_c_compiler_torch_does_the_work_and_a_warning_says_so(
    monkeypatch, tmp_path, logged
):
    """Triton itself fails here, as it builds its launcher. Only the card is pretended."""
    if torch.cuda.is_available():
        pytest.skip("Triton may have built its launcher for this card already")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    on_cpu = torch.arange(8, dtype=torch.int32)
    monkeypatch.setattr(torch, "arange", lambda *_, **__: on_cpu)
    monkeypatch.delenv("CC", raising=False)
    for name in ("PATH", "TRITON_CACHE_DIR", "TRITON_LIBCUDA_PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    assert not has_triton.__wrapped__(torch.device("cuda"))
    (warning,) = logged
    assert "find C compiler" in warning
