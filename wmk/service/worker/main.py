"""A worker process. Stdin brings its settings and then lists of tasks; stdout takes the replies."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import BinaryIO

import msgspec

from wmk.core.errors import WmkError
from wmk.service.messages import LENGTH_BYTES, Reply, reply_to
from wmk.service.worker.handler import TaskHandler
from wmk.service.worker.warm_up import warm_up


def _send(pipe: BinaryIO, replies: list[Reply]) -> None:
    message = msgspec.msgpack.encode(replies)
    pipe.write(len(message).to_bytes(LENGTH_BYTES) + message)
    pipe.flush()


def main() -> None:
    # A service manager signals every process, and the server needs this one to finish its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    incoming, outgoing = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's print goes nowhere, as stderr does
    try:
        settings, seconds = pickle.load(incoming)
        handler = TaskHandler(settings)
        warm_up(settings.setup)
    except Exception as error:
        fault = str(error) if isinstance(error, WmkError) else reply_to(error).fault
        _send(outgoing, [Reply(500, b"", fault=fault)])
        return
    gc.freeze()
    _send(outgoing, [])
    with suppress(EOFError):
        while True:
            tasks = pickle.load(incoming)
            faulthandler.dump_traceback_later(2 * seconds, exit=True)  # if the server has died
            _send(outgoing, handler.replies(tasks))
            faulthandler.cancel_dump_traceback_later()
            del tasks


if __name__ == "__main__":
    main()
