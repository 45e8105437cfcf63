"""What a worker process runs."""

import faulthandler
import gc
import signal
import sys
from collections.abc import Iterator, Sequence

import msgspec

from wmk.core.errors import WmkError, whereabouts
from wmk.service.messages import Task
from wmk.service.worker.handler import TaskHandler, WorkerSettings
from wmk.service.worker.warm_up import warm_up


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
