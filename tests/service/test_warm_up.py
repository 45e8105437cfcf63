import subprocess
import sys

from tests.service.serving import ROOT

# In a process of its own, since other tests load kernels.
PROGRAM = """
import math, sys
from numba.core.dispatcher import Dispatcher
import wmk
from tests.support import COMPLETIONS, CONFIG
from wmk.core.kernel_choice import repeated
from wmk.detector import examiner_of
from wmk.inputs.document import Document
from wmk.service.worker.main import warm_up

def loaded():
    ours = [module for name, module in sys.modules.items() if name.startswith("wmk.")]
    kernels = [k for module in ours for k in vars(module).values() if isinstance(k, Dispatcher)]
    return {(k.__name__, signature) for k in kernels for signature in k.signatures}

marks = [m for m in wmk.load_watermarks(CONFIG) if m.name in ("synthid", "synthid-hf", "gumbel")]
detector = examiner_of(wmk.Detector(marks, device="cpu"))
warm_up(detector)
before = loaded()
for tokenizer in detector.setup.by_tokenizer:
    tokenizer.encode_exactly = None  # the fast encoder must be the one in use
with repeated(math.inf):
    for count in (1, 100):
        texts = [row["text"] for row in COMPLETIONS * 100][:count]
        for own in (detector, detector.changed(locate=True)):
            list(own.findings(map(Document, texts)))
assert before and loaded() == before, loaded() - before
"""


def test_no_kernel_is_left_to_load_in_a_request():
    ran = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
