"""Workers on a Ray cluster.

They run the shards that one machine would, so the results are the same. Each reads the files itself
if it sees them, and is otherwise sent their bytes. The keys travel once, through the object store:
never in a task's name, its options or the runtime environment.
"""

import logging
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import lru_cache
from typing import Any

import ray

from wmk.core.devices import checked_device, log
from wmk.core.errors import WmkError, first_line
from wmk.core.version import __version__
from wmk.detector.scan.in_order import Outcome
from wmk.detector.scan.job import ShardJob
from wmk.inputs.assembly import Pending
from wmk.inputs.shards.kinds import Files, Shard

_RETRIES = 8
_CONNECTION_ATTEMPTS = 3
_MOST_UNDER_WAY = 1024
_SECONDS_BETWEEN_COUNTS = 1.0


@lru_cache(maxsize=1)
def _job_of(reference: Any) -> ShardJob[Any]:
    job: ShardJob[Any] = ray.get(reference)
    checked_device(job.device)
    return job


def _run(
    version: str, shared: list[Any], shard: Shard, pending: Pending, expected_tokens: int
) -> Outcome[Any] | None:
    """None if this node does not see the shard's files.

    `shared` has a reference inside a list, so that Ray does not unpack it for every task.
    """
    if version != __version__:
        raise WmkError(
            f"a worker has wmk {__version__}, not {version}; install the same on every node"
        )
    if not all(file.is_here() for file in shard.disk_files):
        return None
    job = _job_of(shared[0])
    # Small files go by their full paths, since this process has another working folder.
    here = shard.loaded(job.reader()) if isinstance(shard, Files) else shard
    return list(job.run(here, pending, expected_tokens)), pending


def _init(address: str, attempts: int) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ConnectionAbortedError:  # a busy head can fail to start a server for its client
        if attempts == 1:
            raise
        ray.shutdown()
        _init(address, attempts - 1)


def _connect(address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdecimal():  # Ray itself would retry a dead address for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        _init(address, _CONNECTION_ATTEMPTS)
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise WmkError(
            f"cannot join Ray at {address} ({first_line(error)}); give --ray the head's HOST:PORT"
        ) from None


class Cluster:
    """The shard of a worker that dies is run again elsewhere."""

    def __init__(self, address: str, job: ShardJob[Any], tokens: int | None) -> None:
        self._job, self._cleanup = job, ExitStack()
        self._resource = "GPU" if job.device == "cuda" else "CPU"
        self._sends_bytes = False
        self._slots, self._counted_at = 0, 0.0
        with ExitStack() as cleanup:
            # Ray prints its warnings on stdout, which the report must have alone.
            cleanup.enter_context(redirect_stdout(sys.stderr))
            _connect(address)
            cleanup.callback(ray.shutdown)
            gpus = int(self._resource == "GPU")
            if gpus:
                if not (count := ray.cluster_resources().get("GPU")):
                    raise WmkError("the Ray cluster has no GPU; use --device cpu")
                log.info("Using the cluster's GPUs (%d).", count)
            # By default, Ray ends a GPU's worker after each task, and its model with it.
            self._task = ray.remote(num_gpus=gpus, max_calls=0, max_retries=_RETRIES)(_run)
            self._shared = [ray.put(job)]
            self._cleanup = cleanup.pop_all()

    def capacity(self) -> int:
        """More than can run, so that an autoscaler sees demand; counted again as nodes join."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._slots = int(ray.cluster_resources().get(self._resource, 0))
            self._counted_at = time.monotonic()
        return min(3 * self._slots + 2, _MOST_UNDER_WAY)

    def submit(self, shard: Shard, pending: Pending, tokens: int) -> Callable[[], Outcome[Any]]:
        sent = shard.loaded(self._job.reader()) if self._sends_bytes else shard
        reference = self._task.remote(__version__, self._shared, sent, pending, tokens)

        def outcome() -> Outcome[Any]:
            if found := _wait_for(reference):
                return found
            self._sends_bytes = True
            return self.submit(shard, pending, tokens)()

        return outcome

    def close(self) -> None:
        self._cleanup.close()


def _wait_for(reference: Any) -> Outcome[Any] | None:
    try:
        found: Outcome[Any] | None = ray.get(reference)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", error), WmkError):
            raise cause from None
        raise WmkError(
            f"the Ray job failed ({type(cause).__name__}); check that its nodes are up and have wmk"
        ) from None
    return found
