"""Runs the detector on a Ray cluster.

The driver reads, and workers tokenize and score the same batches that one machine would. So they
need no shared file system and no hub, and the results are the same. The keys travel once, through
the object store: never in a task's name, its options or the runtime environment.
"""

import logging
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

import ray

from wmk.core.compute import in_order
from wmk.core.devices import resolve_device
from wmk.core.errors import WmkError, first_line
from wmk.core.version import __version__
from wmk.detector.engine import Engine
from wmk.detector.result import Finding, Result, Trace
from wmk.inputs.document import Document

_RETRIES = 8
_MOST_IN_FLIGHT = 256


@lru_cache(maxsize=1)
def _engine_of(reference: Any) -> Engine:
    engine: Engine = ray.get(reference)
    resolve_device(engine.settings.device)
    return engine


def _judge(
    version: str, engine: list[Any], documents: list[Document]
) -> list[tuple[Result, Trace | None]]:
    """`engine` is a reference inside a list, so that Ray does not unpack it for every task."""
    if version != __version__:
        raise WmkError(
            f"a worker has wmk {__version__}, not {version}; install the same on every node"
        )
    return [(finding.result, finding.trace) for finding in _engine_of(engine[0]).judge(documents)]


def _connect(address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdecimal():  # Ray itself would retry a dead address for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise WmkError(
            f"cannot join Ray at {address} ({first_line(error)}); give --ray the head's HOST:PORT"
        ) from None


def scan_on_ray(engine: Engine, documents: Iterable[Document], address: str) -> Iterator[Finding]:
    """Findings in order. The batch of a worker that dies is run again elsewhere."""
    # Ray prints its warnings on stdout. A report holds the real one, and must have it alone.
    with redirect_stdout(sys.stderr):
        _connect(address)
        yield from _scan(engine, documents)


def _scan(engine: Engine, documents: Iterable[Document]) -> Iterator[Finding]:
    try:
        on_cards = engine.settings.device == "cuda"
        slots = int(ray.cluster_resources().get("GPU" if on_cards else "CPU", 0))
        if on_cards and not slots:
            raise WmkError("the Ray cluster has no GPU; use --device cpu")
        task = ray.remote(num_gpus=int(on_cards), max_retries=_RETRIES)(_judge)
        shared = [ray.put(engine)]
        jobs = (
            (batch, task.remote(__version__, shared, batch))
            for batch in engine.batches(documents, local=False)
        )
        ahead = min(2 * slots + 2, _MOST_IN_FLIGHT)
        for batch, answers in in_order(jobs, lambda job: (job[0], ray.get(job[1])), ahead):
            for document, (result, trace) in zip(batch, answers, strict=True):
                yield Finding(document, result, trace)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", error), WmkError):
            raise cause from None
        raise WmkError(
            f"the Ray job failed ({type(cause).__name__}); check that its nodes are up and have wmk"
        ) from None
    finally:
        ray.shutdown()
