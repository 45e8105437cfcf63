"""What a worker process runs."""

import faulthandler
import gc
import math
import random
import signal
import sys
from collections.abc import Iterator, Sequence

import msgspec

from wmk.core.errors import WmkError, whereabouts
from wmk.core.kernel_choice import repeated
from wmk.detector import Examiner
from wmk.inputs.document import Document
from wmk.service.messages import Task
from wmk.service.worker.handler import TaskHandler, WorkerSettings

_SENTENCE = "This sentence repeats, so that the kernels which trace loops are loaded too. "
_LOOP = _SENTENCE * 9
_DISGUISED = _LOOP.replace("e", "\u0435")
# Some kernels serve only large batches, and some only the one text in ten that scores highest.
_VARIED_TEXTS, _WORDS = 64, 150
_CHARACTERS_FOR_FAST_ENCODER = 1_000_000  # a tokenizer changes to it once it has seen enough


def work(
    settings: WorkerSettings, seconds: float, batches: Iterator[Sequence[Task]]
) -> Iterator[bytes | str]:
    """Yields each batch's replies, as MessagePack. If the set-up is wrong, it yields why."""
    # A service manager signals every process, and the server needs this one to finish its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        handler = TaskHandler(settings)
        warm_up(settings.examiner)
    except Exception as error:
        next(batches)
        yield str(error) if isinstance(error, WmkError) else whereabouts(error)
        return
    gc.freeze()
    for tasks in batches:
        faulthandler.dump_traceback_later(2 * seconds, exit=True)  # if the server has died
        yield msgspec.msgpack.encode(handler.replies(tasks))
        faulthandler.cancel_dump_traceback_later()
        del tasks


def warm_up(examiner: Examiner) -> None:
    """Score samples, so that no request waits for loading. Raises `WmkError` on a wrong set-up."""
    for tokenizer in examiner.setup.by_tokenizer:
        _ = tokenizer.exact  # the fast encoder leaves some texts to it
        tokenizer.encode([_LOOP] * (_CHARACTERS_FOR_FAST_ENCODER // len(_LOOP)))
    chance, words = random.Random(0), _SENTENCE.split()
    varied = [" ".join(chance.choices(words, k=_WORDS)) for _ in range(_VARIED_TEXTS)]
    with repeated(math.inf):  # a kernel that is loaded is used from then on
        _score(examiner.changed(locate=True), [_LOOP])
        # A model, or a search of tenants, would take minutes over so many.
        quick = examiner.changed(locate=True, model=None, prompt=None, tenants="none")
        _score(quick, [*varied, _DISGUISED])


def _score(examiner: Examiner, texts: Sequence[str]) -> None:
    for finding in examiner.findings(map(Document, texts)):
        if error := finding.result.error:
            raise WmkError(f"a sample text could not be scored: {error}")
